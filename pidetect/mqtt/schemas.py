"""JSON Schemas of the messages. `python -m pidetect.mqtt.schemas FOLDER` writes them."""

import json
import sys
from pathlib import Path

import msgspec

from pidetect.mqtt.messages import Counts, Event, Foreground, Request, Response, Status, Track
from pidetect.mqtt.views import View

DIALECT = "https://json-schema.org/draft/2020-12/schema"
KINDS = (Foreground, Event, Track, Status, Counts, View, Request, Response)


def schema_files() -> dict[str, str]:
    """Each file's text, by a name that starts with its topic's last level."""
    schemas = {kind.__name__.lower(): {"$schema": DIALECT, **msgspec.json.schema(kind)} for kind in KINDS}
    return {f"{name}.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    (folder,) = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in schema_files().items():
        (folder / name).write_text(text, encoding="utf-8")
