#include "tuner/source/build_flags.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <regex>
#include <utility>

#include "rewriter/stable_sort.h"
#include "runtime/toolkit.h"
#include "tuner/source/host_flags.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::CodeTarget;
using rewriter::ProjectUnit;
using Words = std::vector<std::string>;

// nvcc splits the flags for one of its programs at commas, and a shell then splits them again.
Words words_for_program(const std::string& list) {
  Words words;
  for (const std::string& item : split_list(list)) std::ranges::move(split_words(item), std::back_inserter(words));
  return words;
}

// The architectures that a value names. `lto_90` becomes machine code when the program is linked.
Words architectures_in(const std::string& text) {
  static const std::regex kName("(sm|compute|lto)(_[0-9]{2,3}[af]?)");
  Words names;
  for (std::sregex_iterator each(text.begin(), text.end(), kName), end; each != end; ++each)
    names.push_back(((*each)[1] == "compute" ? "compute" : "sm") + each->str(2));
  return names;
}

std::string virtual_name(const std::string& arch) { return "compute" + arch.substr(arch.find('_')); }

// It changed some of nvcc's defaults.
bool has_cuda_13() {
  static const bool has = runtime::Toolkit::find().version() >= 13000;
  return has;
}

class NvccFlags {
 public:
  NvccFlags(const fs::path& folder, BuildFlags& flags, ProjectUnit& unit)
      : folder_(folder), flags_(flags), unit_(unit) {
    unit_.shares_instances = !has_cuda_13();
  }

  // `default_arch` stands where no flag names one.
  void read(const Words& words, const std::string& default_arch) && {
    const std::vector<NvccOption> options = parse_nvcc_words(words, folder_);
    // The preprocessor gets these before nvcc's own.
    Words host;
    for (const NvccOption& option : options)
      if (option.name == "--compiler-options")
        std::ranges::move(words_for_program(*option.value), std::back_inserter(host));
    read_host_flags(host, folder_, flags_, unit_);

    for (const NvccOption& option : options) {
      if (!option.use) {
        read_unknown(option);
      } else if (option.name == "--library-path") {
        for (const std::string& item : split_list(*option.value)) flags_.extra.library_dirs.push_back(folder_ / item);
      } else if (option.use != FlagUse::kOwnRule) {
        read_known(option);
      } else if (!read_source_flag(option.name, option.value.value_or("")) &&
                 !read_target(option.name, option.value.value_or(""))) {
        read_tool_flag(option.name, option.value.value_or(""));
      }
    }
    unit_.hides_kernels_only &= hides_kernels_;
    if (unit_.is_relocatable) {
      unit_.shares_instances = true;
      flags_.pass_on("-rdc=true", FlagUse::kNvccsCode);
      flags_.source.parser_flags.emplace_back("-D__CUDACC_RDC__");
    }
    add_targets(arch_.empty() && flags_.source.targets.empty() ? default_arch : arch_);
  }

 private:
  // With the paths that it may name made absolute, so that confined() finds them.
  std::string located(const std::string& value) const {
    const std::size_t start = value.starts_with('-') ? value.find('=') + 1 : 0;
    const std::string name = value.substr(start);
    const bool is_path =
        !name.starts_with('-') && (name.find('/') != std::string::npos || fs::is_regular_file(folder_ / name));
    return is_path ? value.substr(0, start) + (folder_ / name).string() : value;
  }

  // nvcc itself knows whether it is for the host compiler.
  void read_unknown(NvccOption option) {
    constexpr const char* kForward = "--forward-unknown-to-host-compiler";
    if (std::ranges::count(flags_.extra.nvcc_only, kForward) == 0) flags_.pass_on(kForward, FlagUse::kNvcc);
    if (option.value) option.value = located(*option.value);
    flags_.pass_on(option.word(), FlagUse::kNvccsCode);
  }

