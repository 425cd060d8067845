#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "ferrule/ferrule.hpp"

// Reads and writes the elements of tensors whose type is known only at run time.
namespace ferrule::cli {

/// Holds an element of any real type exactly.
using Number = std::variant<int64_t, uint64_t, double>;

double to_double(const Number& number);

bool is_floating(ferrule_element_type type);
bool is_integer(ferrule_element_type type);
bool is_complex(ferrule_element_type type);

/// Floating, integer or bool: the types whose elements are a `Number`.
bool is_real(ferrule_element_type type);

Number get_element(const Value& tensor, size_t index);

/// Rounds for a floating type. Throws if the number is out of range, or is not whole for another.
void set_element(Value& tensor, size_t index, const Number& number);

std::string_view get_string(const Value& tensor, size_t index);

/// A copy in another real type, by the rules of `set_element`.
Value convert(const Value& tensor, ferrule_element_type type);

/// A copy of a complex tensor as a real one, with a last axis of 2.
Value complex_as_pairs(const Value& tensor);

/// "float32 [1,1000]", "sequence of 2", "map of 3" or "none".
std::string describe_value(const Value& value);

}  // namespace ferrule::cli
