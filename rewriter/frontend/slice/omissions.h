// The parts of a declaration that a slice can do without. Each function gives no span where the text must stay.
#pragma once

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

bool is_host_only(const clang::FunctionDecl& function);

// It needs no return, whatever the function's type.
inline constexpr const char* kNoBody = "{ for (;;) {} }";

Span body_of(const Unit& unit, const clang::FunctionDecl& function);
// The same, if kNoBody can take its place.
Span replaceable_body(const Unit& unit, const clang::FunctionDecl& function);

// NVRTC rejects `__host__`, and takes a function without it for the device's.
Span host_specifier(const Unit& unit, const clang::FunctionDecl& function);

// From after the class's name to its closing brace. A directive in it may go too, unless it changes a macro.
Span removable_body(const Unit& unit, const clang::CXXRecordDecl& record);

// Of a method or a friend that device code cannot call, and that has no bearing on its class's layout.
Span host_members_text(const Unit& unit, const clang::Decl& member);

}  // namespace autotune::rewriter
