"""`ferrule.compat`. It changes the whole process, so each test starts one."""

import importlib.util
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest
from ferrule import compat
from onnx import helper
from small_models import model_of, negate_and_double, python, run_code, tensor

RUN_MODEL = """
    import onnxruntime
    session = onnxruntime.InferenceSession("model.onnx")
    assert session.run(["y"], {"x": [[1, 2]]})[0].tolist() == [[-1, -2]]
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.onnx").write_bytes(negate_and_double())
    return tmp_path


def run_script(folder, code, *arguments, options=(), **keywords):
    (folder / "script.py").write_text(textwrap.dedent(code))
    return python("-m", "ferrule.compat", *options, "script.py", *arguments, cwd=folder, **keywords)


def test_install_replaces_onnxruntime_however_it_is_looked_for(folder):
    code = """
        import importlib.metadata, importlib.util, ferrule.compat
        assert not ferrule.compat.is_installed()
        ferrule.compat.install()
        ferrule.compat.install()
        assert ferrule.compat.is_installed()
        import onnxruntime as ort
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
        from onnxruntime.capi._pybind_state import get_available_providers
        from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
        assert ort.InferenceSession is InferenceSession is ferrule.InferenceSession
        assert InvalidArgument is ferrule.errors.InvalidArgument
        assert "ferrule" in importlib.util.find_spec("onnxruntime").origin
        assert "Ferrule" in importlib.metadata.metadata("onnxruntime")["Summary"]
        ort.InferenceSession("model.onnx").run(None, {"x": [[1, 2]]})
        print(ort.__version__, ort.get_version_string(), importlib.metadata.version("onnxruntime"))
        print(ort.get_build_info().split()[0], ferrule.compat.usage())
    """
    versions, engine = run_code(code, cwd=folder).stdout.splitlines()
    assert versions.split() == [compat.ONNXRUNTIME_VERSION] * 3
    assert engine == "Ferrule Usage(sessions=1, runs=1)"


def test_the_child_of_a_fork_counts_its_own_runs(folder):
    code = """
        import os, ferrule, ferrule.compat
        session = ferrule.InferenceSession("model.onnx")
        session.run(None, {"x": [[1, 2]]})
        if os.fork() == 0:
            session.run(None, {"x": [[1, 2]]})
            print(ferrule.compat.usage())
        else:
            os.wait()
    """
    assert run_code(code, cwd=folder).stdout == "Usage(sessions=1, runs=1)\n"


def test_installing_after_the_real_import_warns():
    code = """
        import onnxruntime, ferrule.compat
        ferrule.compat.install()
        import onnxruntime
        assert onnxruntime.InferenceSession is ferrule.InferenceSession
    """
    assert "imported before ferrule.compat.install()" in run_code(code).stderr


def test_a_script_sees_what_python_would_give_it(folder):
    (folder / "app").mkdir()
    (folder / "app" / "sibling.py").write_text("")
    code = "import sys, sibling; print(__name__, __file__, sys.argv, file=sys.stderr); sys.exit(3)"
    (folder / "app" / "main.py").write_text(code)
    command = ["app/main.py", "-v", "--", "-m", "--help", "a b"]
    plain = python(*command, cwd=folder, status=3)
    assert python("-m", "ferrule.compat", *command, cwd=folder, status=3).stderr == plain.stderr


def test_a_module_runs_and_verbose_confirms_the_engine(folder):
    (folder / "program.py").write_text(textwrap.dedent(RUN_MODEL))
    assert python("-m", "ferrule.compat", "-m", "program", cwd=folder).stderr == ""
    lines = python("-m", "ferrule.compat", "-v", "-m", "program", cwd=folder).stderr.splitlines()
    assert [line.partition(": ")[2] for line in lines] == [
        "loaded model.onnx on CPUExecutionProvider",
        "sessions: 1, runs: 1",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "required"), (["absent.py"], "absent.py"), (["-m", "absent"], "absent")],
)
def test_a_missing_program_is_a_usage_error(arguments, message):
    result = python("-m", "ferrule.compat", *arguments, status=2)
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_workers_and_subprocesses_inherit_it(folder):
    code = """
        import multiprocessing, subprocess, sys
        import onnxruntime

        def engine():
            onnxruntime.InferenceSession("model.onnx").run(None, {"x": [[1, 2]]})
            return onnxruntime.get_build_info()

        if __name__ == "__main__":
            for method in "spawn", "forkserver":
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.apply(engine), flush=True)
            subprocess.run([sys.executable, "-c", "import script; print(script.engine())"])
    """
    assert [line.split()[0] for line in run_script(folder, code).stdout.splitlines()] == [
        "Ferrule"
    ] * 3


def test_offline_tools_come_from_the_real_package(folder):
    weights = {"w": np.linspace(-1, 1, 64 * 8, dtype=np.float32).reshape(64, 8)}
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    onnx.save(
        model_of([node], [tensor("x", [1, 64])], [tensor("y", [1, 8])], weights), folder / "in.onnx"
    )
    code = """
        import onnxruntime
        from onnxruntime.quantization import quantize_dynamic
        from onnxruntime.capi._pybind_state import quantize_matmul_4bits
        quantize_dynamic("in.onnx", "out.onnx")
        print(onnxruntime.InferenceSession.__module__)
    """
    assert run_script(folder, code).stdout.startswith("ferrule")
    assert "MatMulInteger" in {node.op_type for node in onnx.load(folder / "out.onnx").graph.node}


def test_it_works_without_the_real_package_and_says_what_needs_that(folder):
    (packages := folder / "packages").mkdir()
    numpy = Path(importlib.util.find_spec("numpy").origin).parent
    for path in numpy.parent.glob("numpy*"):
        (packages / path.name).symlink_to(path)
    code = textwrap.dedent(RUN_MODEL) + "from onnxruntime import quantization"
    (folder / "script.py").write_text(code)
    result = python(
        "-S", "-m", "ferrule.compat", "script.py", cwd=folder, path=[packages], status=1
    )
    assert "onnxruntime.quantization is one of onnxruntime's offline tools" in result.stderr
