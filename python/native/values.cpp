#include "values.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <functional>

#include "numpy.h"

namespace ferrule::python {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>, "shapes are passed to and from NumPy as they are");

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

std::span<const int64_t> shape_of(PyArrayObject* array) {
  return {PyArray_DIMS(array), static_cast<size_t>(PyArray_NDIM(array))};
}

ferrule_element_type plain_element_type(PyArrayObject* array) {
  switch (PyArray_TYPE(array)) {
    case NPY_FLOAT32: return FERRULE_FLOAT32;
    case NPY_FLOAT64: return FERRULE_FLOAT64;
    case NPY_FLOAT16: return FERRULE_FLOAT16;
    case NPY_BOOL: return FERRULE_BOOL;
    case NPY_INT8: return FERRULE_INT8;
    case NPY_INT16: return FERRULE_INT16;
    case NPY_INT32: return FERRULE_INT32;
    case NPY_INT64: return FERRULE_INT64;
    case NPY_UINT8: return FERRULE_UINT8;
    case NPY_UINT16: return FERRULE_UINT16;
    case NPY_UINT32: return FERRULE_UINT32;
    case NPY_UINT64: return FERRULE_UINT64;
    default: return FERRULE_UNDEFINED;
  }
}

/// NumPy takes any byte but zero for true, and Pillow's one-bit images hold 255.
bool holds_only_zeros_and_ones(PyArrayObject* array) {
  const auto* bytes = static_cast<const uint8_t*>(PyArray_DATA(array));
  return std::all_of(bytes, bytes + PyArray_SIZE(array), [](uint8_t byte) { return byte <= 1; });
}

Value wrap(PyArrayObject* array, ferrule_element_type type) {
  return Value::wrap(type, shape_of(array), PyArray_DATA(array), PyArray_NBYTES(array));
}

Value tensor_over(nb::handle array, int type) {
  if (!PyArray_Check(array.ptr()) || !PyArray_ISCARRAY_RO(as_array(array))) {
    throw nb::type_error("expected an aligned row-major array in the machine's byte order");
  }
  return wrap(as_array(array), static_cast<ferrule_element_type>(type));
}

Value tensor_of_strings(const std::vector<int64_t>& shape, const nb::list& items) {
  std::vector<Utf8> texts;
  std::vector<ferrule_string> strings;
  for (const nb::handle item : items) {
    const std::string_view text = texts.emplace_back(item).view();
    strings.push_back({text.data(), text.size()});
  }
  return Value::tensor<ferrule_string>(shape, strings);
}

Value sequence_of(const std::vector<const Value*>& items) {
  std::vector<const ferrule_value*> handles(items.size());
  std::transform(items.begin(), items.end(), handles.begin(), std::mem_fn(&Value::get));
  ferrule_value* sequence = nullptr;
  check(ferrule_sequence_create(handles.data(), handles.size(), &sequence));
  return Value(sequence);
}

PyArray_Descr* look_up_dtype(ferrule_element_type type) {
  if (type >= FERRULE_BFLOAT16) {
    nb::module_::import_("ml_dtypes");  // It teaches NumPy the names of these types.
  }
  const nb::object name = to_str(type == FERRULE_STRING ? "object" : element_type_name(type));
  PyArray_Descr* dtype = nullptr;
  if (PyArray_DescrConverter(name.ptr(), &dtype) == NPY_FAIL) {
    throw nb::python_error();
  }
  return dtype;
}

/// A new reference.
PyArray_Descr* dtype_of(ferrule_element_type type) {
  static std::array<PyArray_Descr*, 64> known{};
  PyArray_Descr*& dtype = known.at(type);
  if (dtype == nullptr) {
    dtype = look_up_dtype(type);
  }
  Py_INCREF(dtype);
  return dtype;
}

/// With null for `data`, NumPy allocates the elements.
nb::object new_array(ferrule_element_type type, std::span<const int64_t> shape, void* data) {
  return own(PyArray_NewFromDescr(&PyArray_Type, dtype_of(type), static_cast<int>(shape.size()),
                                  shape.data(), nullptr, data,
                                  data == nullptr ? 0 : NPY_ARRAY_CARRAY, nullptr));
}

nb::object array_of_strings(const Value& tensor) {
  nb::object array = new_array(FERRULE_STRING, tensor.shape(), nullptr);
  auto* slot = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
  for (const ferrule_string& text : tensor.data<ferrule_string>()) {
    Py_XSETREF(*slot, to_str({text.data, text.size}).release().ptr());
    ++slot;
  }
  return array;
}

