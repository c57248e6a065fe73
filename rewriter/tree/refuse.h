// Refusals, as exceptions. Whoever catches one adds the name of the rewrite.
#pragma once

#include <string>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

[[noreturn]] void refuse(const Line& line, const std::string& reason);

// A step finds no loop of the name that it was given, or none of the kind that it needs.
class MissingLoop : public Refused {
 public:
  // `needed` ends the sentence.
  MissingLoop(const std::string& name, const std::string& needed)
      : Refused({.reason = "there is no loop " + name + " " + needed}) {}
};

// Refuses if the variable is mentioned where a rewrite cannot follow it.
void refuse_hidden_use(const Variable& variable);

// Refuses if `statement` of `function` holds a directive or an `if constexpr`, whose text cannot be rearranged.
void refuse_hidden_code(const Function& function, const NodePtr& statement);

// Refuses if the statement, or what it calls, has one of the traits. `consequence` ends the sentence.
void refuse_traits(const NodePtr& statement, unsigned traits, const std::string& consequence);

// For a statement that is to be written twice.
void refuse_statics(const NodePtr& statement);

}  // namespace autotune::rewriter
