#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device.h"

namespace testing_provider {

struct Layout {
  ferrule_element_type type;
  std::vector<int64_t> shape;
  size_t bytes;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// One for each value of a graph.
using Layouts = std::vector<Layout>;

/// A partition as a session of Ferrule's own. Queued runs keep it alive.
struct Program {
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  std::optional<size_t> faulty_value;
  ferrule::Session session{nullptr};
};

}  // namespace testing_provider

struct ferrule_executable {
  ferrule_executable(ferrule_device& owner, const ferrule_graph& graph);

  ferrule_device& device;
  std::shared_ptr<const testing_provider::Program> program;
  testing_provider::Layouts compiled_layouts;
  std::once_flag first_bind;
  testing_provider::Layouts first_layouts;
  testing_provider::Live<testing_provider::Counter::kLiveExecutables> live;
};

struct ferrule_instance {
  /// It asks for this much scratch, and spoils it in every run.
  static constexpr size_t kScratchBytes = 64;

  ferrule_instance(ferrule_executable& executable,
                   std::span<const ferrule_graph_value* const> values);

  /// A run as work for the queue. With `snapshot`, it reads the inputs as they are now.
  std::function<void()> prepare(const ferrule_launch& launch, bool snapshot = false) const;

  ferrule_device& device;
  std::shared_ptr<const testing_provider::Program> program;
  std::shared_ptr<const testing_provider::Layouts> layouts;
  testing_provider::Live<testing_provider::Counter::kLiveInstances> live;
};

struct ferrule_capture {
  ferrule_device& device;
  std::function<void()> work;
  testing_provider::Live<testing_provider::Counter::kLiveCaptures> live;
};
