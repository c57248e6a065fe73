#include "rewriter/emit/diff/argument_mark.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "rewriter/emit/code/lambda_copy.h"
#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {
namespace {

constexpr const char* kForLambda = R"(// {mark}(lambda) marks the one lambda that {tuned} is for.
template <class {T}>
struct {marked} : {T} {{
  {marked}(const {T}& {value}) : {T}({value}) {{}}
}};
template <class {T}>
struct {trait} : std::false_type {{ using {Plain} = {T}; }};
template <class {T}>
struct {trait}<{marked}<{T}>> : std::true_type {{ using {Plain} = {T}; }};
template <bool {holds} = true, class {T}>
typename std::conditional<{holds}, {marked}<{T}>, {T}>::type {mark}(const {T}& {value}) {{
  return {value};
}}

)";

constexpr const char* kForChangedLambda =
    R"(// {mark}(lambda, ...) marks the one lambda that {tuned} is for, and adds its tuned copy.
template <class {T}, class {Copy}>
struct {marked} : {T} {{
  {marked}(const {T}& {value}, const {Copy}& {copy}) : {T}({value}), {member}({copy}) {{}}
  {Copy} {member};
}};
template <class {T}>
struct {trait} : std::false_type {{
  using {Plain} = {T};
  using {Tuned} = {T};
  static const {T}& {copy}(const {T}& {value}) {{ return {value}; }}
}};
template <class {T}, class {Copy}>
struct {trait}<{marked}<{T}, {Copy}>> : std::true_type {{
  using {Plain} = {T};
  using {Tuned} = {Copy};
  static const {Copy}& {copy}(const {marked}<{T}, {Copy}>& {value}) {{ return {value}.{member}; }}
}};
template <bool {holds} = true, class {T}, class {Copy}, class... {Captures}>
typename std::enable_if<{holds}, {marked}<{T}, {Copy}>>::type
{mark}(const {T}& {value}, {Copy}*, {Captures}... {captures}) {{
  return {{{value}, {Copy}{{{captures}...}}}};
}}
template <bool {holds} = true, class {T}, class... {Captures}>
typename std::enable_if<!{holds}, {T}>::type {mark}(const {T}& {value}, const {Captures}&...) {{
  return {value};
}}

)";

constexpr const char* kForStruct = R"(// Whether it is the one struct that {tuned} is for.
template <class {T}, class = {T}>
struct {trait} : std::false_type {{}};
template <class {T}>
struct {trait}<{T}, typename {T}::{member}> : std::true_type {{}};

)";

// With a blank line after it.
std::string struct_for_lambda(const Variant& variant, const std::string& name) {
  const GivenLambda& lambda = *variant.kernel->surroundings->lambda;
  const Style style(*variant.kernel);
  std::string body = without_margin(changed_lambda_body(variant), margin_of(lambda.body));
  if (!lambda.outer_names.empty())
    body = fmt::format("{{{}\n}}",
                       with_margin(fmt::format("\n{}\n{}", fmt::join(lambda.outer_names, "\n"), body), style.indent()));
  std::string inside;
  for (const std::string& member : lambda.members) inside += "\n" + member;
  inside += fmt::format("\n{}{} {}", kMaybeUnused, lambda.signature, body);
  return fmt::format(
      "// A tuned copy of the lambda that is marked below. If you edit that, run cuda-autotune --refresh.\nstruct {} "
      "{{{}\n}};\n\n",
      name, with_margin(inside, style.indent()));
}

std::string macro_name(Variant& variant, std::string wish) {
  std::ranges::transform(wish, wish.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return variant.global_name(wish);
}

}  // namespace

ArgumentMark::ArgumentMark(Variant& variant, BuildGuard& guard, const std::string& tuned_kernel)
    : plain_arguments_(variant.kernel->definition.template_arguments), tuned_arguments_(plain_arguments_) {
  const std::optional<LateArgument>& late = variant.kernel->assumptions->late;
  if (!late) return;
  const BuildGuard there(variant, Guarded::kLateArgument);
  const std::string trait = variant.global_name(tuned_kernel + "_takes");
  guard.require(fmt::format("{}<{}>::value", trait, late->parameter));
  edits_ = there.marks();
  late->name.empty() ? mark_lambda(variant, there, trait, tuned_kernel)
                     : mark_struct(variant, there, trait, tuned_kernel);
}

std::string ArgumentMark::for_tuned_kernel(const std::string& parameter) const {
  return copies_.contains(parameter) ? copies_.at(parameter) : parameter;
}

