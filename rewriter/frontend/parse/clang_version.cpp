#include "rewriter/clang_version.h"

#include <clang/Basic/Version.h>

namespace autotune::rewriter {

std::string_view clang_version() { return CLANG_VERSION_STRING; }

}  // namespace autotune::rewriter
