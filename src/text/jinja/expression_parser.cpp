#include "text/jinja/expression_parser.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace ferrule::jinja {
namespace {

/// From the loosest to the tightest. All group from the left, as in Jinja.
constexpr std::array<std::array<std::string_view, 4>, 4> kOperatorLevels = {
    {{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}};

template <typename Number>
Value read_literal(std::string_view digits) {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  require(error == std::errc() && end == digits.data() + digits.size(),
          "the number {} is malformed or does not fit in 64 bits", digits);
  return number;
}

}  // namespace

const Token& ExpressionParser::peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& ExpressionParser::advance() {
  const Token& token = peek();
  position_ += token.kind != Token::Kind::kEnd ? 1 : 0;
  return token;
}

bool ExpressionParser::is_at(std::string_view word, size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::kName || token.kind == Token::Kind::kSymbol) &&
         token.text == word;
}

bool ExpressionParser::accept(std::string_view word) {
  const bool is_there = is_at(word);
  position_ += is_there ? 1 : 0;
  return is_there;
}

void ExpressionParser::expect(std::string_view word) {
  if (!accept(word)) {
    unexpected(text("\"{}\"", word));
  }
}

std::string ExpressionParser::expect_name() {
  if (peek().kind != Token::Kind::kName) {
    unexpected("a name");
  }
  return advance().text;
}

void ExpressionParser::unexpected(std::string_view wanted) const {
  fail(ErrorCode::kInvalidArgument, "expected {}, got {}", wanted,
       peek().kind == Token::Kind::kEnd ? "the end" : text("\"{}\"", peek().text));
}

void ExpressionParser::read_items(std::string_view closing, FunctionRef<void()> read_item) {
  while (!accept(closing)) {
    read_item();
    if (!accept(",")) {
      expect(closing);
      return;
    }
  }
}

Syntax ExpressionParser::constant(Value value) const {
  Syntax syntax = make(Kind::kConstant);
  syntax.constant = std::move(value);
  return syntax;
}

Syntax ExpressionParser::expressions(bool allows_conditional) {
  Syntax first = allows_conditional ? expression() : disjunction();
  if (!is_at(",")) {
    return first;
  }
  Syntax tuple = make(Kind::kTuple, {}, std::move(first));
  while (accept(",") && !is_at(")") && !is_at("}}") && !is_at("%}")) {
    tuple.add(allows_conditional ? expression() : disjunction());
  }
  return tuple;
}

Syntax ExpressionParser::expression() {
  const Nesting nesting;
  Syntax result = disjunction();
  while (accept("if")) {
    Syntax condition = disjunction();
    Syntax otherwise =
        accept("else") ? expression() : constant(Value::undefined("this \"if\" has no \"else\""));
    result =
        make(Kind::kConditional, {}, std::move(condition), std::move(result), std::move(otherwise));
  }
  return result;
}

Syntax ExpressionParser::disjunction() {
  Syntax result = conjunction();
  while (accept("or")) {
    result = make(Kind::kOr, {}, std::move(result), conjunction());
  }
  return result;
}

Syntax ExpressionParser::conjunction() {
  Syntax result = negation();
  while (accept("and")) {
    result = make(Kind::kAnd, {}, std::move(result), negation());
  }
  return result;
}

Syntax ExpressionParser::negation() {
  const Nesting nesting;
  return accept("not") ? make(Kind::kNot, {}, negation()) : comparison();
}

Syntax ExpressionParser::comparison() {
  Syntax chain = make(Kind::kComparison, {}, arithmetic(0));
  while (is_at("==") || is_at("!=") || is_at("<") || is_at("<=") || is_at(">") || is_at(">=") ||
         is_at("in") || (is_at("not") && is_at("in", 1))) {
    std::string symbol = accept("not") ? "not " : "";
    symbol += advance().text;
    chain.add(make(Kind::kNamed, symbol, arithmetic(0)));
  }
  return std::move(chain.children.size() == 1 ? chain.children[0] : chain);
}

Syntax ExpressionParser::arithmetic(size_t level) {
  if (level == kOperatorLevels.size()) {
    return unary(true);
  }
  Syntax chain = make(Kind::kArithmetic, {}, arithmetic(level + 1));
  while (std::any_of(kOperatorLevels[level].begin(), kOperatorLevels[level].end(),
                     [&](std::string_view symbol) { return is_at(symbol); })) {
    const std::string& symbol = advance().text;
    chain.add(make(Kind::kNamed, symbol, arithmetic(level + 1)));
  }
  return std::move(chain.children.size() == 1 ? chain.children[0] : chain);
}

