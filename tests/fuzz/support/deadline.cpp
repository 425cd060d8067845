#include "support/deadline.h"

#include <sys/time.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace ferrule::fuzz {
namespace {

constexpr timeval kTick = {.tv_usec = 100'000};
constexpr int kMostTicks = 50;

std::atomic<Deadline*> current = nullptr;

void set_timer(timeval period) {
  const itimerval timer{period, period};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

Deadline::Deadline(std::function<void()> cancel) : cancel_(std::move(cancel)) {
  current = this;
  struct sigaction action {};
  action.sa_handler = tick;
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  set_timer(kTick);
}

Deadline::~Deadline() {
  set_timer({});
  current = nullptr;
}

void Deadline::tick(int /*signal*/) {
  if (Deadline* deadline = current) {
    deadline->cancel_();
    if (++deadline->ticks_ > kMostTicks) {
      std::fputs("the work went on for five seconds after its deadline\n", stderr);
      std::abort();
    }
  }
}

}  // namespace ferrule::fuzz
