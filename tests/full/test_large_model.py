"""Models too large for protobuf's own parser, and for 32-bit lengths and offsets."""

import json
import subprocess
import sys

import pytest
from onnx import TensorProto, helper
from onnx_files.wire_format import bytes_field, field_header, integer_field

SIZE = 2**32 + 2**20
MARKS = {0: 1, 2**31 + 5: 2, 2**32 + 7: 3, SIZE - 1: 4}

SCRIPT = """
import ferrule, json, numpy, resource, sys
session = ferrule.InferenceSession(sys.argv[1])
values = session.run(None, {"i": numpy.array(json.loads(sys.argv[2]))})[0].tolist()
print(json.dumps([values, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024]))
"""


def write_weights(file):
    """Leaves holes between the marks, so that the file takes no room on disk."""
    start = file.tell()
    for position, value in MARKS.items():
        file.seek(start + position)
        file.write(bytes([value]))


def write_model(path, external):
    graph = helper.make_graph(
        [helper.make_node("Gather", ["w", "i"], ["y"])],
        "large",
        [helper.make_tensor_value_info("i", TensorProto.INT64, [None])],
        [helper.make_empty_tensor_value_info("y")],
    ).SerializeToString()
    tensor = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[SIZE])
    if external:
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="w.bin")
    inline = 0 if external else SIZE
    head = tensor.SerializeToString() + field_header(9, inline)
    graph += field_header(5, len(head) + inline) + head
    with path.open("wb") as file:
        file.write(integer_field(1, 10) + field_header(7, len(graph) + inline) + graph)
        if external:
            with path.with_name("w.bin").open("wb") as data:
                write_weights(data)
        else:
            write_weights(file)
        file.write(bytes_field(8, helper.make_opsetid("", 21).SerializeToString()))


@pytest.mark.parametrize("external", [False, True])
def test_over_four_gigabytes_in_about_that_much_memory(tmp_path, external):
    write_model(tmp_path / "model.onnx", external)
    command = [sys.executable, "-c", SCRIPT, tmp_path / "model.onnx", json.dumps([*MARKS, 1])]
    values, peak_memory = json.loads(subprocess.check_output(command))
    assert values == [*MARKS.values(), 0]
    assert peak_memory < 1.1 * SIZE
