#include "base/thread.h"

#include <pthread.h>

#include <bit>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/system.h"

namespace ferrule {

Thread::Thread(const ThreadFactory& factory, std::function<void()> body)
    : factory_(factory), body_(std::move(body)) {
  if (factory_.start != nullptr) {
    handle_ = factory_.start(factory_.user, enter, this);
    if (handle_ == nullptr) {
      fail(ErrorCode::kFailed, "cannot start a thread: the host's start_thread failed");
    }
    return;
  }
  const auto entry = [](void* thread) -> void* {
    enter(thread);
    return nullptr;
  };
  pthread_t handle{};
  if (const int error = pthread_create(&handle, nullptr, entry, this); error != 0) {
    fail(ErrorCode::kFailed, "cannot start a thread: {}", std::generic_category().message(error));
  }
  handle_ = std::bit_cast<void*>(handle);
}

void Thread::enter(void* thread) {
  Thread& self = *static_cast<Thread*>(thread);
  self.id_.store(thread_id());
  if (self.factory_.start == nullptr) {
    become_background_thread("ferrule");
  }
  // The body may be what keeps this object alive.
  std::exchange(self.body_, nullptr)();
}

void Thread::join() {
  const bool is_self = id_.load() == thread_id();
  if (factory_.start != nullptr) {
    if (!is_self) {
      factory_.join(factory_.user, handle_);
    }
  } else if (is_self) {
    pthread_detach(std::bit_cast<pthread_t>(handle_));
  } else {
    pthread_join(std::bit_cast<pthread_t>(handle_), nullptr);
  }
}

}  // namespace ferrule
