#include "text/jinja/budget.h"

#include <utility>

#include "base/error.h"

namespace ferrule::jinja {
namespace {

constexpr size_t kBytesPerStep = 32;

/// Well within a thread's stack of 512 kB.
constexpr int kDeepest = 200;

struct Account {
  Limits limits;
  size_t steps = 0;
  size_t memory_bytes = 0;
  int depth = 0;
};

thread_local constinit Account account;

}  // namespace

Budget::Budget(const Limits& limits) {
  account = {limits};
}

Budget::~Budget() {
  account = {};
}

void spend(size_t steps) {
  if (steps > account.limits.steps - account.steps) {
    refuse("it takes more than the limit of {} steps", account.limits.steps);
  }
  account.steps += steps;
}

void spend_on_bytes(size_t bytes) {
  spend(1 + bytes / kBytesPerStep);
}

void check_text_size(size_t size) {
  if (size > account.limits.text_bytes) {
    refuse("a text is longer than the limit of {} bytes", account.limits.text_bytes);
  }
}

void append(std::string& text, std::string_view more) {
  check_text_size(text.size() + more.size());
  spend_on_bytes(more.size());
  text += more;
}

Holding::Holding(Holding&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}

Holding& Holding::operator=(Holding&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

Holding::~Holding() {
  account.memory_bytes -= bytes_;
}

void Holding::add(size_t bytes) {
  if (bytes > account.limits.memory_bytes - account.memory_bytes) {
    refuse("it takes more than the limit of {} bytes of memory", account.limits.memory_bytes);
  }
  spend(bytes / kBytesPerStep);
  account.memory_bytes += bytes;
  bytes_ += bytes;
}

Nesting::Nesting() {
  check_depth(account.depth + 1);
  ++account.depth;
}

Nesting::~Nesting() {
  --account.depth;
}

void check_depth(int depth) {
  if (depth > kDeepest) {
    refuse("it nests deeper than the limit of {} levels", kDeepest);
  }
}

}  // namespace ferrule::jinja
