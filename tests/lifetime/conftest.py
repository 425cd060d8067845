import pytest
from subjects import SANITIZED, Faults, write_model

# These need the Python extension, which a build with sanitizers does not have.
collect_ignore = ["test_isolation.py", "test_python_hosts.py"] if SANITIZED else []


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("lifetime") / "model.onnx")


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path)
