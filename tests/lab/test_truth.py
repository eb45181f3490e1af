import cv2
import numpy as np
import pytest

from pidetect.lab.truth import LABELS, read_labels

SHAPE = np.zeros((48, 64), np.uint8)
cv2.circle(SHAPE, (30, 20), 13, 1, -1)


def painted(colour, background):
    return np.where(SHAPE[..., None], colour, background).astype(np.uint8)


FORMS = {
    "grey.png": SHAPE * 255,
    "grey.bmp": SHAPE * 255,
    "lossy.JPG": SHAPE * 255,
    "ones.png": SHAPE,
    "numbered.png": SHAPE * np.arange(1, 4, dtype=np.uint8).repeat(16)[:, None],
    "deep.png": SHAPE * np.uint16(65535),
    "deep_ones.png": SHAPE.astype(np.uint16),
    "real_numbers.tiff": SHAPE.astype(np.float32),
    "rgb.png": painted((255, 255, 255), 0),
    "dark_red.png": painted((0, 0, 128), 0),
    "opaque.png": painted((255, 255, 255, 255), (0, 0, 0, 255)),
    "clear_layer.png": painted((0, 0, 0, 255), (255, 255, 255, 0)),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_mask_is_the_same_however_it_is_saved(name, tmp_path):
    cv2.imwrite(str(tmp_path / name), FORMS[name])
    assert np.array_equal(read_labels(tmp_path / name), SHAPE * 255)


def test_one_bit_and_palette_masks(tmp_path):
    cv2.imwrite(str(tmp_path / "bit.png"), SHAPE * 255, [cv2.IMWRITE_PNG_BILEVEL, 1])
    assert np.array_equal(read_labels(tmp_path / "bit.png"), SHAPE * 255)
    # An 8-bit BMP has a palette after its 54 bytes of headers. Make its second entry green.
    bitmap = bytearray(cv2.imencode(".bmp", SHAPE)[1])
    bitmap[58:61] = (0, 128, 0)
    (tmp_path / "palette.bmp").write_bytes(bitmap)
    assert np.array_equal(read_labels(tmp_path / "palette.bmp"), SHAPE * 255)


@pytest.mark.parametrize("name", ["labels.png", "labels.jpg"])
@pytest.mark.parametrize("channels", [1, 3])
def test_the_five_labels_survive(name, channels, tmp_path):
    labels = np.tile(np.array(LABELS, np.uint8).repeat(13), (20, 1))
    cv2.imwrite(str(tmp_path / name), cv2.merge([labels] * channels))
    assert np.array_equal(read_labels(tmp_path / name), labels)
