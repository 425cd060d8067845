#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace ferrule {

/// A member of `Options` that is set by name, and is either whole or real.
template <typename Options>
struct OptionField {
  std::string_view name;
  double least;
  double most;
  int64_t Options::*whole = nullptr;
  double Options::*real = nullptr;

  double get(const Options& options) const {
    return real != nullptr ? options.*real : static_cast<double>(options.*whole);
  }

  /// Throws if the value is out of range.
  void set(Options& options, double value) const {
    require(value >= least && value <= most && (real != nullptr || value == std::floor(value)),
            "{} is {}, but should be a {}number from {} to {}", name, value,
            real != nullptr ? "" : "whole ", least, most);
    if (real != nullptr) {
      options.*real = value;
    } else {
      options.*whole = static_cast<int64_t>(value);
    }
  }
};

/// Throws if there is none, and speaks of the fields as options of this `kind`.
template <typename Options>
const OptionField<Options>& find_option(std::span<const OptionField<Options>> fields,
                                        std::string_view name, std::string_view kind) {
  std::string names;
  for (const OptionField<Options>& field : fields) {
    if (field.name == name) {
      return field;
    }
    names += text("{}{}", names.empty() ? "" : ", ", field.name);
  }
  fail(ErrorCode::kInvalidArgument, "there is no {} option \"{}\": they are {}", kind, name, names);
}

}  // namespace ferrule
