#include "text/pipeline/decoder.h"

#include <charconv>
#include <memory>
#include <utility>

#include "base/unicode.h"
#include "text/pipeline/byte_alphabet.h"
#include "text/pipeline/finder.h"
#include "text/pipeline/metaspace.h"

namespace ferrule {
namespace {

using Emit = Detokenizer::Emit;
using MaybeToken = std::optional<std::string_view>;
using TokenRewrite = std::function<std::string(std::string_view token, bool is_first)>;

Detokenizer::Stage for_each_token(TokenRewrite rewrite) {
  // Each stream copies the stages, and need not copy this.
  return [rewrite = std::make_shared<const TokenRewrite>(std::move(rewrite)), is_first = true](
             MaybeToken token, Emit emit) mutable {
    if (token) {
      emit((*rewrite)(*token, std::exchange(is_first, false)));
    }
  };
}

/// Gives `stage` all the text as one token, at the end.
Detokenizer::Stage all_at_once(Detokenizer::Stage stage) {
  return [stage = std::move(stage), whole = std::string()](MaybeToken token, Emit emit) mutable {
    if (token) {
      whole += *token;
    } else {
      stage(whole, emit);
      stage(std::nullopt, emit);
    }
  };
}

Detokenizer::Stage reading_byte_alphabet() {
  return [bytes = std::string()](MaybeToken token, Emit emit) mutable {
    bytes += from_byte_alphabet(token.value_or(""));
    const size_t settled = bytes.size() - (token ? unfinished_suffix(bytes) : 0);
    emit(repair_utf8(std::string_view(bytes).substr(0, settled)));
    bytes.erase(0, settled);
  };
}

/// The byte that a token such as "<0x0A>" stands for.
std::optional<char> fallback_byte(std::string_view token) {
  unsigned char byte = 0;
  if (token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
      std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5]) {
    return static_cast<char>(byte);
  }
  return std::nullopt;
}

/// Each byte that belongs to no character becomes U+FFFD. Hugging Face also replaces the good
/// characters in the same run of byte tokens, which a stream could match only by holding them all.
Detokenizer::Stage reading_fallback_bytes() {
  return [bytes = std::string()](MaybeToken token, Emit emit) mutable {
    const std::optional<char> byte = token ? fallback_byte(*token) : std::nullopt;
    if (byte) {
      bytes += *byte;
    }
    while (bytes.size() > (byte ? unfinished_suffix(bytes) : 0)) {
      const size_t valid = valid_prefix(bytes);
      emit(valid > 0 ? std::string_view(bytes).substr(0, valid) : "\uFFFD");
      bytes.erase(0, std::max<size_t>(1, valid));
    }
    if (token && !byte) {
      emit(*token);
    }
  };
}

/// Removes up to so many copies of a character from each end of all the text.
Detokenizer::Stage stripping_ends(const Spec& spec) {
  std::string mark;
  append_character(mark, spec["content"].character());
  return [mark, leading = spec["start"].index(), trailing = size_t(spec["stop"].index()),
          held = std::string()](MaybeToken token, Emit emit) mutable {
    std::string_view text = token.value_or("");
    for (; leading > 0 && text.starts_with(mark); --leading) {
      text.remove_prefix(mark.size());
    }
    leading = text.empty() ? leading : 0;
    held += text;
    std::string_view settled = held;
    for (size_t count = 0; count < trailing && settled.ends_with(mark); ++count) {
      settled.remove_suffix(mark.size());
    }
    emit(settled);
    held.erase(0, settled.size());
  };
}

/// Starts `stage` anew for each token.
Detokenizer::Stage token_by_token(const Detokenizer::Stage& stage) {
  return for_each_token([stage](std::string_view token, bool) {
    std::string result;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a call changes a stage.
    Detokenizer::Stage fresh = stage;
    fresh(token, [&](std::string_view piece) { result += piece; });
    return result;
  });
}

/// Takes out the spaces that splitting put before punctuation and within contractions.
std::string close_up(std::string token) {
  for (const auto& [from, to] : {std::pair(" .", "."),
                                 {" ?", "?"},
                                 {" !", "!"},
                                 {" ,", ","},
                                 {" ' ", "'"},
                                 {" n't", "n't"},
                                 {" 'm", "'m"},
                                 {" do not", " don't"},
                                 {" 's", "'s"},
                                 {" 've", "'ve"},
                                 {" 're", "'re"}}) {
    if (token.find(from) != std::string::npos) {
      token = replace_matches(token, string_finder(from), to);
    }
  }
  return token;
}

/// Puts a space before each token but the first and those that start with `prefix`.
Detokenizer::Stage joining_words(std::optional<std::string> prefix, bool closes_up) {
  return for_each_token(
      [prefix = std::move(prefix), closes_up](std::string_view token, bool first) {
        std::string word(token);
        if (!first) {
          word = prefix && word.starts_with(*prefix) ? word.substr(prefix->size()) : " " + word;
        }
        return closes_up ? close_up(std::move(word)) : word;
      });
}

Detokenizer::Stage restoring_spaces(const Metaspace& metaspace) {
  return for_each_token([marks = string_finder(metaspace.mark),
                         was_prepended = metaspace.prepend != Metaspace::Prepend::kNever](
                            std::string_view token, bool is_first) {
    return replace_matches(token, marks, is_first && was_prepended ? "" : " ");
  });
}

/// A suffix ends a word: it becomes a space, except in the last token.
Detokenizer::Stage ending_words(const std::string& suffix) {
  return [suffixes = string_finder(suffix), held = std::optional<std::string>()](
             MaybeToken token, Emit emit) mutable {
    if (held) {
      emit(replace_matches(*held, suffixes, token ? " " : ""));
    }
    held = token;
  };
}

Detokenizer::Stage read_stage(const Spec& spec, const std::string& type) {
  if (type == "Replace") {
    return for_each_token(
        [finder = read_finder(spec["pattern"]), content = spec["content"].string()](
            std::string_view token, bool) { return replace_matches(token, finder, content); });
  }
  if (type == "ByteLevel") {
    return reading_byte_alphabet();
  }
  if (type == "ByteFallback") {
    return reading_fallback_bytes();
  }
  if (type == "Metaspace") {
    return restoring_spaces(Metaspace(spec));
  }
  if (type == "WordPiece") {
    return joining_words(spec["prefix"].string(), spec["cleanup"].flag(true));
  }
  if (type == "BPEDecoder") {
    return ending_words(spec["suffix"].string());
  }
  spec.refuse_type();
}

}  // namespace

