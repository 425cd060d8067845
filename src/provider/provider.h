#pragma once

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

class WeightStore;

/// Nodes that one provider runs as a whole. The nodes and values outlive what is compiled from it.
struct Partition {
  std::vector<const Node*> nodes;  ///< In running order.
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;
  /// The constants that the nodes read. The host may have no other copy, so erasing one frees it.
  std::unordered_map<const Value*, Tensor> weights;
};

/// What the host worked out for one set of input shapes, so that a provider needs no inference.
class Sizes {
 public:
  /// The shape of any value that the partition's nodes read or write.
  virtual const Shape& shape(const Value* value) const = 0;

 protected:
  ~Sizes() = default;
};

/// The memory and threads of one run.
struct Launch {
  std::span<const Tensor* const> inputs;   ///< As in `Partition::inputs`.
  std::span<const Tensor* const> outputs;  ///< Allocated by the host, and distinct.
  std::byte* scratch;
  Team& team;
  StepObserver* observer;  ///< Null unless the run is profiled.
};

/// A partition that is bound to concrete shapes. It serves one run at a time.
class Instance {
 public:
  virtual ~Instance() = default;

  /// The host lends this much for each run. It holds nothing from one run to the next.
  virtual size_t scratch_bytes() const = 0;

  virtual void run(const Launch& launch) = 0;
};

/// A compiled partition. It does not change, and any number of threads may bind it at once.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Runs of the instance have teams of at most `threads`. It may refer to this executable.
  virtual std::unique_ptr<Instance> bind(const Sizes& sizes, int threads) const = 0;
};

/// What the host lends while compiling.
struct Services {
  Team& team;
  WeightStore& weights;
};

class Provider {
 public:
  virtual ~Provider() = default;

  virtual std::string_view name() const = 0;

  /// Where the inputs and outputs of its partitions live.
  virtual const Device& device() const = 0;

  /// The fused operators that it would rather have than their parts: see optimize/rewrite.h.
  virtual std::span<const std::string_view> fusions() const = 0;

  /// Nothing if it takes the node, or else why not.
  virtual std::optional<std::string> decline(const Node& node) const = 0;

  virtual std::unique_ptr<Executable> compile(Partition partition, Services& services) const = 0;
};

}  // namespace ferrule
