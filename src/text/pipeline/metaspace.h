#pragma once

#include <string>

#include "base/unicode.h"
#include "text/files/spec.h"

namespace ferrule {

/// How spaces are written as a visible mark, usually "▁". Splitting and decoding both need it.
struct Metaspace {
  /// Which pieces of text get a mark in front: "first" spares those that follow an added token.
  enum class Prepend { kAlways, kFirst, kNever };

  explicit Metaspace(const Spec& spec) : code(spec["replacement"].character()) {
    append_character(mark, code);
    const std::string scheme = spec["prepend_scheme"].string("always");
    if (scheme == "never" || !spec["add_prefix_space"].flag(true)) {
      prepend = Prepend::kNever;
    } else if (scheme == "first") {
      prepend = Prepend::kFirst;
    } else if (scheme != "always") {
      spec["prepend_scheme"].reject("must be always, first or never");
    }
  }

  int32_t code;
  std::string mark;
  Prepend prepend = Prepend::kAlways;
};

}  // namespace ferrule
