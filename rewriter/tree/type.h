// The types of the kernel tree: what the analysis must know of a type, and how to write it again.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace autotune::rewriter {

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Type {
  enum class Kind { kOther, kBool, kInteger, kFloat, kPointer, kArray, kRecord };

  Kind kind = Kind::kOther;
  std::string name;  // in the user's words (a typedef, macro or template parameter), without qualifiers
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;
  bool is_signed = false;
  bool is_const = false;
  bool is_volatile = false;
  bool is_restrict = false;
  bool is_enum = false;
  bool has_standard_name = false;  // the language's or a system header's, which means the same everywhere
  bool is_plain = false;           // may be declared without a value, and assigned or copied as bytes

  // Of a pointer, an array, or a CUDA vector type such as float4.
  TypePtr element;
  std::int64_t extent = 0;  // 0 for a pointer, and for an array of unknown size
  std::string extent_text;

  // Of a struct that is no more than a list of public numbers. Empty for any other.
  struct Member {
    std::string name;
    TypePtr type;
    std::int64_t offset = 0;
  };
  std::vector<Member> members;

  bool is_array() const { return kind == Kind::kArray; }
  bool is_pointer() const { return kind == Kind::kPointer; }
  bool is_vector() const { return kind == Kind::kRecord && element; }
  bool is_integral() const { return kind == Kind::kInteger || kind == Kind::kBool; }
  bool is_arithmetic() const { return is_integral() || kind == Kind::kFloat; }
};

TypePtr bool_type();
TypePtr integer_type(std::string name, int bytes, bool is_signed);
TypePtr int_type();
TypePtr unsigned_type();
TypePtr size_type();
// In the language's own words, which nothing can hide.
TypePtr plain_integer(std::int64_t bytes, bool is_signed);
// The same for a bool, an integer or a float.
TypePtr plain_number(const Type& type);
TypePtr pointer_to(TypePtr element);
TypePtr array_of(TypePtr element, std::int64_t extent, std::string extent_text = {});

// Without const or __restrict__ on the object itself or, for an array, on its elements.
TypePtr assignable(const TypePtr& type);

// The number of array dimensions, and what remains without them.
int rank(const Type& type);
const Type& innermost(const Type& type);

// A declaration such as `const float* name[4]`. With no name, the type as a cast takes it.
std::string declare(const Type& type, const std::string& name = {});

}  // namespace autotune::rewriter
