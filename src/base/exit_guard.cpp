#include "base/exit_guard.h"

#include <cxxabi.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/fork.h"
#include "base/system.h"

#if defined(__GLIBC__)
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* owner);
#endif

namespace ferrule {
namespace {

/// In nanoseconds: how long `exit` waits for calls, and how long after that stopped threads sleep.
constexpr int64_t kExitPatience = 10'000'000'000;
constexpr int64_t kExitSleep = 2'000'000'000;

/// The threads that hold a pass, and whether more may. The child of a fork has none of them.
struct alignas(uint64_t) ExitGate {
  uint32_t generation;
  uint32_t threads : 31;
  uint32_t is_closed : 1;

  ExitGate in_this_process() const {
    return generation == fork_generation() ? *this : ExitGate{fork_generation(), 0, 0};
  }
};

std::atomic<ExitGate> exit_gate{};
std::atomic<int64_t> time_to_wake = kNever;
thread_local int passes_held = 0;
thread_local bool is_exiting_thread = false;

/// Returns the gate as it was.
template <typename Change>
ExitGate change_exit_gate(const Change& change) {
  ExitGate before = exit_gate.load();
  ExitGate after{};
  do {
    after = before.in_this_process();
    change(after);
  } while (!exit_gate.compare_exchange_weak(before, after));
  return before.in_this_process();
}

template <typename Condition>
void doze_until(const Condition& done) {
  while (!done()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void close_exit_gate() {
  is_exiting_thread = true;
  if (change_exit_gate([](ExitGate& gate) { gate.is_closed = 1; }).is_closed != 0) {
    return;
  }
  const uint32_t own = passes_held > 0 ? 1 : 0;  // A log callback may call `exit`.
  const int64_t deadline = now_nanoseconds() + kExitPatience;
  doze_until([&] { return exit_gate.load().threads <= own || now_nanoseconds() >= deadline; });
  time_to_wake = now_nanoseconds() + kExitSleep;
}

#if defined(__GLIBC__)

// Renewing the handler cannot put it ahead of a static object that is made by a call still under
// way. But `exit` runs its thread's destructors before any handler, and the main thread's run at no
// other time. A destructor of this library would keep it from being unloaded, so the one registered
// is the C library's own __cxa_finalize, which runs the handlers that carry a given tag.

/// An odd address, which no library has as its own tag.
void* early_handler_tag() {
  return reinterpret_cast<char*>(&exit_gate) + 1;
}

[[gnu::constructor]] void close_gate_early_on_main_thread() {
  if (thread_id() == process_id()) {
    abi::__cxa_atexit([](void* /*unused*/) { close_exit_gate(); }, nullptr, early_handler_tag());
    const auto finalize = reinterpret_cast<void (*)(void*)>(&abi::__cxa_finalize);
    __cxa_thread_atexit_impl(finalize, early_handler_tag(), reinterpret_cast<void*>(finalize));
  }
}

[[gnu::destructor]] void withdraw_early_handler() {
  abi::__cxa_finalize(early_handler_tag());
}

#endif

}  // namespace

bool is_exiting() {
  return exit_gate.load().in_this_process().is_closed != 0;
}

void renew_exit_guard() {
  const DelayFork whole;  // The child would inherit the C library's lock on its list.
  if (!is_exiting()) {
    std::atexit(close_exit_gate);  // `dlclose` runs it too, and takes it off the list.
  }
}

ExitPass::ExitPass() {
  const auto enter = [](ExitGate& gate) { gate.threads += gate.is_closed != 0 ? 0 : 1; };
  is_granted_ = passes_held > 0 ? !is_exiting() : change_exit_gate(enter).is_closed == 0;
  passes_held += is_granted_ ? 1 : 0;
}

ExitPass::~ExitPass() {
  if (is_granted_ && --passes_held == 0) {
    // It is at zero if this thread forked during the call.
    change_exit_gate([](ExitGate& gate) { gate.threads -= gate.threads > 0 ? 1 : 0; });
  }
}

void give_way_to_exit() {
  if (!is_exiting_thread && passes_held == 0) {
    doze_until([] { return now_nanoseconds() >= time_to_wake.load(); });
  }
  fail(ErrorCode::kCancelled, "the process is exiting, so providers can no longer be used");
}

}  // namespace ferrule
