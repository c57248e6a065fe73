// Whether `is_here ? value : 0` can stand for a value that some threads or copies must not compute.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "rewriter/tree/implicit.h"

namespace autotune::rewriter {

// An integer type of the user's naming may be an enum, to which 0 does not convert.
inline bool takes_zero(const Type& type) {
  constexpr std::array<std::string_view, 7> kWords{"char", "short", "int", "long", "unsigned", "signed", "size_t"};
  std::string_view name = type.name;
  if (name.starts_with("std::")) name.remove_prefix(5);
  const bool is_sized = (name.starts_with("int") || name.starts_with("uint")) && name.ends_with("_t");
  const bool is_standard = is_sized || std::ranges::count(kWords, name.substr(0, name.find(' '))) > 0;
  return type.is_arithmetic() && (type.kind != Type::Kind::kInteger || is_standard);
}

// Beside a 0, an object such as a __half would be converted to int, and a braced list would be no expression.
inline bool is_written_as_number(const NodePtr& value) {
  return spelled(value).type->is_arithmetic() && !spelled(value).is(Kind::kList);
}

}  // namespace autotune::rewriter
