#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "language/printer.h"
#include "plan/elements.h"

namespace ferrule::gpu {

/// A block of memory that steps use.
struct Slot {
  enum Kind {
    kInput,
    kOutput,
    kWeight,
    kScratch,
    kTable,  ///< Words that are worked out when the plan is bound.
  };
  using Filler = std::function<std::vector<uint32_t>(const Binding&)>;

  Kind kind;
  /// Which input or output of the partition it is, or for a weight which value.
  size_t position = 0;
  Element format = FERRULE_INT32;
  Size count;  ///< Of elements. A table has as many as `fill` gives.
  Filler fill;
};

/// A product of matrices that the driver's library does in place of a kernel. Its parameters are 1,
/// the rows, the columns and the depth. Its buffers are the two factors and the float32 result.
struct LibraryProduct {
  bool is_right_transposed;
  bool is_float16;
};

struct Step {
  Source source;
  std::optional<LibraryProduct> product;
  /// The step is left out of a run in which these two slots are at one place.
  std::optional<std::array<size_t, 2>> unless_same;
};

/// How to run a partition at any sizes. It refers to no driver.
struct Plan {
  std::vector<Slot> slots;
  std::vector<Step> steps;
  /// What kernels may find wrong with their data. They leave its position plus 1 in `fault_slot`.
  std::vector<std::string> faults;
  size_t fault_slot = 0;
};

/// What a plan must know of the device.
struct Target {
  Language language;
  size_t largest_range = SIZE_MAX;  ///< The most bytes that a kernel reaches through one buffer.
  bool has_library_products = false;
  /// Whether it silently ends all of a thread's loops once they have run too long.
  bool cuts_long_loops = false;
  bool narrows_weights = false;  ///< Whether to keep matrices and filters in float16.
};

}  // namespace ferrule::gpu
