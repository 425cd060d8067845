#include "device.h"

#include <utility>

namespace ferrule::gpu {
namespace {

/// Past this many, those that no session uses are dropped.
constexpr size_t kMostPrograms = 1024;

}  // namespace

Device::Device(const ferrule_host& host, std::unique_ptr<Driver> driver, const Options& options)
    : host_(host),
      driver_(std::move(driver)),
      target_(driver_->description().target),
      no_weight_(driver_->allocate(sizeof(uint32_t))),
      no_tensor_(driver_->allocate(sizeof(uint32_t))) {
  target_.narrows_weights = options.is_float16;
  for (const std::string& name : driver_->description().devices) {
    device_names_.push_back(name.c_str());
  }
  device_names_.push_back(nullptr);
}

Range Device::nothing(bool is_read_only) const {
  return {is_read_only ? no_weight_.get() : no_tensor_.get(), 0, sizeof(uint32_t)};
}

std::shared_ptr<const Program> Device::program_for(const Step& step) {
  if (step.product) {
    return driver_->compile(step);
  }
  const std::lock_guard lock(mutex_);
  if (const auto found = programs_.find(step.source.text); found != programs_.end()) {
    return found->second;
  }
  if (programs_.size() >= kMostPrograms) {
    std::erase_if(programs_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return programs_.emplace(step.source.text, driver_->compile(step)).first->second;
}

}  // namespace ferrule::gpu
