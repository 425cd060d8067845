"""`cmake --install`, used from outside the checkout."""

import json
import os
import shutil

import pytest
from installing import (
    assert_examples_work,
    build_with_cmake,
    build_with_pkg_config,
    copy_examples,
    install,
    run,
)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed") / "prefix")


@pytest.mark.parametrize("build", [build_with_cmake, build_with_pkg_config])
def test_programs_in_c_and_cpp_build_and_run(prefix, tmp_path, build):
    examples = copy_examples(tmp_path)
    build(prefix, examples)
    assert_examples_work(prefix, examples)


def test_the_command_finds_the_providers_and_the_helper(prefix, tmp_path):
    command = [prefix / "bin/ferrule", "providers", "example", "--isolate", "--json"]
    (found,) = json.loads(run(*command, cwd=tmp_path))["providers"]
    assert found["usable"] and found["path"].startswith(str(prefix))


def test_the_stripped_library_is_under_10_megabytes(prefix, tmp_path):
    copy = shutil.copy(prefix / "lib/libferrule.so", tmp_path)
    run("strip", copy, cwd=tmp_path)
    assert os.path.getsize(copy) < 10e6
