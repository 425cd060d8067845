#pragma once

// `exit` destroys the static objects of providers while other threads may still be running. So an
// exit handler closes a gate, asks the calls that are inside to stop, and waits for them.

namespace ferrule {

/// Whether the gate has closed.
bool is_exiting();

/// Puts the handler ahead of every static object made so far. Call it after anything that may have
/// loaded code or run it for the first time.
void renew_exit_guard();

/// Holds up `exit`, for a bounded time, during a call into a provider. They may nest.
class ExitPass {
 public:
  ExitPass();
  ExitPass(const ExitPass&) = delete;
  ExitPass& operator=(const ExitPass&) = delete;
  ~ExitPass();

  /// False if the process is exiting, and the call must not be made.
  explicit operator bool() const { return is_granted_; }

 private:
  bool is_granted_ = false;
};

/// For work that the gate has stopped. The thread sleeps, so the process usually ends first and
/// the host sees no error. Then it throws, since an exit handler may be waiting for this thread.
[[noreturn]] void give_way_to_exit();

}  // namespace ferrule
