#include "text/jinja/parser.h"

#include <algorithm>
#include <initializer_list>

#include "text/jinja/expression_parser.h"

namespace ferrule::jinja {
namespace {

class StatementParser : public ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  /// Reads statements, and stops at the name of a tag in `ends`. With no such tags, reads all.
  Syntax body(std::initializer_list<std::string_view> ends) {
    const Nesting nesting;
    Syntax result = make(Kind::kBody);
    while (peek().kind != Token::Kind::kEnd) {
      if (peek().kind == Token::Kind::kText) {
        result.add(make(Kind::kPrint, {}, constant(advance().text)));
      } else if (accept("{{")) {
        result.add(make(Kind::kPrint, {}, expressions()));
        expect("}}");
      } else {
        expect("{%");
        if (std::any_of(ends.begin(), ends.end(), [&](auto end) { return is_at(end); })) {
          return result;
        }
        result.add(statement());
        expect("%}");
      }
    }
    if (ends.size() > 0) {
      unexpected(text("\"{}\"", *ends.begin()));
    }
    return result;
  }

 private:
  /// From a tag's name to just before the last "%}".
  Syntax statement() {
    const std::string tag = expect_name();
    if (tag == "if") {
      return if_statement();
    }
    if (tag == "for") {
      return for_statement();
    }
    if (tag == "set") {
      return set_statement();
    }
    if (tag == "macro") {
      const std::string name = expect_name();

      return make(Kind::kSet, {}, make(Kind::kVariable, name),
                  macro(macro_parameters(name), "endmacro"));
    }
    if (tag == "call") {
      return call_statement();
    }
    if (tag == "filter") {
      return make(Kind::kPrint, {}, captured(true, "endfilter"));
    }
    if (tag == "with") {
      return with_statement();
    }
    if (tag == "generation") {  // Marks the assistant's part, for training.
      return make(Kind::kScope, {}, block_outside_loops("endgeneration"));
    }
    if (tag == "break" || tag == "continue") {
      require(is_in_loop_, "\"{}\" is outside a loop", tag);
      return make(tag == "break" ? Kind::kBreak : Kind::kContinue);
    }
    require(!tag.starts_with("end") && tag != "else" && tag != "elif", "\"{}\" is out of place",
            tag);
    refuse("the tag \"{}\" is not implemented", tag);
  }

  /// Closes the current tag, and reads a body up to one of `ends`.
  Syntax branch(std::initializer_list<std::string_view> ends) {
    accept(":");
    expect("%}");
    return body(ends);
  }

  Syntax block(std::string_view end) {
    Syntax result = branch({end});
    expect(end);
    return result;
  }

  Syntax block_outside_loops(std::string_view end) {
    const bool was_in_loop = std::exchange(is_in_loop_, false);
    Syntax result = block(end);
    is_in_loop_ = was_in_loop;
    return result;
  }

  Syntax if_statement() {
    Syntax result = make(Kind::kIf);
    do {
      result.add(expressions(false));
      result.add(branch({"endif", "elif", "else"}));
    } while (accept("elif"));
    if (accept("else")) {
      result.add(constant(true));
      result.add(branch({"endif"}));
    }
    expect("endif");
    return result;
  }

  /// What is assigned to: a name, an attribute of a namespace, or several with commas.
  Syntax target() {
    const Nesting nesting;
    Syntax tuple = make(Kind::kTuple);
    do {
      if (accept("(")) {
        tuple.add(target());
        expect(")");
      } else {
        Syntax variable = make(Kind::kVariable, expect_name());
        tuple.add(accept(".") ? make(Kind::kAttribute, expect_name(), variable) : variable);
      }
    } while (accept(","));
    return std::move(tuple.children.size() == 1 ? tuple.children[0] : tuple);
  }

  Syntax for_statement() {
    Syntax result = make(Kind::kFor, {}, target());
    expect("in");
    result.add(expressions(false));
    result.add(accept("if") ? expression() : constant(true));
    if (is_at("recursive")) {
      refuse("a recursive loop is not implemented");
    }
    const bool was_in_loop = std::exchange(is_in_loop_, true);
    result.add(branch({"endfor", "else"}));
    is_in_loop_ = was_in_loop;
    result.add(make(Kind::kScope, {}, accept("else") ? branch({"endfor"}) : make(Kind::kBody)));
    expect("endfor");
    return result;
  }

  Syntax set_statement() {
    Syntax result = make(Kind::kSet, {}, target());
    result.add(accept("=") ? expressions() : captured(accept("|"), "endset"));
    return result;
  }

  /// A block's output as a value, through the filters that the opening tag lists.
  Syntax captured(bool has_filters, std::string_view end) {
    std::vector<Syntax> filters;
    for (; has_filters; has_filters = accept("|")) {
      filters.push_back(filter(constant(None())));
    }
    Syntax result = make(Kind::kCapture, {}, block_outside_loops(end));
    for (Syntax& next : filters) {
      next.height = std::max(next.height, result.height + 1);
      check_depth(next.height);
      next.children[0] = std::move(result);
      result = std::move(next);
    }
    return result;
  }

  /// A macro without its body.
  Syntax macro_parameters(std::string_view name) {
    Syntax result = make(Kind::kMacro, name);
    if (accept("(")) {
      read_items(")", [&] {
        const std::string parameter = expect_name();
        const std::string reason = text("the argument \"{}\" was not given", parameter);
        result.add(make(Kind::kNamed, parameter,
                        accept("=") ? expression() : constant(Value::undefined(reason))));
      });
    }
    return result;
  }

  Syntax macro(Syntax parameters, std::string_view end) {
    parameters.add(block_outside_loops(end));
    return parameters;
  }

  /// The block becomes a macro, which the function that is called knows as `caller`.
  Syntax call_statement() {
    Syntax parameters = macro_parameters("caller");
    Syntax call = expression();
    require(call.kind == Kind::kCall, "the tag \"call\" needs a call");
    call.add(make(Kind::kNamed, "caller", macro(std::move(parameters), "endcall")));
    return make(Kind::kPrint, {}, std::move(call));
  }

  /// All the values are computed before any is assigned.
  Syntax with_statement() {
    Syntax targets = make(Kind::kTuple);
    Syntax values = make(Kind::kTuple);
    while (!is_at("%}") && (targets.children.empty() || accept(","))) {
      targets.add(make(Kind::kVariable, expect_name()));
      expect("=");
      values.add(expression());
    }
    Syntax set = make(Kind::kSet, {}, std::move(targets), std::move(values));
    return make(Kind::kScope, {}, make(Kind::kBody, {}, std::move(set), block("endwith")));
  }

  bool is_in_loop_ = false;
};

}  // namespace

Syntax parse(std::string_view source) {
  StatementParser parser(tokenize(source));
  try {
    return parser.body({});
  } catch (const Error& error) {
    throw error.within(text("line {}", parser.line()));
  }
}

}  // namespace ferrule::jinja
