import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from pidetect.mqtt.schemas import schema_files
from tests.support.coordinator import event, foreground, status

PUBLISHED = Path(__file__).parents[2] / "docs/schemas"


def test_the_published_schemas_are_current():
    published = {path.name: json.loads(path.read_text()) for path in PUBLISHED.iterdir()}
    generated = {name: json.loads(text) for name, text in schema_files().items()}
    assert published == generated, "run: python -m pidetect.mqtt.schemas docs/schemas"
    for schema in published.values():
        Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize("make", [event, foreground, status])
def test_a_schema_takes_the_contract_and_unknown_fields_but_no_other_version(make):
    validator = Draft202012Validator(json.loads(schema_files()[f"{make.__name__}.json"]))
    validator.validate(make(unknown=1))
    assert not validator.is_valid(make(v=2))
    assert not validator.is_valid(make(camera="a/b"))
