#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/fork.h"
#include "provider/provider.h"

namespace ferrule {

/// The executables of one partition on a device that needs static shapes, each for its own sizes.
/// Their instances take and give host tensors, which they pad and trim. Any thread may use it.
class Variants {
 public:
  using Weights = Partition::Weights;

  /// It keeps the weights until `forget_weights`.
  Variants(const Provider& provider, Partition partition);
  ~Variants();

  /// Compiles at load. The result is kept, and serves all smaller sizes for which that is safe.
  void compile_ahead(std::shared_ptr<const Sizes> sizes, Services& services);
  void forget_weights() { partition_.weights = {}; }

  /// On the smallest variant from `compile_ahead` that can serve these sizes, or null.
  std::unique_ptr<Instance> bind_ahead(const Sizes& exact) const;

  /// On a variant for just these sizes, which is compiled unless it is among the last few that
  /// were. It is for the caller to prove that it can serve smaller ones. One thread compiles at a
  /// time.
  std::unique_ptr<Instance> bind_late(std::shared_ptr<const Sizes> sizes,
                                      FunctionRef<Weights()> recall_weights,
                                      Services& services) const;

  size_t compiled_ahead() const { return ahead_.size(); }
  size_t compiled_late() const { return compiled_late_.load(); }

 private:
  class Variant;
  class PaddedInstance;

  std::shared_ptr<const Variant> compile(std::shared_ptr<const Sizes> sizes, Weights weights,
                                         Services& services) const;

  const Provider& provider_;
  Partition partition_;
  std::vector<std::shared_ptr<const Variant>> ahead_;  // The smallest first.
  mutable LongMutex late_mutex_;
  mutable std::vector<std::shared_ptr<const Variant>> late_;  // The most recently bound last.
  mutable std::atomic<size_t> compiled_late_ = 0;
};

}  // namespace ferrule
