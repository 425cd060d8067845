#include "cause.h"

#include <sstream>

namespace ferrule::openvino {

std::string cause_of(const std::exception& error) {
  std::istringstream lines(error.what());
  std::string cause;
  for (std::string line; std::getline(lines, line);) {
    const bool is_place =
        line.starts_with("Exception from ") || (line.starts_with("Check '") && line.ends_with(':'));
    if (!line.empty() && !is_place) {
      cause += cause.empty() ? line : " " + line;
    }
  }
  return cause.empty() ? error.what() : cause;
}

}  // namespace ferrule::openvino
