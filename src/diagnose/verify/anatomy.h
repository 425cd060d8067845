#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "diagnose/trial.h"
#include "diagnose/verify/reduce.h"

namespace ferrule::verification {

/// A node of the file's main graph, with all that it holds or is expanded into.
struct Unit {
  Origin origin;
  /// Those of its results that a session can be asked for by name, and that are no constants.
  std::vector<std::string> tensors;
};

/// Some units as a model of their own.
struct Part {
  Indices units;
  std::string model;  ///< Empty if they have no result that can be asked for.
  NamedData inputs;
};

/// A model as the units that it can be taken apart into.
class Anatomy {
 public:
  Anatomy(Source source, const SessionOptions& options, std::vector<std::string> outputs,
          Team& team);

  /// In running order.
  const std::vector<Unit>& units() const { return units_; }
  Indices all() const;

  /// The unit that is or holds one of `Model::file_nodes`, if the outputs need it.
  std::optional<size_t> unit_of(size_t file_node) const;

  bool has_tensor(const std::string& name) const { return all_names_.contains(name); }

  /// The source with the tensors of these units as further outputs.
  Source exposing(const Indices& units) const;

  /// The units, and those before them that make what they read and `known` lacks. With
  /// `fixes_sizes`, the inputs are declared with the sizes that they have in `known`.
  Part cut(Indices units, const NamedData& known, bool fixes_sizes = false) const;

 private:
  void find_units();
  void name_tensors(const std::vector<std::string>& names);
  size_t unit_of(const Node& node) const { return *unit_of(node.origins.front().index); }
  const Datum* find(const Value& value, const NamedData& known) const;
  std::vector<const Node*> nodes_with_makers(Indices& units, const NamedData& known) const;

  Source source_;
  Model model_;
  std::set<std::string> all_names_;
  std::vector<Unit> units_;
  std::unordered_map<size_t, size_t> units_by_file_node_;
  std::set<const Value*> named_;
  std::set<const Value*> outputs_;
};

}  // namespace ferrule::verification
