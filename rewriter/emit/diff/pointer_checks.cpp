#include "rewriter/emit/diff/pointer_checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace autotune::rewriter {
namespace {

const std::string& name_of(const ParsedKernel& kernel, const LaunchRule::Value& value) {
  return kernel.definition.host_parameters[value.parameter].name;
}

// A template, since in another build the argument may have any type.
std::string multiple_condition(Variant& variant, const LaunchRule::Value& value) {
  const std::string helper = variant.helper("is_multiple", [&](const std::string& name) {
    return fmt::format(
        "template <class @Argument>\n"
        "static inline bool {}(Argument @argument, size_t @power) {{ return size_t(argument) % power == 0; }}",
        name);
  });
  return fmt::format("{}({}, {})", helper, name_of(*variant.kernel, value), value.value);
}

// The same as LaunchRule::finds_apart(). The driver is reached through the runtime, so the program needs no other
// header or library. An array that is mapped piece by piece may span several of the driver's ranges, so such memory
// does not count as known.
std::string apart_condition(Variant& variant) {
  constexpr const char* kText =
      R"(// Whether the first `written` pointers each lead into an allocation that no other pointer does.
template <class... @Pointer>
static inline bool {}(size_t @written, Pointer... @pointers) {{
  typedef int (*@Query)(unsigned, int*, void**, unsigned long long);
  static const Query @query = [] {{
    void* @entry = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuPointerGetAttributes", &entry, 7000, cudaEnableDefault);
#endif
    return reinterpret_cast<Query>(entry);
  }}();
  const size_t @addresses[] = {{size_t(pointers)...}};
  size_t @begins[sizeof...(Pointer)] = {{}}, @ends[sizeof...(Pointer)] = {{}};
  for (size_t @one = 0; one < sizeof...(Pointer); ++one) {{
    if (addresses[one] == 0) continue;
    // Its start and size, and whether it is from cudaMalloc, cudaMallocManaged or cudaMallocAsync.
    int @attributes[] = {{11, 12, 10, 8, 17}};
    size_t @found[5] = {{}};
    void* @answers[] = {{found, found + 1, found + 2, found + 3, found + 4}};
    if (!query || query(5, attributes, answers, addresses[one]) != 0 || !(found[2] || found[3] || found[4])) return false;
    // An allocation's start may also be the end of the one before it.
    begins[one] = found[0] - (found[0] == addresses[one]);
    ends[one] = found[0] + found[1];
    for (size_t @other = 0; other < one && other < written; ++other)
      if (begins[one] < ends[other] && begins[other] < ends[one]) return false;
  }}
  return true;
}})";
  const std::string helper =
      variant.helper("in_own_allocations", [&](const std::string& name) { return fmt::format(kText, name); });
  std::vector<std::string> words{std::to_string(variant.rule.written)};
  for (const LaunchRule::Value& pointer : variant.rule.apart) words.push_back(name_of(*variant.kernel, pointer));
  return fmt::format("{}({})", helper, fmt::join(words, ", "));
}

}  // namespace

std::vector<std::string> pointer_checks(Variant& variant) {
  constexpr std::size_t kInOneLine = 3;
  std::vector<LaunchRule::Value> all = variant.rule.aligned;
  all.insert(all.end(), variant.rule.multiples.begin(), variant.rule.multiples.end());
  std::vector<std::string> lines;
  for (std::size_t count = 0; const LaunchRule::Value& value : all) {
    if (count++ % kInOneLine == 0) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " && ") + multiple_condition(variant, value);
  }
  if (!variant.rule.apart.empty()) lines.push_back(apart_condition(variant));
  return lines;
}

}  // namespace autotune::rewriter
