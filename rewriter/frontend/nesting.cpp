#include "rewriter/frontend/nesting.h"

#include "rewriter/limits.h"

namespace autotune::rewriter {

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
}

}  // namespace autotune::rewriter
