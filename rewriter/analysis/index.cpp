#include "rewriter/analysis/index.h"

#include <algorithm>
#include <utility>

#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

void add(Index::Terms& terms, const std::vector<const Atom*>& product, std::int64_t coefficient) {
  Deadline::step();
  const auto term = terms.try_emplace(product).first;
  term->second = wrapping_sum(term->second, coefficient);
  if (term->second == 0) terms.erase(term);
}

}  // namespace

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

const Index::Terms Index::kNoTerms;

Index::Index(std::int64_t constant) {
  if (constant != 0) *this = of({{{}, constant}});
}

Index::Index(const Atom* atom) : Index(of({{{atom}, 1}})) {}

Index Index::of(Terms terms) {
  Index index;
  index.terms_ = std::make_shared<const Terms>(std::move(terms));
  return index;
}

Index operator+(const Index& left, const Index& right) {
  if (left.terms().empty()) return right;
  if (right.terms().empty()) return left;
  Index::Terms sum = left.terms();
  for (const auto& [product, coefficient] : right.terms()) add(sum, product, coefficient);
  return Index::of(std::move(sum));
}

Index operator-(const Index& left, const Index& right) {
  Index::Terms difference = left.terms();
  for (const auto& [product, coefficient] : right.terms()) add(difference, product, wrapping_product(coefficient, -1));
  return Index::of(std::move(difference));
}

Index operator*(const Index& left, const Index& right) {
  if (left.constant() == 1) return right;
  if (right.constant() == 1) return left;
  Index::Terms result;
  for (const auto& [left_atoms, left_coefficient] : left.terms()) {
    for (const auto& [right_atoms, right_coefficient] : right.terms()) {
      std::vector<const Atom*> product;
      std::ranges::merge(left_atoms, right_atoms, std::back_inserter(product), {}, &Atom::age, &Atom::age);
      add(result, product, wrapping_product(left_coefficient, right_coefficient));
    }
  }
  return Index::of(std::move(result));
}

std::int64_t Index::constant_term() const {
  const auto term = terms().find({});
  return term == terms().end() ? 0 : term->second;
}

std::optional<std::int64_t> Index::constant() const {
  if (terms().size() > terms().count({})) return std::nullopt;
  return constant_term();
}

const Atom* Index::atom() const {
  if (terms().size() != 1) return nullptr;
  const auto& [product, coefficient] = *terms().begin();
  return product.size() == 1 && coefficient == 1 ? product[0] : nullptr;
}

const Atom* Index::base() const {
  const Atom* found = nullptr;
  for (const auto& [product, coefficient] : terms()) {
    if (std::ranges::none_of(product, &Atom::is_pointer)) continue;
    if (found || product.size() != 1 || coefficient != 1) return nullptr;
    found = product[0];
  }
  return found;
}

Dependence Index::dependence() const {
  Dependence all;
  for (const auto& [product, coefficient] : terms())
    for (const Atom* factor : product) all |= factor->dependence;
  return all;
}

std::optional<std::int64_t> Index::stride(const Atom* counter) const {
  const auto term = terms().find({counter});
  const std::int64_t step = term == terms().end() ? 0 : term->second;
  const Dependence rest = (*this - Index(counter) * step).dependence();
  const bool is_in_rest = counter->op == Op::kCopy ? (rest.axes & counter->dependence.axes) != 0
                                                   : rest.loops.contains(static_cast<int>(counter->first));
  if (is_in_rest) return std::nullopt;
  return step;
}

Index Index::coefficient(const std::function<bool(const Atom&)>& matches) const {
  Terms result;
  for (const auto& [product, number] : terms()) {
    std::vector<const Atom*> rest = product;
    const auto found = std::ranges::find_if(rest, [&](const Atom* atom) { return matches(*atom); });
    if (found == rest.end()) continue;
    rest.erase(found);
    add(result, rest, number);
  }
  return of(std::move(result));
}

void for_each_atom(const Index& index, const std::function<void(const Atom&)>& handle) {
  std::set<const Atom*> seen;
  for (std::vector<const Index*> pending{&index}; !pending.empty();) {
    const Index& next = *pending.back();
    pending.pop_back();
    for (const auto& [product, coefficient] : next.terms()) {
      for (const Atom* atom : product) {
        if (!seen.insert(atom).second) continue;
        Deadline::step();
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
  constexpr int kGreatestHeight = 1024;
  const Atom*& known = known_[{atom.op, atom.first, atom.second, atom.bytes, atom.is_signed, atom.is_pointer,
                               atom.variable, atom.operands}];
  if (known) return Index(known);
  for (const Index& operand : atom.operands) {
    atom.dependence |= operand.dependence();
    for (const auto& [product, coefficient] : operand.terms())
      for (const Atom* factor : product) atom.height = std::max(atom.height, factor->height + 1);
  }
  if (atom.op == Op::kAtCopy) atom.dependence.axes &= ~Dependence::copies(atom.first);
  atom.age = atoms_.size();
  known = atom.height > kGreatestHeight ? opaque(atom.dependence, atom.is_pointer).atom()
                                        : atoms_.emplace_back(std::make_unique<Atom>(std::move(atom))).get();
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
    if (left) return operands[*left != 0 ? 1 : 2];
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
  const Index given = index;
  for (const auto& [product, coefficient] : given.terms()) {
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
