#include "rewriter/frontend/trees/rival_parameters.h"

#include <vector>

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// Whether the type, or its elements, are written as this template parameter.
bool is_written_as(clang::QualType type, const std::string& name) {
  while (type->isPointerType() || type->isArrayType())
    type = type->isPointerType() ? type->getPointeeType() : type->getAsArrayTypeUnsafe()->getElementType();
  const auto* substituted = dyn_cast<clang::SubstTemplateTypeParmType>(type.getTypePtr());
  return substituted && substituted->getReplacedParameter()->getName() == name;
}

class Finder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  Finder(const Unit& unit, const clang::FunctionDecl& kernel) : unit_(unit), pending_{&kernel} {
    for (const clang::NamedDecl* each : *kernel.getPrimaryTemplate()->getTemplateParameters())
      kernels_.emplace(each->getNameAsString(), kernel.getTemplateSpecializationArgs()->get(kernels_.size()));
  }

  RivalParameters find() && {
    while (!pending_.empty()) {
      caller_ = pending_.back();
      pending_.pop_back();
      TraverseStmt(caller_->getBody());
    }
    return std::move(rivals_);
  }

  bool VisitCallExpr(const clang::CallExpr* call) override {
    const clang::FunctionDecl* callee = call->getDirectCallee() ? call->getDirectCallee()->getDefinition() : nullptr;
    if (!callee || !unit_.is_users(callee->getLocation())) return true;
    bool is_new = rivals_.try_emplace(callee).second;
    const clang::FunctionTemplateDecl* pattern = callee->getPrimaryTemplate();
    for (unsigned index = 0; pattern && index < pattern->getTemplateParameters()->size(); ++index) {
      const std::string name = pattern->getTemplateParameters()->getParam(index)->getNameAsString();
      if (kernels_.contains(name) && (rivals_[caller_].contains(name) || !hands_on(*call, index, name)))
        is_new |= rivals_[callee].insert(name).second;
    }
    if (is_new) pending_.push_back(callee);
    return true;
  }

 private:
  bool hands_on(const clang::CallExpr& call, unsigned index, const std::string& name) const {
    const clang::TemplateArgument& given = call.getDirectCallee()->getTemplateSpecializationArgs()->get(index);
    if (!given.structurallyEquals(kernels_.find(name)->second)) return false;
    const auto* callee = dyn_cast<clang::DeclRefExpr>(call.getCallee()->IgnoreImpCasts());
    if (callee && index < callee->getNumTemplateArgs()) {
      const Span word = unit_.spelling_span(callee->template_arguments()[index].getSourceRange().getBegin());
      return word && word.text() == name;
    }
    return given.getKind() != clang::TemplateArgument::Type ||
           llvm::any_of(call.arguments(), [&](const clang::Expr* each) {
             return is_written_as(each->IgnoreImplicit()->getType(), name);
           });
  }

  const Unit& unit_;
  std::multimap<std::string, clang::TemplateArgument> kernels_;  // its arguments, by their parameters
  std::vector<const clang::FunctionDecl*> pending_;
  const clang::FunctionDecl* caller_ = nullptr;
  RivalParameters rivals_;
};

}  // namespace

RivalParameters find_rival_parameters(const Unit& unit, const clang::FunctionDecl& kernel) {
  return kernel.isTemplateInstantiation() && kernel.getPrimaryTemplate() ? Finder(unit, kernel).find()
                                                                         : RivalParameters();
}

}  // namespace autotune::rewriter
