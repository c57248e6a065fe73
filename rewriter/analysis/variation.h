// Why a kernel gives other results each time it runs on the same inputs.
#pragma once

#include <string>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Names each cause that the source shows, with its line. With none left but a race, it says that.
std::string explain_variation(const Function& kernel);

}  // namespace autotune::rewriter
