#include "text/jinja/lexer.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.h"
#include "base/unicode.h"

namespace ferrule::jinja {
namespace {

/// Fifty times the longest real template.
constexpr size_t kLongestSource = 1 << 20;

bool is_ascii_digit(int32_t code) {
  return code >= '0' && code <= '9';
}

/// Every kind of line ending becomes "\n", and one at the very end is dropped.
std::string with_plain_newlines(std::string_view source) {
  std::string result;
  for (size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) {
      result += source[i] == '\r' ? '\n' : source[i];
    }
  }
  if (result.ends_with('\n')) {
    result.pop_back();
  }
  return result;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(with_plain_newlines(source)), rest_(source_) {}

  std::vector<Token> run() {
    try {
      while (!rest_.empty()) {
        read_text(next_tag(0));
        read_tag();
      }
    } catch (const Error& error) {
      throw error.within(text("line {}", line_));
    }
    add(Token::Kind::kEnd, "");
    return std::move(tokens_);
  }

 private:
  void add(Token::Kind kind, std::string_view text) {
    tokens_.push_back({kind, std::string(text), line_});
  }

  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    line_ += static_cast<int>(std::count(taken.begin(), taken.end(), '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_while(const CharacterTest& test) {
    return take(rest_.size() - strip_start(rest_, test).size());
  }

  bool skip(std::string_view expected) {
    return rest_.starts_with(expected) && !take(expected.size()).empty();
  }

  /// Where the next tag opens, or the size of the rest.
  size_t next_tag(size_t from) const {
    for (size_t i = rest_.find('{', from); i < rest_.size() - 1; i = rest_.find('{', i + 1)) {
      if (rest_[i + 1] == '{' || rest_[i + 1] == '%' || rest_[i + 1] == '#') {
        return i;
      }
    }
    return rest_.size();
  }

  /// Reads the text before a tag, less the white space that the tag takes.
  void read_text(size_t size) {
    const bool starts_line = rest_.data() == source_.data() || *(rest_.data() - 1) == '\n';
    std::string_view text = rest_.substr(0, size);
    const std::string_view opening = rest_.substr(size, 3);
    if (opening.ends_with('-')) {
      text = strip_end(text, is_space);
    } else if (!opening.empty() && !opening.starts_with("{{") && !opening.ends_with('+')) {
      const std::string_view kept =
          strip_end(text, [](int32_t code) { return code != '\n' && is_space(code); });
      text = kept.ends_with('\n') || (kept.empty() && starts_line) ? kept : text;
    }
    if (!text.empty()) {
      add(Token::Kind::kText, text);
    }
    take(size);
  }

  /// Skips the end of a tag, if it is next, and the white space that it takes.
  bool skip_closing(std::string_view closing, bool trims_newline) {
    if (rest_.starts_with('-') && rest_.substr(1).starts_with(closing)) {
      take(1 + closing.size());
      take_while(is_space);
      return true;
    }
    if (trims_newline && rest_.starts_with('+') && rest_.substr(1).starts_with(closing)) {
      take(1 + closing.size());
      return true;
    }
    const bool closes = skip(closing);
    if (closes && trims_newline) {
      skip("\n");
    }
    return closes;
  }

  /// If a tag that holds only `word` opens at `start`, the place where its closing begins.
  std::optional<size_t> bare_tag_at(size_t start, std::string_view word) const {
    std::string_view tag = rest_.substr(start);
    if (!tag.starts_with("{%")) {
      return std::nullopt;
    }
    tag =
        strip_start(tag.substr(tag.starts_with("{%-") || tag.starts_with("{%+") ? 3 : 2), is_space);
    if (!tag.starts_with(word)) {
      return std::nullopt;
    }
    tag = strip_start(tag.substr(word.size()), is_space);
    const bool closes = tag.starts_with("%}") || tag.starts_with("-%}") || tag.starts_with("+%}");
    return closes ? std::optional(rest_.size() - tag.size()) : std::nullopt;
  }

  void read_raw() {
    for (size_t start = rest_.find("{%"); start != std::string_view::npos;
         start = rest_.find("{%", start + 1)) {
      if (const std::optional<size_t> closing = bare_tag_at(start, "endraw")) {
        read_text(start);
        take(*closing - start);
        skip_closing("%}", true);
        return;
      }
    }
    fail(ErrorCode::kInvalidArgument, "\"raw\" is never closed");
  }

  void read_tag() {
    if (const std::optional<size_t> closing = bare_tag_at(0, "raw")) {
      take(*closing);
      skip_closing("%}", false);
      read_raw();
      return;
    }
    const std::string_view opening = take(2);
    take(rest_.starts_with('-') || rest_.starts_with('+') ? 1 : 0);
    if (opening == "{#") {
      require(rest_.find("#}") != std::string_view::npos, "a comment is never closed");
      while (!skip_closing("#}", true)) {
        take(1);
      }
    } else if (!opening.empty()) {
      add(Token::Kind::kSymbol, opening);
      read_code(opening == "{{" ? "}}" : "%}");
    }
  }

  void read_code(std::string_view closing) {
    for (int open_braces = 0;;) {
      take_while(is_space);
      require(!rest_.empty(), "the template ends before \"{}\"", closing);
      if (const int line = line_; open_braces <= 0 && skip_closing(closing, closing == "%}")) {
        tokens_.push_back({Token::Kind::kSymbol, std::string(closing), line});
        return;
      }
      open_braces += rest_[0] == '{' ? 1 : rest_[0] == '}' ? -1 : 0;
      read_code_token();
    }
  }

  void read_code_token() {
    const Character first = first_character(rest_);
    if (first.code == '"' || first.code == '\'') {
      read_string();
    } else if (is_ascii_digit(first.code)) {
      read_number();
    } else if (is_word_character(first.code)) {
      add(Token::Kind::kName, take_while(is_word_character));
    } else {
      const std::string_view two = rest_.substr(0, 2);
      const bool is_pair =
          two == "//" || two == "**" || two == "==" || two == "!=" || two == "<=" || two == ">=";
      add(Token::Kind::kSymbol, take(is_pair ? 2 : first.bytes));
    }
  }

  void read_number() {
    const bool is_index = *(rest_.data() - 1) == '.';  // As in "rows.0.1".
    std::string number;
    const auto read_after = [&](std::string_view mark) {
      if (rest_.starts_with(mark) && rest_.size() > mark.size() &&
          is_ascii_digit(rest_[mark.size()])) {
        number += take(mark.size());
        number += take_while([](int32_t code) { return is_ascii_digit(code) || code == '_'; });
      }
    };
    read_after("");
    if (!is_index) {
      for (const char* mark : {".", "e", "e+", "e-", "E", "E+", "E-"}) {
        read_after(mark);
      }
    }
    std::erase(number, '_');
    add(Token::Kind::kNumber, number);
  }

  void read_string() {
    const std::string_view quote = take(1);
    const int line = line_;
    std::string string;
    while (!skip(quote)) {
      require(!rest_.empty(), "the string that starts in line {} is never closed", line);
      if (skip("\\")) {
        read_escape(string);
      } else {
        string += take(1);
      }
    }
    add(Token::Kind::kString, string);
  }

  /// Python's escapes. A backslash that starts none stays.
  void read_escape(std::string& string) {
    constexpr std::string_view kLetters = "\\'\"abfnrtv";
    constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
    const char letter = rest_.empty() ? ' ' : rest_[0];
    if (const size_t known = kLetters.find(letter); known != std::string_view::npos) {
      take(1);
      string += kMeanings[known];
    } else if (letter == 'x' || letter == 'u' || letter == 'U') {
      take(1);
      const size_t size = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
      require(read_code_point(size, 16, string) == size, "\\{} needs {} digits", letter, size);
    } else if (letter >= '0' && letter <= '7') {
      read_code_point(3, 8, string);
    } else if (letter == 'N') {
      refuse("the escape \\N is not implemented");
    } else if (!skip("\n")) {
      string += '\\';
    }
  }

  /// Returns how many digits there were.
  size_t read_code_point(size_t most_digits, int base, std::string& string) {
    const std::string_view digits = rest_.substr(0, most_digits);
    uint32_t code = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr;
    require(code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF),
            "the escape for U+{:X} is no character", code);
    append_character(string, static_cast<int32_t>(code));
    return take(end - digits.data()).size();
  }

  std::string source_;
  std::string_view rest_;
  int line_ = 1;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  if (source.size() > kLongestSource) {
    refuse("it is longer than the limit of {} bytes", kLongestSource);
  }
  return Lexer(source).run();
}

}  // namespace ferrule::jinja
