// The start of a run with --build: the build of a copy, its compile commands, and the user's own constants.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/cli/session.h"
#include "tuner/options/options.h"
#include "tuner/rebuild/project_copy.h"

namespace autotune::tuner {

// Publishes the draft of kProjectBuild, and leaves `options` as they would be with -p for it.
void adopt_commands(Session& session, Options& options);

// Leaves `options` as they would be with -p, and with the constants that won as their settings. The copy is built with
// those. Nothing if it cannot be built, which a note then says. Throws rewriter::InputError if no command is known.
std::optional<ProjectCopy> build_copy(Session& session, Options& options, bool has_gpu,
                                      std::vector<std::string>& notes);

}  // namespace autotune::tuner
