#include "graph/attributes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"

namespace ferrule {
namespace {

const char* describe(const Attribute::Data& data) {
  static constexpr std::array kNames = {
      "an integer",         "a float",          "a string",         "a tensor", "a type",
      "a list of integers", "a list of floats", "a list of strings"};
  return kNames[data.index()];
}

template <typename T>
const T& get(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = attributes.find(name);
  if (attribute == nullptr) {
    fail(ErrorCode::kInvalidGraph, "attribute \"{}\" is missing", name);
  }
  const T* value = std::get_if<T>(&attribute->data);
  if (value == nullptr) {
    fail(ErrorCode::kInvalidGraph, "attribute \"{}\" should be {}, but is {}", name, describe(T()),
         describe(attribute->data));
  }
  return *value;
}

template <typename T>
std::span<const T> get_list(const Attributes& attributes, std::string_view name) {
  return attributes.has(name) ? get<std::vector<T>>(attributes, name) : std::span<const T>();
}

bool same(const Attribute::Data& a, const Attribute::Data& b) {
  const auto same_as_b = [&]<typename T>(const T& value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      return identical(value, std::get<T>(b));
    } else {
      return value == std::get<T>(b);
    }
  };
  return a.index() == b.index() && std::visit(same_as_b, a);
}

}  // namespace

// Out of line, because the variant's special members are slow to compile in every file.
Attributes::Attributes() = default;
Attributes::Attributes(std::initializer_list<Attribute> attributes) : attributes_(attributes) {}
Attributes::Attributes(const Attributes& other) = default;
Attributes::Attributes(Attributes&& other) noexcept = default;
Attributes::~Attributes() = default;

Attributes& Attributes::operator=(Attributes other) noexcept {
  attributes_.swap(other.attributes_);
  return *this;
}

bool Attributes::has(std::string_view name) const {
  return std::ranges::find(attributes_, name, &Attribute::name) != attributes_.end();
}

const Attribute* Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes_, name, &Attribute::name);
  if (found == attributes_.end()) {
    return nullptr;
  }
  if (!found->was_read) {  // Once a node is prepared nothing is written, so threads may share it.
    found->was_read = true;
  }
  return &*found;
}

int64_t Attributes::integer(std::string_view name) const {
  return get<int64_t>(*this, name);
}

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return has(name) ? integer(name) != 0 : fallback;
}

float Attributes::real(std::string_view name) const {
  return get<float>(*this, name);
}

float Attributes::real(std::string_view name, float fallback) const {
  return has(name) ? real(name) : fallback;
}

const std::string& Attributes::string(std::string_view name) const {
  return get<std::string>(*this, name);
}

std::string Attributes::string(std::string_view name, std::string_view fallback) const {
  return has(name) ? string(name) : std::string(fallback);
}

const Tensor& Attributes::tensor(std::string_view name) const {
  return get<Tensor>(*this, name);
}

const Type& Attributes::type(std::string_view name) const {
  return get<Type>(*this, name);
}

std::span<const int64_t> Attributes::integers(std::string_view name) const {
  return get_list<int64_t>(*this, name);
}

std::span<const float> Attributes::reals(std::string_view name) const {
  return get_list<float>(*this, name);
}

std::span<const std::string> Attributes::strings(std::string_view name) const {
  return get_list<std::string>(*this, name);
}

size_t Attributes::choice_index(std::string_view name,
                                std::initializer_list<std::string_view> options) const {
  const std::string chosen = string(name, *options.begin());
  const auto* found = std::ranges::find(options, chosen);
  if (found == options.end()) {
    refuse("attribute \"{}\" is \"{}\", but the choices are {}", name, chosen,
           quoted_list(std::vector<std::string>(options.begin(), options.end())));
  }
  return found - options.begin();
}

void Attributes::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    find(name);
  }
}

Attributes Attributes::passed_on() const {
  for (const Attribute& attribute : attributes_) {
    attribute.was_read = true;
  }
  return *this;
}

void Attributes::set(std::string_view name, Attribute::Data data) {
  erase(name);
  attributes_.push_back({std::string(name), std::move(data)});
}

void Attributes::erase(std::string_view name) {
  std::erase_if(attributes_, [&](const Attribute& attribute) { return attribute.name == name; });
}

bool operator==(const Attributes& a, const Attributes& b) {
  return std::ranges::is_permutation(a.attributes_, b.attributes_,
                                     [](const Attribute& x, const Attribute& y) {
                                       return x.name == y.name && same(x.data, y.data);
                                     });
}

}  // namespace ferrule
