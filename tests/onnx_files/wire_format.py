"""Writes protobuf by hand, for encodings that the onnx package never produces."""

from onnx import TensorProto, helper


def varint(number):
    number &= 2**64 - 1
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def integer_field(tag, number):
    return varint(tag << 3) + varint(number)


def field_header(tag, length):
    return varint(tag << 3 | 2) + varint(length)


def bytes_field(tag, payload):
    return field_header(tag, len(payload)) + payload


def model_around(graph):
    """The bytes of a model, given those of its graph."""
    opset = helper.make_opsetid("", 21).SerializeToString()
    return integer_field(1, 10) + bytes_field(7, graph) + bytes_field(8, opset)


def model_of_tensor(tensor):
    """The bytes of a model that returns its initializer "w", given as a message or as bytes."""
    if isinstance(tensor, TensorProto):
        tensor = tensor.SerializeToString()
    output = helper.make_empty_tensor_value_info("w").SerializeToString()
    return model_around(bytes_field(5, tensor) + bytes_field(12, output))


def attribute(name, kind, value):
    """An attribute as a field of a node, given the field that holds its value."""
    return bytes_field(5, bytes_field(1, name.encode()) + integer_field(20, kind) + value)


def node(op, inputs, results, attributes=b""):
    """A node as a field of a graph. Many times as fast as the onnx package, for huge graphs."""
    names = [bytes_field(1, name.encode()) for name in inputs]
    names += [bytes_field(2, name.encode()) for name in results]
    return bytes_field(1, b"".join(names) + bytes_field(4, op.encode()) + attributes)


def outputs(*names):
    """The fields of a graph that declare outputs, of no stated type."""
    return b"".join(bytes_field(12, bytes_field(1, name.encode())) for name in names)
