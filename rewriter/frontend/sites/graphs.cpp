#include "rewriter/frontend/sites/graphs.h"

#include <algorithm>

#include "rewriter/frontend/declarations/entry.h"

namespace autotune::rewriter {
namespace {

bool is_about_nodes(llvm::StringRef word) {
  return (word.starts_with("cu") || word.starts_with("CU")) &&
         (word.contains_insensitive("node") || word.contains("CaptureInfo") || word.contains("ExecUpdate"));
}

// Stops at the first use of a function that is declared in the user's files and defined in another unit.
class Callees : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  explicit Callees(const Unit& unit) : unit_(unit) {}

  bool VisitFunctionDecl(const clang::FunctionDecl* it) override {
    return !it->isReferenced() || it->isDefined() || it->isImplicit() || it->isPureVirtual() ||
           !unit_.is_users(it->getFirstDecl()->getLocation());
  }

 private:
  const Unit& unit_;
};

}  // namespace

bool may_look_into_graphs(const Unit& unit) {
  const auto mentions_nodes = [&](const Span& file) {
    return std::ranges::any_of(unit.tokens(file),
                               [](const Unit::Token& token) { return is_about_nodes(token.span.text()); });
  };
  Callees callees(unit);
  return !defines_main(unit) || !unit.missing_headers().empty() ||
         std::ranges::any_of(unit.user_files(), mentions_nodes) ||
         !llvm::all_of(unit.declarations(), [&](const clang::Decl* each) { return callees.TraverseDecl(each); });
}

}  // namespace autotune::rewriter
