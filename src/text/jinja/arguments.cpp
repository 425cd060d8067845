#include "text/jinja/arguments.h"

#include "text/jinja/access.h"

namespace ferrule::jinja {

std::vector<std::optional<Value>> Arguments::match(std::span<const std::string_view> names) const {
  require(positional.size() <= names.size(), "expected at most {} arguments, got {}", names.size(),
          positional.size());
  std::vector<std::optional<Value>> values(positional.begin(), positional.end());
  values.resize(names.size());
  for (const auto& [name, value] : named) {
    spend(names.size());
    const size_t position = std::find(names.begin(), names.end(), name) - names.begin();
    require(position < names.size(), "there is no parameter \"{}\"", name);
    require(!values[position], "the argument \"{}\" is given twice", name);
    values[position] = value;
  }
  return values;
}

void Arguments::unpack(const Value& items, bool are_named) {
  const Value list = items_of(items);
  spend(list.list().size());
  for (const Value& item : list.list()) {
    if (are_named) {
      const std::string& name = item.string();
      named.emplace_back(name, *items.dict().find_name(name));
    } else {
      positional.push_back(item);
    }
  }
}

const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name) {
  const auto found = std::find_if(table.begin(), table.end(),
                                  [&](const Builtin& builtin) { return builtin.name == name; });
  return found != table.end() ? &*found : nullptr;
}

}  // namespace ferrule::jinja