Detokenizer::Detokenizer(const Spec& spec) {
  if (spec.is_null()) {
    stages_.push_back(joining_words(std::nullopt, false));
  }
  // Some steps fuse all tokens into one. Later steps then see that one, but it arrives in parts.
  bool is_fused = false;
  for (const Spec& step : spec.steps("decoders")) {
    const std::string type = step["type"].string();
    if (type == "Strip") {
      stages_.push_back(is_fused ? stripping_ends(step) : token_by_token(stripping_ends(step)));
    } else if (type != "Fuse") {
      Stage stage = read_stage(step, type);
      stages_.push_back(is_fused ? all_at_once(std::move(stage)) : std::move(stage));
    }
    is_fused = is_fused || type == "Fuse" || type == "ByteLevel";
  }
  bytes_made_.resize(stages_.size());
}

void Detokenizer::feed(std::optional<std::string_view> token, std::string& output) {
  if (token) {
    bytes_fed_ += token->size() + 1;
    feed_from(0, token, output);
    return;
  }
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    feed_from(stage, std::nullopt, output);
  }
}

void Detokenizer::feed_from(size_t stage, std::optional<std::string_view> token,
                            std::string& output) {
  if (stage == stages_.size()) {
    output += token.value_or("");
    return;
  }
  stages_[stage](token, [&](std::string_view piece) {
    check_growth(bytes_fed_, bytes_made_[stage] += piece.size());
    feed_from(stage + 1, piece, output);
  });
}

}  // namespace ferrule
