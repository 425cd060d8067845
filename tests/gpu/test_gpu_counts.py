"""What reaches the driver, as a stand-in counts it, and what happens when the driver fails."""

import numpy as np
import pytest
from decoder_driver import Decoder
from ferrule import OrtValue, errors
from gpus import NAME, gpu
from harness import make_model
from offloading import offloaded
from onnx.helper import make_node
from stand_in import counted, counts, mishap
from test_decoder import some_tokens
from tiny_models import TinyLlama

WEIGHTS = np.linspace(-1, 1, 64 * 64, dtype=np.float32).reshape(64, 64)


def rows(count):
    return np.linspace(-1, 1, count * 64, dtype=np.float32).reshape(count, 64)


def layer(**options):
    nodes = [
        make_node("MatMul", ["x", "w"], ["product"]),
        make_node("Add", ["product", "b"], ["sum"]),
        make_node("Relu", ["sum"], ["y"]),
    ]
    constants = {"w": WEIGHTS, "b": WEIGHTS[0]}
    model = make_model(nodes, {"x": rows(1)}, constants=constants, symbolic=True)
    return offloaded(model, gpu(strict=1, **options))


def expected(x):
    return pytest.approx(np.maximum(x @ WEIGHTS + WEIGHTS[0], 0), abs=1e-4)


def is_warm(cost):
    return not any(cost[name] for name in ("compiles", "allocations", "preparations"))


def test_a_new_length_compiles_nothing_and_uploads_no_weight():
    session = layer()
    for count in (1, 3, 9):
        (y,), cost = counted(lambda count=count: session.run(None, {"x": rows(count)}))
        assert y == expected(rows(count))
        assert cost["compiles"] == 0
        assert cost["bytes_up"] < y.nbytes + 1000
        assert cost["launches"] == 1


@pytest.mark.parametrize("style", ["optimum", "genai"])
def test_a_greedy_step_moves_little_and_makes_nothing(style, tmp_path):
    model, prompt = TinyLlama(), some_tokens(5)
    decoder = Decoder(model.save(tmp_path, style), [gpu(strict=1)])
    for generator in range(2):
        state = decoder.start().append(prompt)
        tokens = [int(state.best()[0][0, 0])]
        for step in range(4):
            best, cost = counted(lambda s=state, t=tokens: s.append(t[-1:]).best())
            tokens.append(int(best[0][0, 0]))
            if generator > 0 or step > 0:  # A later generator takes over the captures.
                assert is_warm(cost), cost
                assert 0 < cost["bytes_up"] + cost["bytes_down"] < 1000
                assert NAME != "cuda" or cost["launches"] == 2  # The model and the selection.
        assert tokens == model.greedy(prompt, 5)
        del state


def test_values_that_are_bound_to_the_device_stay_there():
    session = layer()
    binding = session.io_binding()
    state = OrtValue.ortvalue_from_numpy(rows(2), NAME)
    binding.bind_ortvalue_input("x", state)
    binding.bind_output("y", NAME)
    session.run_with_iobinding(binding)
    binding.bind_ortvalue_input("x", binding.get_outputs()[0])
    _, cost = counted(lambda: session.run_with_iobinding(binding))
    assert cost["bytes_up"] + cost["bytes_down"] < state.tensor_size_in_bytes() / 2
    first = np.maximum(rows(2) @ WEIGHTS + WEIGHTS[0], 0)
    assert binding.copy_outputs_to_cpu()[0] == pytest.approx(expected(first).expected, abs=1e-2)


def test_nothing_is_left_on_the_device():
    before = counts()["live_buffers"]
    session = layer(precision="f32")  # These options give it a device of its own.
    session.run(None, {"x": rows(5)})
    assert counts()["live_buffers"] > before
    del session
    assert counts()["live_buffers"] == before


def test_running_out_of_memory_fails_one_run():
    session = layer()
    with mishap("out_of_memory"), pytest.raises(errors.Fail, match=r"out of memory|Buffer size"):
        session.run(None, {"x": rows(50)})
    assert session.run(None, {"x": rows(50)})[0] == expected(rows(50))


def test_a_lost_device_fails_the_run_and_spares_the_process():
    session = layer(device=0)
    with mishap("loss"), pytest.raises(errors.EPFail, match=NAME):
        session.run(None, {"x": rows(2)})
    assert session.run(None, {"x": rows(2)})[0] == expected(rows(2))
