#include "rewriter/model/inference/integers.h"

#include <algorithm>
#include <set>
#include <utility>

namespace autotune::rewriter {
namespace {

class Classifier {
 public:
  explicit Classifier(const KernelInfo& info) : info_(info) {
    for (const Parameter& parameter : info.parameters) {
      for (const ScalarField& field : parameter.scalars)
        if (field.type.kind != Scalar::Kind::kFloat && field.type.kind != Scalar::Kind::kBfloat16)
          uses[field.name] = {};
    }
  }

  void read_address(const Index& address) {
    for (const auto& [product, coefficient] : address.terms()) {
      for (const Atom* factor : product) {
        // `in[row * pitch + column]`, with the columns spread over blocks.
        const bool spans_blocks = std::ranges::any_of(address.terms(), [&](const auto& term) {
          return std::ranges::count(term.first, factor) == 0 && std::ranges::any_of(term.first, is_block_position) &&
                 std::ranges::none_of(term.first, is_integer_parameter);
        });
        note(*factor, product.size() == 1 ? IntegerUse::kOffset
                      : spans_blocks      ? IntegerUse::kExtent
                                          : IntegerUse::kPitch);
        // As in `i / width` and `min(x, width - 1)`.
        const bool splits_threads = (factor->dependence.axes & Dependence::kBlocks) && factor->op != Op::kShiftRight &&
                                    factor->op != Op::kPower;
        for (const Index& operand : factor->operands)
          note_all(operand, splits_threads ? IntegerUse::kExtent : IntegerUse::kOther);
      }
    }
  }

  // As in an accessor's `data[row * strides[0] + column * strides[1]]`.
  void read_stride(const Access& access) {
    const Atom* stride = argument_stride(access, [](const Atom& atom) {
      return atom.op == Op::kBuiltin && atom.dependence.axes == Dependence::thread(0);
    });
    bool has_other_stride = false;
    for (const auto& [product, coefficient] : access.address.terms()) {
      const auto moves = [](const Atom* atom) {
        return !atom->dependence.is_same_in_launch() || !atom->dependence.loops.empty();
      };
      if (std::ranges::none_of(product, moves)) continue;
      if (std::ranges::none_of(product, is_integer_parameter)) return;
      has_other_stride |= std::ranges::count(product, stride) == 0;
    }
    if (stride && has_other_stride) note(*stride, IntegerUse::kStride);
  }

  void read_condition(const Index& condition, bool is_of_loop) {
    if (!read_.emplace(condition, is_of_loop).second) return;
    for_each_atom(condition, [&](const Atom& test) {
      if (test.op != Op::kLess || !tests_.emplace(&test, is_of_loop).second) return;
      const Index difference = test.operands[1] - test.operands[0];
      const Dependence dependence = difference.dependence();
      if (!(dependence.axes & Dependence::kBlocks) && !(is_of_loop && !dependence.loops.empty())) return;
      // In `i + offset < n` only n is a bound. In `k = -radius; k <= radius` the radius is one.
      const std::int64_t direction = sign_of_position(difference);
      for (const auto& [product, coefficient] : difference.terms()) {
        const bool is_bound = (coefficient > 0) != (direction > 0);
        const bool bounds_threads = dependence.axes & Dependence::kBlocks;
        for (const Atom* factor : product) {
          if (factor->dependence.axes & (Dependence::kThreads | Dependence::kBlocks)) continue;
          note_all(Index(factor), !is_bound        ? IntegerUse::kOffset
                                  : bounds_threads ? IntegerUse::kExtent
                                                   : IntegerUse::kLoopBound);
        }
      }
    });
  }

  std::map<std::string, IntegerUse> uses;

 private:
  static bool is_block_position(const Atom* atom) { return (atom->dependence.axes & Dependence::kBlocks) != 0; }
  static bool is_integer_parameter(const Atom* atom) { return atom->op == Op::kParameter && !atom->is_pointer; }

  static std::int64_t sign_of_position(const Index& index) {
    std::int64_t of_iteration = 0;
    for (const auto& [product, coefficient] : index.terms()) {
      if (std::ranges::any_of(product, is_block_position)) return coefficient;
      if (std::ranges::any_of(product, [](const Atom* atom) { return !atom->dependence.loops.empty(); }))
        of_iteration = coefficient;
    }
    return of_iteration;
  }

  void note(const Atom& atom, IntegerUse use) {
    const auto known = is_integer_parameter(&atom) ? uses.find(field_name(info_, atom)) : uses.end();
    if (known != uses.end()) known->second = std::max(known->second, use);
  }

  void note_all(const Index& index, IntegerUse use) {
    for (const auto& [product, coefficient] : index.terms()) {
      for (const Atom* atom : product) {
        if (!noted_.emplace(atom, use).second) continue;
        note(*atom, use);
        for (const Index& operand : atom->operands) note_all(operand, use);
      }
    }
  }

  const KernelInfo& info_;
  // Accesses share their conditions, and those their parts.
  std::set<std::pair<Index, bool>> read_;
  std::set<std::pair<const Atom*, bool>> tests_;
  std::set<std::pair<const Atom*, IntegerUse>> noted_;
};

}  // namespace

std::map<std::string, IntegerUse> classify_integers(const KernelInfo& info, const Analysis& analysis) {
  Classifier classifier(info);
  for (const Access& access : analysis.accesses) {
    classifier.read_address(access.address);
    classifier.read_stride(access);
    for (const Control& control : access.context) classifier.read_condition(control.condition, control.loop >= 0);
  }
  for (const auto& [number, loop] : analysis.loops) classifier.read_condition(loop.condition, true);
  return classifier.uses;
}

}  // namespace autotune::rewriter
