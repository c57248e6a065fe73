#include "rewriter/emit/diff/build_guard.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/emit/print/comments.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/frontend/tokens.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Form = Assumption::Kind;
using Origin = Assumption::Origin;

// Several diffs may define these in one unit, which is legal as long as the text is the same.
constexpr const char* kTextMacros = R"(// What a macro expands to, as a string.
#define AUTOTUNE_QUOTE(...) #__VA_ARGS__
#define AUTOTUNE_TEXT(...) AUTOTUNE_QUOTE(__VA_ARGS__)
)";
constexpr const char* kWordMacros =
    R"(// For #if: whether the prefix and the first word of a macro's text name one of the macros below.
#define AUTOTUNE_SECOND(first, second, ...) second
#define AUTOTUNE_PICK(...) AUTOTUNE_SECOND(__VA_ARGS__, 0, 0)
#define AUTOTUNE_JOIN(prefix, word, ...) AUTOTUNE_PICK(prefix##word)
#define AUTOTUNE_IS(prefix, ...) AUTOTUNE_JOIN(prefix, __VA_ARGS__, 0)
)";

constexpr const char* kLaterWordMacros = R"(// The words after such a first one, or 0.
#define AUTOTUNE_THIRD(first, second, third, ...) third
#define AUTOTUNE_DROP(...) AUTOTUNE_THIRD(__VA_ARGS__, 0, 0, 0)
#define AUTOTUNE_CUT(prefix, word, ...) AUTOTUNE_DROP(prefix##word)
#define AUTOTUNE_AFTER(prefix, ...) AUTOTUNE_CUT(prefix, __VA_ARGS__, 0)
)";

constexpr const char* kSameText = R"(__host__ __device__ constexpr bool {0}(const char* @one, const char* @other) {{
  return *one == *other && (*one == 0 || {0}(one + 1, other + 1));
}})";
// A file that NVRTC compiles has no <type_traits>.
constexpr const char* kSameType = R"(template <class @One, class @Other>
struct {0} {{ static constexpr bool kHolds = false; }};
template <class One>
struct {0}<One, One> {{ static constexpr bool kHolds = true; }};)";

bool edit_rests_on(const Variant& variant, const Assumption& assumption) {
  if (variant.reliance == Reliance::kAll || variant.reliance == Reliance::kNone)
    return variant.reliance == Reliance::kAll;
  return assumption.origin != Origin::kSource && (!assumption.is_number || assumption.is_constant);
}

bool is_tested(const Variant& variant, Guarded what, const Assumption& assumption) {
  if (assumption.is_for_header) return what == Guarded::kCopyInHeader;
  switch (what) {
    case Guarded::kEditInPlace: return edit_rests_on(variant, assumption);
    case Guarded::kLateArgument:
    case Guarded::kCopy: return !assumption.is_local;
    case Guarded::kCopyInHeader:
      return !assumption.is_local && assumption.origin != Origin::kInstantiation && !assumption.is_about_includer;
    case Guarded::kCopyInSlice: return assumption.is_for_device;
  }
  return true;
}

std::string operand(const std::string& text) {
  return std::ranges::all_of(text, is_word_letter) ? text : "(" + text + ")";
}

std::string condition_line(const std::vector<std::string>& conditions) {
  return conjunction_text(conditions, " \\\n    ");
}

}  // namespace

bool needs_constant_test(const Variant& variant) {
  return std::ranges::any_of(variant.kernel->assumptions->all, [&](const Assumption& each) {
    return is_tested(variant, Guarded::kEditInPlace, each) &&
           (each.origin == Origin::kInstantiation || each.kind == Form::kText);
  });
}

BuildGuard::BuildGuard(Variant& variant, Guarded what) : variant_(variant), what_(what) {
  const Assumptions& assumptions = *variant.kernel->assumptions;
  const bool rests_on_any = what != Guarded::kEditInPlace || variant.reliance != Reliance::kNone;
  if (assumptions.obstacle && rests_on_any) throw Refused(*assumptions.obstacle);
  if (assumptions.late && rests_on_any && (what == Guarded::kEditInPlace || what == Guarded::kCopyInHeader))
    refuse(line_of(assumptions.late->text), "only a second kernel can be kept to this template argument");
  for (const Assumption& assumption :
       what == Guarded::kLateArgument ? assumptions.late->assumptions : assumptions.all) {
    // A slice has only the declarations of one architecture's branches, whatever it is compiled for.
    if (!is_tested(variant, what, assumption)) continue;
    if (what != Guarded::kCopyInSlice) add(assumption);
    if (what == Guarded::kCopyInSlice && device_.empty())
      device_.push_back(fmt::format("__CUDA_ARCH__ == {}0", variant.kernel->architecture.number));
  }
  if (!device_.empty()) device_.insert(device_.begin(), "defined(__CUDA_ARCH__)");
  // No host code has to know which body a kernel got.
  if (what == Guarded::kEditInPlace) std::ranges::move(std::exchange(device_, {}), std::back_inserter(preprocessor_));
}

