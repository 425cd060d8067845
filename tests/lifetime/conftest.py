import pytest
from subjects import Faults, write_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("lifetime") / "model.onnx")


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path)
