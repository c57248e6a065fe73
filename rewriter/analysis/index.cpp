#include "rewriter/analysis/index.h"

#include <algorithm>
#include <utility>

namespace autotune::rewriter {

std::int64_t wrapping_sum(std::int64_t left, std::int64_t right) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) + static_cast<std::uint64_t>(right));
}

std::int64_t wrapping_product(std::int64_t left, std::int64_t right) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) * static_cast<std::uint64_t>(right));
}

std::int64_t truncated(std::int64_t value, std::int64_t bytes, bool is_signed) {
  const std::int64_t spare_bits = 64 - 8 * bytes;
  const std::uint64_t high = static_cast<std::uint64_t>(value) << spare_bits;
  return is_signed ? static_cast<std::int64_t>(high) >> spare_bits : static_cast<std::int64_t>(high >> spare_bits);
}

std::int64_t compute(Op op, std::int64_t left, std::int64_t right) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 32;
  switch (op) {
    case Op::kDivide: return right == 0 ? 0 : right == -1 ? wrapping_product(left, -1) : left / right;
    case Op::kRemainder: return right == 0 || right == -1 ? 0 : left % right;
    case Op::kPower: {
      // It stops growing where a 32-bit counter would have overflowed, so that loops over it still end.
      std::int64_t power = 1;
      for (std::int64_t step = 0; step < std::min<std::int64_t>(right, 64) && power < kHuge; ++step)
        power = wrapping_product(power, left);
      return power;
    }
    case Op::kShiftRight: return left >> std::clamp<std::int64_t>(right, 0, 63);
    case Op::kAnd: return left & right;
    case Op::kOr: return left | right;
    case Op::kXor: return left ^ right;
    case Op::kMin: return std::min(left, right);
    case Op::kMax: return std::max(left, right);
    case Op::kLess: return left < right;
    default: return left == right;
  }
}

Dependence& Dependence::operator|=(const Dependence& other) {
  axes |= other.axes;
  loops.insert(other.loops.begin(), other.loops.end());
  return *this;
}

bool Index::ByAge::operator()(const std::vector<const Atom*>& left, const std::vector<const Atom*>& right) const {
  return std::ranges::lexicographical_compare(left, right, {}, &Atom::age, &Atom::age);
}

Index::Index(std::int64_t constant) { add({}, constant); }

void Index::add(const std::vector<const Atom*>& product, std::int64_t coefficient) {
  std::int64_t& sum = terms_[product];
  sum = wrapping_sum(sum, coefficient);
  if (sum == 0) terms_.erase(product);
}

Index operator+(Index left, const Index& right) {
  for (const auto& [product, coefficient] : right.terms_) left.add(product, coefficient);
  return left;
}

Index operator-(const Index& left, const Index& right) { return left + right * -1; }

Index operator*(const Index& left, const Index& right) {
  Index result;
  for (const auto& [left_atoms, left_coefficient] : left.terms_) {
    for (const auto& [right_atoms, right_coefficient] : right.terms_) {
      std::vector<const Atom*> product;
      std::ranges::merge(left_atoms, right_atoms, std::back_inserter(product), {}, &Atom::age, &Atom::age);
      result.add(product, wrapping_product(left_coefficient, right_coefficient));
    }
  }
  return result;
}

std::int64_t Index::constant_term() const {
  const auto term = terms_.find({});
  return term == terms_.end() ? 0 : term->second;
}

std::optional<std::int64_t> Index::constant() const {
  if (terms_.size() > terms_.count({})) return std::nullopt;
  return constant_term();
}

const Atom* Index::atom() const {
  if (terms_.size() != 1) return nullptr;
  const auto& [product, coefficient] = *terms_.begin();
  return product.size() == 1 && coefficient == 1 ? product[0] : nullptr;
}

const Atom* Index::base() const {
  const Atom* found = nullptr;
  for (const auto& [product, coefficient] : terms_) {
    if (std::ranges::none_of(product, &Atom::is_pointer)) continue;
    if (found || product.size() != 1 || coefficient != 1) return nullptr;
    found = product[0];
  }
  return found;
}

Dependence Index::dependence() const {
  Dependence all;
  for (const auto& [product, coefficient] : terms_)
    for (const Atom* factor : product) all |= factor->dependence;
  return all;
}

std::optional<std::int64_t> Index::stride(const Atom* counter) const {
  const auto term = terms_.find({counter});
  const std::int64_t step = term == terms_.end() ? 0 : term->second;
  const Dependence rest = (*this - Index(counter) * step).dependence();
  const bool is_in_rest = counter->op == Op::kCopy ? (rest.axes & counter->dependence.axes) != 0
                                                   : rest.loops.contains(static_cast<int>(counter->first));
  if (is_in_rest) return std::nullopt;
  return step;
}

