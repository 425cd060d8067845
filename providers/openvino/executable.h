#pragma once

#include <list>
#include <mutex>
#include <openvino/runtime/compiled_model.hpp>
#include <openvino/runtime/infer_request.hpp>
#include <span>
#include <vector>

#include "device.h"
#include "input_ranges.h"

namespace ferrule::openvino {

/// A compiled partition. An infer request takes any shapes and holds much memory, so the instances
/// share them: there are only as many as have ever run at once.
class Executable {
 public:
  Executable(Device& device, ferrule_call* call, const ferrule_graph& graph);

  const ferrule_host& host() const { return host_; }

 private:
  friend class Instance;

  /// Requests move between lists, so that a run allocates nothing for that.
  using Requests = std::list<ov::InferRequest>;

  Requests borrow_request();
  void give_back(Requests& borrowed);

  const ferrule_host& host_;
  std::vector<size_t> inputs_;  // Indices of values.
  std::vector<size_t> outputs_;
  std::vector<InputRange> ranges_;
  ov::CompiledModel model_;
  std::mutex mutex_;
  Requests idle_;
};

/// The shapes of a run. OpenVINO reads and writes the host's buffers.
class Instance {
 public:
  Instance(Executable& executable, std::span<const HostValue* const> values);

  const ferrule_host& host() const { return executable_.host(); }
  /// OpenVINO allocates its own.
  static size_t scratch_bytes() { return 0; }

  void run(ferrule_call* call, const ferrule_launch& launch);

 private:
  struct Port {
    ov::element::Type element;
    ov::Shape shape;

    ov::Tensor at(ferrule_place place) const;
  };

  void infer(ov::InferRequest& request, ferrule_call* call);

  Executable& executable_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<InputRange> ranges_;
  bool may_take_long_ = true;
};

}  // namespace ferrule::openvino
