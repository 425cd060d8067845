#include "base/descriptor.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace ferrule {

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

void fail_in_system(const char* action) {
  const int error = errno;
  fail(error == ENOMEM ? ErrorCode::kOutOfMemory : ErrorCode::kFailed, "cannot {}: {}", action,
       std::generic_category().message(error));
}

}  // namespace ferrule
