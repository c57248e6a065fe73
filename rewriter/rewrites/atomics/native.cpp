// native(atomics)
//
//   do {                                           ->   old = ::atomicMax(p, x);
//     seen = old;                                       seen = old;
//     old = atomicCAS(p, seen, max(seen, x));           old = seen;
//   } while (seen != old);
//
// A loop that swaps in `seen + x`, or another operation that has an instruction, runs once: after that instruction,
// which tells it what it would at last have seen. So each variable ends as it did. Each guess must
// be a value that the word has had: with any other, such as `*p & ~1`, the loop waits for another thread.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "rewriter/analysis/definitions.h"
#include "rewriter/emit/code/function_changes.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

bool is_swap(const Node& node) { return node.is(Kind::kCall, "atomicCAS") && (node.traits & kAtomic); }

bool is_word(const Type& type, std::int64_t bytes) {
  return type.kind == Type::Kind::kInteger && !type.is_enum && type.bytes == bytes;
}

// Without parentheses, and conversions that keep all the bits.
NodePtr bits_of(const NodePtr& expression, std::int64_t bytes) {
  const NodePtr& bare = without_parens(expression);
  const bool keeps_bits = bare->is(Kind::kCast) && is_word(*bare->type, bytes) && is_word(*(*bare)[0]->type, bytes);
  return keeps_bits ? bits_of((*bare)[0], bytes) : bare;
}

// The variable whose bits the expression is, or null.
VariablePtr word_in(const NodePtr& expression, std::int64_t bytes) {
  const NodePtr bits = expression ? bits_of(expression, bytes) : nullptr;
  if (!bits || !bits->is(Kind::kLoad)) return nullptr;
  const VariablePtr& variable = without_parens(bits->target())->variable;
  return without_parens(bits->target())->is(Kind::kVariable) && is_own(variable.get()) &&
                 is_word(*variable->type, bytes)
             ? variable
             : nullptr;
}

const NodePtr& without_pointer_casts(const NodePtr& pointer) {
  const NodePtr& bare = without_parens(pointer);
  const bool keeps_address =
      bare->is(Kind::kCast) && (*bare)[0]->type->is_pointer() && (*bare)[0]->type->element->kind != Type::Kind::kRecord;
  return keeps_address ? without_pointer_casts((*bare)[0]) : bare;
}

// Null unless the statement is `variable = value;`.
const Node* assignment_in(const NodePtr& statement) {
  const bool assigns = statement->is(Kind::kExpression) && (*statement)[0]->is(Kind::kAssign, "=") &&
                       (*statement)[0]->target()->is(Kind::kVariable);
  return assigns ? (*statement)[0].get() : nullptr;
}

std::string double_sum_helper(Variant& variant) {
  return variant.helper("add_to_bits", [&](const std::string& name) {
    return fmt::format(
        "// Adds to the double that has these bits, and gives its old ones.\n"
        "template <class @Bits>\n"
        "__device__ __forceinline__ Bits {}(Bits* @bits, double @term) {{\n"
        "#if __CUDA_ARCH__ >= 600\n"
        "  return __double_as_longlong(::atomicAdd(reinterpret_cast<double*>(bits), term));\n"
        "#else\n"
        "  for (Bits @seen = *bits, @guess;;) {{\n"
        "    guess = seen;\n"
        "    seen = ::atomicCAS(bits, guess, __double_as_longlong(term + __longlong_as_double(guess)));\n"
        "    if (seen == guess) return seen;\n"
        "  }}\n"
        "#endif\n"
        "}}",
        name);
  });
}

class SwapLoop {
 public:
  SwapLoop(const NodePtr& loop, const NodePtr& swap)
      : loop_(loop), swap_(swap), bytes_(swap->type->bytes), changed_(effects_of(loop).writes) {}

  // Null if the loop does anything else.
  NodePtr as_instruction(Variant& variant) {
    Nodes statements = without_comments(statements_of(loop_->body()));
    std::erase_if(statements, [](const NodePtr& each) { return each->is(Kind::kEmpty); });
    const Node* last = statements.empty() ? nullptr : assignment_in(statements.back());
    const bool has_result = last && bits_of(last->assigned(), bytes_) == swap_;
    const Node* first = statements.empty() ? nullptr : assignment_in(statements.front());
    const bool reloads = first && effects_of(first->assigned()).reads_memory && effects_of(first->assigned()).is_pure();
    const Nodes definitions(statements.begin() + reloads, statements.end() - has_result);

    Definitions known;
    for (const NodePtr& statement : definitions) {
      const Effects effects = effects_of(statement);
      if (effects.touches_memory() || effects.traits != 0 || effects.jumps() || !is_definition(statement, effects))
        return nullptr;
      known.pass(statement);
    }
    guess_ = word_in(known.meaning_of((*swap_)[1]), bytes_);
    const Node* update = reloads ? first : has_result ? last : nullptr;
    if (!update || !guess_ || update->target()->variable != guess_ || (reloads && !loads_word(first->assigned())) ||
        !is_fixed((*swap_)[0]) || !ends_on_success(known, has_result ? last : nullptr) || carries_more(definitions))
      return nullptr;
    const NodePtr desired = known.meaning_of((*swap_)[2]);
    const NodePtr call = desired ? instruction(variant, bits_of(desired, bytes_)) : nullptr;
    if (!call) return nullptr;

    Nodes once{build::statement(build::assign(build::name(guess_), "=", call))};
    once.insert(once.end(), definitions.begin(), definitions.end());
    if (has_result) once.push_back(with_replaced(statements.back(), swap_, duplicate((*swap_)[1])));
    // What only the swap and the test read must not look unused.
    Variables read = effects_of(build::sequence(once)).reads;
    visit(loop_, [&](const NodePtr& node) {
      if (node->is(Kind::kVariable) && is_own(node->variable.get()) && read.insert(node->variable.get()).second)
        once.push_back(build::statement(
            build::cast(std::make_shared<Type>(Type{.name = "(void)"}), build::value_of(node->variable))));
    });
    return build::block(once);
  }

