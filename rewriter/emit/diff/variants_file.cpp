#include "rewriter/emit/diff/variants_file.h"

#include <fmt/format.h>
#include <llvm/Support/xxhash.h>

#include <optional>
#include <regex>
#include <utility>

#include "rewriter/emit/diff/kernel_text.h"
#include "rewriter/emit/diff/patch.h"
#include "rewriter/emit/diff/rule_text.h"
#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/diff/variants_facts.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/portable_slice.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

constexpr const char* kFile =
    R"(// Written by cuda-autotune, in format 1. Write it again whenever the kernel, or anything it uses, changes.
//
// Include it at file scope, after the kernel, and launch with
//   {object}(grid, block, shared_bytes, stream)(arguments...);
//
{contents}
#pragma once

#include <cuda_autotune/format1.h>

{definitions})";

constexpr const char* kNoSource = R"(#if !CUDA_AUTOTUNE_COMPILED
#error "this kernel's parameters could not be copied, so it can only be launched from the file that defines it"
#endif
)";

constexpr const char* kNoName = R"(#error "this kernel takes a lambda, whose type no header can name"
)";

constexpr const char* kDefinitions = R"(#ifdef {tuning}
{alone}#else

{macros}{opening}#if CUDA_AUTOTUNE_COMPILED{and_condition}
{finalists}#endif

namespace {space} {{

{helpers}// Whether this build compiles the kernel as it was tuned. Any other runs the original.
#if !CUDA_AUTOTUNE_COMPILED
constexpr bool {holds} = true;
#else
{holds_definition}
#endif

// Each finalist's guard, and the launch that stands in for the original's.
{plan}

static_assert(!{holds} || cuda_autotune::detail::has_parameter_bytes<{bytes}>({plan_instance}),
              "the kernel's parameter types are not those that it was tuned with");

template <bool {has_finalists}>
CUDA_AUTOTUNE_LINKAGE cuda_autotune::detail::Description {describe}() {{
  cuda_autotune::detail::Description {it} = cuda_autotune::detail::describe_build();
{members}  return {it};
}}

[[maybe_unused]] CUDA_AUTOTUNE_LINKAGE cuda_autotune::Kernel {object}({describe}<{holds}>, {plan_instance});

}}  // namespace {space}
{closing}
using {scope}{space}::{object};
#endif
)";

// Any bytes, as a string literal in ASCII with one line for each of theirs.
std::string literal(std::string_view text) {
  std::string result = "\"";
  for (const char& letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '\n') {
      result += &letter == &text.back() ? "\\n" : "\\n\"\n      \"";
    } else if (letter == '"' || letter == '\\' || (letter == '?' && result.back() == '?')) {
      result += {'\\', letter};
    } else {
      result += byte < ' ' || byte > '~' ? fmt::format("\\{:03o}", byte) : std::string(1, letter);
    }
  }
  return result + '"';
}

// A braced list of `text(item)`.
template <class Items, class Text>
std::string list_of(const Items& items, const Text& text) {
  std::string result;
  for (const auto& item : items) result += "\n      " + text(item) + ",";
  return "{" + result + (result.empty() ? "}" : "\n  }");
}

std::string list_of(const std::vector<VariantsFacts::Field>& fields) {
  return list_of(fields, [](const VariantsFacts::Field& field) {
    return fmt::format("{{{}, {}, {}, {}}}", field.parameter, field.offset, field.bytes, literal(field.name));
  });
}

// `ns::Scan<int, 512>` gives `ns_Scan_int_512`. CudaAutotuneVariants.cmake does the same.
std::string stem_of(const std::string& entry) {
  const std::string inner = std::regex_replace(entry, std::regex(R"(^\W+|\W+$)"), "");
  return std::regex_replace(inner, std::regex(R"(\W+)"), "_");
}

class Writer {
 public:
  Writer(const ParsedKernel& kernel, const VariantsRequest& request)
      : kernel_(kernel), definition_(kernel.definition), request_(request), original_(kernel) {
    for (const Definition::Namespace& space : definition_.namespaces)
      scope_ += space.name.empty() ? "" : space.name + "::";
    if (kernel.is_template()) arguments_ = kernel.slice.kernel.substr(kernel.slice.kernel.find('<'));
    try {
      guard_.emplace(original_, Guarded::kCopyInHeader);
    } catch (const Refused&) {
      // Each finalist is refused for the same cause, and the original needs no guard.
      guard_.reset();
    }
  }

