#include "text/jinja/interpreter.h"

#include <map>
#include <optional>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/objects.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace ferrule::jinja {
namespace {

/// The variables of the template, or of one pass through a loop, a macro or a block.
struct Scope : std::enable_shared_from_this<Scope> {
  explicit Scope(const Scope* around = nullptr) : outer(around) {}

  const Scope* outer;
  std::map<std::string_view, Value> variables;
};

/// How a statement ended.
enum class Flow { kOnward, kBreak, kContinue };

/// Text that is being written, and counts as memory meanwhile.
struct Output {
  std::string text;
  Holding memory;
};

class Interpreter {
 public:
  explicit Interpreter(const Dict& given) : given_(given) {}

  int line() const { return line_; }

  /// The output of a body, which runs in `scope`.
  std::string capture(const Syntax& body, Scope& scope) {
    Output output;
    execute(body, scope, output);
    return std::move(output.text);
  }

 private:
  using Kind = Syntax::Kind;

  Flow execute(const Syntax& statement, Scope& scope, Output& output) {
    const Nesting nesting;
    spend(1);
    const std::vector<Syntax>& parts = statement.children;
    switch (statement.kind) {
      case Kind::kBody:
        for (const Syntax& part : parts) {
          if (const Flow flow = execute(part, scope, output); flow != Flow::kOnward) {
            return flow;
          }
        }
        break;
      case Kind::kIf:
        for (size_t i = 0; i < parts.size(); i += 2) {
          if (evaluate(parts[i], scope).is_true()) {
            return execute(parts[i + 1], scope, output);
          }
        }
        break;
      case Kind::kScope: return execute(parts[0], *std::make_shared<Scope>(&scope), output);
      case Kind::kFor: return run_loop(statement, scope, output);
      case Kind::kPrint: print(evaluate(parts[0], scope), output); break;
      case Kind::kSet: assign(parts[0], evaluate(parts[1], scope), scope); break;
      default: return statement.kind == Kind::kBreak ? Flow::kBreak : Flow::kContinue;
    }
    return Flow::kOnward;
  }

  static void print(const Value& value, Output& output) {
    const size_t before = output.text.size();
    append(output.text, to_text(value).string());
    output.memory.add(output.text.size() - before);
  }

  Flow run_loop(const Syntax& statement, Scope& scope, Output& output) {
    const Syntax& target = statement.children[0];
    const auto scope_for = [&](const Value& item) {
      auto inner = std::make_shared<Scope>(&scope);
      assign(target, item, *inner);
      return inner;
    };
    Value items = items_of(evaluate(statement.children[1], scope));
    if (const Syntax& condition = statement.children[2]; !condition.constant.is_true()) {
      std::vector<Value> chosen;
      for (const Value& item : items.list()) {
        if (evaluate(condition, *scope_for(item)).is_true()) {
          chosen.push_back(item);
        }
      }
      items = std::move(chosen);
    }
    const auto loop = std::make_shared<Loop>(items);
    bool has_finished_a_pass = false;
    for (const Value& item : items.list()) {
      loop->advance();
      const std::shared_ptr<Scope> inner = scope_for(item);
      inner->variables["loop"] = Value(loop);
      const Flow flow = execute(statement.children[3], *inner, output);
      if (flow == Flow::kBreak) {
        break;
      }
      has_finished_a_pass = has_finished_a_pass || flow == Flow::kOnward;
    }
    // Jinja runs "else" unless some pass reached the end of the body.
    return has_finished_a_pass ? Flow::kOnward : execute(statement.children[4], scope, output);
  }

  void assign(const Syntax& target, const Value& value, Scope& scope) {
    spend_on_bytes(target.name.size());
    if (target.kind == Kind::kVariable) {
      scope.variables[target.name] = value;
    } else if (target.kind == Kind::kAttribute) {
      const Value owner = evaluate(target.children[0], scope);
      auto* holder = dynamic_cast<Namespace*>(owner.object());
      if (holder == nullptr) {
        owner.reject("a namespace, to set an attribute of");
      }
      holder->set(target.name, value);
    } else {
      const Value items = items_of(value);
      require(items.list().size() == target.children.size(), "cannot unpack {} values into {}",
              items.list().size(), target.children.size());
      for (size_t i = 0; i < target.children.size(); ++i) {
        assign(target.children[i], items.list()[i], scope);
      }
    }
  }

  Value look_up(std::string_view name, const Scope& innermost) const {
    for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
      spend_on_bytes(name.size());
      if (const auto found = scope->variables.find(name); found != scope->variables.end()) {
        return found->second;
      }
    }
    for (const Dict* dict : {&given_, &functions_}) {
      if (const Value* found = dict->find_name(name)) {
        return *found;
      }
    }
    return Value::undefined(text("\"{}\" is undefined", name));
  }