Index Index::coefficient(const std::function<bool(const Atom&)>& matches) const {
  Index result;
  for (const auto& [product, number] : terms_) {
    std::vector<const Atom*> rest = product;
    const auto found = std::ranges::find_if(rest, [&](const Atom* atom) { return matches(*atom); });
    if (found == rest.end()) continue;
    rest.erase(found);
    result.add(rest, number);
  }
  return result;
}

void for_each_atom(const Index& index, const std::function<void(const Atom&)>& handle) {
  std::set<const Atom*> seen;
  for (std::vector<const Index*> pending{&index}; !pending.empty();) {
    const Index& next = *pending.back();
    pending.pop_back();
    for (const auto& [product, coefficient] : next.terms()) {
      for (const Atom* atom : product) {
        if (!seen.insert(atom).second) continue;
        handle(*atom);
        for (const Index& operand : atom->operands) pending.push_back(&operand);
      }
    }
  }
}

bool has_atom(const Index& index, const std::function<bool(const Atom&)>& matches) {
  bool is_found = false;
  for_each_atom(index, [&](const Atom& atom) { is_found |= matches(atom); });
  return is_found;
}

Index thread_stride(const Index& index, int axis) {
  return index.coefficient([&](const Atom& atom) { return atom.is(Builtin::kThreadIdx) && atom.second == axis; });
}

Index Atoms::make(Atom atom) {
  const Atom*& known = known_[{atom.op, atom.first, atom.second, atom.bytes, atom.is_signed, atom.is_pointer,
                               atom.variable, atom.operands}];
  if (!known) {
    for (const Index& operand : atom.operands) atom.dependence |= operand.dependence();
    if (atom.op == Op::kAtCopy) atom.dependence.axes &= ~Dependence::copies(atom.first);
    atom.age = atoms_.size();
    known = atoms_.emplace_back(std::make_unique<Atom>(std::move(atom))).get();
  }
  return Index(known);
}

Index Atoms::opaque(Dependence dependence, bool is_pointer) {
  if (dependence.axes & (Dependence::kThreads | Dependence::kCopy)) dependence.axes |= Dependence::kIrregular;
  return make({.first = static_cast<std::int64_t>(atoms_.size()),
               .is_pointer = is_pointer,
               .dependence = std::move(dependence)});
}

Index Atoms::apply(Op op, std::vector<Index> operands) {
  const std::optional<std::int64_t> left = operands[0].constant();
  const std::optional<std::int64_t> right = operands[1].constant();
  if (op == Op::kSelect) {
    // A constant condition is not folded: it may be a macro that the next build sets otherwise.
    if (operands[1] == operands[2]) return operands[1];
    if (const Atom* base = operands[1].base(); base && base == operands[2].base())
      return Index(base) + apply(op, {operands[0], operands[1] - Index(base), operands[2] - Index(base)});
    const bool is_pointer = operands[1].base() || operands[2].base();
    return make({.op = op, .operands = std::move(operands), .is_pointer = is_pointer});
  }
  if (left && right) return compute(op, *left, *right);
  return make({.op = op, .operands = std::move(operands)});
}

Index Atoms::at_copy(const Index& value, int axis_bit, std::int64_t copy) {
  // The copy of a sum is the sum of the copies, which keeps an address's base in sight.
  const Atom* base = value.base();
  const Index fixed = base && !(base->dependence.axes & Dependence::kCopy) ? Index(base) : 0;
  return fixed + make({.op = Op::kAtCopy, .operands = {value - fixed, copy}, .first = axis_bit});
}

Index Atoms::recombined(Index index) {
  for (const auto& [product, coefficient] : Index::Terms(index.terms())) {
    if (product.size() != 1 || product[0]->op != Op::kRemainder || !product[0]->operands[1].constant()) continue;
    const std::vector<Index>& operands = product[0]->operands;
    const Index quotient = apply(Op::kDivide, operands);
    const auto whole = index.terms().find({quotient.atom()});
    if (whole != index.terms().end() && whole->second == wrapping_product(coefficient, operands[1].constant_term()))
      index = index + (operands[0] - quotient * operands[1] - Index(product[0])) * coefficient;
  }
  return index;
}

Index Atoms::bounded(const Index& index) {
  constexpr std::size_t kMostTerms = 48;
  constexpr std::size_t kHighestDegree = 8;
  const bool is_small = index.terms().size() <= kMostTerms && std::ranges::all_of(index.terms(), [](const auto& term) {
                          return term.first.size() <= kHighestDegree;
                        });
  return is_small ? recombined(index) : opaque(index.dependence(), index.base() != nullptr);
}

}  // namespace autotune::rewriter
