#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/function_ref.h"
#include "text/files/spec.h"

namespace ferrule {

/// Turns tokens back into text, one at a time. It holds the state of one sequence, and a copy goes
/// on from the same state. There is no other way to decode, so streams cannot differ from wholes.
class Detokenizer {
 public:
  using Emit = FunctionRef<void(std::string_view)>;

  /// Takes a token, or nothing at the end, and passes on what is settled: always whole UTF-8.
  using Stage = std::function<void(std::optional<std::string_view>, Emit)>;

  explicit Detokenizer(const Spec& spec);

  /// Appends to `output` the text that `token` settles, or without one all that is left.
  void feed(std::optional<std::string_view> token, std::string& output);

 private:
  void feed_from(size_t stage, std::optional<std::string_view> token, std::string& output);

  std::vector<Stage> stages_;
  size_t bytes_fed_ = 0;
  std::vector<size_t> bytes_made_;  // By each stage.
};

}  // namespace ferrule
