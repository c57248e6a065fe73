#include "rewriter/rewrites/layout/own_array.h"

#include <fmt/format.h>

#include <map>

#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/array_layout.h"
#include "rewriter/emit/code/function_copy.h"
#include "rewriter/rewrites/layout/index_mapping.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

constexpr const char* kPadded = R"(// An array's type, with more elements in its last dimension.
template <class {1}, unsigned {2}>
struct {0};
template <class {1}, unsigned {3}, unsigned {2}>
struct {0}<{1}[{3}], {2}> {{
  using {5} = {1}[{3} + {2}];
}};
template <class {1}, unsigned {4}, unsigned {3}, unsigned {2}>
struct {0}<{1}[{4}][{3}], {2}> {{
  using {5} = typename {0}<{1}[{3}], {2}>::{5}[{4}];
}};)";

TypePtr lengthened(const Type& type, std::int64_t extra) {
  if (!type.element->is_array()) return array_of(type.element, type.extent + extra);
  return array_of(lengthened(*type.element, extra), type.extent);
}

class Renamer {
 public:
  Renamer(Variant& variant, const Variable& array, VariablePtr own)
      : variant_(variant), array_(array), own_(std::move(own)) {}

  NodePtr rename(const NodePtr& body) {
    element_uses(body, array_);
    const auto is_array = [&](const Node& node) { return node.variable.get() == &array_; };
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (is_array(was)) return build::at(was.line, build::name(own_));
      if (!was.callee || !find_node_or_in_callees(was.callee->body, is_array)) return now;
      std::shared_ptr<const Function>& copy = copies_[was.callee.get()];
      if (!copy) {
        refuse_own_statics(*was.callee, array_);
        copy = copy_function(variant_, was, "padded", rename(was.callee->body), nullptr);
      }
      return redirected(now, copy, nullptr);
    });
  }

 private:
  Variant& variant_;
  const Variable& array_;
  VariablePtr own_;
  std::map<const Function*, std::shared_ptr<const Function>> copies_;
};

}  // namespace

bool is_at_file_scope(const Variant& variant, const Variable& array) {
  const auto declares = [&](const Node& node) { return node.declares(array); };
  return array.type->extent > 0 && !find_node_or_in_callees(variant.body, declares);
}

VariablePtr declare_own_array(Variant& variant, const Variable& array, std::int64_t extra,
                              const std::string& extra_text) {
  const auto word = [&](const char* wish) { return name_beside_kernel(*variant.kernel, wish); };
  const std::string padded = variant.helper("Padded", [&](const std::string& name) {
    return fmt::format(kPadded, name, word("T"), word("kExtra"), word("kRow"), word("kRows"), word("Type"));
  });
  auto own = std::make_shared<Variable>(array);
  own->name = variant.file_scope_name(array.name + "_own");
  own->type = lengthened(*array.type, extra);
  variant.functions.push_back(fmt::format(
      "// {0} uses this in place of `{1}`, whose other users keep its layout.\n"
      "__shared__ {2}{3}<decltype({1}), {4}>::{5} {6};",
      variant.kernel->info.base_name, array.name, array.alignment.empty() ? "" : "__align__(" + array.alignment + ") ",
      padded, extra_text, word("Type"), own->name));
  variant.has_arrays_at_file_scope = true;
  variant.mapped_arrays.insert({&array, own.get()});
  return own;
}

void pad_outer_array(Variant& variant, const VariablePtr& array, int amount) {
  refuse_second_layout(variant, *array);
  refuse_unseen_users(variant, *array);
  variant.body =
      Renamer(variant, *array, declare_own_array(variant, *array, amount, std::to_string(amount))).rename(variant.body);
}

}  // namespace autotune::rewriter
