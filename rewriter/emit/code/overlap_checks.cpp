#include "rewriter/emit/code/overlap_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "rewriter/tree/build.h"

namespace autotune::rewriter {

NodePtr are_apart(Variant& variant, const AddressRange& one, const AddressRange& other) {
  const std::string helper = variant.helper("are_apart", [](const std::string& name) {
    return fmt::format(
        "// Whether two ranges, each given by its first and last element, share no byte.\n"
        "template <class @A, class @B>\n"
        "__device__ __forceinline__ bool {}(const A* @first_a, const A* @last_a, const B* @first_b, const B* @last_b) "
        "{{\n"
        "  return size_t(last_a) + sizeof(A) <= size_t(first_b) || size_t(last_b) + sizeof(B) <= size_t(first_a);\n"
        "}}",
        name);
  });
  return build::call(helper, {one.first, one.last, other.first, other.last}, bool_type());
}

NodePtr are_apart(Variant& variant, Nodes corners, const Nodes& others) {
  const std::string helper = variant.helper("corners_are_apart", [](const std::string& name) {
    return fmt::format(
        "// Whether what the first corners enclose shares no byte with what the others do.\n"
        "template <unsigned @kFirst, class... @Element>\n"
        "__device__ __forceinline__ bool {}(const Element*... @corners) {{\n"
        "  const size_t @begins[] = {{size_t(corners)...}}, @ends[] = {{(size_t(corners) + sizeof(Element))...}};\n"
        "  bool @is_before = true, @is_after = true;\n"
        "  for (unsigned @one = 0; one < kFirst; ++one) {{\n"
        "    for (unsigned @other = kFirst; other < sizeof...(Element); ++other) {{\n"
        "      is_before &= ends[one] <= begins[other];\n"
        "      is_after &= ends[other] <= begins[one];\n"
        "    }}\n"
        "  }}\n"
        "  return is_before || is_after;\n"
        "}}",
        name);
  });
  const std::string function = fmt::format("{}<{}>", helper, corners.size());
  corners.insert(corners.end(), others.begin(), others.end());
  return build::call(function, std::move(corners), bool_type());
}

NodePtr is_outside(Variant& variant, const NodePtr& element, Nodes corners) {
  const std::string helper = variant.helper("is_outside", [](const std::string& name) {
    return fmt::format(
        "// Whether an element lies wholly before or wholly after the accesses that the corners enclose.\n"
        "template <class @Element, class @Accessed, class... @More>\n"
        "__device__ __forceinline__ bool {}(const Element* @element, const Accessed* @corner, const More*... @more) "
        "{{\n"
        "  const size_t @corners[] = {{size_t(corner), size_t(more)...}};\n"
        "  bool @is_before = true, @is_after = true;\n"
        "  for (size_t @each : corners) {{\n"
        "    is_before &= size_t(element) + sizeof(Element) <= each;\n"
        "    is_after &= each + sizeof(Accessed) <= size_t(element);\n"
        "  }}\n"
        "  return is_before || is_after;\n"
        "}}",
        name);
  });
  corners.insert(corners.begin(), element);
  return build::call(helper, std::move(corners), bool_type());
}

bool is_overlap_check(const Variant& variant, const Node& node) {
  if (!node.is(Kind::kCall) || node.parsed) return false;
  return std::ranges::any_of(std::array{"are_apart", "corners_are_apart", "is_outside"}, [&](const char* wish) {
    const auto helper = variant.helpers.find(wish);
    return helper != variant.helpers.end() && helper->second.name == node.text.substr(0, node.text.find('<'));
  });
}

}  // namespace autotune::rewriter