  void read_known(const NvccOption& option) {
    static const std::map<std::string, std::string> kForParser{
        {"--device-debug", "-D__CUDACC_DEBUG__"},
        {"--extensible-whole-program", "-D__CUDACC_EWP__"},
        {"--expt-relaxed-constexpr", "-D__CUDACC_RELAXED_CONSTEXPR__"},
        {"--extended-lambda", "-D__CUDACC_EXTENDED_LAMBDA__"},
        {"--expt-extended-lambda", "-D__CUDACC_EXTENDED_LAMBDA__"},
        {"--default-stream=per-thread", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1"},
        {"--no-exceptions", "-fno-exceptions"}};
    const std::string word = option.word();
    flags_.pass_on(word, *option.use);
    if (kForParser.contains(word)) flags_.source.parser_flags.push_back(kForParser.at(word));
    if (option.name == "--ftemplate-depth") flags_.source.parser_flags.push_back(word.substr(1));
    if (option.name == "--static-global-template-stub") unit_.shares_instances = option.value == "false";
    if (option.name == "--device-entity-has-hidden-visibility") hides_kernels_ = option.value != "false";
  }

  bool read_source_flag(const std::string& name, const std::string& value) {
    if (name == "--include-path" || name == "--system-include") {
      for (const std::string& item : split_list(value)) flags_.add_folder(folder_ / item, name == "--system-include");
    } else if (name == "--define-macro") {
      const bool is_list = value.find_first_of("\\\"(") == std::string::npos;
      for (const std::string& item : is_list ? split_list(value) : Words{value}) flags_.define(item);
    } else if (name == "--undefine-macro") {
      for (const std::string& item : split_list(value)) flags_.undefine(item);
    } else if (name == "--pre-include") {
      for (const std::string& item : split_list(value)) flags_.add_header(folder_, item);
    } else if (name == "--std") {
      flags_.set_standard(value);
    } else if (name == "--use_fast_math") {
      flags_.source.use_fast_math = true;
    } else {
      return false;
    }
    return true;
  }

  bool read_target(const std::string& name, const std::string& value) {
    const Words named = architectures_in(value);
    if (name == "--gpu-architecture") {
      arch_ = value;
    } else if (name == "--gpu-code") {
      codes_.insert(codes_.end(), named.begin(), named.end());
    } else if (name == "--generate-code") {
      const Words arch = architectures_in(value.substr(std::min(value.find("arch="), value.size())));
      const std::size_t start = std::min(value.find("code="), value.size());
      for (const std::string& code : architectures_in(value.substr(start, value.find("arch=", start) - start)))
        if (!arch.empty()) flags_.source.targets.push_back({virtual_name(arch.front()), code});
    } else if (name == "--relocatable-device-code" || name == "--device-c" || name == "--device-w") {
      unit_.is_relocatable = value == "true" || name == "--device-c";
    } else if (name == "--dlink-time-opt" || name == "--lto") {
      flags_.ignored.push_back(name);  // it makes the code when the whole program is linked
    } else {
      return false;
    }
    return true;
  }

  // `native` and `all` give the GPU code of its own, as no target at all does.
  void add_targets(const std::string& arch) {
    std::vector<CodeTarget>& targets = flags_.source.targets;
    if (arch == "native" || arch == "all") return targets.clear();
    const Words named = architectures_in(arch != "all-major" ? arch
                                         : has_cuda_13()     ? "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120"
                                                             : "sm_50 sm_60 sm_70 sm_80 sm_90 sm_100 sm_120");
    for (const std::string& each : named) {
      for (const std::string& code : codes_.empty() ? Words{each, virtual_name(each)} : codes_)
        targets.push_back({virtual_name(each), code});
    }
  }

  void read_tool_flag(const std::string& name, const std::string& value) {
    if (name == "--compiler-bindir") {
      const bool is_path = value.find('/') != std::string::npos || fs::is_directory(folder_ / value);
      std::erase_if(flags_.extra.nvcc_only, [](const std::string& flag) { return flag.starts_with("-ccbin="); });
      flags_.pass_on("-ccbin=" + (is_path ? (folder_ / value).string() : value), FlagUse::kNvcc);
    } else if (name == "--libdevice-directory") {
      flags_.pass_on("-ldir=" + (folder_ / value).string(), FlagUse::kNvccsCode);
    } else if (name == "--ptxas-options") {
      read_ptxas_flags(words_for_program(value));
    } else if (name == "--cudafe-options") {
      const bool is_about_messages = value.find("--diag_") != std::string::npos || value == "--display_error_number";
      for (const std::string& word : words_for_program(value))
        flags_.pass_on("-Xcudafe=" + located(word), is_about_messages ? FlagUse::kNvcc : FlagUse::kNvccsCode);
    }
  }

  // NVRTC has ptxas too, but gives no cubin that a debugger or a linker could use, and runs in the user's folder.
  void read_ptxas_flags(const Words& words) {
    for (std::string word : words) {
      if (word == "-v" || word == "--verbose") continue;
      word = word == "--compile-only" ? "-c" : located(word);
      const bool needs_nvcc =
          word == "-g" || word == "--device-debug" || word == "-c" || word.find('/') != std::string::npos;
      // A value must stay behind its flag, in the same list.
      ptxas_needs_nvcc_ |= needs_nvcc;
      flags_.pass_on("-Xptxas=" + word, ptxas_needs_nvcc_ ? FlagUse::kNvccsCode : FlagUse::kCompilers);
    }
  }

  const fs::path& folder_;
  BuildFlags& flags_;
  ProjectUnit& unit_;
  bool hides_kernels_ = has_cuda_13();
  std::string arch_;
  Words codes_;
  bool ptxas_needs_nvcc_ = false;
};

// The command's own assignment, as in `NVCC_APPEND_FLAGS=-G nvcc ...`, or else the environment's.
Words flags_in(const std::string& variable, const Words& before_compiler) {
  for (const std::string& word : before_compiler)
    if (word.starts_with(variable + '=')) return split_words(word.substr(variable.size() + 1));
  const char* value = std::getenv(variable.c_str());
  return split_words(value != nullptr ? value : "");
}

Words with_environment(const Words& before_compiler, const Words& own) {
  Words words = flags_in("NVCC_PREPEND_FLAGS", before_compiler);
  words.insert(words.end(), own.begin(), own.end());
  std::ranges::move(flags_in("NVCC_APPEND_FLAGS", before_compiler), std::back_inserter(words));
  return words;
}

}  // namespace

