#include "onnx/place.h"

#include <utility>

#include "onnx/limits.h"

namespace ferrule::onnx {

void Place::describe_to(std::string& words) const {
  if (describe_) {
    outer_->describe_to(words);
    words.append((*describe_)()).append(": ");
  }
}

void Place::report(const Error& error) const {
  std::string message;
  describe_to(message);
  message += error.what();
  root_->problem_bytes_ += message.size();
  const bool is_argument = error.code() == ErrorCode::kInvalidArgument;
  problems_.add({is_argument ? ErrorCode::kInvalidGraph : error.code(), std::move(message)});
  if (root_->problem_bytes_ > kMostProblemBytes) {
    const Error& first = problems_.all().front();
    fail(first.code(),
         "it has too many problems to list: the limit is {} MiB of text. The first: {}",
         kMostProblemBytes >> 20, first.what());
  }
}

}  // namespace ferrule::onnx
