#pragma once

#include <deque>
#include <functional>
#include <string_view>

#include "text/jinja/arguments.h"

namespace ferrule::jinja {

/// A function as a value. It must keep no values alive, whose depth it would hide.
Value make_function(std::function<Value(const Arguments&)> function);

/// The one thing that a template can change. It may come to hold itself, so it does not own its
/// attributes: they are kept until the run ends.
class Namespace final : public Object {
 public:
  explicit Namespace(Dict& attributes) : attributes_(attributes) {}

  std::string_view type_name() const override { return "namespace"; }
  Value attribute(std::string_view name) const override;
  void set(const Value& name, const Value& value) { attributes_.set(name, value); }

 private:
  Dict& attributes_;
};

/// The variable `loop`.
class Loop final : public Object {
 public:
  explicit Loop(const Value& items) : Object(items.depth() + 1), items_(items) {}

  std::string_view type_name() const override { return "loop"; }
  Value attribute(std::string_view name) const override;
  void advance() { ++index_; }

 private:
  Value items_;
  int64_t index_ = -1;
};

/// The functions that every template has. `namespace` keeps attributes in `namespaces`.
Dict global_functions(std::deque<Dict>& namespaces);

}  // namespace ferrule::jinja
