"""The repaired wheel, and `pip install git+file://...`, each in a new virtual environment."""

import json
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile
from installing import ROOT, assert_examples_work, build_with_cmake, copy_examples, run
from onnx import TensorProto, helper
from tiny_whisper import TinyWhisper, babble


def pip_install(folder, *requirements):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/python", "-m", "pip", "install", *requirements, cwd=folder)


@pytest.fixture(scope="module")
def home(tmp_path_factory, wheel):
    """A folder with the environment, which has no onnxruntime, and a model for y = -x."""
    folder = tmp_path_factory.mktemp("a home")
    pip_install(folder, wheel)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), folder / "m.onnx"
    )
    return folder


def python(home, *arguments):
    return run(home / "venv/bin/python", *arguments, cwd=home)


def test_the_package_runs_a_model_on_its_own_library(home):
    code = """
import ferrule
print(ferrule.InferenceSession("m.onnx").run(None, {"x": [1, -2]})[0].tolist())
print(next(line for line in open("/proc/self/maps") if "libferrule" in line), end="")
"""
    result, mapping = python(home, "-c", code).splitlines()
    assert json.loads(result) == [-1, 2]
    assert str(home / "venv") in mapping


def test_the_package_works_with_numpy_1(home, wheel, tmp_path):
    pip_install(tmp_path, wheel, "numpy<2")
    code = f"""
import ferrule, numpy
x = ferrule.OrtValue.ortvalue_from_numpy(numpy.float32([1, -2]))
(y,) = ferrule.InferenceSession({str(home / "m.onnx")!r}).run_with_ort_values(None, {{"x": x}})
print(numpy.asarray(y).tolist())
"""
    assert json.loads(python(tmp_path, "-c", code)) == [-1, 2]


def test_the_wheel_carries_types_and_nothing_stray(home):
    code = "import importlib.metadata as m; print(*m.files('ferrule'), sep='\\n')"
    files = python(home, "-c", code).splitlines()
    assert {"ferrule/py.typed", "ferrule/_native.pyi", "ferrule/bin/ferrule"} <= set(files)
    assert {"ferrule/lib/libferrule.so", "ferrule/lib/ferrule-isolate"} <= set(files)
    assert {f"ferrule/lib/libferrule_{name}.so" for name in ("openvino", "webgpu")} <= set(files)
    assert [name for name in files if name.endswith((".a", ".cpp"))] == []


def test_the_wheel_has_a_notice_for_each_library_that_it_carries(home):
    package = Path(python(home, "-c", "import ferrule; print(ferrule.get_prefix())").strip())
    notices = " ".join(path.name for path in (package / "share/doc/ferrule/licenses").iterdir())
    carried = [re.split(r"[-.]", path.name)[0] for path in package.glob("../ferrule.libs/*")]
    assert len(carried) > 5
    for library in [*carried, "libhwy", "nanobind", "libprotozero"]:
        assert library.lower().removesuffix("enc") in notices


def test_programs_build_with_the_wheels_headers_and_library(home, tmp_path):
    prefix = python(home, "-c", "import ferrule; print(ferrule.get_prefix())").strip()
    examples = copy_examples(tmp_path)
    build_with_cmake(prefix, examples)
    assert_examples_work(prefix, examples)


def copy_into(root, path):
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if Path(path).is_dir():
        shutil.copytree(path, target, ignore=shutil.ignore_patterns("site-packages", "test"))
    else:
        shutil.copy(path, target)


def root_with_only_python(root):
    """The interpreter, its library, and what the manylinux standard promises of any system."""
    interpreter = Path(sys.executable).resolve()
    needed = re.findall(r"/\S+", run("ldd", interpreter, cwd=root))
    promised = ["stdc++.so.6", "gcc_s.so.1", "z.so.1", "pthread.so.0", "dl.so.2", "rt.so.1"]
    needed += [run("cc", f"-print-file-name=lib{name}", cwd=root).strip() for name in promised]
    (ctypes_module,) = Path(sysconfig.get_path("stdlib")).glob("lib-dynload/_ctypes.*")
    needed += re.findall(r"/\S+", run("ldd", ctypes_module, cwd=root))
    for path in {interpreter, sysconfig.get_path("stdlib"), *map(os.path.normpath, needed)}:
        copy_into(root, path)
    (root / "proc").mkdir()
    return interpreter


