#pragma once

#include <forward_list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "graph/datum.h"
#include "graph/graph.h"

namespace ferrule {

class Device;

/// A value on its way between stages. It stays on the device where it was made, and is copied once
/// to each other device that reads it.
class Slot {
 public:
  Slot() = default;
  Slot(Datum datum) : datum_(std::move(datum)) {}

  const Datum& datum() const { return datum_; }

  /// The reference is valid until the slot is assigned to. Only tensors are ever off the host.
  const Datum& on(const Device& device);

  /// The same value, for a body. Whatever copies either of the two slots makes, both have.
  Slot shared();

 private:
  Datum datum_;
  std::shared_ptr<std::forward_list<Datum>> copies_;
};

/// The values that pass between the stages of one run of a graph.
using Frame = std::vector<Slot>;

/// The place in the frame of each such value.
using Slots = std::unordered_map<const Value*, size_t>;

}  // namespace ferrule
