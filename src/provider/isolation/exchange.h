#pragma once

#include <memory>
#include <string>
#include <vector>

#include "provider/call.h"
#include "provider/isolation/helper.h"
#include "provider/isolation/packer.h"
#include "support/function_ref.h"

namespace ferrule::isolation {

/// One call's talk with the helper. Whatever fails throws: with the provider's own code, or as a
/// lost device if the helper has crashed, hangs or talks nonsense.
class Exchange {
 public:
  Exchange(Helper& helper, ferrule_call& call);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  /// Returns the results.
  Words ask(Operation operation, const Words& arguments = {}, const Descriptor* attached = nullptr);

  /// As `ask`, with the arguments that `pack` returns. It may be called twice.
  Words ask_packed(Operation operation, FunctionRef<Words(Packer&)> pack);

  /// Those of the results of the last request that are texts.
  std::vector<std::string>& texts() { return texts_; }

  /// The helper keeps it until `kUnshare`.
  SharedBlock share(size_t bytes);

  /// Memory for passing data, until the next `ask_packed`.
  const SharedBlock& staging();

  /// Kills the helper, and throws.
  [[noreturn]] void reject(std::string_view what);

 private:
  void await_note(int64_t begin);
  void take_note();

  Helper& helper_;
  ferrule_call& call_;
  std::unique_ptr<Lane> lane_;
  std::vector<std::string> texts_;
  bool is_waiting_ = false;
  int64_t cancelled_at_ = 0;
  std::string cancellation_;  // Why, once the helper has been told.
};

}  // namespace ferrule::isolation
