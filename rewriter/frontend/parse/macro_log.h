// The tokens that each use of a macro in the user's files gave.
#pragma once

#include <map>
#include <vector>

#include "rewriter/frontend/parse/clang.h"

namespace autotune::rewriter {

class MacroLog {
 public:
  // Takes each token that the parser gets.
  void read(const clang::SourceManager& sources, const clang::Token& token) {
    if (!token.getLocation().isMacroID()) return;
    const clang::SourceLocation use = sources.getExpansionLoc(token.getLocation());
    if (!sources.isInSystemHeader(use)) tokens_[use].push_back(token);
  }

  // `use` is the place of the name of a macro that is in no other's arguments.
  llvm::ArrayRef<clang::Token> tokens_of(clang::SourceLocation use) const {
    const auto known = tokens_.find(use);
    return known == tokens_.end() ? llvm::ArrayRef<clang::Token>() : llvm::ArrayRef(known->second);
  }

 private:
  std::map<clang::SourceLocation, std::vector<clang::Token>> tokens_;
};

}  // namespace autotune::rewriter