Syntax ExpressionParser::unary(bool takes_filters) {
  const Nesting nesting;
  const auto with_sign = [&] {
    const std::string& sign = advance().text;
    return make(Kind::kArithmetic, {}, constant(int64_t{0}),
                make(Kind::kNamed, sign, unary(false)));
  };
  Syntax result = suffixes(is_at("-") || is_at("+") ? with_sign() : primary());
  while (takes_filters) {
    if (accept("|")) {
      result = filter(std::move(result));
    } else if (accept("is")) {
      result = test(std::move(result));
    } else {
      break;
    }
  }
  return result;
}

Syntax ExpressionParser::primary() {
  if (peek().kind == Token::Kind::kString) {
    std::string joined;
    while (peek().kind == Token::Kind::kString) {
      joined += advance().text;
    }
    return constant(joined);
  }
  if (peek().kind == Token::Kind::kNumber) {
    const std::string& digits = advance().text;
    return constant(digits.find_first_of(".eE") == std::string::npos
                        ? read_literal<int64_t>(digits)
                        : read_literal<double>(digits));
  }
  if (peek().kind != Token::Kind::kName) {
    return bracketed();
  }
  const std::string& name = advance().text;
  if (name == "true" || name == "True" || name == "false" || name == "False") {
    return constant(name.ends_with("rue"));
  }
  return name == "none" || name == "None" ? constant(None()) : make(Kind::kVariable, name);
}

Syntax ExpressionParser::bracketed() {
  Syntax result = make(Kind::kTuple);
  if (accept("(")) {
    if (!is_at(")")) {
      result = expressions();
    }
    expect(")");
  } else if (accept("[")) {
    result.kind = Kind::kList;
    read_items("]", [&] { result.add(expression()); });
  } else if (accept("{")) {
    result.kind = Kind::kDict;
    read_items("}", [&] {
      result.add(expression());
      expect(":");
      result.add(expression());
    });
  } else {
    unexpected("a value");
  }
  return result;
}

Syntax ExpressionParser::suffixes(Syntax subject) {
  while (true) {
    if (accept("[")) {
      subject = subscript(std::move(subject));
    } else if (is_at("(")) {
      subject = with_arguments(make(Kind::kCall, {}, std::move(subject)));
    } else if (!accept(".")) {
      return subject;
    } else if (peek().kind == Token::Kind::kNumber) {
      subject = make(Kind::kItem, {}, std::move(subject), primary());
    } else {
      subject = make(Kind::kAttribute, expect_name(), std::move(subject));
    }
  }
}

Syntax ExpressionParser::subscript(Syntax subject) {
  Syntax result = make(Kind::kItem, {}, std::move(subject));
  result.add(is_at(":") ? constant(None()) : expression());
  if (is_at(":")) {
    result.kind = Kind::kSlice;
    for (int bound = 0; bound < 2; ++bound) {
      result.add(accept(":") && !is_at(":") && !is_at("]") ? expression() : constant(None()));
    }
  }
  expect("]");
  return result;
}

Syntax ExpressionParser::filter(Syntax subject) {
  return with_arguments(make(Kind::kFilter, expect_name(), std::move(subject)));
}

Syntax ExpressionParser::test(Syntax subject) {
  const bool is_negated = accept("not");
  Syntax result = make(Kind::kTest, expect_name(), std::move(subject));
  // One argument needs no brackets, as in "is divisibleby 3".
  const bool starts_value = peek().kind == Token::Kind::kSymbol
                                ? is_at("[") || is_at("{")
                                : !is_at("else") && !is_at("or") && !is_at("and");
  if (starts_value) {
    result.add(suffixes(primary()));
  } else {
    result = with_arguments(std::move(result));
  }
  if (is_negated) {
    return make(Kind::kNot, {}, std::move(result));
  }
  return result;
}

Syntax ExpressionParser::with_arguments(Syntax call) {
  if (!accept("(")) {
    return call;
  }
  read_items(")", [&] {
    if (is_at("*") || is_at("**")) {
      const std::string& stars = advance().text;
      call.add(make(Kind::kUnpacked, stars, expression()));
    } else if (is_at("=", 1)) {
      const std::string name = expect_name();
      advance();
      call.add(make(Kind::kNamed, name, expression()));
    } else {
      call.add(expression());
    }
  });
  return call;
}

}  // namespace ferrule::jinja
