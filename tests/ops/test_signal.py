"""Fourier transforms against NumPy's, windows and mel filters."""

import numpy as np
import pytest
from ferrule import errors
from harness import assert_same, check_operator, make_model, run
from onnx import TensorProto, helper


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def joined(x):
    return x[..., 0].astype(float) + (1j * x[..., 1] if x.shape[-1] == 2 else 0)


def split(z, dtype=np.float32):
    return np.stack([z.real, z.imag] if np.iscomplexobj(z) else [z], -1).astype(dtype)


TRANSFORMS = {
    "complex": (2, {}, np.fft.fft),
    "real": (1, {}, np.fft.fft),
    "inverse": (2, {"inverse": 1}, np.fft.ifft),
    "inverse of real": (1, {"inverse": 1}, np.fft.ifft),
    "one-sided": (1, {"onesided": 1}, np.fft.rfft),
    "one-sided inverse": (2, {"onesided": 1, "inverse": 1}, np.fft.irfft),
}


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_every_length(kind):
    parts, attributes, by_numpy = TRANSFORMS[kind]
    node = helper.make_node("DFT", ["x", "n"], ["y"], **attributes)
    for length in [*range(1, 51), 97, 202, 343, 400, 1024, 10007, 44100]:
        feeds = {"x": noise(2, length, parts, dtype=np.float64), "n": np.array(length)}
        expected = split(by_numpy(joined(feeds["x"]), length), np.float64)
        assert_same(run(make_model([node], feeds), feeds), [expected], 1e-10, 1e-10)


@pytest.mark.parametrize("kind", TRANSFORMS)
@pytest.mark.parametrize(("axis", "length"), [(0, None), (1, 3), (1, 16), (-2, None)])
def test_axes_and_padding(kind, axis, length):
    parts, attributes, by_numpy = TRANSFORMS[kind]
    x = noise(4, 5, 300, parts)
    expected = [split(by_numpy(joined(x), length, axis % 4))]
    length = None if length is None else np.int32(length)
    check_operator("DFT", [x, length, np.int64(axis)], expected, attributes=attributes)
    old = attributes | ({} if axis == 1 else {"axis": axis})
    check_operator("DFT", [x, length], expected, attributes=old, opset=17, constant=[1])


def test_empty_signals():
    check_operator("DFT", [noise(0, 4, 1)], [np.zeros((0, 4, 2), np.float32)])
    check_operator("DFT", [noise(1, 0, 1), np.int64(3)], [np.zeros((1, 3, 2), np.float32)])


@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
@pytest.mark.parametrize(("has_window", "has_length"), [(True, True), (True, False), (False, True)])
def test_stft(parts, onesided, has_window, has_length):
    x, window = noise(2, 8000, parts), noise(400)
    frames = np.lib.stride_tricks.sliding_window_view(joined(x), 400, 1)[:, ::160]
    spectra = np.fft.fft(frames * (window if has_window else 1))[..., : 201 if onesided else 400]
    inputs = [
        x,
        np.int64(160),
        window if has_window else None,
        np.int64(400) if has_length else None,
    ]
    check_operator("STFT", inputs, [split(spectra)], attributes={"onesided": onesided})


def test_stft_of_a_whole_signal_without_its_last_axis():
    x = noise(2, 9)
    check_operator("STFT", [x, np.int64(4)], [split(np.fft.rfft(x.astype(float)))[:, None]])


@pytest.mark.parametrize("opset", [17, 29])
@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
@pytest.mark.parametrize(("size", "periodic"), [(0, 0), (1, 1), (401, 0)])
def test_windows(op, size, periodic, opset):
    check_operator(op, [np.int32(size)], attributes={"periodic": periodic}, opset=opset)


@pytest.mark.parametrize("dtype", [np.float64, np.float16])
def test_window_types(dtype):
    attributes = {
        "periodic": 0,
        "output_datatype": helper.np_dtype_to_tensor_dtype(np.dtype(dtype)),
    }
    check_operator(
        "HannWindow", [np.int64(9)], [np.hanning(9).astype(dtype)], attributes=attributes
    )


def mel_inputs(bands, length, rate, lowest, highest):
    return [*np.int64([bands, length, rate]), *np.float32([lowest, highest])]


@pytest.mark.parametrize("arguments", [(80, 400, 16000, 0, 8000), (40, 511, 44100, 125, 7600)])
@pytest.mark.parametrize("element", [TensorProto.FLOAT, TensorProto.FLOAT16])
def test_mel_weights(arguments, element):
    check_operator(
        "MelWeightMatrix", mel_inputs(*arguments), attributes={"output_datatype": element}
    )


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("DFT", [noise(1, 4, 3)], {}, "a signal should have shape"),
        ("DFT", [noise(1, 0, 1)], {}, "length 0"),
        ("DFT", [noise(1, 4, 1), np.int64(-1)], {}, "should be positive"),
        ("DFT", [noise(1, 4, 1), np.int64(2**62)], {}, "cannot take a transform of length"),
        ("DFT", [noise(1, 4, 1), None, np.int64(-1)], {}, "the last axis"),
        ("DFT", [noise(1, 4, 2)], {"onesided": 1}, "needs real input"),
        ("STFT", [noise(1, 4, 1), np.int64(0)], {}, "frame_step should be positive"),
        ("STFT", [noise(1, 4, 1), np.int64(1), noise(5)], {}, "fewer than the 5 of a frame"),
        ("STFT", [noise(1, 9, 1), np.int64(1), noise(5), np.int64(4)], {}, "window has length 5"),
        ("HannWindow", [np.int64(-1)], {}, "not negative"),
        ("MelWeightMatrix", mel_inputs(8, 16, 100, 0, 8000), {}, "too high"),
        ("MelWeightMatrix", mel_inputs(8, 16, 0, 0, 8000), {}, "cannot make bands"),
    ],
)
def test_bad_input(op, inputs, attributes, message):
    with pytest.raises((errors.InvalidGraph, errors.InvalidArgument, errors.Fail), match=message):
        check_operator(op, inputs, [], attributes=attributes)
