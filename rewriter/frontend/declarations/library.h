// What the toolkit's and the standard library's device functions do. One that the table lacks may do anything.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// Traits, as in node.h, that the table gives a name at global scope. For text that Clang has not parsed, where most
// names are no functions, so one that the table lacks has none.
unsigned traits_by_name(std::string_view name);

// Of a function whose body is not the user's. kUnknown unless the table has its header, its name and its types.
unsigned library_traits(const Unit& unit, const clang::FunctionDecl& function);

// c10::Half or c10::BFloat16, as PyTorch's headers define it. Those headers count as the user's, so that a slice holds
// them. But the types' conversions read themselves through a cast, where the analysis would lose sight of the object.
bool is_pytorch_half(const Unit& unit, clang::QualType type);
// One of their constructors, conversions or compound assignments, which do as __half's do.
bool is_of_pytorch_half(const Unit& unit, const clang::FunctionDecl& function);

// The threads of the block, if it is CUB's sum over them of one integer each, with 32 or 64 bits.
std::optional<std::int64_t> threads_of_integer_sum(const clang::FunctionDecl& function);

// Whether `tie(a, b) = source` only assigns numbers.
bool assigns_tied_numbers(const Unit& unit, const clang::FunctionDecl& tie, clang::QualType source);

// Such as `sqrt` or `expm1f`.
bool is_math_function(std::string_view name);

}  // namespace autotune::rewriter
