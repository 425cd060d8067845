"""A warm run into the caller's buffers allocates nothing."""

import os
import subprocess
from pathlib import Path

import onnx
import pytest
from guest_models import convolutional_network, transformer
from onnx import numpy_helper


@pytest.mark.parametrize("make", [convolutional_network, transformer])
def test_only_the_first_run_allocates(tmp_path, make):
    model, feeds = make()
    onnx.save(model, tmp_path / "model.onnx")
    for name, array in feeds.items():
        onnx.save_tensor(numpy_helper.from_array(array, name), tmp_path / f"{name}.pb")
    program = Path(os.environ["FERRULE_BUILD"]) / "bin/count_allocations"
    command = [program, "model.onnx", *(f"{name}.pb" for name in feeds)]
    first, *warm = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert int(first.split()[0]) > 0
    assert warm == ["0 same", "0 same"]
