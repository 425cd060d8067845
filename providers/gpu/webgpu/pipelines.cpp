#include "pipelines.h"

#include <algorithm>
#include <utility>

#include "support/integers.h"
#include "transfers.h"

namespace ferrule::gpu::webgpu {
namespace {

struct Pipeline final : Program {
  Handle<WGPUBindGroupLayout, wgpuBindGroupLayoutRelease> layout;
  Handle<WGPUComputePipeline, wgpuComputePipelineRelease> handle;
};

WGPUBindGroupLayout create_layout(const Context& context, const Source& source) {
  std::vector<WGPUBindGroupLayoutEntry> entries;
  const auto add = [&](WGPUBufferBindingType type) {
    entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                       .visibility = WGPUShaderStage_Compute,
                       .buffer = {.type = type}});
  };
  add(WGPUBufferBindingType_Uniform);
  for (const BufferUse& use : source.buffers) {
    add(use.is_read_only ? WGPUBufferBindingType_ReadOnlyStorage : WGPUBufferBindingType_Storage);
  }
  const WGPUBindGroupLayoutDescriptor descriptor{.entryCount = entries.size(),
                                                 .entries = entries.data()};
  return wgpuDeviceCreateBindGroupLayout(context.device(), &descriptor);
}

class Dispatches final : public Recording {
 public:
  Dispatches(Context& context, const std::vector<Command>& commands) : context_(context) {
    std::vector<int32_t> words;
    std::vector<size_t> offsets;
    for (const Command& command : commands) {
      words.resize(round_up(std::ssize(words), kAlignment / sizeof(int32_t)));
      offsets.push_back(words.size() * sizeof(int32_t));
      words.insert(words.end(), command.parameters.begin(), command.parameters.end());
    }
    if (const size_t bytes = words.size() * sizeof(int32_t); bytes > 0) {
      parameters_ = std::make_unique<DeviceBuffer>(context, bytes, WGPUBufferUsage_Uniform);
      context.write(parameters_->get(), 0, words.data(), bytes);
    }
    for (size_t index = 0; index < commands.size(); ++index) {
      add(commands[index], offsets[index]);
    }
    context.check();
  }

  void submit() override {
    const auto guard = context_.lock();
    const Handle<WGPUComputePassEncoder, wgpuComputePassEncoderRelease> pass(
        wgpuCommandEncoderBeginComputePass(context_.encoder(), nullptr));
    const int64_t most = context_.limits().maxComputeWorkgroupsPerDimension;
    for (const Dispatch& dispatch : dispatches_) {
      const int64_t rows = ceil_div(dispatch.groups, most);
      wgpuComputePassEncoderSetPipeline(pass.get(), dispatch.pipeline);
      wgpuComputePassEncoderSetBindGroup(pass.get(), 0, dispatch.bindings.get(), 0, nullptr);
      wgpuComputePassEncoderDispatchWorkgroups(pass.get(), ceil_div(dispatch.groups, rows), rows,
                                               1);
    }
    wgpuComputePassEncoderEnd(pass.get());
    context_.flush();
  }

 private:
  struct Dispatch {
    WGPUComputePipeline pipeline;
    Handle<WGPUBindGroup, wgpuBindGroupRelease> bindings;
    int64_t groups;
  };

  void add(const Command& command, size_t offset) {
    const auto& pipeline = static_cast<const Pipeline&>(*command.program);
    std::vector<WGPUBindGroupEntry> entries = {
        {.buffer = parameters_->get(), .offset = offset, .size = command.parameters.size_bytes()}};
    for (const Range& range : command.ranges) {
      entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                         .buffer = buffer_of(range).get(),
                         .offset = range.offset,
                         .size = range.bytes});
    }
    const WGPUBindGroupDescriptor descriptor{
        .layout = pipeline.layout.get(), .entryCount = entries.size(), .entries = entries.data()};
    dispatches_.push_back({pipeline.handle.get(), nullptr, command.parameters[0]});
    dispatches_.back().bindings.reset(wgpuDeviceCreateBindGroup(context_.device(), &descriptor));
  }

  Context& context_;
  std::unique_ptr<DeviceBuffer> parameters_;
  std::vector<Dispatch> dispatches_;
};

}  // namespace

std::unique_ptr<Program> create_pipeline(Context& context, const Source& source) {
  WGPUShaderSourceWGSL code{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                            .code = to_view(source.text)};
  const WGPUShaderModuleDescriptor described{.nextInChain = &code.chain};
  // Every loop ends, so they need none of the counters that guard a browser.
  const Handle<WGPUShaderModule, wgpuShaderModuleRelease> module(
      wgpuDeviceCreateShaderModuleTrusted(context.device(), &described,
                                          WGPUShaderRuntimeChecks_BoundsChecks));
  auto pipeline = std::make_unique<Pipeline>();
  pipeline->layout.reset(create_layout(context, source));
  WGPUBindGroupLayout group = pipeline->layout.get();
  const WGPUPipelineLayoutDescriptor groups{.bindGroupLayoutCount = 1, .bindGroupLayouts = &group};
  const Handle<WGPUPipelineLayout, wgpuPipelineLayoutRelease> layout(
      wgpuDeviceCreatePipelineLayout(context.device(), &groups));
  context.check();
  const WGPUComputePipelineDescriptor descriptor{
      .layout = layout.get(), .compute = {.module = module.get(), .entryPoint = to_view("run")}};
  pipeline->handle.reset(wgpuDeviceCreateComputePipeline(context.device(), &descriptor));
  context.check();
  return pipeline;
}

std::unique_ptr<Recording> prepare_dispatches(Context& context,
                                              const std::vector<Command>& commands) {
  return std::make_unique<Dispatches>(context, commands);
}

}  // namespace ferrule::gpu::webgpu
