// Measures how fast this machine's cores can read main memory: the limit for decoding.
//
//   memory_peak THREADS    prints {"gb_s": ...}

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

namespace {

constexpr size_t kBytes = size_t{1} << 30;  // Far beyond any cache.
constexpr size_t kLineWords = 64 / sizeof(uint64_t);
constexpr int kRepeats = 4;

std::atomic<uint64_t> sink;

/// One word of each cache line brings in the whole line. A core fetches ahead in several streams.
void read_lines(const uint64_t* words, size_t count, size_t streams) {
  const size_t length = count / streams;
  uint64_t sum = 0;
  for (size_t index = 0; index < length; index += kLineWords) {
    for (size_t stream = 0; stream < streams; ++stream) {
      sum += words[stream * length + index];
    }
  }
  sink += sum;
}

double bytes_per_second(const uint64_t* words, size_t threads, size_t streams) {
  const size_t share = kBytes / sizeof(uint64_t) / threads;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> readers(threads);
  for (size_t thread = 0; thread < threads; ++thread) {
    readers[thread] = std::jthread(read_lines, words + thread * share, share, streams);
  }
  readers.clear();
  return kBytes / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc == 2 ? std::atoi(argv[1]) : 0;
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (threads < 1 || memory == MAP_FAILED) {
    std::fputs("usage: memory_peak THREADS, with 1 GiB of memory to spare\n", stderr);
    return 2;
  }
  madvise(memory, kBytes, MADV_HUGEPAGE);
  std::memset(memory, 1, kBytes);
  double best = 0;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    for (const size_t streams : {1, 2, 3, 5, 7}) {
      best = std::max(best, bytes_per_second(static_cast<uint64_t*>(memory), threads, streams));
    }
  }
  std::printf("{\"gb_s\": %.2f}\n", best / 1e9);
  return 0;
}
