#include <algorithm>
#include <atomic>
#include <cstdint>

#include "api/boundary.h"
#include "api/session.h"
#include "graph/transfer.h"

using namespace ferrule;

static_assert(sizeof(ferrule_string) == sizeof(StringElement));
static_assert(FERRULE_FLOAT6_E3M2 + 1 == kElementTypeCount);

namespace {

bool is_known(ferrule_element_type type) {
  return type > FERRULE_UNDEFINED && static_cast<int>(type) < kElementTypeCount;
}

Tensor borrow(ferrule_element_type type, const int64_t* shape, size_t rank, const void* data) {
  require(is_known(type), "there is no element type numbered {}", static_cast<int>(type));
  require(rank <= kMostDimensions, "the rank is {}, but the limit is {}", rank, kMostDimensions);
  return Tensor::borrow(static_cast<ElementType>(type), required_array(shape, rank, "shape"),
                        const_cast<void*>(data));
}

template <typename Make>
ferrule_status* give_value(ferrule_value** value, const Make& make) {
  return guarded([&] {
    ferrule_value*& result = required(value, "result");
    result = new ferrule_value{make()};
  });
}

const Tensor* tensor_of(const ferrule_value* value) {
  return value != nullptr && value->datum.kind() == Kind::kTensor ? &value->datum.tensor()
                                                                  : nullptr;
}

}  // namespace

const Datum& ferrule::required_on_host(const Datum& datum) {
  require(datum.kind() != Kind::kTensor || device_of(datum.tensor()).uses_host_memory(),
          "a tensor on a device serves only for runs and copies");
  return datum;
}

const char* ferrule_element_type_name(ferrule_element_type type) {
  return is_known(type) ? element_info(static_cast<ElementType>(type)).name : nullptr;
}

size_t ferrule_element_type_size(ferrule_element_type type) {
  return is_known(type) ? element_size(static_cast<ElementType>(type)) : 0;
}

ferrule_status* ferrule_tensor_create(ferrule_element_type type, const int64_t* shape, size_t rank,
                                      const void* data, ferrule_value** tensor) {
  return give_value(tensor, [&] {
    const Tensor view = borrow(type, shape, rank, data);
    if (data != nullptr) {
      return view.clone();
    }
    Tensor zeros(view.element(), view.shape());
    std::fill_n(zeros.raw(), zeros.bytes(), std::byte());
    return zeros;
  });
}

ferrule_status* ferrule_tensor_wrap(ferrule_element_type type, const int64_t* shape, size_t rank,
                                    void* data, size_t size, ferrule_value** tensor) {
  return give_value(tensor, [&] {
    Tensor view = borrow(type, shape, rank, data);
    required_array(static_cast<std::byte*>(data), view.bytes(), "data");
    require(size >= view.bytes(), "{} {} takes {} bytes, but only {} were given", view.element(),
            view.shape(), view.bytes(), size);
    const size_t width = element_size(view.element());
    const bool is_pair = type == FERRULE_COMPLEX64 || width == sizeof(StringElement);
    const size_t alignment = is_pair ? width / 2 : width;
    require(view.size() == 0 || reinterpret_cast<uintptr_t>(data) % alignment == 0,
            "data of type {} must be aligned to {} bytes", view.element(), alignment);
    return view;
  });
}

ferrule_status* ferrule_session_create_tensor(const ferrule_session* session, const char* provider,
                                              ferrule_element_type type, const int64_t* shape,
                                              size_t rank, ferrule_value** tensor) {
  return give_value(tensor, [&] {
    const Tensor view = borrow(type, shape, rank, nullptr);
    require(type != FERRULE_STRING, "only the host holds strings");
    return required(session, "session")
        .session.zeros_on(required_text(provider, "provider"), view.element(), view.shape());
  });
}

