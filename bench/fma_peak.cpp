// Measures how fast this machine can multiply and add float32 values that stay in registers, with
// its widest instruction set. It shares no code with Ferrule's kernels, whose yardstick it is.
//
//   $ fma_peak 2
//   {"instruction_set": "avx2", "gflops": 205.1}

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

using Vector128 = float __attribute__((vector_size(16)));
using Vector256 = float __attribute__((vector_size(32)));
using Vector512 = float __attribute__((vector_size(64)));

constexpr int kSteps = 20'000'000;  // Tens of milliseconds: starting the threads hardly counts.
constexpr int kTrials = 8;
constexpr long kMostThreads = 4096;

/// Runs `kChains` independent chains of fused multiply-adds and returns the operations done. The
/// chains must outnumber latency times issue width (at most 5 x 2 on x86, 4 x 4 on Arm), and fit in
/// the registers.
template <typename Vector, int kChains>
[[gnu::always_inline]] inline double multiply_add() {
  // Too small to change the sums, so they never overflow or become denormal; volatile, so that the
  // compiler cannot know.
  volatile float opaque = 1e-10F;
  const Vector factor = Vector{} + opaque;

  Vector sums[kChains];
#pragma GCC unroll 32
  for (int chain = 0; chain < kChains; ++chain) {
    sums[chain] = factor + static_cast<float>(chain + 1);
  }
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 32
    for (Vector& sum : sums) {
      sum += sum * factor;
    }
  }

  Vector total{};
#pragma GCC unroll 32
  for (const Vector& sum : sums) {
    total += sum;
  }
  [[maybe_unused]] volatile Vector used = total;

  constexpr int kLanes = sizeof(Vector) / sizeof(float);
  return 2.0 * kLanes * kChains * kSteps;
}

struct Kernel {
  const char* instruction_set;
  double (*run)();
};

#if defined(__x86_64__)

[[gnu::target("avx512f")]] double run_avx512() {
  return multiply_add<Vector512, 16>();
}

[[gnu::target("avx2,fma")]] double run_avx2() {
  return multiply_add<Vector256, 12>();
}

Kernel widest_kernel() {
  if (__builtin_cpu_supports("avx512f")) {
    return {"avx512", run_avx512};
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {"avx2", run_avx2};
  }
  return {"sse2", [] { return multiply_add<Vector128, 12>(); }};
}

#else

Kernel widest_kernel() {
  return {"neon", [] { return multiply_add<Vector128, 24>(); }};
}

#endif

/// The clock covers every thread from its start to its end, so a trial can only understate.
double trial_gflops(const Kernel& kernel, long threads) {
  const Clock::time_point start = Clock::now();
  std::vector<std::jthread> others(threads - 1);
  std::generate(others.begin(), others.end(), [&] { return std::jthread(kernel.run); });
  const double operations = kernel.run() * static_cast<double>(threads);
  others.clear();
  return operations / std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const long threads = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (threads < 1 || threads > kMostThreads) {
    std::fputs("usage: fma_peak THREADS\n", stderr);
    return 2;
  }
  const Kernel kernel = widest_kernel();
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    best = std::max(best, trial_gflops(kernel, threads));
  }
  std::printf("{\"instruction_set\": \"%s\", \"gflops\": %.1f}\n", kernel.instruction_set, best);
}
