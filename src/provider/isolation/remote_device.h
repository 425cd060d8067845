#pragma once

#include <string>
#include <vector>

#include "base/memory_account.h"
#include "provider/isolation/exchange.h"

// What the proxy's handles point to.

namespace ferrule::isolation {

/// Texts as C reads them, ending in null.
class TextList {
 public:
  void assign(std::vector<std::string> texts) {
    texts_ = std::move(texts);
    pointers_.assign(texts_.size() + 1, nullptr);
    for (size_t index = 0; index < texts_.size(); ++index) {
      pointers_[index] = texts_[index].c_str();
    }
  }

  const char* const* data() const { return pointers_.data(); }
  bool empty() const { return texts_.empty(); }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_{nullptr};
};

struct RemoteDevice {
  RemoteDevice(const ferrule_host& host, const std::string& library, int64_t timeout)
      : host(host), helper(host, library, timeout) {}

  const ferrule_host& host;
  Helper helper;
  Word capabilities = 0;
  bool shares_memory = false;  ///< Whether the provider works in host memory.
  TextList provider;           ///< Its name and description.
  TextList info;               ///< The device's name, and then the fusions.
  LongMutex listing;
  TextList devices;
};

/// An executable, an instance or a capture.
struct RemoteObject {
  RemoteDevice& device;
  Word handle = 0;
};

/// The address is the provider's handle. The memory is empty unless the device shares it.
struct RemoteBuffer : SharedBlock {
  Charge charge;  ///< For shared memory, which is the host's.
};

inline RemoteDevice& remote(ferrule_device* device) {
  return *reinterpret_cast<RemoteDevice*>(device);
}

/// Runs `body`, and reports whatever it throws as the call's failure.
ferrule_code reported(const ferrule_host& host, ferrule_call* call,
                      FunctionRef<void()> body) noexcept;

/// As `reported`, for a talk with the helper.
ferrule_code forwarded(RemoteDevice& device, ferrule_call* call,
                       FunctionRef<void(Exchange&)> body) noexcept;

/// Fills in the functions for memory.
void add_memory_functions(ferrule_provider& table);

}  // namespace ferrule::isolation
