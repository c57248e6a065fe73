#include "rewriter/emit/diff/argument_mark.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "rewriter/emit/print/names.h"
#include "rewriter/emit/print/style.h"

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

constexpr const char* kForStruct = R"(// Whether it is the one struct that {tuned} is for.
template <class {T}, class = {T}>
struct {trait} : std::false_type {{}};
template <class {T}>
struct {trait}<{T}, typename {T}::{member}> : std::true_type {{}};

)";

}  // namespace

ArgumentMark::ArgumentMark(Variant& variant, BuildGuard& guard, const std::string& tuned_kernel)
    : plain_arguments_(variant.kernel->definition.template_arguments) {
  const std::optional<LateArgument>& late = variant.kernel->assumptions->late;
  if (!late) return;
  const BuildGuard there(variant, Guarded::kLateArgument);
  const std::string trait = variant.global_name(tuned_kernel + "_takes");
  guard.require(fmt::format("{}<{}>::value", trait, late->parameter));
  edits_ = there.marks();
  late->name.empty() ? mark_lambda(variant, there, trait, tuned_kernel)
                     : mark_struct(variant, there, trait, tuned_kernel);
}

void ArgumentMark::mark_lambda(Variant& variant, const BuildGuard& there, const std::string& trait,
                               const std::string& tuned) {
  const ParsedKernel& kernel = *variant.kernel;
  const LateArgument& late = *kernel.assumptions->late;
  const auto word = [&](const char* wish) { return name_beside_kernel(kernel, wish); };
  const std::string mark = variant.global_name(kernel.info.base_name + "_as_tuned");
  declarations_ = fmt::format(kForLambda, fmt::arg("mark", mark), fmt::arg("tuned", tuned), fmt::arg("trait", trait),
                              fmt::arg("marked", variant.global_name(tuned + "_lambda")), fmt::arg("T", word("Lambda")),
                              fmt::arg("Plain", word("Plain")), fmt::arg("value", word("lambda")),
                              fmt::arg("holds", word("kHolds")));
  plain_arguments_ = with_word_replaced(plain_arguments_, late.parameter,
                                        fmt::format("typename {}<{}>::{}", trait, late.parameter, word("Plain")));

  std::string call = (kernel.definition.namespaces.empty() ? "" : scope_of(kernel)) + mark;
  if (!there.for_compiler().empty()) call += fmt::format("<({})>", fmt::join(there.for_compiler(), " && "));
  std::string before = there.macros();
  if (!there.for_preprocessor().empty()) {
    std::string macro = mark;
    std::ranges::transform(macro, macro.begin(), [](unsigned char letter) { return std::toupper(letter); });
    macro = variant.global_name(macro);
    before +=
        fmt::format("#if {0}\n#define {1} {2}\n#else\n#define {1}\n#endif\n\n", there.for_preprocessor(), macro, call);
    call = macro;
  }
  add_before(late.lead, before);
  add(late.text.start(), call + "(");
  add(late.text.finish(), ")");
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
