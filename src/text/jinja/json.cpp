#include "text/jinja/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/unicode.h"
#include "text/jinja/access.h"
#include "text/jinja/arguments.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace ferrule::jinja {
namespace {

class JsonReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Value result() const { return open_[0].at(0); }

  bool null() override { return add(None()); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(int64_t number) override { return add(number); }
  bool string(std::string& string) override { return add(string); }
  bool key(std::string& key) override { return add(key); }
  bool binary(binary_t&) override { return false; }
  bool start_array(size_t) override { return open(); }
  bool start_object(size_t) override { return open(); }
  bool end_array() override { return add(close()); }
  bool end_object() override { return add(dict_from_pairs(close())); }

  bool number_unsigned(uint64_t number) override {
    return number <= INT64_MAX ? add(static_cast<int64_t>(number))
                               : number_float(0, std::to_string(number));
  }

  bool number_float(double number, const std::string& written) override {
    if (written.find_first_not_of("-0123456789") == std::string::npos) {
      refuse("the integer {} is past the limit of 64 bits", written);
    }
    return add(number);
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    const std::string_view what = error.what();
    fail(ErrorCode::kInvalidArgument, "not valid JSON: {}",
         repair_utf8(what.substr(what.find(' ') + 1, 200)));
  }

 private:
  bool add(Value value) {
    open_.back().push_back(std::move(value));
    return true;
  }

  bool open() {
    check_depth(static_cast<int>(open_.size()));
    open_.emplace_back();
    return true;
  }

  std::vector<Value> close() {
    std::vector<Value> items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  /// The items so far of each container that is open: for an object, keys and values in turn.
  std::vector<std::vector<Value>> open_{1};
};

class JsonWriter {
 public:
  explicit JsonWriter(const Arguments& arguments) {
    const auto [ensure_ascii, indent, separators, sort_keys] =
        arguments.bind("ensure_ascii", "indent", "separators", "sort_keys");
    only_ascii_ = ensure_ascii.is_true();
    sorts_keys_ = sort_keys.is_true();
    if (!indent.is_none()) {
      indent_ = indentation(indent);
      after_item_ = ",";
    }
    if (!separators.is_none()) {
      require(separators.list().size() == 2, "\"separators\" must be two strings");
      after_item_ = separators.list()[0].string();
      after_key_ = separators.list()[1].string();
    }
  }

  std::string write(const Value& value) && {
    write_value(value, 0);
    return std::move(output_);
  }

 private:
  void write_value(const Value& value, int level) {
    if (value.is_string()) {
      write_string(value.string());
    } else if (value.is_dict()) {
      const Value keys = sorts_keys_ ? sorted(items_of(value), false) : items_of(value);
      write_items("{}", keys.list(), level, [&](const Value& key) {
        write_string(key.is_string() ? key.string() : scalar(key));
        append(output_, after_key_);
        const Value* item = value.dict().find(key);
        write_value(item != nullptr ? *item : Value(), level + 1);
      });
    } else if (value.is_list() && value.list_kind() <= ListKind::kTuple) {
      write_items("[]", value.list(), level,
                  [&](const Value& item) { write_value(item, level + 1); });
    } else {
      append(output_, scalar(value));
    }
  }

  static std::string scalar(const Value& value) {
    if (value.is_none()) {
      return "null";
    }
    if (value.is_bool()) {
      return value.is_true() ? "true" : "false";
    }
    if (!value.is_number()) {
      value.reject("something that JSON can hold");
    }
    if (!std::isfinite(value.number())) {
      return std::isnan(value.number()) ? "NaN" : value.number() > 0 ? "Infinity" : "-Infinity";
    }
    return to_text(value).string();
  }

  void write_items(std::string_view brackets, std::span<const Value> items, int level,
                   FunctionRef<void(const Value&)> write_item) {
    append(output_, brackets.substr(0, 1));
    for (const Value& item : items) {
      append(output_, &item == items.data() ? std::string_view() : after_item_);
      break_line(level + 1);
      write_item(item);
    }
    if (!items.empty()) {
      break_line(level);
    }
    append(output_, brackets.substr(1));
  }

  void break_line(int level) {
    if (indent_) {
      append(output_, "\n");
      for (int i = 0; i < level; ++i) {
        append(output_, *indent_);
      }
    }
  }

  void write_string(const std::string& string) {
    append(output_, nlohmann::json(string).dump(-1, ' ', only_ascii_));
  }

  std::string output_;
  std::optional<std::string> indent_;
  std::string after_item_ = ", ";
  std::string after_key_ = ": ";
  bool only_ascii_ = false;
  bool sorts_keys_ = false;
};

}  // namespace

Value from_json(std::string_view json) {
  JsonReader reader;
  nlohmann::json::sax_parse(json, &reader);
  return reader.result();
}

Value to_json(const Value& value, const Arguments& arguments) {
  return JsonWriter(arguments).write(value);
}

}  // namespace ferrule::jinja
