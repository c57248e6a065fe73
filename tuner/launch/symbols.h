// Finding a kernel or a variable in compiled code by its C++ name. Mangled names will not do, because Clang, NVRTC and
// nvcc each mangle static names and anonymous namespaces in their own way.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/kernel_info.h"

namespace autotune::tuner {

// A name that is not mangled comes back as it is.
std::string demangle(const std::string& mangled);

// `name` is a demangled signature or qualified name, from either GCC's demangler or LLVM's.
bool has_name(const std::string& mangled, std::string_view name);

// The function's name without its scopes, template arguments and parameters is `name`.
bool has_unqualified_name(const std::string& mangled, std::string_view name);

// The mangled names of a cubin's variables. Throws std::runtime_error if it is no ELF file.
std::vector<std::string> variables_in(std::string_view cubin);

// A kernel's instructions, with those of the functions that it calls. Empty if the cubin has no such kernel.
std::string_view machine_code(std::string_view cubin, const std::string& mangled);

// The bytes that each symbol starts with, by its C++ name. One that the compiler folded away is left out.
using InitialValues = std::map<std::string, std::string>;
InitialValues initial_values(std::string_view cubin, const std::vector<rewriter::Symbol>& symbols);

std::optional<std::string> find_by_name(const std::vector<std::string>& mangled_names, std::string_view name);

}  // namespace autotune::tuner
