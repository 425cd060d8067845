#pragma once

#include "base/error.h"
#include "graph/element_type.h"

namespace ferrule {
namespace detail {

template <ElementSet kAllowed, typename T, typename Body>
bool call_if(ElementType type, const Body& body) {
  if constexpr (kAllowed.has(kElementTypeOf<T>)) {
    if (type == kElementTypeOf<T>) {
      body.template operator()<T>();
      return true;
    }
  }
  return false;
}

template <ElementSet kAllowed, typename... Ts, typename Body>
bool call_matching(ElementType type, const Body& body) {
  return (call_if<kAllowed, Ts>(type, body) || ...);
}

}  // namespace detail

/// Calls `body<T>()` with the C++ type of `type`. Only the types in `kAllowed` are instantiated:
///
///     dispatch<kFloats>(x.element(), [&]<typename T>() { ... x.data<T>() ... });
template <ElementSet kAllowed, typename Body>
void dispatch(ElementType type, const Body& body) {
  if (!detail::call_matching<kAllowed, float, int64_t, int32_t, double, bool, int8_t, uint8_t,
                             int16_t, uint16_t, uint32_t, uint64_t, StringElement>(type, body)) {
    refuse("elements of type {} are not supported here, only {}", type, kAllowed);
  }
}

/// Calls `body<T>()` with a type that is as wide as an element, for kernels that only move data.
template <typename Body>
void dispatch_width(ElementType type, const Body& body) {
  switch (element_size(type)) {
    case 1: return body.template operator()<uint8_t>();
    case 2: return body.template operator()<uint16_t>();
    case 4: return body.template operator()<uint32_t>();
    case 8: return body.template operator()<uint64_t>();
    default: return body.template operator()<StringElement>();
  }
}

}  // namespace ferrule