  // Each has a namespace for its helpers, and a name of its own in case it has C linkage. Refuses.
  void add(const Variant& variant, const Recipe& recipe) {
    if (!variant.global_tables.empty()) refuse({}, "it changes the declaration of a __constant__ variable");
    if (!variant.rule.divisors.empty() || variant.rule.has_flat_axes())
      refuse({}, "its kernel takes arguments that the host computes");
    if (!variant.rule.aligned.empty() || !variant.rule.multiples.empty() || !variant.rule.apart.empty())
      refuse({}, "it needs checks of the arguments that only a diff's host function makes");
    const std::string space = fmt::format("{}_code{}", stem_of(request_.entry), finalists_.size() + 1);
    const std::string name = fmt::format("{}_finalist{}", stem_of(request_.entry), finalists_.size() + 1);
    Finalist finalist{&variant, to_string(recipe), scope_ + space + "::" + name + arguments_};
    const auto code_for = [&](Guarded what) {
      Variant copy = variant;
      const BuildGuard guard(copy, what);
      const Twin twin(variant, guard, name);
      if (twin.has_added_parameter) finalist.added_argument = "<0>";
      finalist.may_be_empty |= !guard.for_device().empty();
      return fmt::format("// {0}\nnamespace {1} {{\n\n{2}\n\n}}  // namespace {1}\n\n", finalist.recipe, space,
                         Style::finished(helpers_text(variant) + twin.text, *definition_.whole.file));
    };
    const std::string compiled = code_for(Guarded::kCopyInHeader);
    embedded_code_ += code_for(Guarded::kCopyInSlice);
    code_ += compiled;
    finalists_.push_back(finalist);
  }

  std::string text() const {
    std::string contents = "//   0  original";
    for (std::size_t index = 0; index < finalists_.size(); ++index) {
      contents += fmt::format("\n//   {}  {} ({}{})", index + 1, finalists_[index].recipe,
                              request_.verified ? "verified" : "unverified",
                              finalists_[index].variant->reorders ? ", reorders sums" : "");
    }
    return fmt::format(kFile, fmt::arg("object", object()), fmt::arg("contents", contents),
                       fmt::arg("definitions", kernel_.info.takes_lambda ? kNoName
                                               : has_signature()         ? definitions()
                                                                         : kNoSource + alone()));
  }

 private:
  struct Finalist {
    const Variant* variant;
    std::string recipe;
    std::string name;            // qualified, with its template arguments
    std::string added_argument;  // where it is compiled with the application
    bool may_be_empty = false;
  };

  // nvcc cannot compile a kernel in an unnamed namespace within another.
  std::string hidden_code() const {
    return is_in_unnamed_namespace(kernel_) ? code_ : "namespace {\n\n" + code_ + "}  // namespace\n";
  }

  // What an #if can test of the build.
  std::string condition() const { return guard_ ? guard_->for_preprocessor() : ""; }

  // The lines that hold only for the kernel as it was tuned.
  std::string if_as_tuned(const std::string& lines) const {
    return only_if(condition().empty() ? "" : "!CUDA_AUTOTUNE_COMPILED || (" + condition() + ")", lines);
  }

  std::string holds_definition() const {
    const auto definition = [&](const std::string& value) {
      return fmt::format("constexpr bool {} = {};", local_name("is_as_tuned"), value);
    };
    const std::string holds = definition(
        !guard_ || guard_->for_compiler().empty() ? "true" : conjunction_text(guard_->for_compiler(), "\n    "));
    return condition().empty() ? holds
                               : fmt::format("#if {}\n{}\n#else\n{}\n#endif", condition(), holds, definition("false"));
  }

  std::string object() const { return stem_of(request_.entry) + "_variants"; }

  std::string alone() const {
    return fmt::format("[[maybe_unused]] static auto {0} = cuda_autotune::detail::alone<{1}>({1});\n", object(),
                       kernel_.slice.kernel);
  }

