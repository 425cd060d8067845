#include "text/files/spec.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/unicode.h"

namespace ferrule {
namespace {

using nlohmann::json;

constexpr int kMostSteps = 32;
constexpr int kDeepestPlace = 64;

/// Only errors need a path, so it is searched for and not carried along.
bool find_path(const json& from, const json* target, int depth, std::string& path) {
  if (&from == target) {
    return true;
  }
  if (!from.is_structured() || depth == kDeepestPlace) {
    return false;
  }
  for (const auto& item : from.items()) {
    if (find_path(item.value(), target, depth + 1, path)) {
      path.insert(0, from.is_array() ? text("[{}]", item.key()) : text(".{}", item.key()));
      return true;
    }
  }
  return false;
}

/// Puts quotes around the numbers that Python writes and JSON lacks.
std::string quote_non_finite(std::string_view json_text) {
  constexpr auto kWords = std::to_array<std::string_view>({"NaN", "Infinity", "-Infinity"});
  std::string quoted;
  for (bool in_string = false; !json_text.empty();) {
    const auto begins = [&](std::string_view word) { return json_text.starts_with(word); };
    const auto* word = in_string ? kWords.end() : std::ranges::find_if(kWords, begins);
    const bool is_word = word != kWords.end();
    const std::string_view piece = is_word ? *word : json_text.substr(0, begins("\\") ? 2 : 1);
    const std::string_view quote = is_word ? "\"" : "";
    quoted.append(quote).append(piece).append(quote);
    in_string ^= piece == "\"";
    json_text.remove_prefix(piece.size());
  }
  return quoted;
}

json parse_as_python_does(std::string_view json_text) {
  json standard = json::parse(json_text, nullptr, false);
  return standard.is_discarded() ? json::parse(quote_non_finite(json_text)) : std::move(standard);
}

}  // namespace

Spec Spec::parse(std::string_view json_text) {
  std::shared_ptr<const json> root;
  try {
    root = std::make_shared<json>(parse_as_python_does(json_text));
  } catch (const json::exception& error) {
    const std::string_view what = error.what();
    fail(ErrorCode::kInvalidFile, "not valid JSON: {}",
         repair_utf8(what.substr(what.find(' ') + 1, 200)));
  }
  Spec spec(root, *root);
  spec.expect(spec.is_object(), "an object");
  return spec;
}

Spec Spec::operator[](std::string_view key) const {
  expect(is_null() || is_object(), "an object");
  if (is_object()) {
    if (const auto member = value_->find(key); member != value_->end()) {
      return {root_, *member};
    }
  }
  Spec absent = *this;
  absent.missing_.append(".").append(key);
  return absent;
}

bool Spec::is_null() const {
  return !missing_.empty() || value_->is_null();
}

bool Spec::is_flag() const {
  return !is_null() && value_->is_boolean();
}

bool Spec::is_number() const {
  return !is_null() && value_->is_number();
}

bool Spec::is_string() const {
  return !is_null() && value_->is_string();
}

bool Spec::is_array() const {
  return !is_null() && value_->is_array();
}

bool Spec::is_object() const {
  return !is_null() && value_->is_object();
}

const std::string& Spec::string() const {
  expect(is_string(), "a string");
  return value_->get_ref<const std::string&>();
}

std::string Spec::string(std::string_view fallback) const {
  return is_null() ? std::string(fallback) : string();
}

int32_t Spec::character() const {
  expect(count_characters(string()) == 1, "one character");
  return first_character(string()).code;
}

bool Spec::flag(bool fallback) const {
  expect(is_null() || value_->is_boolean(), "true or false");
  return is_null() ? fallback : value_->get<bool>();
}

double Spec::number() const {
  expect(!is_null() && value_->is_number(), "a number");
  return value_->get<double>();
}

int32_t Spec::index(int32_t most) const {
  if (is_null() || !value_->is_number_unsigned() ||
      value_->get<uint64_t>() > static_cast<uint64_t>(most)) {
    expect(false, text("an integer from 0 to {}", most));
  }
  return value_->get<int32_t>();
}

size_t Spec::size() const {
  expect(is_array(), "an array");
  return value_->size();
}

Spec Spec::at(size_t position) const {
  if (position >= size()) {
    reject(text("must have at least {} items", position + 1));
  }
  return {root_, (*value_)[position]};
}

void Spec::for_each_item(FunctionRef<void(const Spec&)> visit) const {
  for (size_t i = 0; i < size(); ++i) {
    visit(at(i));
  }
}

void Spec::for_each_member(FunctionRef<void(const std::string&, const Spec&)> visit) const {
  expect(is_object(), "an object");
  for (const auto& [key, value] : value_->get_ref<const json::object_t&>()) {
    visit(key, Spec(root_, value));
  }
}

std::vector<Spec> Spec::steps(std::string_view key) const {
  std::vector<Spec> steps;
  int budget = kMostSteps;
  collect_steps(key, budget, steps);
  return steps;
}

void Spec::collect_steps(std::string_view key, int& budget, std::vector<Spec>& steps) const {
  if (is_null()) {
    return;
  }
  if (--budget < 0) {
    reject(text("is past the limit of {} steps", kMostSteps));
  }
  if ((*this)["type"].string() == "Sequence") {
    (*this)[key].for_each_item([&](const Spec& step) { step.collect_steps(key, budget, steps); });
  } else {
    steps.push_back(*this);
  }
}

void Spec::expect(bool holds, std::string_view kind) const {
  if (!holds) {
    reject(missing_.empty() ? text("must be {}", kind) : "is missing");
  }
}

std::string Spec::place() const {
  std::string path;
  find_path(*root_, value_, 0, path);
  path += missing_;
  return path.empty() ? "the document" : text("\"{}\"", path.substr(1));
}

void Spec::reject(std::string_view problem) const {
  fail(ErrorCode::kInvalidFile, "{} {}", place(), problem);
}

void Spec::refuse_type() const {
  refuse("{} has the type \"{}\", which Ferrule does not implement", place(),
         (*this)["type"].string());
}

}  // namespace ferrule
