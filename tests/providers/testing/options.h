#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "ferrule/provider.h"

namespace testing_provider {

using Names = std::set<std::string, std::less<>>;

/// Each field is set by the option of its name. Lists have commas, and switches are 0 or 1. A node
/// is given by its name, or by its position if it has none.
struct Options {
  // What it claims.
  Names ops;          ///< Only these operators. Default: all.
  Names decline_ops;  ///< Not these, even if `fusions` lists them.
  double share = 1;   ///< Only so many of the nodes, drawn by `seed` and the node.
  int64_t seed = 0;
  Names fusions;

  // What kind of device it is.
  bool host_memory = false;  ///< Otherwise the memory is opaque, and all work is queued.
  bool static_shapes = false;
  std::string engine = "reference";  ///< The built-in provider that does the work.

  // Failures. Compilations and runs are numbered from 1 over all devices, as in counters.h.
  Names fail_compile_ops;  ///< Partitions that hold one of these do not compile.
  int64_t fail_compile_from = INT64_MAX;
  int64_t lose_at_run = 0;

  // A fault in the first output of one node.
  std::string fault_node;
  std::string fault = "wrong";  ///< "wrong" adds `fault_size`, "nan" adds NaN, "error" fails a run.
  double fault_size = 1;
  int64_t fault_above = 0;    ///< It shows only if the output has more elements than this,
  std::string fault_with;     ///< only if this node is in the same partition,
  bool fault_inside = false;  ///< and only if the output does not leave the partition.

  /// A breach of provider.h, for the conformance kit to find:
  ///   wide_upload, wide_zero  the range is rounded up to four bytes
  ///   copy_from_start         a copy ignores the offset of its source
  ///   late_upload             the caller's memory is read only when the queue gets there
  ///   unordered               a copy overtakes the queue
  ///   early_release           a buffer is wiped when it is released, whatever is queued
  ///   stale_sizes             every instance has the sizes of its executable's first
  ///   stale_capture           a replay uses the inputs as they were when it was captured
  ///   one_thread              only the thread that opened the device can run anything
  ///   leak                    the device has room for 8 instances, and never gets it back
  ///   open_once               the library cannot open a device again
  std::string defect;

  /// Throws for an option that it does not know.
  void set(std::string_view key, const std::string& value);

  /// Why it does not take the node, or null.
  const char* reason_to_decline(const ferrule_graph_node& node) const;
};

/// The node's name, or its position if it has none.
std::string_view identity_of(const ferrule_graph_node& node);

}  // namespace testing_provider
