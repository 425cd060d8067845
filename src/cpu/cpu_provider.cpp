#include "cpu/cpu_provider.h"

#include <array>
#include <utility>

#include "cpu/compiler.h"
#include "cpu/selection.h"
#include "cpu/steps/steps.h"

namespace ferrule {
namespace {

/// Every operator has a portable kernel, so the two providers that run on the host decline nothing.
class HostProvider : public Provider {
 public:
  const Device& device() const final { return host_device(); }
  ProviderTraits traits() const final { return {.device_name = kernels::active_kernels().name}; }
  bool is_lost() const final { return false; }

  Refusals claim(const Graph& graph, Team& /*team*/) const final {
    return Refusals(graph.nodes().size());
  }

  std::unique_ptr<Executable> compile(Partition partition, Services& services) const final {
    cpu::Compiler compiler(std::move(partition), services, kernels::active_kernels());
    add_steps(compiler);
    return compiler.finish();
  }

 private:
  virtual void add_steps(cpu::Compiler& compiler) const = 0;
};

class CpuProvider final : public HostProvider {
 public:
  std::string_view name() const override { return "cpu"; }

  std::span<const std::string_view> fusions() const override {
    static constexpr auto kFusions = std::to_array<std::string_view>(
        {"Gelu", "HardSwish", "Swish", "GroupNormalization", "LayerNormalization",
         "RMSNormalization", "ferrule.Attention", "MatMulInteger", "ConvInteger",
         "ConvInteger 3x3"});
    const kernels::Kernels& active = kernels::active_kernels();
    const size_t slower_than_floats = active.has_dot_products()     ? 0
                                      : active.has_quick_integers() ? 1
                                                                    : 3;
    return std::span(kFusions).first(kFusions.size() - slower_than_floats);
  }

 private:
  void add_steps(cpu::Compiler& compiler) const override { cpu::select_tuned_steps(compiler); }
};

class ReferenceProvider final : public HostProvider {
 public:
  std::string_view name() const override { return "reference"; }
  std::span<const std::string_view> fusions() const override { return {}; }

 private:
  void add_steps(cpu::Compiler& compiler) const override {
    for (const Node* node : compiler.nodes()) {
      compiler.add(cpu::portable_step(*node));
    }
  }
};

}  // namespace

std::unique_ptr<Provider> make_cpu_provider() {
  return std::make_unique<CpuProvider>();
}

std::unique_ptr<Provider> make_reference_provider() {
  return std::make_unique<ReferenceProvider>();
}

}  // namespace ferrule
