#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Reads the values of options. A bad one is a `UsageError`.
namespace ferrule::cli {

int64_t parse_integer(std::string_view text, int64_t least, int64_t most);

/// A finite number or a fraction: "0.5", "1/255".
double parse_real(std::string_view text);

/// "0.485,0.456,0.406"
std::vector<double> parse_reals(std::string_view text);

/// "1x128", "1,128" or "[1,128]". "[]" has no sizes.
std::vector<int64_t> parse_sizes(std::string_view text);

/// The one of `choices` that `text` is, in any letter case.
std::string parse_choice(std::string_view text, const std::vector<std::string>& choices);

// Ways for an `Option` to take its value.
using Taker = std::function<void(const std::string&)>;
Taker set_flag(bool& target);
Taker set_text(std::string& target);
Taker append_text(std::vector<std::string>& target);
Taker set_integer(int64_t& target, int64_t least, int64_t most = INT32_MAX);
Taker set_amount(double& target);  ///< Any number that is not negative.

}  // namespace ferrule::cli
