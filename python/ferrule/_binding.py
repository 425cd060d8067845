"""`IOBinding`: inputs and outputs that stay attached to a session from run to run."""

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ferrule import _element_types as types
from ferrule import _native, errors
from ferrule._devices import require_cpu
from ferrule._options import RunOptions
from ferrule._runner import Runner
from ferrule._value import OrtValue

if TYPE_CHECKING:
    from ferrule._session import InferenceSession


class IOBinding:
    """Bound memory is read and written where it lies, at each run."""

    def __init__(self, session: "InferenceSession") -> None:
        self._runner = session._sess
        self._inputs: dict[str, Any] = {}
        self._targets: dict[str, OrtValue | None] = {}
        self._outputs: dict[str, OrtValue] = {}
        # Kept from run to run. None once a binding has changed.
        self._direct: list[_native.Value | None] | None = None

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        if name not in self._runner.inputs:
            known = list(self._runner.inputs)
            raise RuntimeError(f'the model has no input "{name}"; it takes {known}')
        self._inputs[name] = arr_on_cpu._content if isinstance(arr_on_cpu, OrtValue) else arr_on_cpu
        self._direct = None

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: int | DTypeLike,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Binds the memory at an address, which the caller keeps valid."""
        require_cpu(device_type)
        self.bind_cpu_input(name, _array_at(buffer_ptr, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: int | DTypeLike | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run allocates the output anew."""
        require_cpu(device_type)
        if buffer_ptr is None:
            self.bind_ortvalue_output(name, OrtValue(None))
        elif element_type is None or shape is None:
            raise ValueError("buffer_ptr needs an element_type and a shape")
        else:
            self.bind_ortvalue_output(name, OrtValue(_array_at(buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if ortvalue.is_tensor() and not ortvalue._tensor().flags.writeable:
            raise RuntimeError(f'output "{name}" cannot be bound to a read-only array')
        self._targets[name] = ortvalue if ortvalue.is_tensor() else None
        self._outputs[name] = ortvalue
        self._direct = None

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        return list(self._outputs.values())

    def get_outputs_as_ortvaluevector(self) -> list[OrtValue]:
        return self.get_outputs()

    def copy_outputs_to_cpu(self) -> list[Any]:
        contents = (output._content for output in self._outputs.values())
        return [None if content is None else content.copy() for content in contents]

    def synchronize_inputs(self) -> None:
        """Host memory needs no waiting for."""

    def synchronize_outputs(self) -> None:
        """Host memory needs no waiting for."""

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._outputs.clear()
        self._direct = None

    def _run(self, runner: Runner, run_options: RunOptions | None) -> None:
        if runner is not self._runner:
            raise ValueError("this IOBinding belongs to another session")
        if not self._targets:
            raise RuntimeError("no output is bound")
        if self._direct is None:
            self._direct = self._direct_targets()
        try:
            results = runner.run(self._targets, self._inputs, run_options, self._direct)
        except (errors.Fail, errors.InvalidArgument, errors.NotImplemented, ValueError) as error:
            raise RuntimeError(f"Error in execution: {errors.untagged(error)}") from None
        for (name, target), result in zip(self._targets.items(), results, strict=True):
            if target is None:
                self._outputs[name] = OrtValue(result, runner.output_types[name])
            elif result is not None:
                _copy_into(target, result, name)

    def _direct_targets(self) -> list[_native.Value | None]:
        """The targets that the library may write itself: numbers that overlap nothing else.

        A recurrent state is often bound as both input and output. It is copied after the run.
        """
        arrays = [target._tensor() if target else None for target in self._targets.values()]
        if all(array is None for array in arrays):
            return [None] * len(arrays)
        shared = _overlapping([*arrays, *_arrays_in(list(self._inputs.values()))])
        targets: list[_native.Value | None] = [None] * len(arrays)
        for index, array in enumerate(arrays):
            if array is not None and index not in shared and array.flags.aligned:
                element_type = types.element_type_of(array.dtype)
                if element_type != types.STRING:
                    targets[index] = _native.Value.tensor(array, element_type)
        return targets


def _arrays_in(value: Any) -> list[types.Array]:
    if isinstance(value, list | tuple):
        return [array for item in value for array in _arrays_in(item)]
    return [np.asarray(value)] if hasattr(value, "__array__") else []


def _overlapping(arrays: list[types.Array | None]) -> set[int]:
    """The positions of the row-major arrays that share memory with another."""
    spans = sorted(
        (array.ctypes.data, array.nbytes, index)
        for index, array in enumerate(arrays)
        if array is not None and array.size and array.flags.c_contiguous
    )
    found: set[int] = set()
    furthest_end, furthest_index = 0, 0
    for start, size, index in spans:
        if start < furthest_end:
            found.update((index, furthest_index))
        if start + size > furthest_end:
            furthest_end, furthest_index = start + size, index
    return found


def _copy_into(target: OrtValue, result: Any, name: str) -> None:
    if np.shape(result) != target._tensor().shape:
        raise RuntimeError(
            f'output "{name}" has shape {list(np.shape(result))}, but is bound to {target.shape()}'
        )
    target.update_inplace(result)


def _array_at(address: int, element_type: int | DTypeLike, shape: Sequence[int]) -> types.Array:
    dtype = types.to_dtype(element_type)
    if dtype.hasobject or types.narrow_bits(types.element_type_of(dtype)):
        raise errors.unsupported("binding strings or packed elements by address; bind an OrtValue")
    if min(shape, default=0) < 0:
        raise RuntimeError(f"cannot bind the shape {list(shape)}, which has a negative size")
    size = math.prod(map(int, shape)) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if address == 0:
        raise RuntimeError(f"buffer_ptr is null, but the shape {list(shape)} has elements")
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), dtype).reshape(
        shape
    )
