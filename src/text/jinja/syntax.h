#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "text/jinja/value.h"

namespace ferrule::jinja {

/// An expression or a statement. The comments list each kind's children.
struct Syntax {
  enum class Kind {
    kConstant,     ///< None; it is `constant`.
    kVariable,     ///< None.
    kList,         ///< The items.
    kTuple,        ///< The items.
    kDict,         ///< Keys and values in turn.
    kAttribute,    ///< The object.
    kItem,         ///< The object and the key.
    kSlice,        ///< The object, start, stop and step.
    kCall,         ///< The function, then the arguments.
    kFilter,       ///< The subject, then the arguments.
    kTest,         ///< The subject, then the arguments.
    kNamed,        ///< The value of an argument that has a name, or a parameter's default.
    kUnpacked,     ///< An argument after "*" or "**".
    kNot,          ///< The operand.
    kAnd,          ///< The operands.
    kOr,           ///< The operands.
    kArithmetic,   ///< The first operand, then a kNamed for each operator and its operand.
    kComparison,   ///< The same.
    kConditional,  ///< The condition, then the values for true and for false.
    kCapture,      ///< A body. Its output is the value.
    kMacro,        ///< A kNamed for each parameter, then the body.

    kBody,   ///< Statements.
    kScope,  ///< A body, whose assignments last only until its end.
    kPrint,  ///< The value.
    kIf,     ///< Conditions and their bodies in turn.
    kFor,    ///< The target, the items, their condition, the body, and the body for no items.
    kSet,    ///< The target and the value.
    kBreak,
    kContinue,
  };

  void add(Syntax child) {
    height = std::max(height, child.height + 1);
    check_depth(height);
    children.push_back(std::move(child));
  }

  Kind kind;
  int line;
  /// Of a variable, attribute, filter, test, macro, argument or operator.
  std::string name;
  Value constant;
  std::vector<Syntax> children;
  int height = 0;
};

}  // namespace ferrule::jinja
