#pragma once

#include <memory>
#include <mutex>
#include <openvino/runtime/core.hpp>
#include <string>
#include <vector>

#include "ferrule/provider.h"
#include "log.h"
#include "options.h"

namespace ferrule::openvino {

/// One of OpenVINO's devices, and the settings that everything is compiled with.
class Device {
 public:
  Device(const ferrule_host& host, Options options);

  const ferrule_host& host() const { return host_; }
  const std::string& full_name() const { return full_name_; }
  bool needs_static_shapes() const { return options_.device.starts_with("NPU"); }

  /// The devices of this machine, ending in null.
  const char* const* list_all();

  std::shared_ptr<ov::Model> read(const std::string& onnx) const;
  ov::SupportedOpsMap query(const std::shared_ptr<ov::Model>& model, ferrule_call* call);
  ov::CompiledModel compile(const std::shared_ptr<ov::Model>& model, ferrule_call* call);

 private:
  std::string find_full_name();
  ov::element::Type choose_precision() const;

  /// Calls `work` with the settings, on no more threads than this call may keep busy.
  template <typename Work>
  auto with_settings(ferrule_call* call, const Work& work);

  const ferrule_host& host_;
  Options options_;
  LogSubscription log_;  // Before the core, which may log until it is gone.
  ov::Core core_;
  std::once_flag listed_;
  std::vector<std::string> names_;
  std::vector<const char*> name_pointers_;
  std::string full_name_;  // After the list, in which it is looked up.
  ov::element::Type precision_;
  std::vector<ov::PropertyName> properties_;
};

}  // namespace ferrule::openvino
