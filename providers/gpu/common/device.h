#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "driver.h"
#include "options.h"

namespace ferrule::gpu {

/// A driver, and the kernels that it has compiled for any session.
class Device {
 public:
  Device(const ferrule_host& host, std::unique_ptr<Driver> driver, const Options& options);

  const ferrule_host& host() const { return host_; }
  Driver& driver() const { return *driver_; }
  const Target& target() const { return target_; }
  const char* const* device_names() const { return device_names_.data(); }

  /// What a kernel is given for an empty tensor, which it never touches.
  Range nothing(bool is_read_only) const;

  std::shared_ptr<const Program> program_for(const Step& step);

 private:
  const ferrule_host& host_;
  std::unique_ptr<Driver> driver_;
  Target target_;
  std::vector<const char*> device_names_;
  std::unique_ptr<Buffer> no_weight_;
  std::unique_ptr<Buffer> no_tensor_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Program>> programs_;  // By their text.
};

}  // namespace ferrule::gpu