nb::object array_of_numbers(Value tensor) {
  const nb::capsule owner(tensor.get(), [](void* handle) noexcept {
    ferrule_value_release(static_cast<ferrule_value*>(handle));
  });
  const ferrule_element_type type = tensor.element_type();
  const std::span<const int64_t> shape = tensor.shape();
  return array_over(type, shape, ferrule_tensor_data(tensor.release()), owner);
}

/// Turns maps into dicts. A classifier gives a map of floats for each row, all with the same keys,
/// so the keys are converted once and floats skip the detour through an array.
class DictMaker {
 public:
  nb::object operator()(const Value& map) {
    Value keys = map.item(0);
    if (!keys_ || ferrule_tensor_data(keys.get()) != ferrule_tensor_data(keys_.get()) ||
        keys.shape()[0] != keys_.shape()[0]) {
      key_objects_ = elements_of(map.item(0));
      keys_ = std::move(keys);
    }
    Value values = map.item(1);
    nb::dict entries;
    size_t index = 0;
    if (values.element_type() == FERRULE_FLOAT32) {
      for (const float value : values.data<float>()) {
        entries[key_objects_[index++]] = value;
      }
    } else {
      for (const nb::handle value : elements_of(std::move(values))) {
        entries[key_objects_[index++]] = value;
      }
    }
    return entries;
  }

 private:
  static nb::list elements_of(Value tensor) {
    return nb::borrow<nb::list>(own(PyArray_ToList(as_array(to_python(std::move(tensor))))));
  }

  Value keys_;
  nb::list key_objects_;
};

nb::object list_of(const Value& sequence) {
  nb::list items;
  DictMaker make_dict;
  for (size_t index = 0; index < sequence.item_count(); ++index) {
    Value item = sequence.item(index);
    items.append(item.kind() == FERRULE_VALUE_MAP ? make_dict(item) : to_python(std::move(item)));
  }
  return items;
}

}  // namespace

Value wrap_if_plain(nb::handle object) {
  if (!PyArray_Check(object.ptr())) {
    return {};
  }
  PyArrayObject* array = as_array(object);
  const ferrule_element_type type = plain_element_type(array);
  if (type == FERRULE_UNDEFINED || !PyArray_ISCARRAY_RO(array) ||
      (type == FERRULE_BOOL && !holds_only_zeros_and_ones(array))) {
    return {};
  }
  return wrap(array, type);
}

NamedValues named_values(const nb::dict& values) {
  NamedValues named;
  for (const auto [name, value] : values) {
    named.add(Utf8(name).c_str(), nb::cast<const Value&>(value));
  }
  return named;
}

nb::object to_python(Value value) {
  switch (value.kind()) {
    case FERRULE_VALUE_TENSOR:
      return value.element_type() == FERRULE_STRING ? array_of_strings(value)
                                                    : array_of_numbers(std::move(value));
    case FERRULE_VALUE_SEQUENCE: return list_of(value);
    case FERRULE_VALUE_MAP: return DictMaker()(value);
    default: return nb::none();
  }
}

nb::object array_over(ferrule_element_type type, std::span<const int64_t> shape, void* data,
                      nb::handle owner) {
  nb::object array = new_array(type, shape, data);
  if (PyArray_SetBaseObject(as_array(array), owner.inc_ref().ptr()) != 0) {
    throw nb::python_error();
  }
  return array;
}

void bind_values(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_static("tensor", &tensor_over, nb::keep_alive<0, 1>())
      .def_static("strings", &tensor_of_strings)
      .def_static("sequence", &sequence_of, nb::keep_alive<0, 1>())
      .def_static("map", &Value::map, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>())
      .def_static("none", &Value::none)
      .def("provider", [](const Value& self) { return to_str(self.provider()); })
      .def("element_type", [](const Value& self) { return static_cast<int>(self.element_type()); })
      .def("shape",
           [](const Value& self) { return std::vector(self.shape().begin(), self.shape().end()); })
      .def("copy_from", &Value::copy_from, nb::call_guard<WithoutGil>())
      .def("take", [](Value& self) { return to_python(std::exchange(self, Value::none())); });

  module.def("element_type_names", [] {
    nb::dict names;
    for (int type = 1; const char* name = ferrule_element_type_name(ferrule_element_type(type));
         ++type) {
      names[nb::int_(type)] = name;
    }
    return names;
  });
  module.def("dtype_of", [](int type) {
    return own(reinterpret_cast<PyObject*>(dtype_of(ferrule_element_type(type))));
  });
}

}  // namespace ferrule::python