void ArgumentMark::mark_lambda(Variant& variant, const BuildGuard& there, const std::string& trait,
                               const std::string& tuned) {
  const ParsedKernel& kernel = *variant.kernel;
  const LateArgument& late = *kernel.assumptions->late;
  const auto word = [&](const char* wish) { return name_beside_kernel(kernel, wish); };
  const std::string mark = variant.global_name(kernel.info.base_name + "_as_tuned");
  const bool has_copy = changes_lambda(variant);
  const std::string marked = variant.global_name(tuned + "_lambda");
  declarations_ =
      fmt::format(fmt::runtime(has_copy ? kForChangedLambda : kForLambda), fmt::arg("mark", mark),
                  fmt::arg("tuned", tuned), fmt::arg("trait", trait), fmt::arg("marked", marked),
                  fmt::arg("T", word("Lambda")), fmt::arg("Plain", word("Plain")), fmt::arg("value", word("lambda")),
                  fmt::arg("holds", word("kHolds")), fmt::arg("Copy", word("Copy")), fmt::arg("Tuned", word("Tuned")),
                  fmt::arg("copy", word("copy")), fmt::arg("member", word("tuned_copy")),
                  fmt::arg("Captures", word("Captures")), fmt::arg("captures", word("captures")));
  const std::string scope = fmt::format("{}<{}>::", trait, late.parameter);
  const auto arguments_with = [&](const char* type) {
    return with_word_replaced(kernel.definition.template_arguments, late.parameter, "typename " + scope + word(type));
  };
  plain_arguments_ = arguments_with("Plain");
  tuned_arguments_ = arguments_with(has_copy ? "Tuned" : "Plain");

  std::string call = (kernel.definition.namespaces.empty() ? "" : scope_of(kernel)) + mark;
  if (!there.for_compiler().empty()) call += fmt::format("<({})>", fmt::join(there.for_compiler(), " && "));
  std::string copy;
  std::string more;  // arguments
  if (has_copy) {
    const GivenLambda& lambda = *kernel.surroundings->lambda;
    for (const std::string& parameter : lambda.kernel_parameters)
      copies_[parameter] = fmt::format("{}{}({})", scope, word("copy"), parameter);
    const std::string name = variant.global_name(tuned + "_copy");
    copy = struct_for_lambda(variant, name);
    more = fmt::format(", static_cast<{}*>(nullptr)", name);
    for (const std::string& capture : lambda.captures) more += ", " + capture;
  }
  if (!there.for_preprocessor().empty()) {
    std::string with = copy;
    std::string without;
    const auto define = [&](std::string& text, const std::string& wish) {
      const std::string macro = macro_name(variant, wish);
      with += fmt::format("#define {} {}\n", macro, text);
      without += fmt::format("#define {}\n", macro);
      text = macro;
    };
    define(call, mark);
    if (has_copy) define(more, tuned + "_captures");
    if (has_copy) more.insert(0, " ");
    copy = fmt::format("#if {}\n{}#else\n{}#endif\n\n", there.for_preprocessor(), with, without);
  }
  add_before(late.lead, there.macros() + copy);
  add(late.text.start(), call + "(");
  add(late.text.finish(), more + ")");
}

void ArgumentMark::mark_struct(Variant& variant, const BuildGuard& there, const std::string& trait,
                               const std::string& tuned) {
  const ParsedKernel& kernel = *variant.kernel;
  const LateArgument& late = *kernel.assumptions->late;
  const std::string member = variant.global_name(tuned + "_for");
  declarations_ = fmt::format(kForStruct, fmt::arg("tuned", tuned), fmt::arg("trait", trait),
                              fmt::arg("member", member), fmt::arg("T", name_beside_kernel(kernel, "Struct")));

  const std::string type = there.for_compiler().empty()
                               ? late.name
                               : fmt::format("typename std::conditional<({}), {}, void>::type",
                                             fmt::join(there.for_compiler(), " && "), late.name);
  const std::string margin(margin_of(late.text));
  const std::string indent = margin + Style(kernel).indent();
  const std::string lines =
      only_if(there.for_preprocessor(),
              fmt::format("{}{}using {} = {};\n", late.ends_private ? margin + "public:\n" : "", indent, member, type));
  add_before(late.lead, there.macros());
  const std::size_t line = late.text.begin - margin.size();
  starts_line(late.text) ? add({late.text.file, line, line}, lines) : add(late.text.start(), "\n" + lines + margin);
}

void ArgumentMark::add(const Span& place, const std::string& text) {
  edits_.push_back({place, Style::finished(text, *place.file)});
}

void ArgumentMark::add_before(const Span& lead, const std::string& lines) {
  if (!lines.empty()) add(lead, fmt::format("{}{}{}", starts_line(lead) ? "" : "\n", lines, margin_of(lead)));
}

}  // namespace autotune::rewriter
