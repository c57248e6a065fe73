#include "tuner/cli/compile_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <utility>

#include "rewriter/diagnostics.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using Words = std::vector<std::string>;

// As a shell splits them, without expanding anything.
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

Words split_list(const std::string& list) {
  Words items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

class NvccWords {
 public:
  NvccWords(Words words, const fs::path& folder, BuildFlags& flags, int depth = 0)
      : words_(std::move(words)), folder_(folder), flags_(flags), depth_(depth) {}

  void read() && {
    for (; at_ < words_.size(); ++at_) {
      if (!read_source_flag() && !read_extra_flag()) skip_flag();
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
    if (!folders) folders = value_of("-isystem", "--system-include");
    if (folders) {
      for (const std::string& item : split_list(*folders)) {
        flags_.source.include_dirs.push_back((folder_ / item).lexically_normal());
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
    NvccWords(split_words(read_file(file)), folder_, flags_, depth_ + 1).read();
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

  // The values of flags for other tools are passed over, since they look like nvcc's own.
  void skip_flag() {
    if (is("-G", "--device-debug") || is("-dc", "--device-c") || is("-rdc=true", "--relocatable-device-code=true")) {
      flags_.ignored.push_back(words_[at_]);
    } else if (is("-Xcompiler", "--compiler-options") || is("-Xlinker", "--linker-options")) {
      ++at_;
    }
  }

  Words words_;
  const fs::path& folder_;
  BuildFlags& flags_;
  int depth_;
  std::size_t at_ = 0;
};

struct Command {
  fs::path folder;
  fs::path file;
  Words words;
};

fs::path database_file(const fs::path& database) {
  return fs::is_directory(database) ? database / "compile_commands.json" : database;
}

std::vector<Command> read_commands(const fs::path& database) {
  const fs::path path = database_file(database);
  if (!fs::is_regular_file(path)) {
    throw InputError("there is no " + path.string() + "; CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
  }
  std::vector<Command> commands;
  try {
    for (const nlohmann::json& entry : nlohmann::json::parse(read_file(path))) {
      const fs::path folder = fs::absolute(path).parent_path() / entry.at("directory").get<std::string>();
      commands.push_back(
          {folder, fs::weakly_canonical(folder / entry.at("file").get<std::string>()),
           entry.contains("arguments") ? entry["arguments"].get<Words>() : split_words(entry.at("command"))});
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
  return commands;
}

BuildFlags flags_of(const Command& command) {
  BuildFlags flags{.source = {.file = command.file}};
  NvccWords(command.words, command.folder, flags).read();
  return flags;
}

bool is_cuda(const Command& command) {
  std::string language = command.file.extension() == ".cu" ? "cu" : "";
  for (std::size_t at = 0; at < command.words.size(); ++at) {
    const std::string& word = command.words[at];
    if ((word == "-x" || word == "--x") && at + 1 < command.words.size()) language = command.words[at + 1];
    if (word == "-x=cu" || word == "--x=cu" || word == "-xcuda") language = "cu";
  }
  return language == "cu" || language == "cuda";
}

}  // namespace

void BuildFlags::define(const std::string& definition) {
  undefine(definition.substr(0, definition.find('=')));
  source.defines.push_back(definition);
}

void BuildFlags::undefine(const std::string& name) {
  std::erase_if(source.defines, [&](const std::string& known) { return known.substr(0, known.find('=')) == name; });
}

BuildFlags read_compile_commands(const fs::path& database, const fs::path& file) {
  const fs::path wanted = fs::weakly_canonical(fs::absolute(file));
  for (const Command& command : read_commands(database))
    if (command.file == wanted) return flags_of(command);
  throw InputError(fmt::format("{} has no command for {}. For a kernel in a header, name a file that includes it.",
                               database_file(database).string(), file.string()));
}

std::vector<BuildUnit> list_units(const fs::path& database) {
  std::vector<BuildUnit> units;
  for (const Command& command : read_commands(database)) units.push_back({is_cuda(command), flags_of(command)});
  return units;
}

}  // namespace autotune::tuner
