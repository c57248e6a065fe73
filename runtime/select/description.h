// The public headers' types, under the library's own names.
#pragma once

#include <cuda_autotune/format1.h>

#include <bitset>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <vector>

namespace autotune::runtime {

using cuda_autotune::Budget;
using cuda_autotune::Buffer;
using cuda_autotune::Choice;
using cuda_autotune::Selection;
using cuda_autotune::detail::Call;
using cuda_autotune::detail::Description;
using cuda_autotune::detail::Plans;
using cuda_autotune::detail::Shape;

// Which variants the application lets run.
struct Permission {
  Selection selection = Selection::kVerified;
  bool allows_reordering = false;
};

// One bit for each of Description::variants.
using VariantSet = std::bitset<std::tuple_size_v<Plans>>;

// The variants of a set, with the best known first.
inline std::vector<std::size_t> in_order(const VariantSet& set, const Description& description) {
  std::vector<std::size_t> variants;
  if (!description.finalists_won && set[0]) variants.push_back(0);
  for (std::size_t index = 1; index < set.size(); ++index)
    if (set[index]) variants.push_back(index);
  if (description.finalists_won && set[0]) variants.push_back(0);
  return variants;
}

inline VariantSet reordering_variants(const Description& description) {
  VariantSet set;
  for (std::size_t index = 0; index < description.variants.size(); ++index)
    set[index] = description.variants[index].reorders;
  return set;
}

// Of an integer or a pointer, without sign extension.
inline std::uint64_t value_of(const Description::Field& field, const Call& call) {
  std::uint64_t value = 0;
  std::memcpy(&value, static_cast<const char*>(call.arguments[1 + field.parameter]) + field.offset, field.bytes);
  return value;
}

}  // namespace autotune::runtime
