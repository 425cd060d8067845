#include "base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/system.h"

namespace ferrule {
namespace {

struct SignalName {
  int number;
  const char* name;
};

/// Those that usually end a process.
constexpr std::array<SignalName, 14> kFatalSignals = {{{SIGHUP, "SIGHUP"},
                                                       {SIGINT, "SIGINT"},
                                                       {SIGQUIT, "SIGQUIT"},
                                                       {SIGILL, "SIGILL"},
                                                       {SIGTRAP, "SIGTRAP"},
                                                       {SIGABRT, "SIGABRT"},
                                                       {SIGBUS, "SIGBUS"},
                                                       {SIGFPE, "SIGFPE"},
                                                       {SIGKILL, "SIGKILL"},
                                                       {SIGSEGV, "SIGSEGV"},
                                                       {SIGPIPE, "SIGPIPE"},
                                                       {SIGTERM, "SIGTERM"},
                                                       {SIGXCPU, "SIGXCPU"},
                                                       {SIGSYS, "SIGSYS"}}};

std::atomic<int>* recorded_status = nullptr;

void record_signal(int number) {
  recorded_status->store(W_EXITCODE(0, number));
  raise(number);
}

void record_exit(int status, void* /*argument*/) {
  recorded_status->store(W_EXITCODE(status & 0xff, 0));
}

/// Returns an error number.
int spawn_program(pid_t& id, char* const* arguments, int inherited) {
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> cleanup(
      &actions, posix_spawn_file_actions_destroy);
  if (const int error =
          posix_spawn_file_actions_adddup2(&actions, inherited, kInheritedDescriptor)) {
    return error;
  }
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawn(&id, arguments[0], &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

std::string describe_status(int status) {
  if (WIFEXITED(status)) {
    return text("exited with status {}", WEXITSTATUS(status));
  }
  const int number = WTERMSIG(status);
  const auto* known = std::ranges::find(kFatalSignals, number, &SignalName::number);
  return text("was killed by signal {}{}", number,
              known != kFatalSignals.end() ? text(" ({})", known->name) : "");
}

void ChildProcess::start(std::span<const std::string> arguments, const Descriptor& inherited) {
  std::string parent = std::to_string(getpid());
  std::vector<char*> pointers;
  for (const std::string& argument : arguments) {
    pointers.push_back(const_cast<char*>(argument.c_str()));
  }
  pointers.insert(pointers.end(), {parent.data(), nullptr});
  pid_t id = 0;
  if (const int error = spawn_program(id, pointers.data(), inherited.number()); error != 0) {
    fail(error == ENOENT ? ErrorCode::kNotFound : ErrorCode::kFailed, "cannot start {}: {}",
         arguments[0], std::generic_category().message(error));
  }
  const std::lock_guard lock(mutex_);
  id_ = id;
}

void ChildProcess::poll_status() {
  if (id_ != 0 && waitpid(id_, &status_, WNOHANG) != 0) {
    id_ = 0;
  }
}

std::optional<int> ChildProcess::wait(int64_t nanoseconds) {
  const int64_t begin = now_nanoseconds();
  while (true) {
    {
      const std::lock_guard lock(mutex_);
      poll_status();
      if (id_ == 0) {
        return status_;
      }
    }
    if (now_nanoseconds() - begin >= nanoseconds) {
      return std::nullopt;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

void ChildProcess::kill() {
  constexpr int64_t kPatience = 10'000'000'000;
  {
    const std::lock_guard lock(mutex_);
    poll_status();  // Once it has been reaped, its id may be someone else's.
    if (id_ != 0) {
      ::kill(id_, SIGKILL);
    }
  }
  wait(kPatience);
}

Descriptor adopt_parent(const char* parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  require(std::to_string(getppid()) == parent, "the process that started this one is gone");
  signal(SIGTTOU, SIG_IGN);  // Or else writing to a terminal could stop it.
  for (const std::string& entry : folder_entries("/proc/self/fd")) {
    if (const int number = std::atoi(entry.c_str()); number > kInheritedDescriptor) {
      close(number);
    }
  }
  // Nothing is read from the host's input, and no socket may get the number of a standard stream.
  close(STDIN_FILENO);
  int filler = 0;
  do {
    filler = open("/dev/null", O_RDWR);
  } while (filler >= 0 && filler < kInheritedDescriptor);
  close(filler);
  if (fcntl(kInheritedDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    fail_in_system("find the inherited socket");
  }
  return Descriptor(kInheritedDescriptor);
}

void record_status_in(std::atomic<int>& word) {
  recorded_status = &word;
  struct sigaction action {};
  action.sa_handler = record_signal;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER);
  for (const SignalName& fatal : kFatalSignals) {
    sigaction(fatal.number, &action, nullptr);
  }
  on_exit(record_exit, nullptr);
}

}  // namespace ferrule
