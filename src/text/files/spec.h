#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "support/function_ref.h"

namespace ferrule {

/// A place in a JSON document. Reading it as a type that it does not have throws an error that
/// names the place. A member that is missing reads as null.
class Spec {
 public:
  /// The root, which must be an object. A byte order mark is skipped, and Python's NaN, Infinity
  /// and -Infinity become strings.
  static Spec parse(std::string_view json);

  Spec operator[](std::string_view key) const;

  bool is_null() const;
  bool is_flag() const;
  bool is_number() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  /// Valid for as long as any place of the document lives.
  const std::string& string() const;
  std::string string(std::string_view fallback) const;

  /// A string of one character.
  int32_t character() const;
  bool flag(bool fallback) const;
  double number() const;

  /// An integer from 0 to `most`.
  int32_t index(int32_t most = INT32_MAX) const;

  /// An array's length and items.
  size_t size() const;
  Spec at(size_t position) const;

  void for_each_item(FunctionRef<void(const Spec&)> visit) const;
  void for_each_member(FunctionRef<void(const std::string&, const Spec&)> visit) const;

  /// The steps of a part of a tokenizer: none for null, those under `key` for a "Sequence", and
  /// else the part itself.
  std::vector<Spec> steps(std::string_view key) const;

  /// Throws "PLACE PROBLEM".
  [[noreturn]] void reject(std::string_view problem) const;

  /// Throws for a "type" that is not implemented.
  [[noreturn]] void refuse_type() const;

 private:
  Spec(std::shared_ptr<const nlohmann::json> root, const nlohmann::json& value)
      : root_(std::move(root)), value_(&value) {}

  void expect(bool holds, std::string_view kind) const;
  void collect_steps(std::string_view key, int& budget, std::vector<Spec>& steps) const;
  std::string place() const;

  std::shared_ptr<const nlohmann::json> root_;
  /// For a missing member, the nearest value around it.
  const nlohmann::json* value_;
  /// The keys from `value_` to a missing member.
  std::string missing_;
};

}  // namespace ferrule
