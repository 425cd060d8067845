#pragma once

#include <memory>

#include "context.h"

namespace ferrule::gpu::cuda {

/// Products of matrices by cuBLASLt. Sums are in float32, and TF32 is not used.
class Products {
 public:
  /// Throws FERRULE_NOT_FOUND if the library is not there.
  explicit Products(const Context& context);
  ~Products();

  std::unique_ptr<Launchable> prepare(LibraryProduct product) const;

 private:
  struct State;  // It keeps cuBLAS's heavy headers to one file.
  class Call;

  std::unique_ptr<State> state_;
};

}  // namespace ferrule::gpu::cuda
