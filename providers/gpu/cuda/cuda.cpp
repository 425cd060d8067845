// The driver for CUDA: one stream, pinned staging memory, and graphs for runs that repeat.

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "common/failure.h"
#include "compiler.h"
#include "entry.h"
#include "products.h"
#include "support/integers.h"

namespace ferrule::gpu {
namespace cuda {
namespace {

/// Pinned memory, through which copies need not wait. It is filled from start to end, and begun
/// again after the stream has emptied.
class Staging {
 public:
  static constexpr size_t kBytes = size_t{16} << 20;

  explicit Staging(const Context& context) : context_(context) {
    const Context::Scope scope(context);
    context.check(context.api().cuMemHostAlloc(&memory_, kBytes, 0));
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    context_.release([this] { return context_.api().cuMemFreeHost(memory_); });
  }

  void* take(size_t bytes) {
    if (used_ + bytes > kBytes) {
      drain();
    }
    return static_cast<std::byte*>(memory_) + std::exchange(used_, round_up(used_ + bytes, 64));
  }

  void drain() {
    context_.synchronize();
    used_ = 0;
  }

 private:
  const Context& context_;
  void* memory_ = nullptr;
  size_t used_ = 0;
};

class Launches final : public Recording {
 public:
  Launches(const Context& context, std::vector<Command> commands)
      : context_(context), commands_(std::move(commands)) {}

  void submit() override {
    const Context::Scope scope(context_);
    for (const Command& command : commands_) {
      static_cast<const Launchable*>(command.program)->launch(command);
    }
  }

 private:
  const Context& context_;
  std::vector<Command> commands_;
};

class Graph final : public Recording {
 public:
  Graph(const Context& context, Recording& launches) : context_(context) {
    const DriverApi& api = context.api();
    const Context::Scope scope(context);
    CUgraph graph = nullptr;
    Undo destroy;
    destroy.set([&] { graph != nullptr ? api.cuGraphDestroy(graph) : CUDA_SUCCESS; });
    // A stricter mode would fail the allocations of other libraries' threads meanwhile.
    context.check(api.cuStreamBeginCapture(context.stream(), CU_STREAM_CAPTURE_MODE_RELAXED));
    try {
      launches.submit();
    } catch (...) {
      api.cuStreamEndCapture(context.stream(), &graph);
      throw;
    }
    context.check(api.cuStreamEndCapture(context.stream(), &graph));
    context.check(api.cuGraphInstantiateWithFlags(&executable_, graph, 0));
  }

  ~Graph() override {
    context_.release([this] { return context_.api().cuGraphExecDestroy(executable_); });
  }

  void submit() override {
    const Context::Scope scope(context_);
    context_.check(context_.api().cuGraphLaunch(executable_, context_.stream()));
  }

 private:
  const Context& context_;
  CUgraphExec executable_ = nullptr;
};

class CudaDriver final : public Driver {
 public:
  CudaDriver(const ferrule_host& host, const Options& options)
      : context_(host, options), api_(context_.api()), compiler_(context_), staging_(context_) {
    try {
      products_.emplace(context_);
    } catch (const Failure& failure) {
      if (failure.code() != FERRULE_NOT_FOUND) {
        throw;
      }
      const std::string warning =
          fmt::format("the CUDA provider multiplies matrices with its own slower kernels, as {}",
                      failure.what());
      host.write_log(host.log, FERRULE_LOG_WARNING, warning.c_str());
    }
    description_ = {
        .name = context_.name(),
        .target = {.language = Language::kCuda, .has_library_products = products_.has_value()},
        .devices = context_.all_names()};
  }

  const Description& description() const override { return description_; }

  std::unique_ptr<Buffer> allocate(size_t bytes) override {
    return std::make_unique<DeviceBuffer>(context_, bytes);
  }

  void upload(Range to, const void* from) override {
    const Context::Scope scope(context_);
    for (size_t done = 0; done < to.bytes; done += Staging::kBytes) {
      const size_t bytes = std::min(to.bytes - done, Staging::kBytes);
      void* staged = staging_.take(bytes);
      std::memcpy(staged, static_cast<const std::byte*>(from) + done, bytes);
      context_.check(
          api_.cuMemcpyHtoDAsync(address_of(to) + done, staged, bytes, context_.stream()));
    }
  }

  void download(void* to, Range from) override {
    const Context::Scope scope(context_);
    for (size_t done = 0; done < from.bytes; done += Staging::kBytes) {
      const size_t bytes = std::min(from.bytes - done, Staging::kBytes);
      void* staged = staging_.take(bytes);
      context_.check(
          api_.cuMemcpyDtoHAsync(staged, address_of(from) + done, bytes, context_.stream()));
      staging_.drain();
      std::memcpy(static_cast<std::byte*>(to) + done, staged, bytes);
    }
  }

  void copy(Range to, Range from) override {
    const Context::Scope scope(context_);
    context_.check(
        api_.cuMemcpyDtoDAsync(address_of(to), address_of(from), to.bytes, context_.stream()));
  }

  void zero(Range to) override {
    const Context::Scope scope(context_);
    context_.check(api_.cuMemsetD8Async(address_of(to), 0, to.bytes, context_.stream()));
  }

  void wait() override {
    const Context::Scope scope(context_);
    staging_.drain();
  }

  std::unique_ptr<Program> compile(const Step& step) override {
    return step.product ? products_.value().prepare(*step.product) : compiler_.compile(step.source);
  }

  std::unique_ptr<Recording> record(std::vector<Command> commands, bool repeats) override {
    auto launches = std::make_unique<Launches>(context_, std::move(commands));
    try {
      if (repeats) {
        return std::make_unique<Graph>(context_, *launches);
      }
    } catch (const Failure& failure) {
      // A thread that waits for the whole device, as PyTorch may, spoils a capture. Any other cause
      // shows again when the commands are launched one by one.
      if (failure.code() != FERRULE_FAILED) {
        throw;
      }
    }
    return launches;
  }

 private:
  Context context_;
  const DriverApi& api_;
  Compiler compiler_;
  Staging staging_;
  std::optional<Products> products_;
  Description description_;
};

}  // namespace
}  // namespace cuda

Identity provider_identity() {
  static constexpr auto kIgnored = std::to_array<std::string_view>(
      {"arena_extend_strategy", "cudnn_conv1d_pad_to_nc1d", "cudnn_conv_algo_search",
       "cudnn_conv_use_max_workspace", "do_copy_in_default_stream", "enable_cuda_graph",
       "enable_skip_layer_norm_strict_mode", "gpu_mem_limit", "prefer_nhwc", "tunable_op_enable",
       "tunable_op_tuning_enable", "use_ep_level_unified_stream", "use_tf32"});
  return {"cuda", "NVIDIA's GPUs, through CUDA", kIgnored};
}

std::unique_ptr<Driver> open_driver(const ferrule_host& host, const Options& options) {
  return std::make_unique<cuda::CudaDriver>(host, options);
}

}  // namespace ferrule::gpu
