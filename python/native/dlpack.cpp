#include "dlpack.h"

#include <nanobind/ndarray.h>

#include <vector>

#include "numpy.h"
#include "values.h"

namespace ferrule::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct SharedType {
  ferrule_element_type type;
  Code code;

  nb::dlpack::dtype dtype() const {
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * element_type_size(type)), 1};
  }
};

constexpr SharedType kSharedTypes[] = {
    {FERRULE_BOOL, Code::Bool},
    {FERRULE_INT8, Code::Int},
    {FERRULE_INT16, Code::Int},
    {FERRULE_INT32, Code::Int},
    {FERRULE_INT64, Code::Int},
    {FERRULE_UINT8, Code::UInt},
    {FERRULE_UINT16, Code::UInt},
    {FERRULE_UINT32, Code::UInt},
    {FERRULE_UINT64, Code::UInt},
    {FERRULE_FLOAT16, Code::Float},
    {FERRULE_FLOAT32, Code::Float},
    {FERRULE_FLOAT64, Code::Float},
    {FERRULE_COMPLEX64, Code::Complex},
    {FERRULE_COMPLEX128, Code::Complex},
    {FERRULE_BFLOAT16, Code::Bfloat},
    {FERRULE_FLOAT8_E4M3FN, Code::Float8_E4M3FN},
    {FERRULE_FLOAT8_E4M3FNUZ, Code::Float8_E4M3FNUZ},
    {FERRULE_FLOAT8_E5M2, Code::Float8_E5M2},
    {FERRULE_FLOAT8_E5M2FNUZ, Code::Float8_E5M2FNUZ},
    {FERRULE_FLOAT8_E8M0, Code::Float8_E8M0FNU},
};

using HostTensor = nb::ndarray<nb::c_contig, nb::device::cpu>;

nb::object from_dlpack(const HostTensor& tensor) {
  for (const SharedType& shared : kSharedTypes) {
    if (shared.dtype() == tensor.dtype()) {
      const nb::capsule owner(new HostTensor(tensor),
                              [](void* copy) noexcept { delete static_cast<HostTensor*>(copy); });
      return array_over(shared.type, {tensor.shape_ptr(), tensor.ndim()}, tensor.data(), owner);
    }
  }
  throw nb::buffer_error("the DLPack tensor's element type is not one of ONNX's");
}

/// `object` is a row-major array of that type. The result has the method `__dlpack__`.
nb::ndarray<nb::array_api> dlpack_exporter(nb::handle object, int type) {
  for (const SharedType& shared : kSharedTypes) {
    if (shared.type == type && PyArray_Check(object.ptr())) {
      auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
      const std::vector<size_t> shape(PyArray_DIMS(array),
                                      PyArray_DIMS(array) + PyArray_NDIM(array));
      return {PyArray_DATA(array), shape.size(),          shape.data(), object, nullptr,
              shared.dtype(),      nb::device::cpu::value};
    }
  }
  throw nb::buffer_error("DLPack cannot carry strings, or elements of under eight bits");
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("from_dlpack", &from_dlpack, nb::arg().noconvert());
  module.def("dlpack_exporter", &dlpack_exporter);
}

}  // namespace ferrule::python
