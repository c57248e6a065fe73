#include "rewriter/frontend/nesting.h"

#include "rewriter/limits.h"

namespace autotune::rewriter {

void require_shallow(const Unit& unit, const clang::Stmt* code) {
  // Not by recursion, which is what the limit is there to protect.
  std::vector<std::pair<const clang::Stmt*, std::size_t>> pending{{code, 1}};
  while (!pending.empty()) {
    const auto [node, depth] = pending.back();
    pending.pop_back();
    if (node == nullptr) continue;
    if (depth > kMostNesting) {
      const Line line = unit.line(code->getBeginLoc());
      throw OverLimit(fmt::format(
          "{}the code that starts here nests statements and expressions more than {} deep, which is the limit. Each "
          "`else if` and each term of a sum counts, so split the longest chain.",
          line.file != nullptr ? fmt::format("{}:{}: ", line.file->name, line.number) : "", kMostNesting));
    }
    for (const clang::Stmt* child : node->children()) pending.emplace_back(child, depth + 1);
  }
}

}  // namespace autotune::rewriter
