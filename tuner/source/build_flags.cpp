#include "tuner/source/build_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <sstream>
#include <utility>

#include "rewriter/diagnostics.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using rewriter::ProjectUnit;
using Words = std::vector<std::string>;

Words split_list(const std::string& list) {
  Words items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

class NvccWords {
 public:
  NvccWords(Words words, const fs::path& folder, BuildFlags& flags, ProjectUnit& unit, int depth = 0)
      : words_(std::move(words)), folder_(folder), flags_(flags), unit_(unit), depth_(depth) {}

  void read() && {
    for (; at_ < words_.size(); ++at_) {
      if (!read_source_flag() && !read_extra_flag() && !read_link_flag()) skip_flag();
    }
  }

 private:
  bool is(std::string_view short_name, std::string_view long_name) const {
    return words_[at_] == short_name || words_[at_] == long_name;
  }

  // nvcc takes `-name value` and `-name=value`, and `-Xvalue` for names of one letter.
  std::optional<std::string> value_of(const std::string& short_name, const std::string& long_name) {
    const std::string& word = words_[at_];
    if (is(short_name, long_name) && at_ + 1 < words_.size()) return words_[++at_];
    for (const std::string& prefix : {short_name + '=', long_name + '='}) {
      if (word.starts_with(prefix)) return word.substr(prefix.size());
    }
    if (short_name.size() == 2 && word.starts_with(short_name)) return word.substr(2);
    return std::nullopt;
  }

  bool read_source_flag() {
    std::optional<std::string> folders = value_of("-I", "--include-path");
    const bool is_system = !folders;
    if (is_system) folders = value_of("-isystem", "--system-include");
    if (folders) {
      for (const std::string& item : split_list(*folders)) {
        flags_.source.include_dirs.push_back((folder_ / item).lexically_normal());
        if (is_system) unit_.system_dirs.push_back(flags_.source.include_dirs.back());
      }
    } else if (const auto definitions = value_of("-D", "--define-macro")) {
      const bool is_list = definitions->find_first_of("\\\"(") == std::string::npos;
      for (const std::string& item : is_list ? split_list(*definitions) : Words{*definitions}) flags_.define(item);
    } else if (const auto names = value_of("-U", "--undefine-macro")) {
      for (const std::string& item : split_list(*names)) flags_.undefine(item);
    } else if (const auto headers = value_of("-include", "--pre-include")) {
      // One that is not in the build's folder is looked for along the include path.
      for (const std::string& item : split_list(*headers))
        flags_.source.pre_includes.push_back(fs::exists(folder_ / item) ? (folder_ / item).lexically_normal().string()
                                                                        : item);
    } else if (const auto standard = value_of("-std", "--std")) {
      flags_.source.standard = *standard;
    } else if (is("-use_fast_math", "--use_fast_math")) {
      flags_.source.use_fast_math = true;
    } else if (const auto files = value_of("-optf", "--options-file")) {
      for (const std::string& item : split_list(*files)) read_options_file(folder_ / item);
    } else {
      return false;
    }
    return true;
  }

  void read_options_file(const fs::path& file) {
    constexpr int kMostDepth = 16;
    if (!fs::is_regular_file(file)) throw InputError("the build's options file " + file.string() + " is not there");
    if (depth_ == kMostDepth) throw InputError("the build's options file " + file.string() + " includes itself");
    NvccWords(split_words(read_file(file)), folder_, flags_, unit_, depth_ + 1).read();
  }

  // Those that make a cubin for a debugger or a linker are left out, as nvcc's own are.
  void read_ptxas_flags(std::string list) {
    std::ranges::replace(list, ',', ' ');
    for (const std::string& flag : split_words(list)) {
      if (flag == "-g" || flag == "--device-debug" || flag == "-c" || flag == "--compile-only") {
        flags_.ignored.push_back("-Xptxas " + flag);
      } else if (flag != "-v" && flag != "--verbose") {
        flags_.extra.code_generation.push_back("-Xptxas=" + flag);
      }
    }
  }

  bool read_extra_flag() {
    if (const auto list = value_of("-Xptxas", "--ptxas-options")) {
      read_ptxas_flags(*list);
      return true;
    }
    for (const std::string name : {"ftz", "prec-div", "prec-sqrt", "fmad", "maxrregcount"}) {
      if (const auto value = value_of("-" + name, "--" + name)) {
        flags_.extra.code_generation.push_back(fmt::format("--{}={}", name, *value));
        return true;
      }
    }
    for (const std::string name : {"expt-relaxed-constexpr", "expt-extended-lambda", "extended-lambda"}) {
      if (is("-" + name, "--" + name)) {
        flags_.extra.nvcc_only.push_back("--" + name);
        return true;
      }
    }
    return false;
  }

  // Those that say what the linker sees of a kernel.
  bool read_link_flag() {
    const std::string& word = words_[at_];
    if (is("-dc", "--device-c") || value_of("-rdc", "--relocatable-device-code") == "true") {
      flags_.ignored.push_back(word == words_[at_] ? word : word + " true");
      unit_.is_relocatable = unit_.shares_instances = true;
    } else if (const auto is_static = value_of("-static-global-template-stub", "--static-global-template-stub")) {
      unit_.shares_instances |= *is_static == "false";
      if (*is_static == "false") flags_.extra.nvcc_only.emplace_back("--static-global-template-stub=false");
    } else if (const auto hides =
                   value_of("-device-entity-has-hidden-visibility", "--device-entity-has-hidden-visibility")) {
      unit_.hides_kernels_only &= *hides != "false";
    } else {
      // The values of flags for the host compiler are read only here, since they look like nvcc's own.
      const std::optional<std::string> host = value_of("-Xcompiler", "--compiler-options");
      const std::string flags = host.value_or(words_[at_]);
      const auto has = [&](const char* flag) { return flags.find(flag) != std::string::npos; };
      unit_.is_position_independent |= has("-fPIC") || has("-fpic");
      unit_.hides_kernels_only &= !has("-fvisibility=hidden");
      return host.has_value();
    }
    return true;
  }

  void skip_flag() {
    if (is("-G", "--device-debug")) {
      flags_.ignored.push_back(words_[at_]);
    } else if (is("-Xlinker", "--linker-options")) {
      ++at_;
    }
  }

  Words words_;
  const fs::path& folder_;
  BuildFlags& flags_;
  ProjectUnit& unit_;
  int depth_;
  std::size_t at_ = 0;
};

}  // namespace

void BuildFlags::define(const std::string& definition) {
  undefine(definition.substr(0, definition.find('=')));
  source.defines.push_back(definition);
}

void BuildFlags::undefine(const std::string& name) {
  std::erase_if(source.defines, [&](const std::string& known) { return known.substr(0, known.find('=')) == name; });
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
  NvccWords(words, folder, flags, unit).read();
}

}  // namespace autotune::tuner
