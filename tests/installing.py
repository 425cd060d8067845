"""Programs that are built outside the checkout, against an installed Ferrule."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from testing_provider import BUILD

ROOT = Path(__file__).resolve().parents[1]
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(Outside C CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(Ferrule 0.1 REQUIRED)
foreach(language c cpp)
  add_executable(classify_${language} classify.${language})
  target_link_libraries(classify_${language} PRIVATE Ferrule::ferrule)
endforeach()
"""


def run(*command, cwd, stdin="", status=0, **settings):
    """Its output, or its errors if it is to fail. Nothing leads it to the checkout or the build."""
    leads = ("PYTHONPATH", "LD_LIBRARY_PATH", "FERRULE_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(leads)}
    result = subprocess.run(
        command, cwd=cwd, env=environment | settings, input=stdin, capture_output=True, text=True
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


def install(prefix):
    """It is moved afterwards, so that nothing can rest on the place that it was installed to."""
    first = prefix.with_name("first")
    run("cmake", "--install", BUILD.absolute(), "--prefix", first, cwd=prefix.parent)
    return first.rename(prefix)


def copy_examples(folder):
    return shutil.copytree(ROOT / "examples", folder / "examples")


def build_with_cmake(prefix, examples):
    (examples / "CMakeLists.txt").write_text(PROJECT)
    run("cmake", "-G", "Ninja", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=examples)
    run("ninja", cwd=examples)


def build_with_pkg_config(prefix, examples):
    search = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "ferrule", cwd=examples, **search))
    for compiler, language in ((["cc"], "c"), (["c++", "-std=c++20"], "cpp")):
        files = [f"classify.{language}", "-o", f"classify_{language}"]
        run(*compiler, *files, *flags, f"-Wl,-rpath,{prefix}/lib", cwd=examples)


def assert_examples_work(prefix, examples):
    sample = (examples / "digits/sample.txt").read_text()
    for program in ("./classify_c", "./classify_cpp"):
        # PyTorch gives this 3 the probability 0.9113.
        said = run(program, "digits/model.onnx", cwd=examples, stdin=sample)
        assert said == "digit 3, probability 0.911\n"
        assert str(prefix) in run("ldd", program, cwd=examples)
