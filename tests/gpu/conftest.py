import gpus
import numpy as np
import pytest
from harness import make_model
from offloading import offloaded
from onnx.helper import make_node

collect_ignore = [] if gpus.NAME == "webgpu" else ["test_webgpu.py"]
collect_ignore += [] if gpus.IS_EMULATED else ["test_cuda.py"]
if gpus.NAME == "webgpu" or gpus.IS_EMULATED:
    import stand_in  # noqa: F401 (it must be loaded before the provider is)
else:
    collect_ignore.append("test_gpu_counts.py")


@pytest.fixture(scope="module", autouse=True)
def open_device():
    """While a session lives, the others share its device and the kernels compiled for that."""
    model = make_model([make_node("Relu", ["x"], ["y"])], {"x": np.ones(1, np.float32)})
    return offloaded(model, gpus.gpu(strict=1))