ferrule_status* ferrule_tensor_copy(ferrule_value* to, const ferrule_value* from) {
  return guarded([&] {
    const Tensor* target = tensor_of(to);
    const Tensor* source = tensor_of(from);
    require(target != nullptr && source != nullptr && source->element() != ElementType::kString,
            "only tensors of numbers can be copied");
    require(target->element() == source->element() && target->shape() == source->shape(),
            "cannot copy {} {} into {} {}", source->element(), source->shape(), target->element(),
            target->shape());
    if (to != from) {
      bytes_of(*target).copy_from(bytes_of(*source));
    }
  });
}

ferrule_status* ferrule_tensor_from_proto(const void* bytes, size_t size, ferrule_value** tensor,
                                          char** name) {
  return guarded([&] {
    ferrule_value*& result = required(tensor, "tensor");
    const NamedTensor read = read_tensor(required_bytes(bytes, size));
    auto value = std::make_unique<ferrule_value>(ferrule_value{read.tensor});
    if (name != nullptr) {
      *name = give_text(read.name);
    }
    result = value.release();
  });
}

ferrule_status* ferrule_sequence_create(const ferrule_value* const* items, size_t count,
                                        ferrule_value** sequence) {
  return give_value(sequence, [&] {
    std::vector<Datum> data;
    for (const ferrule_value* item : required_array(items, count, "items")) {
      data.push_back(required_on_host(required(item, "item").datum));
    }
    return Datum::sequence(std::move(data));
  });
}

ferrule_status* ferrule_map_create(const ferrule_value* keys, const ferrule_value* values,
                                   ferrule_value** map) {
  return give_value(map, [&] {
    return Datum::map(required_on_host(required(keys, "keys").datum).tensor(),
                      required_on_host(required(values, "values").datum).tensor());
  });
}

ferrule_status* ferrule_none_create(ferrule_value** none) {
  return give_value(none, [] { return Datum(); });
}

void ferrule_value_release(ferrule_value* value) {
  if (value != nullptr && std::atomic_ref(value->holds).fetch_sub(1) == 0) {
    delete value;
  }
}

ferrule_kind ferrule_value_kind(const ferrule_value* value) {
  return value != nullptr ? static_cast<ferrule_kind>(value->datum.kind()) : FERRULE_VALUE_NONE;
}

size_t ferrule_value_item_count(const ferrule_value* value) {
  return value != nullptr ? value->datum.items().size() : 0;
}

ferrule_status* ferrule_value_item(const ferrule_value* value, size_t index, ferrule_value** item) {
  return give_value(item, [&] {
    const std::span<const Datum> items = required(value, "value").datum.items();
    require(index < items.size(), "there is no item {}: the value has {}", index, items.size());
    return items[index];
  });
}

ferrule_element_type ferrule_tensor_element_type(const ferrule_value* tensor) {
  const Tensor* held = tensor_of(tensor);
  return held != nullptr ? static_cast<ferrule_element_type>(held->element()) : FERRULE_UNDEFINED;
}

size_t ferrule_tensor_rank(const ferrule_value* tensor) {
  const Tensor* held = tensor_of(tensor);
  return held != nullptr ? held->rank() : 0;
}

const int64_t* ferrule_tensor_shape(const ferrule_value* tensor) {
  const Tensor* held = tensor_of(tensor);
  return held != nullptr ? held->shape().data() : nullptr;
}

size_t ferrule_tensor_element_count(const ferrule_value* tensor) {
  const Tensor* held = tensor_of(tensor);
  return held != nullptr ? held->size() : 0;
}

void* ferrule_tensor_data(const ferrule_value* tensor) {
  const Tensor* held = tensor_of(tensor);
  return held != nullptr ? held->raw() : nullptr;
}

const char* ferrule_tensor_provider(const ferrule_value* tensor) {
  const Tensor* held = tensor_of(tensor);
  return held != nullptr && !device_of(*held).uses_host_memory() ? device_of(*held).name().data()
                                                                 : nullptr;
}
