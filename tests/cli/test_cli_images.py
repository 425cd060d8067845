"""Images become the tensors that Pillow and NumPy make of them."""

from pathlib import Path

import numpy as np
import pytest
from command import echo_model, error_of, put, received
from PIL import Image, ImageOps

MEAN = np.array([0.485, 0.456, 0.406])
DEVIATION = np.array([0.229, 0.224, 0.225])
NCHW = ["batch", 3, "height", "width"]


def noise(height=6, width=9, channels=3):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)
    return Image.fromarray(pixels.squeeze(2) if channels == 1 else pixels)


def stored(image, path="image.png", **options):
    image.save(path, **options)
    return path


def planes(image):
    return np.asarray(image, np.float64).transpose(2, 0, 1)[None]


def resized(image, height, width):
    """Pillow's bilinear resize, in floating point so that nothing is rounded."""
    bands = [band.convert("F").resize((width, height), Image.BILINEAR) for band in image.split()]
    return np.stack(bands, -1)


def assert_close(actual, expected, atol=1e-5):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("wanted", ["L", "LA", "RGB", "RGBA"])
def test_any_channels_become_those_of_the_input(mode, wanted):
    image = noise(channels=4).convert("RGB" if mode == "P" else "RGBA").convert(mode)
    expected = np.atleast_3d(image.convert(wanted))[None]
    actual = received(stored(image), np.float32, [1, 6, 9, len(wanted)], "--scale", "1")
    assert_close(actual, expected, atol=0.51)  # Pillow rounds grey to whole levels.


def test_sixteen_bit_samples_keep_their_precision():
    samples = np.random.default_rng(0).integers(0, 65536, (6, 9), np.uint16)
    actual = received(stored(Image.fromarray(samples)), np.float32, [1, 1, 6, 9])
    assert_close(actual[0, 0], samples / 65535, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("IMAGE.JPG", "RGB", {}),
        ("image.jpeg", "RGB", {"progressive": True}),
        ("image.jpg", "CMYK", {}),
        ("image.jpg", "L", {}),
        ("image.bmp", "RGB", {}),
        ("image.bmp", "1", {}),
        ("image.bmp", "P", {}),
        ("image.gif", "P", {}),
    ],
)
def test_other_formats(name, mode, options):
    file = stored(noise(24, 32).convert(mode), name, subsampling=0, **options)
    actual = received(file, np.uint8, NCHW)
    # JPEG leaves the rounding of its transforms to the decoder.
    assert_close(
        actual, planes(Image.open(file).convert("RGB")), atol=3 if "j" in name.lower() else 0
    )


@pytest.mark.parametrize("orientation", range(1, 10))
@pytest.mark.parametrize(("name", "byte_order"), [("image.jpg", "<"), ("image.png", ">")])
def test_exif_orientation_is_honoured(orientation, name, byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[0x010F], exif[0x0112] = "maker", orientation
    file = stored(noise(), name, exif=exif, subsampling=0)
    upright = ImageOps.exif_transpose(Image.open(file))
    assert_close(received(file, np.uint8, NCHW), planes(upright), atol=3)


def test_damaged_exif_is_ignored():
    file = stored(noise(), exif=b"II*\0\xff\xff\xff\xff")
    assert_close(received(file, np.uint8, NCHW), planes(noise()))


@pytest.mark.parametrize(("height", "width"), [(1, 1), (7, 11), (50, 23), (90, 200)])
def test_resizing_matches_pillow(height, width):
    image = noise(50, 71)
    expected = planes(resized(image, height, width)) / 255
    assert_close(received(stored(image), np.float32, [1, 3, height, width]), expected)
    assert_close(received("image.png", np.float32, NCHW, "--size", f"{height}x{width}"), expected)


@pytest.mark.parametrize(("height", "width"), [(300, 451), (640, 427), (100, 100), (259, 256)])
def test_the_imagenet_preset_is_torchvisions(height, width):
    image = noise(height, width)
    tall, wide = (256 * side // min(height, width) for side in (height, width))
    top, left = round((tall - 224) / 2), round((wide - 224) / 2)
    crop = resized(image, tall, wide)[top : top + 224, left : left + 224]
    expected = planes((crop / 255 - MEAN) / DEVIATION)
    assert_close(received(stored(image), np.float32, NCHW, "--preset", "ImageNet"), expected)
    flipped = received("image.png", np.float32, NCHW, "--preset", "imagenet", "--bgr")
    assert_close(flipped, expected[:, ::-1])


@pytest.mark.parametrize(
    ("declared", "options", "shape"),
    [
        (None, [], (1, 3, 6, 9)),
        (["n", "h", "w", 3], [], (1, 6, 9, 3)),
        (["n", 8, 8, "c"], [], (1, 8, 8, 3)),
        (["n", "c", "h", "w"], [], (1, 3, 6, 9)),
        (["n", "a", "b", "c"], ["--layout", "NHWC"], (1, 6, 9, 3)),
        ([3, 5, 5], [], (3, 5, 5)),
        (["n", 28, 28], [], (1, 28, 28)),
        ([5, 7], [], (5, 7)),
        (["n", 3, 48, "w"], [], (1, 3, 48, 72)),
        (NCHW, ["--size", "10"], (1, 3, 10, 10)),
    ],
)
def test_layout_and_size_follow_the_input(declared, options, shape):
    assert received(stored(noise()), np.float32, declared, *options).shape == shape


def test_normalisation_options():
    options = ["--bgr", "--scale", "2/255", "--mean", "-1,0.5,2", "--std", "0.5"]
    expected = planes((np.asarray(noise())[..., ::-1] * (2 / 255) - [-1, 0.5, 2]) / 0.5)
    assert_close(received(stored(noise()), np.float32, NCHW, *options), expected)
    assert_close(received("image.png", np.float16, NCHW), planes(noise()) / 255, atol=2**-11)


@pytest.mark.parametrize("name", ["image.png", "image.jpg", "image.bmp"])
@pytest.mark.parametrize("share", [0.01, 0.6])
def test_a_cut_off_image_is_refused(name, share):
    whole = Path(stored(noise(64, 64), name)).read_bytes()
    put(name, whole[: int(len(whole) * share)])
    assert f"{name}: the" in (message := error_of("run", echo_model(shape=NCHW), name))
    assert "damaged or cut off" in message


@pytest.mark.parametrize(("name", "offset"), [("image.png", 80), ("image.bmp", 24)])
def test_a_changed_sample_or_height_is_noticed(name, offset):
    content = bytearray(Path(stored(noise(), name, compress_level=0)).read_bytes())
    content[offset] ^= 0x10
    assert "damaged" in error_of("run", echo_model(shape=NCHW), put(name, content))


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "options", "cause"),
    [
        ("image.webp", np.float32, NCHW, [], "WebP images cannot be read"),
        ("image.tiff", np.float32, NCHW, [], "TIFF images cannot be read"),
        ("image.png", np.float32, [10], [], "cannot take an image"),
        ("image.png", np.float32, [1, 8, 8, 8], [], "8 channels"),
        ("image.png", np.float32, [1, 1, 8, 8], ["--mean", "1,2,3"], "1 channel, but"),
        ("image.png", np.float32, [1, 3, 8, 8], ["--size", "9"], "[1,3,9,9]"),
        ("image.png", np.int8, NCHW, [], "int8 cannot hold"),
        ("image.png", str, NCHW, [], "string cannot hold"),
    ],
)
def test_an_image_that_does_not_fit_is_explained(name, dtype, shape, options, cause):
    assert cause in error_of("run", echo_model(dtype, shape), stored(noise(), name), *options)
