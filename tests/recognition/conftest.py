from contextlib import closing

import pytest

from pidetect.recognition.gallery import Gallery


@pytest.fixture
def gallery(tmp_path):
    with closing(Gallery(tmp_path / "gallery.sqlite3")) as opened:
        yield opened