  bool has_signature() const {
    return definition_.parameters && definition_.host_parameters.size() == kernel_.info.parameters.size() &&
           !(kernel_.is_template() && definition_.copy_obstacle);
  }

  std::string local_name(const std::string& wish) const {
    std::string taken = definition_.template_header + arguments_;
    for (const Definition::HostParameter& parameter : definition_.host_parameters) taken += " " + parameter.declaration;
    for (const Assumption& assumption : kernel_.assumptions->all) taken += " " + assumption.subject;
    return name_beside_kernel(kernel_, wish, taken);
  }

  std::string plan_instance() const { return local_name("plan") + arguments_; }

  std::string plan() const {
    const std::string plans = local_name("plans");
    const std::string grid = local_name("grid");
    const std::string block = local_name("block");
    const std::string bytes = local_name("shared_bytes");
    std::vector<std::string> parameters{"cuda_autotune::detail::Plans& " + plans, "dim3 " + grid, "dim3 " + block,
                                        "size_t " + bytes};
    for (const Definition::HostParameter& parameter : definition_.host_parameters)
      parameters.push_back(parameter.declaration);

    std::string body;
    for (std::size_t index = 0; index < finalists_.size(); ++index) {
      RuleText rule = rule_text(*finalists_[index].variant, grid, block, bytes);
      if (finalists_[index].may_be_empty) rule.conditions.push_back(rule.threads + " > 1");
      const std::string guard =
          rule.conditions.empty() ? "" : fmt::format("if ({})\n    ", fmt::join(rule.conditions, " &&\n      "));
      body += fmt::format("  {}{}[{}] = cuda_autotune::detail::Shape{{{}, {}, {}}};\n", guard, plans, index + 1,
                          rule.grid, rule.block, rule.shared_bytes);
    }
    return fmt::format("{}{}CUDA_AUTOTUNE_LINKAGE void {}(\n    [[maybe_unused]] {}) {{\n{}}}",
                       definition_.template_header, kernel_.is_template() ? "\n" : "", local_name("plan"),
                       fmt::join(parameters, ",\n    [[maybe_unused]] "), if_as_tuned(body));
  }

  std::string source() const {
    return portable_slice(
        print_slice(Variant(kernel_), "\n#ifndef CUDA_AUTOTUNE_ORIGINAL_ONLY\n" + embedded_code_ + "#endif\n"),
        request_.cuda_root);
  }

  std::string members(const std::string& embedded, const std::string& digest) const {
    const VariantsFacts facts = variants_facts(kernel_);
    std::vector<Finalist> variants{{nullptr, "original", kernel_.slice.kernel}};
    variants.insert(variants.end(), finalists_.begin(), finalists_.end());
    const auto takes_grid = [](const Finalist& each) { return each.variant && each.variant->rule.passes_grid(); };

    std::string text;
    const auto set = [&](const char* member, const std::string& value) {
      text += fmt::format("  {}.{} = {};\n", local_name("description"), member, value);
    };
    const std::string original_address =
        fmt::format("cuda_autotune::detail::kernel_address({}, ::{})", plan_instance(), kernel_.slice.kernel);
    const auto entry_of = [](const Symbol& symbol) {
      return fmt::format("{{{}, {}}}", literal(symbol.name), !symbol.constant);
    };
    const auto address_of = [](const Symbol& symbol) {
      return fmt::format("cuda_autotune::detail::symbol_address(::{})", symbol.name);
    };

    // All that another build gets.
    set("name", literal(request_.entry));
    text += "#if CUDA_AUTOTUNE_COMPILED\n";
    set("variants", R"({{"original", "", true, false}})");
    set("kernel_addresses", "{" + original_address + "}");
    set("symbols", list_of(facts.symbols_of_every_build, entry_of));
    set("symbol_addresses", list_of(facts.symbols_of_every_build, address_of));
    const std::string alone = std::exchange(text, {}) + "#endif\n";

    set("digest", literal(digest));
    set("variants", list_of(variants, [&](const Finalist& each) {
          return fmt::format("{{{}, {}, {}, {}, {}}}", literal(each.recipe), literal(each.name),
                             !each.variant || request_.verified, takes_grid(each),
                             each.variant && each.variant->reorders);
        }));
    set("finalists_won", fmt::to_string(request_.finalists_won));
    set("symbols", list_of(facts.symbols, entry_of));
    set("parameter_bytes", "{" + parameter_bytes() + "}");
    set("pointers", list_of(facts.pointers));
    set("sizes", list_of(facts.sizes));
    set("scratch_obstacle", literal(facts.scratch_obstacle));
    text += "#if CUDA_AUTOTUNE_COMPILED\n";
    set("kernel_addresses", list_of(variants, [&](const Finalist& each) {
          // Only the original can have overloads.
          return each.variant
                     ? fmt::format("cuda_autotune::detail::kernel_address(::{}{})", each.name, each.added_argument)
                     : original_address;
        }));
    set("symbol_addresses", list_of(facts.symbols, address_of));
    text += "#else\n";
    set("arch", literal(request_.arch));
    set("flags", list_of(request_.flags, literal));
    set("source", literal(embedded));
    return alone +
           if_as_tuned(fmt::format("  if constexpr ({}) {{\n{}#endif\n  }}\n", local_name("kHasFinalists"), text));
  }

