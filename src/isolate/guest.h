#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/fork.h"
#include "base/shared_memory.h"
#include "provider/call.h"
#include "provider/isolation/protocol.h"

namespace ferrule::isolation {

/// What a request yields, besides its code.
struct Answer {
  Words results{};
  std::vector<std::string> texts;
  std::vector<std::optional<std::string>> refusals;
};

/// The provider of this process, and its one device.
class Guest {
 public:
  Guest(std::string library, const Logger& logger, size_t threads);

  /// Does as the request says. It throws for failures that are not the provider's.
  ferrule_code serve(const Request& request, const Descriptor& attached, ferrule_call& call,
                     Answer& answer);

 private:
  Word share(const Descriptor& memory, size_t bytes);
  void unshare(Word address);
  void load(Answer& answer);
  ferrule_code open(const Words& arguments, ferrule_call& call, Answer& answer);

  std::string library_;
  ferrule_host host_;
  ferrule_provider table_{};
  ferrule_device* device_ = nullptr;
  Mutex mutex_;
  std::map<Word, SharedMemory> shared_;
};

}  // namespace ferrule::isolation
