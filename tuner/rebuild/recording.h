// What passes between the tool and the library that it loads into each process of the user's build.
#pragma once

namespace autotune::tuner {

// Names the folder that the build must stay in. It holds the copy of the project, and the two below.
inline constexpr const char* kBuildFolderVariable = "CUDA_AUTOTUNE_BUILD";

// A file for each run of a compiler, whose names sort by time. It holds the working folder and the words, each ended
// by a zero byte. The first words may be assignments, as before a shell's command.
inline constexpr const char* kCommandsFolder = "commands";

// The place outside where a process was about to work or write, and was stopped.
inline constexpr const char* kStrayedFile = "strayed";

}  // namespace autotune::tuner
