// What all the diffs in a file share: the namespace of their helpers, and an #include.
#pragma once

#include <string>

#include "rewriter/tunings.h"

namespace autotune::rewriter {

bool has_helper_namespace(const std::string& text, const std::string& name);

// Gives each namespace's mark the digest of its helpers, unless the user had edited one `before` the diff.
void stamp_helpers(std::string& text, const std::string& before);

// Without the namespaces of which nothing is used any more. One that the user has edited stays.
void drop_unused_helpers(Texts& texts);

// Without the #include lines, if no guarded diff is left in the file.
void drop_unused_includes(std::string& text);

}  // namespace autotune::rewriter
