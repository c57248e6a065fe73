// What passes between the tool and the library that it loads into each process of the user's build and program.
#pragma once

namespace autotune::tuner {

// Names the folder that holds the copy of the project, and all that is named below.
inline constexpr const char* kCopyFolderVariable = "CUDA_AUTOTUNE_COPY";
// Set for the build, whose processes must also work in the copy.
inline constexpr const char* kRecordVariable = "CUDA_AUTOTUNE_RECORD";

// Paths, each ended by a zero byte. Nothing in those of the first may change, unless it is in those of the second.
inline constexpr const char* kUsersFile = "users";
inline constexpr const char* kToolsFile = "tools";

// A file for each run of a compiler, whose names sort by time. It holds the working folder and the words, each ended
// by a zero byte. The first words may be assignments, as before a shell's command.
inline constexpr const char* kCommandsFolder = "commands";

// What a process was kept from doing outside, as the end of a sentence.
inline constexpr const char* kStrayedFile = "strayed";

// The first is written as a build starts. The second appears when a process reads a file of the copy that is as new.
inline constexpr const char* kStartedFile = "started";
inline constexpr const char* kUsedFile = "used";

}  // namespace autotune::tuner
