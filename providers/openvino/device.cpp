#include "device.h"

#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "common/failure.h"

namespace ferrule::openvino {
namespace {

/// The process in which OpenVINO may have started threads, or 0. It keeps them for reuse even
/// after the last core is gone, so in the child of a fork it would wait for them for ever.
std::atomic<pid_t> threaded_process = 0;

const ferrule_host& unless_forked(const ferrule_host& host) {
  if (const pid_t process = threaded_process; process != 0 && process != getpid()) {
    throw Failure(FERRULE_UNSUPPORTED,
                  "OpenVINO was in use before this process forked, and cannot cross a fork. Use it "
                  "only after forking, start the new process by spawning, or give the provider the "
                  "option isolate");
  }
  return host;
}

/// Without VNNI, OpenVINO's 8-bit kernels add pairs of products in 16 bits, where they saturate.
bool byte_products_saturate() {
#if defined(__x86_64__)
  constexpr unsigned kFeatures = 7;
  constexpr unsigned kAvx512Vnni = 1U << 11;
  constexpr unsigned kAvxVnni = 1U << 4;
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (__get_cpuid_count(kFeatures, 0, &eax, &ebx, &ecx, &edx) != 0 && (ecx & kAvx512Vnni) != 0) {
    return false;
  }
  return __get_cpuid_count(kFeatures, 1, &eax, &ebx, &ecx, &edx) == 0 || (eax & kAvxVnni) == 0;
#else
  return false;
#endif
}

}  // namespace

Device::Device(const ferrule_host& host, Options options)
    : host_(unless_forked(host)),
      options_(std::move(options)),
      log_(host),
      full_name_(find_full_name()),
      precision_(choose_precision()),
      properties_(core_.get_property(options_.device, ov::supported_properties)) {}

std::string Device::find_full_name() {
  // Listing loads the plug-in of every kind of device, which the CPU has no need of.
  if (options_.device != "CPU") {
    list_all();
    const auto is_meant = [&](const std::string& name) {
      return name == options_.device || name.starts_with(options_.device + ".") ||
             name + ".0" == options_.device;
    };
    if (std::ranges::none_of(names_, is_meant)) {
      throw Failure(FERRULE_NOT_FOUND,
                    "OpenVINO finds no device \"{}\" on this machine, only {}. Is its driver "
                    "installed?",
                    options_.device, fmt::join(names_, ", "));
    }
  }
  std::string name = core_.get_property(options_.device, ov::device::full_name);
  name.erase(name.find_last_not_of(' ') + 1);
  return fmt::format("{} ({})", options_.device, name);
}

ov::element::Type Device::choose_precision() const {
  const std::vector<std::string> all =
      core_.get_property(options_.device, ov::device::capabilities);
  const auto has = [&](const char* capability) { return std::ranges::count(all, capability) > 0; };
  if (options_.precision == "f16" && has(ov::device::capability::FP16)) {
    return ov::element::f16;
  }
  if (options_.precision == "bf16" && has(ov::device::capability::BF16)) {
    return ov::element::bf16;
  }
  if (!has(ov::device::capability::FP32)) {
    throw Failure(FERRULE_UNSUPPORTED, "{} cannot compute in {}. Set precision to f16", full_name_,
                  options_.precision);
  }
  if (options_.precision != "f32") {
    const std::string warning = fmt::format("OpenVINO's {} cannot compute in {}, so f32 is used",
                                            full_name_, options_.precision);
    host_.write_log(host_.log, FERRULE_LOG_WARNING, warning.c_str());
  }
  return ov::element::f32;
}

const char* const* Device::list_all() {
  std::call_once(listed_, [&] {
    names_ = core_.get_available_devices();
    name_pointers_.assign(names_.size() + 1, nullptr);
    std::ranges::transform(names_, name_pointers_.begin(),
                           [](const std::string& name) { return name.c_str(); });
  });
  return name_pointers_.data();
}

template <typename Work>
auto Device::with_settings(ferrule_call* call, const Work& work) {
  const int threads = static_cast<int>(std::min(host_.threads, host_.call_threads(call)));
  ov::AnyMap settings = {
      ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY),
      ov::hint::inference_precision(precision_),
      ov::hint::dynamic_quantization_group_size(0),
      ov::hint::enable_cpu_pinning(false),
      ov::hint::enable_hyper_threading(true),  // The host has already chosen how many threads.
      ov::inference_num_threads(threads),
      ov::compilation_num_threads(threads),
  };
  std::erase_if(settings, [&](const auto& setting) {
    return std::ranges::none_of(properties_, [&](const ov::PropertyName& property) {
      return property == setting.first && property.is_mutable();
    });
  });
  if (options_.device.starts_with("CPU") && byte_products_saturate()) {
    settings.emplace("LP_TRANSFORMS_MODE", false);  // Quantised operators are computed in floats.
  }
  threaded_process = getpid();
  // The settings bind only the compiled model. Folding constants would use every core.
  return tbb::task_arena(threads).execute([&] { return work(settings); });
}

std::shared_ptr<ov::Model> Device::read(const std::string& onnx) const {
  return core_.read_model(onnx, ov::Tensor());
}

ov::SupportedOpsMap Device::query(const std::shared_ptr<ov::Model>& model, ferrule_call* call) {
  return with_settings(call, [&](const ov::AnyMap& settings) {
    return core_.query_model(model, options_.device, settings);
  });
}

ov::CompiledModel Device::compile(const std::shared_ptr<ov::Model>& model, ferrule_call* call) {
  return with_settings(call, [&](ov::AnyMap settings) {
    if (!options_.cache_dir.empty()) {
      settings.emplace(ov::cache_dir(options_.cache_dir));
    }
    return core_.compile_model(model, options_.device, settings);
  });
}

}  // namespace ferrule::openvino