  std::string parameter_bytes() const {
    std::vector<std::size_t> bytes;
    bytes.reserve(kernel_.info.parameters.size());
    for (const Parameter& parameter : kernel_.info.parameters) bytes.push_back(parameter.bytes);
    return fmt::to_string(fmt::join(bytes, ", "));
  }

  std::string definitions() const {
    std::string opening;
    std::string closing;
    for (const Definition::Namespace& space : definition_.namespaces) {
      opening += fmt::format("{}namespace {} {{\n", space.is_inline ? "inline " : "", space.name);
      closing += "}\n";
    }
    // Code that only moves, as when a comment is added above it, keeps its cached choices.
    const std::string embedded = source();
    const std::string code = std::regex_replace(embedded, std::regex("\n#line [^\n]*"), "");
    const std::string digest = fmt::format(
        "{:016x}", llvm::xxh3_64bits(fmt::format("{} {} {}", code, plan(), fmt::join(request_.flags, " "))));
    return fmt::format(kDefinitions, fmt::arg("tuning", kTuningMacro), fmt::arg("alone", alone()),
                       fmt::arg("opening", opening), fmt::arg("closing", closing), fmt::arg("finalists", hidden_code()),
                       fmt::arg("scope", scope_), fmt::arg("space", stem_of(request_.entry) + "_" + digest),
                       fmt::arg("plan", plan()), fmt::arg("plan_instance", plan_instance()),
                       fmt::arg("bytes", parameter_bytes()), fmt::arg("describe", local_name("describe")),
                       fmt::arg("it", local_name("description")), fmt::arg("members", members(embedded, digest)),
                       fmt::arg("object", object()), fmt::arg("macros", guard_ ? guard_->macros() : ""),
                       fmt::arg("and_condition", condition().empty() ? "" : " && " + condition()),
                       fmt::arg("helpers", helpers_text(original_)), fmt::arg("holds", local_name("is_as_tuned")),
                       fmt::arg("holds_definition", holds_definition()),
                       fmt::arg("has_finalists", local_name("kHasFinalists")));
  }

  const ParsedKernel& kernel_;
  const Definition& definition_;
  const VariantsRequest& request_;
  std::string scope_;      // `ns::`
  std::string arguments_;  // `<int, 512>`
  std::vector<Finalist> finalists_;
  std::string code_;
  std::string embedded_code_;
  Variant original_;  // holds the helpers of the guard
  std::optional<BuildGuard> guard_;
};

}  // namespace

VariantsHeader print_variants_header(const ParsedKernel& kernel, const std::vector<Variant>& finalists,
                                     const VariantsRequest& request) {
  VariantsHeader header;
  Writer writer(kernel, request);
  for (std::size_t index = 0; index < finalists.size(); ++index) {
    try {
      writer.add(finalists[index], request.finalists[index]);
      header.finalists.push_back(request.finalists[index]);
      header.reordering += finalists[index].reorders;
    } catch (const Refused& refused) {
      header.refusal = refused.what();
    }
  }
  header.text = writer.text();
  return header;
}

}  // namespace autotune::rewriter
