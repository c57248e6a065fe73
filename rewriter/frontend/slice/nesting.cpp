#include "rewriter/frontend/slice/nesting.h"

#include <algorithm>
#include <map>

#include "rewriter/limits.h"

namespace autotune::rewriter {
namespace {

const clang::FunctionDecl* function_called_by(const clang::Stmt& node) {
  if (const auto* call = llvm::dyn_cast<clang::CallExpr>(&node)) return call->getDirectCallee();
  const auto* construction = llvm::dyn_cast<clang::CXXConstructExpr>(&node);
  return construction ? construction->getConstructor() : nullptr;
}

// Measures nesting as if the user's functions were written out at their calls, which is how walks over a tree meet
// them.
class Depths {
 public:
  explicit Depths(const Unit& unit) : unit_(unit) {}

  // The levels from `node` down. Where they and those above it pass the limit, it stops counting and recursing.
  std::size_t below(const clang::Stmt* node, std::size_t above) {
    if (node == nullptr) return 0;
    std::size_t deepest = 0;
    if (above >= kMostNestingThroughCalls) return 1;
    if (const clang::FunctionDecl* callee = function_called_by(*node);
        callee && unit_.is_users(callee->getLocation())) {
      // A recursive call finds the zero, and is not followed.
      const auto [known, is_new] = of_bodies_.try_emplace(callee->getBody());
      if (is_new) known->second = below(known->first, above + 1);
      deepest = known->second;
    }
    for (const clang::Stmt* child : node->children()) deepest = std::max(deepest, below(child, above + 1));
    return deepest + 1;
  }

 private:
  const Unit& unit_;
  std::map<const clang::Stmt*, std::size_t> of_bodies_;
};

}  // namespace

void require_shallow(const Unit& unit, const clang::Stmt* code) {
  const auto refuse = [&](const std::string& excess) {
    const Line line = unit.line(code->getBeginLoc());
    throw OverLimit((line.file != nullptr ? fmt::format("{}:{}: ", line.file->name, line.number) : "") +
                    "the code that starts here nests " + excess);
  };
  struct Level {
    const clang::Stmt* node;
    std::size_t depth, loops;
  };
  // Not by recursion, which is what the limit is there to protect.
  for (std::vector<Level> pending{{code, 1, 0}}; !pending.empty();) {
    auto [node, depth, loops] = pending.back();
    pending.pop_back();
    if (node == nullptr) continue;
    if (depth > kMostNesting) {
      refuse(
          fmt::format("statements and expressions more than {} deep, which is the limit. Each `else if` and each term "
                      "of a sum counts, so split the longest chain.",
                      kMostNesting));
    }
    if (llvm::isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(node) && ++loops > kMostNestedLoops)
      refuse(fmt::format("loops more than {} deep, which is the limit", kMostNestedLoops));
    for (const clang::Stmt* child : node->children()) pending.push_back({child, depth + 1, loops});
  }
  if (Depths(unit).below(code, 0) > kMostNestingThroughCalls) {
    refuse(
        fmt::format("statements, expressions and the functions that they call more than {} deep, which is the limit. "
                    "Shorten the longest chain of calls.",
                    kMostNestingThroughCalls));
  }
}

}  // namespace autotune::rewriter
