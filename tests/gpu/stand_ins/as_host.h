// Compiles the CUDA text in KERNEL_FILE as host C++. Each of its threads is a coroutine that stops
// at barriers, and a group's threads take turns from one barrier to the next. So a missing barrier
// gives wrong results, and AddressSanitizer sees every access.

#include <coroutine>

extern "C" {
[[noreturn]] void abort() noexcept;
void* memcpy(void*, const void*, decltype(sizeof(0))) noexcept;
float floorf(float) noexcept;
float rintf(float) noexcept;
float sqrtf(float) noexcept;
float expf(float) noexcept;
float logf(float) noexcept;
float powf(float, float) noexcept;
float fmaf(float, float, float) noexcept;
}

struct Thread {
  struct promise_type {
    Thread get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { abort(); }
  };

  std::coroutine_handle<> handle;
};

/// Awaiting it gives it back at once, which makes a coroutine of a kernel with no barrier too.
static struct Place : std::suspend_never {
  Place await_resume() const { return *this; }
  int x;
} thread_place, blockIdx;

#define threadIdx (co_await thread_place)
#define __syncthreads() co_await std::suspend_always()
#define __shared__ static
#define __device__
// It ends the `extern "C"` before it, which GCC cannot give to a coroutine.
// clang-format off
#define __global__ {}
// clang-format on
#define __launch_bounds__(threads)
#define void Thread
#include KERNEL_FILE
#undef void

template <typename... Buffers>
Thread start(Thread (*kernel)(ferrule::Parameters, Buffers...), void* parameters, void** buffers) {
  const auto with = [&]<typename... Pointers>(auto self, Pointers... so_far) {
    if constexpr (sizeof...(Pointers) == sizeof...(Buffers)) {
      return kernel(*static_cast<ferrule::Parameters*>(parameters), so_far...);
    } else {
      return self(self, so_far..., static_cast<unsigned*>(buffers[sizeof...(Pointers)]));
    }
  };
  return with(with);
}

template <typename... Buffers>
constexpr int count_buffers(Thread (*)(ferrule::Parameters, Buffers...)) {
  return sizeof...(Buffers);
}

extern "C" const int buffer_count = count_buffers(ferrule::run);
extern "C" const int parameter_bytes = sizeof(ferrule::Parameters);

extern "C" void launch(int groups, int threads, void* parameters, void** buffers) {
  Thread all[1024];
  for (blockIdx.x = 0; blockIdx.x < groups; ++blockIdx.x) {
    for (int thread = 0; thread < threads; ++thread) {
      all[thread] = start(ferrule::run, parameters, buffers);
    }
    for (int finished = 0; finished == 0;) {
      for (int turn = 0; turn < threads; ++turn) {
        thread_place.x = blockIdx.x % 2 == 0 ? turn : threads - 1 - turn;
        all[thread_place.x].handle.resume();
        finished += all[thread_place.x].handle.done() ? 1 : 0;
      }
      if (finished != 0 && finished != threads) {
        abort();  // Some threads wait at a barrier that the others never came to.
      }
    }
    for (int thread = 0; thread < threads; ++thread) {
      all[thread].handle.destroy();
    }
  }
}
