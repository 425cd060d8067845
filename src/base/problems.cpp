#include "base/problems.h"

namespace ferrule {

void Problems::throw_if_any() const {
  constexpr size_t kMostListed = 8;
  if (errors_.empty()) {
    return;
  }
  if (errors_.size() == 1) {
    throw_error(errors_[0].code(), errors_[0].what());
  }
  std::string message = text("the model has {} problems:", errors_.size());
  for (size_t index = 0; index < errors_.size() && index < kMostListed; ++index) {
    message += text("\n  {}", errors_[index].what());
  }
  if (errors_.size() > kMostListed) {
    message += "\n  `ferrule inspect` lists them all";
  }
  throw_error(errors_[0].code(), message);
}

}  // namespace ferrule
