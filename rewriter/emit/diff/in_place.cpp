#include "rewriter/emit/diff/in_place.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/names.h"
#include "rewriter/emit/diff/kernel_text.h"
#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/print/printer.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

NodePtr with_paddings_if(const Variant& variant, const std::string& condition) {
  return transform(variant.body, [&](const Node& was, const NodePtr& now) {
    if (!was.is(Kind::kDeclarator) || std::ranges::count(variant.padded_arrays, was.variable.get()) == 0) return now;
    const NodePtr& padded = now->children.back();
    return with_child(now, now->children.size() - 1,
                      build::conditional(build::constant(1, condition, bool_type()), padded, duplicate((*padded)[0])));
  });
}

// With the line break before it.
std::string statement_line(const Variant& variant, const std::string& statement) {
  const Style style(*variant.kernel);
  return with_margin("\n" + style.reindented(statement),
                     std::string(margin_of(variant.kernel->definition.whole)) + style.indent());
}

std::vector<Edit> body_edit(const BodyText& body, const std::string& inside) {
  return {{body.span, Style::finished(body.with(inside), *body.span.file)}};
}

std::vector<Edit> switched_paddings(Variant& variant, const BuildGuard& guard) {
  constexpr std::size_t kLongestInExtent = 24;
  const std::string directive = guard.for_preprocessor();
  const std::string constant = conjunction_text(guard.for_compiler(), "\n    ");
  if (directive.empty() && constant.size() <= kLongestInExtent) {
    variant.body = with_paddings_if(variant, constant);
    return print_body(variant);
  }
  const std::string name = variant.local_name("is_as_tuned");
  const auto definition = [&](const std::string& value, const char* mark = "") {
    return statement_line(variant, fmt::format("{}constexpr bool {} = {};", mark, name, value));
  };
  std::string prelude = definition(constant.empty() ? "true" : constant);
  if (!directive.empty())
    prelude = directive_line("#if " + directive) + prelude + directive_line("#else") +
              definition("false", kMaybeUnused) + directive_line("#endif");
  variant.body = with_paddings_if(variant, name);
  const BodyText body(variant);
  return body_edit(body, prelude + body.tuned);
}

// A step may have moved one of the kernel's own constants into a block, out of the sight of the body's end.
void refuse_lost_constants(const Variant& variant, const std::string& condition) {
  Names in_sight;
  for (const NodePtr& statement : build::flat_statements(variant.body))
    if (statement->is(Kind::kText) || statement->is(Kind::kDeclaration)) in_sight.merge(names_declared(statement));
  for (const Assumption& each : variant.kernel->assumptions->all) {
    if (each.is_local && !in_sight.contains(each.subject) && has_word(condition, each.subject))
      refuse({}, fmt::format("an edit in place could not test that '{}' is what it was tuned for", each.subject));
  }
}

}  // namespace

std::vector<Edit> edits_in_place(Variant& variant, const BuildGuard& guard) {
  const std::string directive = guard.for_preprocessor();
  if (directive.empty() && guard.for_compiler().empty()) return print_body(variant);
  if (variant.reliance == Reliance::kExtents) return switched_paddings(variant, guard);

  const BodyText body(variant);
  std::string inside = body.tuned;
  // At the end it sees the kernel's own constants too.
  if (!guard.for_compiler().empty()) {
    refuse_lost_constants(variant, conjunction_text(guard.for_compiler(), " "));
    inside += statement_line(
        variant,
        fmt::format("static_assert({},\n    \"{} was tuned for this; run cuda-autotune --revert, and tune again\");",
                    conjunction_text(guard.for_compiler(), "\n    "), variant.kernel->info.base_name));
  }
  if (!directive.empty())
    inside = directive_line("#if " + directive) + inside + directive_line("#else") + body.original +
             directive_line("#endif");
  return body_edit(body, inside);
}

bool keeps_original_body(const Variant& variant, const BuildGuard& guard) {
  return variant.reliance != Reliance::kExtents && !guard.for_preprocessor().empty();
}

bool may_stop_other_builds(const Variant& variant) {
  return variant.reliance != Reliance::kExtents && needs_constant_test(variant);
}

}  // namespace autotune::rewriter