def test_the_wheel_runs_in_a_root_that_has_only_python(home, tmp_path):
    interpreter = root_with_only_python(tmp_path)
    (packages,) = home.glob("venv/lib/*/site-packages")
    shutil.copytree(packages, tmp_path / "packages")
    shutil.copy(home / "m.onnx", tmp_path)
    TinyWhisper().save(tmp_path / "whisper")
    soundfile.write(tmp_path / "a.flac", babble(3, rate=44100), 44100)
    code = """
import ferrule, ferrule.genai
session = ferrule.InferenceSession("m.onnx", providers=[("example", {"isolate": True})])
print(session.run(None, {"x": [1, -2]})[0].tolist())
print(ferrule.genai.Model("whisper").transcribe("a.flac").segments[0].text.strip())
"""
    inside = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", f"--root={tmp_path}"]
    result, text = run(
        *inside, interpreter, "-c", code, cwd=tmp_path, PYTHONPATH="/packages"
    ).splitlines()
    assert json.loads(result) == [-1, 2]
    command = ["/packages/ferrule/bin/ferrule", "transcribe", "whisper", "a.flac"]
    assert run(*inside, *command, cwd=tmp_path).splitlines()[0] == text != ""


def test_pip_installs_it_from_a_git_address(home, tmp_path):
    """This is of the last commit."""
    pip_install(tmp_path, f"git+{ROOT.as_uri()}")
    np.save(tmp_path / "x.npy", np.float32([1, -2]))
    run("venv/bin/ferrule", "run", home / "m.onnx", "x.npy", "-o", "out.npz", cwd=tmp_path)
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [-1, 2]
    assert python(tmp_path, "-c", "import ferrule; print(ferrule.get_device())") == "CPU\n"


def test_the_command_runs_a_model_and_has_the_packages_version(home):
    command = home / "venv/bin/ferrule"
    np.save(home / "x.npy", np.float32([1, -2]))
    run(command, "run", "m.onnx", "x.npy", "-o", "out.npz", cwd=home)
    assert np.load(home / "out.npz")["y"].tolist() == [-1, 2]
    version = python(home, "-c", "import importlib.metadata as m; print(m.version('ferrule'))")
    assert version.strip() in run(command, "--version", cwd=home)


def test_the_command_fetches_with_the_python_that_the_user_names(home):
    command = (home / "venv/bin/ferrule", "inspect", "hf:a/b")
    assert "absent-python" in run(*command, cwd=home, status=1, FERRULE_PYTHON="absent-python")


def test_a_program_for_onnxruntime_runs_without_it(home):
    code = """
import importlib.metadata, onnxruntime
assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
print(onnxruntime.InferenceSession("m.onnx").run(None, {"x": [1, -2]})[0].tolist())
"""
    (home / "program.py").write_text(code)
    assert json.loads(python(home, "-m", "ferrule.compat", "program.py")) == [-1, 2]


OFFLOAD = """
import ferrule
session = ferrule.InferenceSession("m.onnx", providers=[("openvino", {"strict": True})])
print(session.run(None, {"x": [1, -2]})[0].tolist())
print(next(line for line in open("/proc/self/maps") if "libopenvino.so" in line), end="")
"""


def test_without_the_extra_the_provider_names_the_missing_library(home):
    with pytest.raises(AssertionError, match=r"libferrule_openvino\.so needs libopenvino\.so"):
        python(home, "-c", OFFLOAD)


def test_the_extra_gives_the_package_and_the_command_a_working_provider(home, wheel, tmp_path):
    pip_install(tmp_path, f"{wheel}[openvino,webgpu]")
    run(
        "venv/bin/ferrule",
        "providers",
        "webgpu",
        "--provider-option",
        "allow_software=1",
        cwd=tmp_path,
    )
    shutil.copy(home / "m.onnx", tmp_path)
    result, mapping = python(tmp_path, "-c", OFFLOAD).splitlines()
    assert json.loads(result) == [-1, 2]
    assert str(tmp_path / "venv") in mapping

    np.save(tmp_path / "x.npy", np.float32([1, -2]))
    arguments = ["run", "m.onnx", "x.npy", "-o", "out.npz", "--provider", "openvino", "--strict"]
    run(tmp_path / "venv/bin/ferrule", *arguments, cwd=tmp_path)
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [-1, 2]
