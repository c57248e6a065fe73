// What all the diffs in a file share: the namespace of their helpers, and an #include.
#pragma once

#include <string>

#include "rewriter/tunings.h"

namespace autotune::rewriter {

bool has_helper_namespace(const std::string& text, const std::string& name);

// Without the namespaces of which nothing is used any more.
void drop_unused_helpers(Texts& texts);

// Without the #include lines, if no guarded diff is left in the file.
void drop_unused_includes(std::string& text);

}  // namespace autotune::rewriter
