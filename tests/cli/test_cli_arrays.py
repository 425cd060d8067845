"""The .npy, .npz and .pb readers."""

import io
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from command import echo, echo_model, error_of, put, put_array, received, saved, tensor, write
from onnx import numpy_helper

VALUES = np.arange(24).reshape(2, 3, 4)
CODES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


def assert_identical(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asarray(array), version)
    return file.getvalue()


def with_header(dictionary, data=b""):
    return b"\x93NUMPY\x01\x00" + len(dictionary).to_bytes(2, "little") + dictionary.encode() + data


@pytest.mark.parametrize("code", CODES)
def test_npy_in_any_byte_order_and_memory_order(code):
    array = (VALUES + 1j * VALUES[::-1] if code[0] == "c" else VALUES).astype(code)
    for byte_order, memory_order in ("<C", "<F", ">C", ">F"):
        stored = array.astype(array.dtype.newbyteorder(byte_order), order=memory_order)
        assert_identical(received(put_array("x.npy", stored), code), array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0, 3)])
def test_npy_of_every_version_and_of_no_elements(version, shape):
    array = np.full(shape, 1.5, np.float32)
    assert_identical(received(put("x.npy", npy_bytes(array, version))), array)


def test_npy_headers_of_other_writers():
    header = '{"shape": (2L, 1L), "fortran_order":False, "descr":"f4"}\n'
    array = np.float32([[1], [2]])
    assert_identical(received(put("x.npy", with_header(header, array.tobytes()))), array)


@pytest.mark.parametrize("code", ["<U5", ">U5", "S12"])
def test_npy_strings(code):
    texts = np.array([["", "héllo"], ["日本", "a\U0001f600"]])
    stored = np.char.encode(texts) if code[0] == "S" else texts
    file = put_array("x.npy", np.asfortranarray(stored.astype(code)))
    assert_identical(received(file, str), texts)


def test_strings_that_are_not_text_are_saved_as_bytes():
    array = np.array([b"\xff\xfe", b"a"])
    assert_identical(received(put_array("x.npy", array), str), array)


SMALL_FLOATS = ["bfloat16", "float4_e2m1fn"]
SMALL_FLOATS += [f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")]


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_a_type_that_numpy_lacks_is_read_raw_or_rounded_and_saved_widened(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    model = echo(tensor("x", dtype))
    model.opset_import[0].version = 24
    write(model)
    every = np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=f"u{dtype.itemsize}").view(dtype)
    wide = every.astype(np.float32)
    assert_identical(saved("model.onnx", put_array("x.npy", every))["x_out"], wide)

    steps = np.unique(wide[np.isfinite(wide)])
    between = [steps[:-1] + np.diff(steps) * np.float32(share) for share in (0.25, 0.5, 0.75)]
    numbers = np.concatenate([wide, *([] if "e8m0" in name else between)])
    with np.errstate(invalid="ignore"):
        rounded = numbers.astype(dtype).astype(np.float32)
    assert_identical(saved("model.onnx", put_array("x.npy", numbers))["x_out"], rounded)


GOOD = npy_bytes(np.float32([1, 2, 3]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (GOOD[:7], "cut off"),
        (GOOD[:40], "cut off"),
        (GOOD[:-1], "needs 12 bytes, and there are 11"),
        (GOOD[:6] + b"\x09" + GOOD[7:], "versions 1 to 3"),
        (GOOD.replace(b"descr", b"xxxxx"), "descr"),
        (GOOD.replace(b"False", b"maybe"), "fortran_order"),
        (GOOD.replace(b"(3,)", b"(-3)"), "shape"),
        (with_header(f"{{'descr':'<f4','fortran_order':False,'shape':({2**62},4)}}"), "cut off"),
        (npy_bytes(np.array([{}], object)), "pickled"),
        (npy_bytes(np.zeros(1, [("a", "f4")])), "structured"),
        (npy_bytes(np.zeros(1, "M8[s]")), "M8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<html>Not found</html>", "is not .npy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_npy_file_is_named_with_its_fault(content, cause):
    message = error_of("run", echo_model(), put("bad.npy", content))
    assert "bad.npy" in message
    assert cause in message


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_arrays_go_to_inputs_by_key_or_else_in_order(save):
    model = write(echo(tensor("a"), tensor("é/b", np.int64)))
    a = np.random.default_rng(0).random(700_000, np.float32)
    save("keyed.npz", **{"é/b": VALUES, "a": a})
    save("ordered.npz", a, VALUES)
    for file in ("keyed.npz", "ordered.npz"):
        outputs = saved(model, file)
        assert_identical(outputs["a_out"], a)
        assert_identical(outputs["é/b_out"], VALUES)


def test_a_named_npz_gives_its_only_array_or_the_one_of_that_name():
    np.savez("one.npz", other=np.float32([1]))
    np.savez("two.npz", other=np.float32([1]), x=np.float32([2]))
    np.savez("neither.npz", p=1, q=2)
    assert received("x=one.npz") == [1]
    assert received("x=two.npz") == [2]
    assert 'no entry "x"; it has p, q' in error_of("run", echo_model(), "x=neither.npz")


def test_a_bad_npz_file_is_named_with_its_fault():
    model = echo_model()
    np.savez("good.npz", x=np.float32([1, 2, 3]))
    good = Path("good.npz").read_bytes()
    flipped = good.replace(np.float32(2).tobytes(), np.float32(9).tobytes())
    for content in (good[:4], good[:-30], flipped):
        assert "bad.npz: the archive is damaged" in error_of("run", model, put("bad.npz", content))

    for method, member, content, cause in [
        (zipfile.ZIP_STORED, "data.pkl", GOOD, 'it holds "data.pkl"'),
        (zipfile.ZIP_LZMA, "x.npy", GOOD, "compressed otherwise"),
        (zipfile.ZIP_DEFLATED, "x.npy", GOOD[:-1], 'bad.npz ("x"): the .npy file is cut off'),
    ]:
        with zipfile.ZipFile("bad.npz", "w", method) as archive:
            archive.writestr(member, content)
        assert cause in error_of("run", model, "bad.npz")


def put_proto(path, values, name):
    return put(path, numpy_helper.from_array(np.float32(values), name).SerializeToString())


def test_pb_files_go_by_their_stored_names_or_else_in_order():
    model = write(echo(tensor("a"), tensor("b")))
    for names, expected in [(("b", "a"), (2, 1)), (("", "a"), (2, 1)), (("p", "q"), (1, 2))]:
        outputs = saved(model, put_proto("0.pb", [1], names[0]), put_proto("1.PB", [2], names[1]))
        assert (outputs["a_out"], outputs["b_out"]) == expected


def test_a_cut_off_pb_file_is_refused():
    whole = Path(put_proto("x.pb", [1, 2, 3], "x")).read_bytes()
    assert "x.pb: " in error_of("run", echo_model(), put("x.pb", whole[:-2]))


@pytest.mark.parametrize("name", ["data", "data.bin", "DATA.PNG", "data.json"])
def test_content_tells_the_kind_of_a_file(name):
    archive = io.BytesIO()
    np.savez(archive, x=np.float32([1, 2, 3]))
    contents = [GOOD, archive.getvalue(), b" [1, 2, 3]"]
    if not name.endswith(".json"):
        contents.append(numpy_helper.from_array(np.float32([1, 2, 3])).SerializeToString())
    for content in contents:
        assert received(put(name, content)).tolist() == [1, 2, 3]
