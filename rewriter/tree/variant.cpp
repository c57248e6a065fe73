#include "rewriter/tree/variant.h"

#include <algorithm>

#include "rewriter/tree/build.h"
#include "rewriter/tree/new_names.h"

namespace autotune::rewriter {

std::string Variant::local_name(const std::string& wish) { return unused_name(wish, kernel->names_in_kernel); }

std::string Variant::global_name(const std::string& wish) { return unused_name(wish, kernel->names_in_file); }

// Any file but a program's main one may be compiled together with another that has a diff.
std::string Variant::file_scope_name(const std::string& wish) {
  const bool is_alone = kernel->has_main && kernel->definition.whole.file == &kernel->files.front();
  return global_name(is_alone ? wish : kernel->info.base_name + "_" + wish);
}

bool Variant::keep_clear_of(const std::set<std::string>& names) {
  brought_in_.insert(names.begin(), names.end());
  return std::ranges::none_of(names, [&](const std::string& name) { return names_.contains(name); });
}

std::string Variant::helper(const std::string& wish, const std::function<std::string(const std::string&)>& write) {
  if (!helpers.contains(wish)) {
    const std::string name = file_scope_name(wish);
    const std::string definition = clear_of_macros(*kernel, write(name));
    helpers[wish] = {name, definition, definition.find("threadIdx") != std::string::npos};
  }
  return helpers[wish].name;
}

NodePtr Variant::constant(const std::string& wish, std::int64_t value, const TypePtr& type) {
  NodePtr& known = constants[{wish, value}];
  if (!known) known = build::constant(value, local_name(wish), assignable(type));
  return duplicate(known);
}

std::optional<Dim3> Variant::tuned_block() const {
  return rule.block ? std::optional(rule.tuned_block(*rule.block)) : std::nullopt;
}

NodePtr Variant::block_size(int axis) {
  if (!rule.block) return build::builtin(Builtin::kBlockDim, axis);
  const unsigned size = rule.tuned_block(*rule.block)[axis];
  const bool is_originals = size == rule.permuted(*rule.block)[axis] && !rule.reshaped;
  return constant(
      is_originals ? std::string("block_dim_") + "xyz"[rule.axes[axis]] : std::string("tuned_dim_") + "xyz"[axis], size,
      unsigned_type());
}

std::string Variant::unused_name(const std::string& wish, const std::set<std::string>& users) {
  std::string name = wish;
  for (int number = 2; users.contains(name) || names_.contains(name) || brought_in_.contains(name); ++number)
    name = wish + std::to_string(number);
  names_.insert(name);
  return name;
}

}  // namespace autotune::rewriter
