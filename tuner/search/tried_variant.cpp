#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

std::string_view to_string(Status status) {
  switch (status) {
    case Status::kOk: return "ok";
    case Status::kCompiled: return "compiled";
    case Status::kCompileError: return "compile-error";
    case Status::kOverLimit: return "over-limit";
    case Status::kWrong: return "wrong";
    case Status::kFault: return "fault";
    case Status::kTimeout: return "timeout";
    case Status::kDuplicate: return "duplicate";
  }
  return {};
}

std::string_view to_string(Match match) {
  switch (match) {
    case Match::kIdentical: return "identical";
    case Match::kAtomicOrder: return "atomic-order";
    case Match::kFusedMultiplyAdd: return "fused-multiply-add";
    case Match::kReordered: return "reordered";
  }
  return {};
}

}  // namespace autotune::tuner
