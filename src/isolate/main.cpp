// ferrule-isolate PROTOCOL LIBRARY THREADS PARENT: runs a provider on behalf of the library.

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/process.h"
#include "isolate/server.h"

int main(int count, char** arguments) {
  using namespace ferrule;
  try {
    require(count == 5 && std::string_view(arguments[1]) == isolation::kProtocol,
            "only the libferrule.so that it was built with may start this program");
    // Never destroyed, as the provider's threads may use it until the very end.
    static auto* const server = new isolation::Server(Channel(adopt_parent(arguments[4])),
                                                      arguments[2], std::stoi(arguments[3]));
    server->serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", isolation::kProgram, error.what());
    std::_Exit(EXIT_FAILURE);
  }
  std::_Exit(EXIT_SUCCESS);
}
