#include "text/jinja/objects.h"

#include "base/system.h"
#include "base/unicode.h"
#include "text/jinja/access.h"
#include "text/jinja/printing.h"

namespace ferrule::jinja {
namespace {

/// As in Jinja's sandbox.
constexpr size_t kLongestRange = 100'000;

class Function final : public Object {
 public:
  explicit Function(std::function<Value(const Arguments&)> body) : body_(std::move(body)) {}

  std::string_view type_name() const override { return "function"; }
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) const override { return body_(arguments); }

 private:
  std::function<Value(const Arguments&)> body_;
};

Value range_function(const Arguments& arguments) {
  const auto [first, second, third] = arguments.bind("start", "stop", "step");
  const int64_t stop = or_else(second, first).integer();
  const int64_t step = or_else(third, int64_t{1}).integer();
  require(step != 0, "a range's step is zero");
  std::vector<Value> numbers;
  for (int64_t i = second.is_none() ? 0 : first.integer(); step > 0 ? i < stop : i > stop;) {
    if (numbers.size() == kLongestRange) {
      refuse("a range is longer than the limit of {} numbers", kLongestRange);
    }
    numbers.emplace_back(i);
    if (__builtin_add_overflow(i, step, &i)) {
      break;
    }
  }
  return numbers;
}

/// Python's `dict(...)`: a dict or pairs, then named values.
Dict dict_of(const Arguments& arguments) {
  Dict dict;
  for (const Value& source : arguments.positional) {
    const Value items = items_of(source);
    for (const Value& item : items.list()) {
      if (source.is_dict()) {
        dict.set(item, item_of(source, item));
      } else {
        require(item.list().size() == 2, "a dict is made of pairs");
        dict.set(item.list()[0], item.list()[1]);
      }
    }
  }
  for (const auto& [name, value] : arguments.named) {
    dict.set(name, value);
  }
  return dict;
}

Value raise_function(const Arguments& arguments) {
  throw_error(ErrorCode::kInvalidArgument, to_text(arguments.bind("message")[0]).string());
}

Value strftime_function(const Arguments& arguments) {
  const std::string format = arguments.bind("format")[0].string();
  spend(100);
  return repair_utf8(local_time_as(format));
}

}  // namespace

Value make_function(std::function<Value(const Arguments&)> function) {
  return Value(std::make_shared<Function>(std::move(function)));
}

Value Namespace::attribute(std::string_view name) const {
  const Value* found = attributes_.find_name(name);
  return found != nullptr ? *found : Object::attribute(name);
}

Value Loop::attribute(std::string_view name) const {
  const std::span<const Value> items = items_.list();
  const int64_t left = std::ssize(items) - index_ - 1;
  const std::pair<std::string_view, int64_t> counts[] = {{"index", index_ + 1},
                                                         {"index0", index_},
                                                         {"revindex", left + 1},
                                                         {"revindex0", left},
                                                         {"length", std::ssize(items)},
                                                         {"depth", 1},
                                                         {"depth0", 0}};
  for (const auto& [known, count] : counts) {
    if (name == known) {
      return count;
    }
  }
  if (name == "first" || name == "last") {
    return (name == "first" ? index_ : left) == 0;
  }
  if ((name == "previtem" && index_ > 0) || (name == "nextitem" && left > 0)) {
    return items[name == "previtem" ? index_ - 1 : index_ + 1];
  }
  if (name == "cycle") {
    return make_function([index = static_cast<size_t>(index_)](const Arguments& arguments) {
      require(!arguments.positional.empty(), "\"cycle\" needs values");
      return arguments.positional[index % arguments.positional.size()];
    });
  }
  return Object::attribute(name);
}

Dict global_functions(std::deque<Dict>& namespaces) {
  Dict functions;
  functions.set("dict", make_function(dict_of));
  functions.set("namespace", make_function([&namespaces](const Arguments& arguments) {
                  Dict& attributes = namespaces.emplace_back(dict_of(arguments));
                  return Value(std::make_shared<Namespace>(attributes));
                }));
  functions.set("raise_exception", make_function(raise_function));
  functions.set("range", make_function(range_function));
  functions.set("strftime_now", make_function(strftime_function));
  return functions;
}

}  // namespace ferrule::jinja
