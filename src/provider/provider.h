#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/team.h"
#include "device/device.h"
#include "graph/graph.h"
#include "provider/step_observer.h"

// How the runtime hands work to a device: claim nodes, compile them once, bind for each set of
// shapes, run. The host keeps shape arithmetic, strings, sequences and control flow.

namespace ferrule {

class Sizes;
class WeightStore;

/// Nodes that one provider runs as a whole. The nodes and values outlive what is compiled from it.
struct Partition {
  using Weights = std::unordered_map<const Value*, Tensor>;

  std::vector<const Node*> nodes;  ///< In running order.
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;
  /// The constants that the nodes read. The host may have no other copy, so erasing one frees it.
  Weights weights;
  /// For static shapes: the only sizes that it will be bound to. Else null.
  const Sizes* fixed_sizes = nullptr;
};

/// What the host worked out for one set of input shapes, so that a provider needs no inference.
class Sizes {
 public:
  /// The shape of any value that the partition's nodes read or write.
  virtual const Shape& shape(const Value* value) const = 0;

  /// The elements of an input that follows from sizes or that gives sizes. Else no tensor.
  virtual const Tensor& data(const Value* value) const = 0;

  /// The arithmetic that a node does, or 0 if that is not known.
  virtual double flops(const Node& /*node*/) const { return 0; }

 protected:
  ~Sizes() = default;
};

inline bool are_all_empty(std::span<const Value* const> values, const Sizes& sizes) {
  return std::ranges::all_of(
      values, [&](const Value* value) { return element_count(sizes.shape(value)) == 0; });
}

/// The memory and threads of one run.
struct Launch {
  std::span<const Tensor* const> inputs;   ///< As in `Partition::inputs`.
  std::span<const Tensor* const> outputs;  ///< Allocated by the host, and distinct.
  std::byte* scratch;                      ///< In host memory.
  Team& team;
  StepObserver* observer;  ///< Null unless the run is profiled.
  /// Whether more runs in the very same buffers will follow, so that capturing this one pays.
  bool repeats = false;
};

/// A partition that is bound to concrete shapes. It serves one run at a time.
class Instance {
 public:
  virtual ~Instance() = default;

  /// The host lends this much for each run. It holds nothing from one run to the next.
  virtual size_t scratch_bytes() const = 0;

  virtual void run(const Launch& launch) = 0;
};

/// For sizes at which all outputs are empty. No device is troubled with those.
class IdleInstance final : public Instance {
 public:
  size_t scratch_bytes() const override { return 0; }
  void run(const Launch& /*launch*/) override {}
};

/// A compiled partition. It does not change, and any number of threads may bind it at once.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Runs of the instance have teams no larger than this one. It may refer to this executable.
  virtual std::unique_ptr<Instance> bind(const Sizes& sizes, Team& team) const = 0;
};

/// What the host lends while compiling.
struct Services {
  Team& team;
  WeightStore& weights;
  int most_branches = 1;  ///< How many independent nodes may run at the same time.
};

struct ProviderTraits {
  std::string_view device_name;
  bool needs_static_shapes = false;
  bool may_be_lost = false;
};

/// For each node of a graph, nothing if the provider takes it, or else why not.
using Refusals = std::vector<std::optional<std::string>>;

class Provider {
 public:
  virtual ~Provider() = default;

  virtual std::string_view name() const = 0;

  /// Where the inputs and outputs of its partitions live.
  virtual const Device& device() const = 0;

  /// The fused operators that it would rather have than their parts: see optimize/rewrite.h.
  virtual std::span<const std::string_view> fusions() const = 0;

  virtual ProviderTraits traits() const = 0;

  /// Whether its device is gone, and with it all that was compiled.
  virtual bool is_lost() const = 0;

  /// The graph holds the nodes that are on offer, and no others.
  virtual Refusals claim(const Graph& graph, Team& team) const = 0;

  virtual std::unique_ptr<Executable> compile(Partition partition, Services& services) const = 0;
};

}  // namespace ferrule
