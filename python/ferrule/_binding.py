"""`IOBinding`: inputs and outputs that stay attached to a session from run to run."""

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ferrule import _element_types as types
from ferrule import _native, errors
from ferrule._device_tensor import DeviceTensor
from ferrule._devices import provider_of, require_cpu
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
        self._left_on_device: set[str] = set()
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
        """Without `buffer_ptr`, each run allocates the output anew.

        For any device but the CPU, it stays on the device that made it.
        """
        provider = provider_of(device_type)
        if buffer_ptr is None:
            self.bind_ortvalue_output(name, OrtValue(None))
            self._left_on_device.update([name] if provider else [])
        elif element_type is None or shape is None:
            raise ValueError("buffer_ptr needs an element_type and a shape")
        else:
            require_cpu(device_type)
            self.bind_ortvalue_output(name, OrtValue(_array_at(buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if isinstance(ortvalue._content, np.ndarray) and not ortvalue._content.flags.writeable:
            raise RuntimeError(f'output "{name}" cannot be bound to a read-only array')
        self._targets[name] = ortvalue if ortvalue.is_tensor() else None
        self._outputs[name] = ortvalue
        self._left_on_device.discard(name)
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
        """There is nothing to wait for: a device does its work in order."""

    def synchronize_outputs(self) -> None:
        """There is nothing to wait for: reading a value waits for it."""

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
        handles, fresh = self._with_device_targets(self._direct)
        try:
            results = runner.run(self._targets, self._inputs, run_options, handles)
        except (errors.Fail, errors.InvalidArgument, errors.NotImplemented, ValueError) as error:
            raise RuntimeError(f"Error in execution: {errors.untagged(error)}") from None
        for (name, target), handle, result in zip(
            self._targets.items(), handles, results, strict=True
        ):
            if handle is not None and name in fresh:
                provider = handle.provider()
                result = DeviceTensor(provider, handle) if provider else handle.take()
            if target is None:
                self._outputs[name] = OrtValue(result, runner.output_types[name])
            elif result is not None:
                _copy_into(target, result, name)

    def _with_device_targets(
        self, direct: list[_native.Value | None]
    ) -> tuple[list[_native.Value | None], set[str]]:
        """The handles for a run, and the outputs that it is to make anew on their devices.

        A tensor that is bound twice, as a recurrent state is, gets its result copied from one.
        """
        contents = [target._content if target else None for target in self._targets.values()]
        bound = [*self._inputs.values(), *contents]
        handles, fresh = list(direct), set()
        for index, (name, content) in enumerate(zip(self._targets, contents, strict=True)):
            if isinstance(content, DeviceTensor) and sum(other is content for other in bound) == 1:
                handles[index] = self._runner.native(content, name)
            elif isinstance(content, DeviceTensor) or name in self._left_on_device:
                handles[index] = _native.Value.none()
                fresh.add(name)
        return handles, fresh

    def _direct_targets(self) -> list[_native.Value | None]:
        """The targets that the library may write itself: numbers that overlap nothing else.

        A recurrent state is often bound as both input and output. It is copied after the run.
        """
        contents = (target._content if target else None for target in self._targets.values())
        arrays = [content if isinstance(content, np.ndarray) else None for content in contents]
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
    is_on_host = hasattr(value, "__array__") and not isinstance(value, DeviceTensor)
    return [np.asarray(value)] if is_on_host else []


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
    target.update_inplace(OrtValue(result))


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
