#include "base/error.h"

namespace ferrule {

Error Error::within(std::string_view place) const {
  return {code_, text("{}: {}", place, message_)};
}

void throw_error(ErrorCode code, std::string message) {
  throw Error(code, std::move(message));
}

}  // namespace ferrule