 private:
  static bool is_definition(const NodePtr& statement, const Effects& effects) {
    return statement->is(Kind::kDeclaration) ? effects.writes == effects.declares
                                             : assignment_in(statement) && effects.writes.size() == 1;
  }

  // Whether the value is the bits that the swap is made on.
  bool loads_word(const NodePtr& value) const {
    NodePtr load = bits_of(value, bytes_);
    if (load->is(Kind::kCall, "__double_as_longlong") && !load->callee) load = without_parens((*load)[0]);
    return load->is(Kind::kLoad) && load->type->bytes == bytes_ &&
           same_expression(without_pointer_casts(build::address(load->target())), without_pointer_casts((*swap_)[0]));
  }

  // Whether an iteration uses anything of the one before, apart from the guess.
  bool carries_more(const Nodes& definitions) const {
    Variables stale = changed_;
    stale.erase(guess_.get());
    for (const NodePtr& statement : definitions) {
      const Effects effects = effects_of(statement);
      if (overlap(effects.reads, stale)) return true;
      for (const Variable* variable : effects.writes) stale.erase(variable);
    }
    return false;
  }

  bool is_fixed(const NodePtr& expression) const {
    const Effects effects = effects_of(expression);
    return effects.is_pure() && !effects.reads_memory && !overlap(effects.reads, changed_);
  }

  // The test is `result != expected`. `stored` is the assignment of the result, if the body has the swap.
  bool ends_on_success(const Definitions& known, const Node* stored) const {
    const NodePtr& test = without_conversions(loop_->condition());
    if (!test->is(Kind::kBinary, "!=")) return false;
    const VariablePtr result = stored ? word_in(build::load(stored->target()), bytes_) : nullptr;
    for (const int side : {0, 1}) {
      const NodePtr& other = (*test)[1 - side];
      const bool is_result =
          stored ? result && word_in((*test)[side], bytes_) == result && !effects_of(other).reads.contains(result.get())
                 : bits_of((*test)[side], bytes_) == swap_;
      if (is_result && word_in(known.meaning_of(other), bytes_) == guess_) return true;
    }
    return false;
  }

  // The operand that is not the old value, if it is the same in each iteration.
  NodePtr operand_of(const NodePtr& operation, const std::function<bool(const NodePtr&)>& is_old) const {
    if (operation->children.size() != 2) return nullptr;
    for (const int side : {0, 1})
      if (is_old((*operation)[side]) && is_fixed((*operation)[1 - side])) return (*operation)[1 - side];
    return nullptr;
  }

  NodePtr instruction(Variant& variant, const NodePtr& desired) const {
    const auto is_guess = [&](const NodePtr& value) { return word_in(value, bytes_) == guess_; };
    const auto call = [&](const std::string& name, const NodePtr& operand) {
      return build::at(swap_->line, build::call(name, {(*swap_)[0], operand}, swap_->type, kAtomic));
    };
    if (desired->is(Kind::kCall, "__double_as_longlong") && !desired->callee) {
      const NodePtr& sum = without_parens((*desired)[0]);
      const NodePtr term = !sum->is(Kind::kBinary, "+") ? nullptr : operand_of(sum, [&](const NodePtr& value) {
        const NodePtr& old = without_parens(value);
        return old->is(Kind::kCall, "__longlong_as_double") && !old->callee && is_guess((*old)[0]);
      });
      // A product might have been fused with the sum.
      if (!term || without_parens(term)->is(Kind::kBinary, "*") || sum->type->bytes != bytes_) return nullptr;
      return call(double_sum_helper(variant), term);
    }
    static const std::map<std::string, std::string> kNames{{"+", "::atomicAdd"},   {"&", "::atomicAnd"},
                                                           {"|", "::atomicOr"},    {"^", "::atomicXor"},
                                                           {"min", "::atomicMin"}, {"max", "::atomicMax"}};
    const bool compares = desired->is(Kind::kCall) && !desired->callee;
    const auto name = kNames.find(desired->text);
    if (name == kNames.end() || !(compares || desired->is(Kind::kBinary)) || !is_word(*desired->type, bytes_) ||
        bytes_ < 4 || (compares && desired->type->is_signed != swap_->type->is_signed))
      return nullptr;
    const NodePtr operand = operand_of(desired, is_guess);
    return operand && is_word(*operand->type, bytes_) ? call(name->second, build::converted(operand, swap_->type))
                                                      : nullptr;
  }

  const NodePtr& loop_;
  const NodePtr& swap_;
  std::int64_t bytes_;
  Variables changed_;
  VariablePtr guess_;  // of the old value, as an iteration starts
};

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "atomics") reject_form(step, kNative.usage);
  const NodePtr before = variant.body;
  change_functions(variant, "native", [&](const Function&, const NodePtr& body) {
    return transform_loops(body, [&](const NodePtr&, const NodePtr& loop, const std::string&) -> NodePtr {
      if (!loop->is(Kind::kDo) || count_nodes(loop, is_swap) != 1) return nullptr;
      return SwapLoop(loop, find_node(loop, is_swap)).as_instruction(variant);
    });
  });
  const NodePtr swap = find_node_or_in_callees(before, is_swap);
  if (variant.body == before)
    refuse(swap ? swap->line : Line{},
           "no do-while loop around atomicCAS adds doubles, or updates an integer as an instruction does");
}

}  // namespace

const Rewrite kNative{"native", "native(atomics)", 1, 1, apply, false};

}  // namespace autotune::rewriter
