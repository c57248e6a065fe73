// The template parameters of helpers that have the name of one of the kernel's, and not its meaning.
#pragma once

#include <map>
#include <set>
#include <string>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// By the helper's definition. A parameter to which every call hands on the kernel's is no rival. That is a guess, on
// which only the chance to write a helper out depends.
using RivalParameters = std::map<const clang::FunctionDecl*, std::set<std::string>>;
RivalParameters find_rival_parameters(const Unit& unit, const clang::FunctionDecl& kernel);

}  // namespace autotune::rewriter
