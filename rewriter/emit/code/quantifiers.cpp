#include "rewriter/emit/code/quantifiers.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

constexpr const char* kAllCopies = "all_copies";

std::string helper_for(Variant& variant, Quantifier quantifier) {
  const bool is_all = quantifier == Quantifier::kAll;
  return variant.helper(is_all ? kAllCopies : "any_copy", [&](const std::string& name) {
    return fmt::format(
        "// Whether a condition holds for {1} of the threads that one thread stands for.\n"
        "template <int @Copies, class @Condition>\n"
        "__device__ __forceinline__ bool {0}(Condition @holds) {{\n"
        "  bool @{2} = {3};\n"
        "#pragma unroll\n"
        "  for (int @copy = 0; copy < Copies; ++copy) {2} = {2} {4} holds(copy);\n"
        "  return {2};\n"
        "}}",
        name, is_all ? "each" : "any", is_all ? "all" : "any", is_all, is_all ? "&&" : "||");
  });
}

bool is_plain_test(const Node& term) {
  return term.is(Kind::kBinary) || term.is(Kind::kUnary) || term.is(Kind::kLoad) ||
         (term.is(Kind::kParen) && is_plain_test(*term[0]));
}

NodePtr assignment(const VariablePtr& holds, const Nodes& terms) {
  return build::statement(build::assign(build::name(holds), "=", build::conjunction(terms)));
}

class LoopWriter {
 public:
  explicit LoopWriter(Variant& variant) : variant_(variant), call_(variant.helpers.at(kAllCopies).name + '<') {}

  bool asks_all(const Node& node) const { return node.is(Kind::kAllCopies) && node.text.starts_with(call_); }

  // An outer branch gets its name first.
  NodePtr with_loops(const NodePtr& statement) {
    const bool is_new_branch = statement->is(Kind::kIf) && !statement->parsed && statement->text.empty();
    const Nodes terms = is_new_branch ? build::operands_of(statement->condition(), "&&") : Nodes{};
    const auto asking = std::ranges::find_if(terms, [&](const NodePtr& term) { return asks_all(*term); });
    // An object's `explicit operator bool` serves in a condition, but not as an initial value.
    const bool has_loop = asking != terms.end() && (asking != terms.begin() + 1 || is_plain_test(*terms.front()));
    const VariablePtr holds = has_loop ? build::variable(variant_.local_name("is_whole"), bool_type()) : nullptr;
    Nodes parts;
    for (const NodePtr& part : statement->children) parts.push_back(part->is_statement() ? with_loops(part) : part);
    if (!has_loop) return with_children(statement, parts);

    const NodePtr start =
        asking == terms.begin() ? build::constant(1, "true", bool_type()) : build::conjunction({terms.begin(), asking});
    Nodes statements{build::declaration(holds, start)};
    Nodes rest{build::value_of(holds)};
    for (const NodePtr& term : std::span(asking, terms.end())) {
      if (!asks_all(*term)) {
        rest.push_back(term);
        continue;
      }
      if (rest.size() > 1) statements.push_back(assignment(holds, std::exchange(rest, {build::value_of(holds)})));
      statements.push_back(narrowing(holds, term));
      ++loops;
    }
    parts.front() = build::conjunction(rest);
    statements.push_back(with_children(statement, parts));
    return build::block(statements);
  }

  int loops = 0;

 private:
  NodePtr narrowing(const VariablePtr& holds, const NodePtr& condition) const {
    if (!asks_all(*condition)) {
      Nodes terms = build::operands_of(condition, "&&");
      terms.insert(terms.begin(), build::value_of(holds));
      return assignment(holds, terms);
    }
    return build::make({.kind = Kind::kCopies,
                        .children = {narrowing(holds, (*condition)[0])},
                        .text = condition->text.substr(call_.size(), condition->text.size() - call_.size() - 1),
                        .variable = condition->variable,
                        .value = condition->value,
                        .axis = condition->axis});
  }

  Variant& variant_;
  std::string call_;  // up to its template argument
};

}  // namespace

Variant with_quantifiers_as_loops(Variant variant) {
  constexpr int kMostLoops = 3;
  if (!variant.helpers.contains(kAllCopies)) return variant;
  LoopWriter writer(variant);
  const NodePtr body = writer.with_loops(variant.body);
  if (writer.loops > kMostLoops || find_node(body, std::bind_front(&LoopWriter::asks_all, &writer))) return variant;
  variant.body = body;
  variant.helpers.erase(kAllCopies);
  return variant;
}

NodePtr quantified(Variant& variant, Quantifier quantifier, const Node& copies, const NodePtr& condition) {
  return build::make({.kind = Kind::kAllCopies,
                      .children = {condition},
                      .text = fmt::format("{}<{}>", helper_for(variant, quantifier), copies.text),
                      .type = bool_type(),
                      .variable = copies.variable,
                      .value = copies.value,
                      .axis = copies.axis});
}

}  // namespace autotune::rewriter
