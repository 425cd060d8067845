import ferrule
import onnxruntime
import pytest


@pytest.fixture(params=[onnxruntime, ferrule], ids=["onnxruntime", "ferrule"])
def engine(request):
    """Each package in turn: the peer's pass shows that a test expects what programs rely on."""
    return request.param


@pytest.fixture
def errors(engine):
    return engine.capi.onnxruntime_pybind11_state
