#include "expendable_thread.h"

#include <unistd.h>

#include <condition_variable>
#include <mutex>

namespace ferrule::gpu::webgpu {

struct Handover {
  std::mutex mutex;
  std::condition_variable changed;
  const FunctionRef<void()>* call = nullptr;
  bool is_dismissed = false;
  bool has_panicked = false;

  void announce(bool& flag) {
    const std::lock_guard lock(mutex);
    flag = true;
    changed.notify_all();
  }
};

namespace {

thread_local Handover* served = nullptr;

/// A personality routine of the Itanium ABI, which the unwinder asks whether its frame has a
/// handler. Nothing has been unwound by then.
extern "C" [[noreturn, gnu::used, gnu::visibility("hidden")]] void ferrule_sleep_at_panic() {
  served->announce(served->has_panicked);
  while (true) {
    pause();
  }
}

[[gnu::noinline]] void call_or_sleep(FunctionRef<void()> call) {
  call();
  // For the whole frame. 0x1b: the address is given in four bytes, relative to its own place.
  asm volatile(".cfi_personality 0x1b, ferrule_sleep_at_panic");
}

void serve(const std::shared_ptr<Handover>& handover) {
  served = handover.get();
  std::unique_lock lock(served->mutex);
  while (true) {
    served->changed.wait(lock, [] { return served->call != nullptr || served->is_dismissed; });
    if (served->is_dismissed) {
      return;
    }
    const FunctionRef<void()> call = *served->call;
    lock.unlock();
    call_or_sleep(call);
    lock.lock();
    served->call = nullptr;
    served->changed.notify_all();
  }
}

}  // namespace

ExpendableThread::ExpendableThread()
    : handover_(std::make_shared<Handover>()), process_(getpid()), thread_(serve, handover_) {}

ExpendableThread::~ExpendableThread() {
  if (getpid() != process_ || handover_->has_panicked) {
    thread_.detach();
    return;
  }
  handover_->announce(handover_->is_dismissed);
  thread_.join();
}

bool ExpendableThread::run(FunctionRef<void()> call) {
  if (getpid() != process_) {
    return false;
  }
  Handover& handover = *handover_;
  std::unique_lock lock(handover.mutex);
  handover.call = &call;
  handover.changed.notify_all();
  handover.changed.wait(lock, [&] { return handover.call == nullptr || handover.has_panicked; });
  handover.call = nullptr;
  return !handover.has_panicked;
}

}  // namespace ferrule::gpu::webgpu
