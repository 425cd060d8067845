#include <csignal>
#include <exception>
#include <new>

#include "cli/commands/commands.h"
#include "cli/core/command_line.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"

int main(int argc, char** argv) {
  using namespace ferrule::cli;

  // A limit on file size then fails the write, which cleans up, instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status =
        dispatch({run_command(), inspect_command(), bench_command(), explain_command(),
                  verify_command(), providers_command(), generate_command(), chat_command(),
                  transcribe_command(), tokenize_command()},
                 argc, argv);
    flush_output();
    return status;
  } catch (const UsageError& error) {
    report_error(error.what());
    return kExitUsage;
  } catch (const std::bad_alloc&) {
    report_error("out of memory");
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  return kExitFailure;
}
