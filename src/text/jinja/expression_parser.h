#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/function_ref.h"
#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

namespace ferrule::jinja {

/// Reads tokens, and the expressions that they form. Statements are left to a subclass.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  int line() const { return peek().line; }

 protected:
  using Kind = Syntax::Kind;

  const Token& peek(size_t ahead = 0) const;
  const Token& advance();

  /// Whether a token is this name or symbol.
  bool is_at(std::string_view word, size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  std::string expect_name();
  [[noreturn]] void unexpected(std::string_view wanted) const;

  template <typename... Children>
  Syntax make(Kind kind, std::string_view name = {}, Children... children) const {
    Syntax syntax{kind, tokens_[position_ > 0 ? position_ - 1 : 0].line, std::string(name)};
    (syntax.add(std::move(children)), ...);
    return syntax;
  }

  Syntax constant(Value value) const;

  Syntax expression();

  /// An expression without `if` and `else`.
  Syntax disjunction();

  /// One expression, or several with commas, which make a tuple.
  Syntax expressions(bool allows_conditional = true);

  /// A filter's name and arguments, applied to `subject`.
  Syntax filter(Syntax subject);

  /// Calls `read_item` for each item of a list with commas, and passes `closing`.
  void read_items(std::string_view closing, FunctionRef<void()> read_item);

 private:
  Syntax conjunction();
  Syntax negation();
  Syntax comparison();
  Syntax arithmetic(size_t level);
  Syntax unary(bool takes_filters);
  Syntax primary();
  Syntax bracketed();
  Syntax suffixes(Syntax subject);
  Syntax subscript(Syntax subject);
  Syntax test(Syntax subject);
  Syntax with_arguments(Syntax call);

  std::vector<Token> tokens_;
  size_t position_ = 0;
};

}  // namespace ferrule::jinja
