// nvcc's command line as a list of options, and what the tool knows of each. One that it does not know may change a
// kernel's code.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace autotune::tuner {

// Who must get a flag.
enum class FlagUse {
  kNobody,      // it chooses a phase or an output
  kLinker,      // nvcc, where it links a file that is a program by itself
  kWholeFiles,  // nvcc, for the user's files: warnings, and the host's optimisation
  kNvcc,        // nvcc. It leaves a kernel's code alone, but for the macros that it defines
  kNvccsCode,   // nvcc, also for screening: it may change a kernel's code, and NVRTC has no equal
  kCompilers,   // nvcc and NVRTC, which spell it alike
  kOwnRule,     // build_flags.cpp or host_flags.cpp reads it
};

struct NvccOption {
  std::string name;  // the long one, or the word itself if it is not known
  std::optional<std::string> value;
  std::optional<FlagUse> use;  // nothing if it is not known

  std::string word() const { return value ? name + '=' + *value : name; }
};

// Without the input files, and with options files read. The host compiler's flags that nvcc forwards are given as
// --compiler-options. Throws rewriter::InputError.
std::vector<NvccOption> parse_nvcc_words(const std::vector<std::string>& words, const std::filesystem::path& folder);

// With the words of each options file that is still there in place of its flag.
std::vector<std::string> with_options_files_read(const std::vector<std::string>& words,
                                                 const std::filesystem::path& folder);

// How many words the flag of nvcc's takes that starts with this one. 0 if it is not known to be one.
std::size_t nvcc_flag_words(const std::string& word);

// `a,b`, where a comma in quotes or after a backslash divides nothing.
std::vector<std::string> split_list(const std::string& list);

}  // namespace autotune::tuner
