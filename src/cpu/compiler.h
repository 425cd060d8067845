#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "cpu/program.h"
#include "kernels/kernels.h"
#include "provider/provider.h"
#include "provider/weight_store.h"

namespace ferrule::cpu {

/// Builds a program step by step, and answers what the choice of a kernel depends on.
class Compiler {
 public:
  Compiler(Partition partition, Services& services, const kernels::Kernels& simd);

  const kernels::Kernels& simd() const { return simd_; }
  Team& team() const { return services_.team; }
  const std::vector<const Node*>& nodes() const { return partition_.nodes; }
  bool contains(const Node* node) const { return members_.contains(node); }

  /// The data of a constant, or null. Valid until the last step that reads it is added.
  const Tensor* weight(const Value* value) const;

  /// A weight in a form that `pack` gives it, shared with whoever else has asked for the same.
  WeightStore::Block packed(const Tensor& weight, std::string_view form, size_t bytes,
                            FunctionRef<void(float*)> pack) const;

  /// The node that makes the only use of a value, if it is in this partition. Else null.
  const Node* sole_reader(const Value* value) const;

  /// The layout in which a value was made. Reading it in another costs a step.
  Layout layout(const Value* value) const;

  /// Appends a step, after whatever steps bring its inputs into their layouts.
  void add(Step step);

  std::unique_ptr<Program> finish();

 private:
  size_t new_slot(Operand operand, Tensor weight = {});
  size_t slot_to_read(Operand operand, const Node& reader);
  void release_weights(const Node& node);

  Partition partition_;
  Services& services_;
  const kernels::Kernels& simd_;
  std::unordered_set<const Node*> members_;
  std::unique_ptr<Program> program_ = std::make_unique<Program>();
  std::map<std::pair<const Value*, size_t>, size_t> slots_;  // By value and layout.
  std::unordered_map<const Value*, Layout> layouts_;
  std::unordered_map<const Value*, size_t> reads_left_;  // Within the partition.
};

}  // namespace ferrule::cpu
