// The file's kernels, and the one that --entry names.
#pragma once

#include <string>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

struct Entry {
  const clang::FunctionDecl* function;
  std::string name;  // qualified, with template arguments, and with parameter types or its symbol if it needs them
};

// A template that is never instantiated is listed by its plain name.
std::vector<Entry> all_kernels(const Unit& unit);

// Throws InputError unless exactly one kernel or instantiation matches.
Entry find_entry(const Unit& unit, const std::string& wanted);

// If `wanted` gives a template arguments that no instantiation in the file is spelled with: its qualified name.
std::string missing_instance(const Unit& unit, const std::string& wanted);

// `ns::Scan<int, 512>`
std::string qualified_name(const clang::FunctionDecl& function);

bool defines_main(const Unit& unit);

}  // namespace autotune::rewriter