  Value evaluate(const Syntax& expression, Scope& scope) {
    const Nesting nesting;
    spend(1);
    line_ = expression.line;
    const std::vector<Syntax>& parts = expression.children;
    switch (expression.kind) {
      case Kind::kConstant: return expression.constant;
      case Kind::kVariable: return look_up(expression.name, scope);
      case Kind::kConditional:
        return evaluate(parts[evaluate(parts[0], scope).is_true() ? 1 : 2], scope);
      case Kind::kAnd:
      case Kind::kOr: {
        const Value left = evaluate(parts[0], scope);
        return left.is_true() == (expression.kind == Kind::kOr) ? left : evaluate(parts[1], scope);
      }
      case Kind::kArithmetic:
      case Kind::kComparison: return evaluate_chain(expression, scope);
      case Kind::kCapture: return capture(parts[0], *std::make_shared<Scope>(&scope));
      case Kind::kMacro: return make_macro(expression, scope);
      default: return evaluate_with_operands(expression, scope);
    }
  }

  Value evaluate_chain(const Syntax& chain, Scope& scope) {
    Value left = evaluate(chain.children[0], scope);
    for (const Syntax& link : std::span(chain.children).subspan(1)) {
      const Value right = evaluate(link.children[0], scope);
      if (chain.kind == Kind::kComparison && !compare(link.name, left, right)) {
        return false;
      }
      left = chain.kind == Kind::kComparison ? right : calculate(link.name, left, right);
    }
    return chain.kind == Kind::kComparison ? true : left;
  }

  /// For the expressions that need all their children, in order.
  Value evaluate_with_operands(const Syntax& expression, Scope& scope) {
    Arguments operands;
    for (const Syntax& part : expression.children) {
      if (part.kind == Kind::kNamed) {
        spend_on_bytes(part.name.size());
        operands.named.emplace_back(part.name, evaluate(part.children[0], scope));
      } else if (part.kind == Kind::kUnpacked) {
        operands.unpack(evaluate(part.children[0], scope), part.name == "**");
      } else {
        operands.positional.push_back(evaluate(part, scope));
      }
    }
    line_ = expression.line;
    std::vector<Value>& values = operands.positional;
    switch (expression.kind) {
      case Kind::kList: return std::move(values);
      case Kind::kTuple: return {std::move(values), ListKind::kTuple};
      case Kind::kDict: return dict_from_pairs(values);
      case Kind::kNot: return !values[0].is_true();
      case Kind::kAttribute: return attribute_of(values[0], expression.name);
      case Kind::kItem: return item_of(values[0], values[1]);
      case Kind::kSlice: return slice_of(values[0], values[1], values[2], values[3]);
      default: break;
    }
    const Value subject = values[0];
    values.erase(values.begin());
    if (expression.kind == Kind::kFilter) {
      return apply_filter(expression.name, subject, operands);
    }
    if (expression.kind == Kind::kTest) {
      return apply_test(expression.name, subject, operands);
    }
    if (subject.object() == nullptr) {
      subject.reject("something to call");
    }
    return subject.object()->call(operands);
  }

  Value make_macro(const Syntax& macro, Scope& scope) {
    // A scope holds its macros, so they must not hold it.
    return make_function([this, &macro, home = scope.weak_from_this()](const Arguments& arguments) {
      const std::shared_ptr<Scope> outer = home.lock();
      if (!outer) {
        refuse("calling the macro \"{}\" after its block has ended is not implemented", macro.name);
      }
      return call_macro(macro, arguments, *std::make_shared<Scope>(outer.get()));
    });
  }

  Value call_macro(const Syntax& macro, const Arguments& arguments, Scope& scope) {
    const auto parameters = std::span(macro.children).first(macro.children.size() - 1);
    std::vector<std::string_view> names;
    names.reserve(parameters.size() + 1);
    for (const Syntax& parameter : parameters) {
      names.emplace_back(parameter.name);
    }
    require(arguments.positional.size() <= names.size(), "the macro \"{}\" takes {} arguments",
            macro.name, names.size());
    names.emplace_back("caller");
    const std::vector<std::optional<Value>> given = arguments.match(names);
    for (size_t i = 0; i < names.size(); ++i) {
      spend_on_bytes(names[i].size());
      if (given[i] || i < parameters.size()) {
        Value value = given[i] ? *given[i] : evaluate(parameters[i].children[0], scope);
        scope.variables[names[i]] = std::move(value);
      }
    }
    return capture(macro.children.back(), scope);
  }

  const Dict& given_;
  std::deque<Dict> namespaces_;
  Dict functions_ = global_functions(namespaces_);
  int line_ = 1;
};

}  // namespace

std::string run(const Syntax& body, const Dict& variables) {
  Interpreter interpreter(variables);
  try {
    return interpreter.capture(body, *std::make_shared<Scope>());
  } catch (const Error& error) {
    throw error.within(text("line {}", interpreter.line()));
  }
}

}  // namespace ferrule::jinja
