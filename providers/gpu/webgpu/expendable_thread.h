#pragma once

#include <sys/types.h>

#include <memory>
#include <thread>

#include "support/function_ref.h"

namespace ferrule::gpu::webgpu {

struct Handover;

/// A thread for calls into Rust that may panic.
///
/// wgpu-native panics when submitting or waiting fails, which is how a lost device usually shows. A
/// panic cannot be caught from C++: unwinding it ends the process. But it first looks up the stack
/// for a handler, and there this thread falls asleep for good, so that the process lives.
class ExpendableThread {
 public:
  ExpendableThread();
  ExpendableThread(const ExpendableThread&) = delete;
  ExpendableThread& operator=(const ExpendableThread&) = delete;
  ~ExpendableThread();

  /// False if this call panicked, or an earlier one did, or the process has been forked since.
  bool run(FunctionRef<void()> call);

 private:
  std::shared_ptr<Handover> handover_;
  pid_t process_;  // A forked child has no such thread.
  std::thread thread_;
};

}  // namespace ferrule::gpu::webgpu
