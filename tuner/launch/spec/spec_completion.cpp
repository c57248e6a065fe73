#include "tuner/launch/spec/spec_completion.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace autotune::tuner {
namespace {

using rewriter::Scalar;

// Near 1, so that neither long products nor quotients leave a float's range.
constexpr double kPlainFloat = 0.5;
constexpr BufferSpec::Random kPlainFloats{0.5, 1.5};
constexpr std::int64_t kLargestPlainInteger = 100;

class Completion {
 public:
  Completion(LaunchSpec given, const rewriter::KernelInfo& kernel) : kernel_(kernel), result_{std::move(given)} {
    for (const rewriter::Parameter& parameter : kernel.parameters) {
      for (const rewriter::PointerField& field : parameter.pointers) {
        elements_[field.name] = &kernel.elements[field.contents.element];
      }
    }
  }

  AnnotatedSpec run(const InitialValues& initial, const InferLaunch& infer) && {
    rewriter::InferredLaunch inferred = infer(facts());
    result_.assumptions = std::move(inferred.assumptions);
    result_.missing = std::move(inferred.missing);
    spec().grid = inferred.facts.grid;
    spec().block = inferred.facts.block;
    spec().shared_bytes = inferred.facts.shared_bytes;
    add_scalars(inferred.facts);
    add_counts(inferred.facts);
    for (auto& [name, buffer] : spec().buffers) add_contents(name, buffer, *elements_.at(name));
    add_symbols(initial);
    for (const auto& [choice, names] : choices_) {
      result_.assumptions.push_back(fmt::format("{}: {}", fmt::join(names, ", "), choice));
    }
    return std::move(result_);
  }

 private:
  LaunchSpec& spec() { return result_.spec; }

  bool is_missing(const std::string& name) const {
    return std::ranges::any_of(result_.missing, [&](const auto& gap) { return gap.name == name; });
  }

  void chose(const std::string& name, const std::string& choice) {
    if (!is_missing(name)) choices_[choice].push_back(name);
  }

  rewriter::LaunchFacts facts() {
    rewriter::LaunchFacts given{spec().grid, spec().block, spec().shared_bytes};
    for (const auto& [name, value] : spec().scalars) {
      if (const auto* integer = std::get_if<std::int64_t>(&value)) given.integers[name] = *integer;
    }
    for (const auto& [name, buffer] : spec().buffers) {
      if (buffer.count) given.elements[name] = *buffer.count;
      if (buffer.from<BufferSpec::Null>() != nullptr) given.elements[name] = 0;
      bool is_filled = buffer.is_filled();
      if (const auto* alias = buffer.from<BufferSpec::Alias>()) {
        const auto target = spec().buffers.find(alias->target);
        is_filled = target != spec().buffers.end() && target->second.is_filled();
        if (target != spec().buffers.end() && target->second.count) {
          given.elements[name] = *target->second.count * bytes_of(alias->target) / bytes_of(name) - buffer.offset;
        }
      }
      if (is_filled) given.filled.push_back(name);
    }
    for (const auto& [name, symbol] : spec().symbols) {
      if (symbol.is_filled()) given.filled.push_back(name);
    }
    return given;
  }

  std::size_t bytes_of(const std::string& pointer) const { return elements_.at(pointer)->bytes; }

  void add_scalars(const rewriter::LaunchFacts& inferred) {
    for (const rewriter::Parameter& parameter : kernel_.parameters) {
      for (const rewriter::ScalarField& field : parameter.scalars) {
        if (!is_floating(field.type)) {
          spec().scalars.try_emplace(field.name, inferred.integers.at(field.name));
        } else if (spec().scalars.try_emplace(field.name, kPlainFloat).second) {
          chose(field.name, fmt::format("{}", kPlainFloat));
        }
      }
    }
  }

  // A buffer whose size is inferred must also hold all that its aliases reach.
  void add_counts(const rewriter::LaunchFacts& inferred) {
    std::map<std::string, std::size_t> needed_bytes;
    for (const auto& [name, element] : elements_) {
      const BufferSpec& buffer = spec().buffers[name];
      const auto* alias = buffer.from<BufferSpec::Alias>();
      std::size_t& needed = needed_bytes[alias != nullptr ? alias->target : name];
      needed = std::max(needed, (inferred.elements.at(name) + (alias != nullptr ? buffer.offset : 0)) * element->bytes);
    }
    for (auto& [name, buffer] : spec().buffers) {
      if (buffer.count || !buffer.owns_memory()) continue;
      buffer.count = std::max<std::size_t>(1, (needed_bytes[name] + bytes_of(name) - 1) / bytes_of(name));
    }
  }

  void add_contents(const std::string& name, BufferSpec& buffer, const rewriter::Element& element) {
    if (buffer.is_filled()) return;
    if (!element.pointers.empty() && !is_missing(name)) {
      result_.missing.push_back(
          {name, "it holds pointers, which a spec can only leave null; capture a launch instead"});
    }
    const Scalar type = buffer.number_type(element);
    if (type_name(type).empty()) {
      buffer.type = Scalar{Scalar::Kind::kUnsigned, 1};
      buffer.source = BufferSpec::Fill{std::int64_t{0}};
      chose(name, "zeros, for want of a single type of number");
    } else if (is_floating(type)) {
      buffer.source = kPlainFloats;
      chose(name, fmt::format("random from {} to {}", to_double(kPlainFloats.low), to_double(kPlainFloats.high)));
    } else {
      const std::int64_t most = type.kind == Scalar::Kind::kBool ? 1 : kLargestPlainInteger;
      buffer.source = BufferSpec::Random{std::int64_t{0}, most};
      chose(name, fmt::format("random from 0 to {}", most));
    }
  }

  // Floats that start as zeros are most likely the host's to fill, and zeros would hide a wrong variant.
  void add_symbols(const InitialValues& initial) {
    for (const rewriter::Symbol& symbol : kernel_.symbols) {
      const auto value = initial.find(symbol.name);
      if (value == initial.end()) continue;
      const rewriter::Element& element = kernel_.elements[symbol.contents.element];
      const bool is_blank = is_floating(element.scalar) && value->second.find_first_not_of('\0') == std::string::npos;
      if (is_blank || !element.pointers.empty() || is_missing(symbol.name) || spec().symbols.contains(symbol.name)) {
        add_contents(symbol.name, spec().symbols[symbol.name], element);
      } else {
        chose(symbol.name, "as the source initialises it");
      }
    }
  }

  const rewriter::KernelInfo& kernel_;
  AnnotatedSpec result_;
  std::map<std::string, const rewriter::Element*> elements_;  // behind each pointer
  std::map<std::string, std::vector<std::string>> choices_;   // and the names that each was made for
};

}  // namespace

AnnotatedSpec complete(LaunchSpec given, const rewriter::KernelInfo& kernel, const InitialValues& initial,
                       const InferLaunch& infer) {
  return Completion(std::move(given), kernel).run(initial, infer);
}

}  // namespace autotune::tuner
