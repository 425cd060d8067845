"""The `onnx.backend` interface. It needs the `onnx` package.

outputs = ferrule.backend.prepare(model).run([image])
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from ferrule import InferenceSession, RunOptions, SessionOptions, errors
from ferrule._element_types import element_type_of

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run",
    "run_model",
    "run_node",
    "supports_device",
]

Model = onnx.ModelProto | InferenceSession | str | bytes | os.PathLike[str]


def _set_known(options: SessionOptions | RunOptions, keywords: Mapping[str, Any]) -> None:
    """The interface passes keywords for every backend at once, so unknown ones are no error."""
    for name, value in keywords.items():
        if hasattr(options, name):
            setattr(options, name, value)


class BackendRep(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        names = [port.name for port in session.get_outputs()]
        self._outputs = base.namedtupledict("Outputs", names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a list in the model's order, a dict by name, or the only input.

        Keywords set attributes of `RunOptions`. The result is indexed by position or by name.
        """
        options = RunOptions()
        _set_known(options, kwargs)
        outputs: tuple[Any, ...] = self._outputs(
            *self.session.run(None, self._feed(inputs), options)
        )
        return outputs

    def _feed(self, inputs: Any) -> Mapping[str, Any]:
        if isinstance(inputs, Mapping):
            return inputs
        values = inputs if isinstance(inputs, list | tuple) else [inputs]
        ports = self.session.get_inputs() + self.session.get_overridable_initializers()
        if len(values) > len(ports):
            raise ValueError(f"got {len(values)} inputs, but the model takes {len(ports)}")
        return {port.name: value for port, value in zip(ports, values, strict=False)}


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0].upper() == "CPU"

    @classmethod
    def is_compatible(cls, model: Model, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether the device is. A model that Ferrule cannot run raises in `prepare`."""
        return cls.supports_device(device or "CPU")

    @classmethod
    def prepare(cls, model: Model, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """`providers` goes to the session. Other keywords set attributes of `SessionOptions`."""
        if not cls.is_compatible(model, device):
            raise errors.unsupported(f'the device "{device}"')
        if isinstance(model, InferenceSession):
            return BackendRep(model)
        options = SessionOptions()
        _set_known(options, kwargs)
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return BackendRep(InferenceSession(source, options, kwargs.get("providers")))

    @classmethod
    def run_model(
        cls, model: Model, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs, **kwargs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node on tensors, at the keyword `opset_version` or else the newest."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        feed = {name: np.asarray(value) for name, value in inputs.items()}
        graph = helper.make_graph(
            [node],
            node.op_type,
            [_describe(name, array) for name, array in feed.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        newest = onnx.defs.C.schema_version_map().get(node.domain, (1, 1))[1]
        opset = helper.make_opsetid(node.domain, kwargs.get("opset_version", newest))
        model = helper.make_model(graph, opset_imports=[opset])
        return cls.run_model(model, feed, device, **kwargs)


def _describe(name: str, array: np.ndarray[Any, Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type_of(array.dtype), array.shape)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run = run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
