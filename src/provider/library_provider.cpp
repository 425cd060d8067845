#include "provider/library_provider.h"

#include <utility>

#include "provider/flat_graph.h"
#include "provider/library_executable.h"

namespace ferrule {
namespace {

class LibraryProvider final : public Provider {
 public:
  explicit LibraryProvider(std::shared_ptr<const LibraryDevice> device)
      : device_(std::move(device)), connection_(device_->connection()) {
    const char* const* names = connection_.info().fusions;
    for (; names != nullptr && *names != nullptr; ++names) {
      fusions_.emplace_back(*names);
    }
  }

  ~LibraryProvider() override { device_->trim(); }

  std::string_view name() const override { return device_->name(); }
  const Device& device() const override { return device_->memory(); }
  std::span<const std::string_view> fusions() const override { return fusions_; }
  bool is_lost() const override { return connection_.is_lost(); }

  ProviderTraits traits() const override {
    const char* device_name = connection_.info().name;
    return {.device_name = device_name != nullptr ? device_name : name(),
            .needs_static_shapes = connection_.has(FERRULE_DEVICE_NEEDS_STATIC_SHAPES),
            .may_be_lost = connection_.has(FERRULE_DEVICE_MAY_BE_LOST)};
  }

  Refusals claim(const Graph& graph, Team& team) const override {
    Refusals refusals(graph.nodes().size());
    const FlatGraph flat(graph, connection_.info().onnx_form);
    ferrule_call context{team, refusals};
    connection_.call("choose its nodes", context, [&](ferrule_call* call) {
      return connection_.table().claim(connection_.handle(), call, flat.get());
    });
    connection_.expect_new_statics();
    return refusals;
  }

  std::unique_ptr<Executable> compile(Partition partition, Services& services) const override {
    return compile_in_library(*device_, partition, services.team);
  }

 private:
  std::shared_ptr<const LibraryDevice> device_;
  const Connection& connection_;
  std::vector<std::string_view> fusions_;
};

}  // namespace

std::unique_ptr<Provider> make_library_provider(std::shared_ptr<const LibraryDevice> device) {
  return std::make_unique<LibraryProvider>(std::move(device));
}

}  // namespace ferrule