void BuildFlags::define(const std::string& definition) {
  const std::string name = definition.substr(0, definition.find('='));
  undefine(name);
  std::erase(source.parser_flags, "-U" + name);
  std::erase(extra.nvcc_only, "-U" + name);
  source.defines.push_back(definition);
}

// The macro may also be one that the compiler predefines.
void BuildFlags::undefine(const std::string& name) {
  std::erase_if(source.defines, [&](const std::string& known) { return known.substr(0, known.find('=')) == name; });
  source.parser_flags.push_back("-U" + name);
  pass_on("-U" + name, FlagUse::kNvcc);
}

void BuildFlags::add_folder(const fs::path& folder, bool is_system) {
  source.include_dirs.push_back(folder.lexically_normal());
  if (is_system) extra.system_dirs.push_back(source.include_dirs.back());
  // Compilers search system folders last, wherever the command has them.
  rewriter::sort_stably(source.include_dirs,
                        [&](const std::string& each) { return std::ranges::count(extra.system_dirs, each) > 0; });
}

void BuildFlags::add_header(const fs::path& build_folder, const std::string& header) {
  const fs::path path = (build_folder / header).lexically_normal();
  source.pre_includes.push_back(fs::exists(path) ? path.string() : header);
}

void BuildFlags::set_standard(const std::string& standard) {
  if (const std::size_t at = standard.find("++"); at != std::string::npos) source.standard = 'c' + standard.substr(at);
}

void BuildFlags::pass_on(const std::string& flag, FlagUse use) {
  if (use == FlagUse::kCompilers) extra.code_generation.push_back(flag);
  if (use == FlagUse::kLinker) extra.linker.push_back(flag);
  if (use == FlagUse::kWholeFiles) extra.whole_files.push_back(flag);
  if (use == FlagUse::kNvcc || use == FlagUse::kNvccsCode) extra.nvcc_only.push_back(flag);
  if (use == FlagUse::kNvccsCode) extra.beyond_nvrtc.push_back(flag);
}

Words split_words(const std::string& text) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (c == '\\' && next != '\0' && (quote == 0 || (quote == '"' && (next == '"' || next == '\\' || next == '$')))) {
      words.back() += text[++at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

void read_nvcc_flags(const Words& words, const fs::path& folder, BuildFlags& flags, ProjectUnit& unit) {
  const auto find_program = [&](const char* pattern) {
    return std::ranges::find_if(
        words, [name = std::regex(pattern)](const std::string& word) { return std::regex_match(word, name); });
  };
  const auto nvcc = find_program(R"(([^-=][^=]*/|/)?nvcc(_wrapper|-[0-9.]+)?)");
  const bool is_cuda = unit.language == rewriter::Language::kCuda;
  if (nvcc == words.end() && (!is_cuda || find_program(R"(([^-=][^=]*/|/)?(clang|nvc)\+\+[-0-9]*)") != words.end())) {
    read_host_flags(words, folder, flags, unit);
    // The rest is for a CUDA compiler that the tool does not run.
    if (is_cuda) flags.extra = {.system_dirs = flags.extra.system_dirs};
    return;
  }
  // A wrapper of another name is taken for nvcc. What follows in a shell's line is another command.
  const auto start = nvcc == words.end() ? words.begin() : nvcc;
  const auto end = std::find_if(start, words.end(), [&](const std::string& word) {
    return nvcc != words.end() && (word == "&&" || word == "||" || word == ";" || word == "|" || word == ">");
  });
  NvccFlags(folder, flags, unit)
      .read(with_environment({words.begin(), start}, {start, end}), has_cuda_13() ? "sm_75" : "sm_52");
}

void add_nvcc_flags(const Words& words, BuildFlags& flags) {
  ProjectUnit unit;
  NvccFlags(fs::current_path(), flags, unit).read(words, "native");
}

BuildFlags flags_of_environment() {
  BuildFlags flags;
  add_nvcc_flags(with_environment({}, {"--extended-lambda"}), flags);
  return flags;
}

}  // namespace autotune::tuner