void BuildGuard::add(const Assumption& assumption) {
  const bool changes_only_extents = what_ == Guarded::kEditInPlace && variant_.reliance == Reliance::kExtents;
  switch (assumption.kind) {
    case Form::kCondition: (assumption.is_for_device ? device_ : preprocessor_).push_back(assumption.subject); break;
    case Form::kCompiled:
    case Form::kSkipped: add_mark(assumption); break;
    case Form::kTypeMacro:
      if (!changes_only_extents) preprocessor_.push_back(same_words(assumption));
      [[fallthrough]];
    case Form::kType: constant_.push_back(same_type(assumption)); break;
    case Form::kText:
      // Any other number then leaves the original in place. Only another spelling of this one stops the build.
      if (what_ == Guarded::kEditInPlace && !changes_only_extents && assumption.is_number)
        preprocessor_.push_back(fmt::format("({}) == {}", assumption.subject, operand(assumption.value)));
      if (!changes_only_extents || !assumption.is_constant) {
        constant_.push_back(same_text(assumption));
        break;
      }
      [[fallthrough]];
    case Form::kNumber:
      constant_.push_back(fmt::format("{} == {}", assumption.subject, operand(assumption.value)));
      break;
  }
}

void BuildGuard::add_mark(const Assumption& assumption) {
  if (what_ == Guarded::kCopyInHeader)
    refuse(line_of(assumption.place),
           "a header cannot tell whether a build compiles this, since its macros change later");
  const std::string& kernel = variant_.kernel->info.base_name;
  const bool is_compiled = assumption.kind == Form::kCompiled;
  const std::string name = variant_.global_name(kernel + (is_compiled ? "_TUNED_WITH_THIS" : "_TUNED_WITHOUT_THIS"));
  const Span place = above_comments(assumption.place);
  const std::string line = fmt::format(
      "{}// cuda-autotune: tells the tuned {} whether a build compiles this.\n{}#define {}\n{}",
      starts_line(place) ? "" : "\n", kernel, starts_line(place) ? margin_of(place) : "", name, margin_of(place));
  marks_.push_back({place, Style::finished(line, *place.file)});
  (assumption.is_for_device ? device_ : preprocessor_)
      .push_back(fmt::format("{}defined({})", is_compiled ? "" : "!", name));
}

// The first word tells types apart, except among those that take several, such as `unsigned` and `unsigned long`.
std::string BuildGuard::same_words(const Assumption& assumption) {
  const auto prefix_for = [&](std::string_view word) {
    define(fmt::format("#define AUTOTUNE_{0}_{0} 0, 1,\n", word));
    return fmt::format("AUTOTUNE_{}_", word);
  };
  define(kWordMacros);
  const std::vector<TextToken> words = tokens_in(assumption.value);
  const std::string_view first = words.front().text;
  const bool may_go_on = first == "unsigned" || first == "signed" || first == "long" || first == "short";
  if (!may_go_on || std::ranges::count(words, TextToken::Kind::kOther, &TextToken::kind) > 0)
    return fmt::format("AUTOTUNE_IS({}, {})", prefix_for(first), assumption.subject);
  define(kLaterWordMacros);
  std::string rest = assumption.subject + " AUTOTUNE_END";
  for (const TextToken& word : words) rest = fmt::format("AUTOTUNE_AFTER({}, {})", prefix_for(word.text), rest);
  return fmt::format("AUTOTUNE_IS({}, {})", prefix_for("AUTOTUNE_END"), rest);
}

std::string BuildGuard::same_type(const Assumption& assumption) {
  if (what_ != Guarded::kEditInPlace)
    return fmt::format("std::is_same<{}, {}>::value", assumption.subject, assumption.value);
  return fmt::format("{}<{}, {}>::kHolds", helper("SameType", kSameType), assumption.subject, assumption.value);
}

// Another build may give the macro any text, which need be neither a constant nor valid where it is tested.
std::string BuildGuard::same_text(const Assumption& assumption) {
  define(kTextMacros);
  return fmt::format("{}(AUTOTUNE_TEXT({}), {})", helper("same_text", kSameText), assumption.subject,
                     assumption.is_number ? '"' + assumption.value + '"' : "AUTOTUNE_TEXT(" + assumption.value + ")");
}

std::string BuildGuard::helper(const std::string& wish, const char* pattern) {
  return (what_ == Guarded::kLateArgument ? scope_of(*variant_.kernel) : "") +
         variant_.helper(wish, [&](const std::string& name) { return fmt::format(fmt::runtime(pattern), name); });
}

void BuildGuard::define(const std::string& lines) {
  if (std::ranges::count(macros_, lines) == 0) macros_.push_back(lines);
}

std::string BuildGuard::for_preprocessor() const { return condition_line(preprocessor_); }

std::string BuildGuard::for_device() const { return condition_line(device_); }

std::string BuildGuard::macros() const { return macros_.empty() ? "" : fmt::format("{}\n", fmt::join(macros_, "")); }

std::string conjunction_text(const std::vector<std::string>& conditions, const std::string& line_break,
                             std::size_t longest) {
  std::string text;
  std::size_t width = 0;
  for (const std::string& condition : conditions) {
    const bool fits = width + condition.size() <= longest;
    if (!text.empty()) text += fits ? " && " : " &&" + line_break;
    width = (fits ? width + 4 : 0) + condition.size();
    text += condition;
  }
  return text;
}

std::string directive_line(const std::string& directive) { return without_margin("\n" + directive, "\t"); }

std::string only_if(const std::string& condition, const std::string& lines) {
  if (condition.empty() || lines.empty()) return lines;
  const std::size_t end = lines.find_last_not_of("\r\n") + 1;
  return fmt::format("#if {}\n{}\n#endif{}", condition, lines.substr(0, end), lines.substr(end));
}

}  // namespace autotune::rewriter
