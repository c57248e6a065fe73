#include "rewriter/rewrites/arguments.h"

#include <fmt/format.h>

#include <charconv>

#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

std::int64_t wide_argument(const Step& step, std::size_t position, std::int64_t least, std::int64_t most) {
  const std::string& word = step.arguments.at(position);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  const bool is_number = error == std::errc() && end == word.data() + word.size();
  if (is_number && number >= least && number <= most) return number;
  const std::string message =
      fmt::format("in '{}', '{}' should be a number from {} to {}", to_string({step}), word, least, most);
  if (is_number) throw InputError(message);
  throw MalformedStep(message);
}

int number_argument(const Step& step, std::size_t position, int least, int most) {
  return static_cast<int>(wide_argument(step, position, least, most));
}

std::set<std::string> targets_of(const Recipe& steps) {
  std::set<std::string> targets;
  for (const Step& step : steps) targets.insert(step.arguments[0]);
  return targets;
}

Dim3 block_argument(const Step& step, std::size_t position) {
  Dim3 block;
  for (int axis = 0; axis < 3 && position + axis < step.arguments.size(); ++axis)
    block[axis] = number_argument(step, position + axis, 1, static_cast<int>(LaunchRule::kLargestBlock[axis]));
  if (block.volume() > LaunchRule::kLargestBlock.x)
    throw InputError(
        fmt::format("in '{}', the block has over {} threads", to_string({step}), LaunchRule::kLargestBlock.x));
  return block;
}

int axis_argument(const Step& step, const std::string& word) {
  if (word != "x" && word != "y" && word != "z")
    throw MalformedStep(fmt::format("in '{}', the axis should be x, y or z", to_string({step})));
  return word[0] - 'x';
}

Dim3 required_block(const Step& step, const Variant& variant) {
  if (const std::optional<Dim3> block = variant.tuned_block()) return *block;
  throw InputError(fmt::format("'{}' needs the step specialize(block,X,Y,Z)", to_string({step})));
}

void reject_form(const Step& step, std::string_view usage) {
  throw MalformedStep(fmt::format("'{}' should have the form {}", to_string({step}), usage));
}

namespace {

std::vector<VariablePtr> arrays_of(const Variant& variant, Storage storage) {
  // Steps add shared arrays, and change their types.
  if (storage == Storage::kShared) return shared_arrays(variant.body);
  const NodePtr& body = variant.kernel->function->body;
  std::vector<VariablePtr> arrays;
  for (const NodePtr& declarator : local_array_declarators(body)) arrays.push_back(declarator->variable);
  return arrays;
}

VariablePtr named_array(const Step& step, const Variant& variant, Storage storage) {
  std::vector<std::string> names;
  for (const VariablePtr& array : arrays_of(variant, storage)) {
    names.push_back(array_name(variant, *array));
    if (names.back() == step.arguments[0]) return array;
  }
  const char* sort = storage == Storage::kShared ? "shared" : "local";
  throw InputError(fmt::format("in '{}', the kernel has no {} array '{}'{}{}", to_string({step}), sort,
                               step.arguments[0], names.empty() ? "" : ". It has: ", fmt::join(names, ", ")));
}

}  // namespace

std::string array_name(const Variant& variant, const Variable& array) {
  for (const VariablePtr& other : arrays_of(variant, array.storage))
    if (other.get() != &array && other->name == array.name) return fmt::format("{}@{}", array.name, array.line.number);
  return array.name;
}

VariablePtr shared_array_argument(const Step& step, const Variant& variant) {
  return named_array(step, variant, Storage::kShared);
}

NodePtr local_array_argument(const Step& step, const Variant& variant) {
  const VariablePtr array = named_array(step, variant, Storage::kPrivate);
  NodePtr declarator = declarator_of(variant.body, *array);
  if (!declarator) refuse(array->line, fmt::format("'{}' is no longer a local array", array->name));
  return declarator;
}

}  // namespace autotune::rewriter
