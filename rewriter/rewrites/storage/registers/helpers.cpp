// The device functions that reach an element with constant subscripts only.
#include <fmt/args.h>
#include <fmt/format.h>

#include <map>

#include "rewriter/rewrites/storage/registers/registers.h"
#include "rewriter/tree/new_names.h"

namespace autotune::rewriter {
namespace {

// Each is a select and not an `if`, which the compiler would fold back into array[index].
constexpr const char* kGet = R"(// array[index], with constant subscripts only, so that the array can stay in registers.
template <class {T}{extents}>
__device__ __forceinline__ {T} {name}(const {T} (&{array}){brackets}{parameters}) {{
  {T} {value} = {T}();
{loops} {value} = {is_chosen} ? {element} : {value};
  return {value};
}})";

// The value's type is not deduced, so that it is converted just as an assignment would convert it.
constexpr const char* kSet =
    R"(// array[index] = value, with constant subscripts only, so that the array can stay in registers.
template <class {T}{extents}>
__device__ __forceinline__ {T} {name}({T} (&{array}){brackets}{parameters}, decltype({T}()) {value}) {{
{loops} {element} = {is_chosen} ? {value} : {element};
  return {value};
}})";

constexpr const char* kExchange =
    R"(// Sets array[index] and gives its old value, with constant subscripts only.
template <class {T}{extents}>
__device__ __forceinline__ {T} {name}({T} (&{array}){brackets}{parameters}, decltype({T}()) {value}) {{
  const {T} {old} = {get}({array}{subscripts});
{loops} {element} = {is_chosen} ? {value} : {element};
  return {old};
}})";

constexpr const char* kUpdate =
    R"(// array[index] {op} value, with constant subscripts only, so that the array can stay in registers.
template <class {T}{extents}, class {Value}>
__device__ __forceinline__ void {name}({T} (&{array}){brackets}{parameters}, {Value} {value}) {{
{loops} {element} {op} {is_chosen} ? {value} : {Value}(0);
}})";

struct Helper {
  const char* wish;
  const char* text;
};

// They are printed in the order of their wishes, and `get_at` must come before `swap_at`, which calls it.
const std::map<std::string, Helper>& helpers() {
  static const std::map<std::string, Helper> all{
      {"", {"get_at", kGet}},      {"=", {"set_at", kSet}},          {"exchange", {"swap_at", kExchange}},
      {"+=", {"add_at", kUpdate}}, {"-=", {"subtract_at", kUpdate}}, {"|=", {"or_at", kUpdate}},
      {"^=", {"xor_at", kUpdate}}};
  return all;
}

using Parts = std::map<std::string, std::string>;

Parts parts_for(const ParsedKernel& kernel, int dimensions) {
  Parts parts{{"subscripts", ""}};
  for (const char* wish : {"T", "Value", "array", "value", "old"}) parts[wish] = name_beside_kernel(kernel, wish);
  parts["element"] = parts["array"];
  for (int each = 0; each < dimensions; ++each) {
    const std::string number = dimensions == 1 ? "" : std::to_string(each);
    // Not `N`, which many a build defines as a macro.
    const std::string extent = name_beside_kernel(kernel, "kSize" + number);
    const std::string index = name_beside_kernel(kernel, "index" + number);
    const std::string counter = name_beside_kernel(kernel, "k" + number);
    parts["extents"] += ", int " + extent;
    parts["brackets"] += "[" + extent + "]";
    parts["parameters"] += ", int " + index;
    parts["subscripts"] += ", " + index;
    parts["loops"] += fmt::format("{0}{1}#pragma unroll\n{1}for (int {2} = 0; {2} < {3}; ++{2})", each ? "\n" : "",
                                  std::string(2 * each + 2, ' '), counter, extent);
    parts["element"] += "[" + counter + "]";
    parts["is_chosen"] += fmt::format("{}{} == {}", each ? " && " : "", counter, index);
  }
  if (dimensions > 1) parts["loops"] += "\n" + std::string(2 * dimensions + 1, ' ');
  return parts;
}

}  // namespace

bool can_update_all(const std::string& op) { return helpers().contains(op) && helpers().at(op).text == kUpdate; }

std::string select_helper(Variant& variant, const std::string& op, int dimensions) {
  const Helper& helper = helpers().at(op);
  Parts parts = parts_for(*variant.kernel, dimensions);
  parts["op"] = op;
  if (helper.text == kExchange) parts["get"] = select_helper(variant, "", dimensions);
  const std::string wish = dimensions == 1 ? helper.wish : fmt::format("{}_{}d", helper.wish, dimensions);
  return variant.helper(wish, [&](const std::string& name) {
    parts["name"] = name;
    fmt::dynamic_format_arg_store<fmt::format_context> arguments;
    for (const auto& [key, text] : parts) arguments.push_back(fmt::arg(key.c_str(), text));
    return fmt::vformat(helper.text, arguments);
  });
}

}  // namespace autotune::rewriter
