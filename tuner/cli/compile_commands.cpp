#include "tuner/cli/compile_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <utility>

#include "rewriter/diagnostics.h"
#include "rewriter/project.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using rewriter::Language;
using rewriter::ProjectUnit;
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

Language language_of(const Command& command) {
  std::string language = command.file.extension().string().substr(command.file.has_extension() ? 1 : 0);
  for (std::size_t at = 0; at < command.words.size(); ++at) {
    const std::string& word = command.words[at];
    if ((word == "-x" || word == "--x") && at + 1 < command.words.size()) language = command.words[at + 1];
    if (word == "-x=cu" || word == "--x=cu" || word == "-xcuda") language = "cu";
  }
  return language == "cu" || language == "cuda" ? Language::kCuda : language == "c" ? Language::kC : Language::kCpp;
}

// CMake puts the objects of each program and library in a folder of their own, CMakeFiles/NAME.dir.
std::string target_of(const Command& command) {
  const auto flag = std::ranges::find(command.words, "-o");
  if (command.words.end() - flag < 2) return {};
  const std::string object = (command.folder / flag[1]).lexically_normal();
  const std::size_t end = object.find(".dir/", object.find("/CMakeFiles/"));
  return end == std::string::npos ? "" : object.substr(0, end) + ".dir";
}

// The database has no link commands. CMake's generators keep them in these files.
bool has_export_list(const fs::path& links) {
  const std::string text = fs::is_regular_file(links) ? read_file(links) : "";
  return text.find("version-script") != std::string::npos;
}

// A unit whose flags cannot be read has an error, which matters only if it is the one to tune.
struct Reading {
  BuildFlags flags;
  ProjectUnit unit;
};

Reading read_command(const Command& command) {
  Reading reading{{.source = {.file = command.file}},
                  {.language = language_of(command), .target = target_of(command), .hides_kernels_only = true}};
  auto& [flags, unit] = reading;
  try {
    NvccWords(command.words, command.folder, flags, unit).read();
  } catch (const InputError& error) {
    unit.error = error.what();
  }
  unit.source = flags.source;
  if (unit.source.standard.starts_with("gnu++")) unit.source.standard.replace(0, 3, "c");
  if (!unit.source.standard.starts_with("c++")) unit.source.standard = rewriter::SourceOptions().standard;
  unit.nvcc_flags = flags.extra.code_generation;
  std::ranges::copy(flags.extra.nvcc_only, std::back_inserter(unit.nvcc_flags));
  if (unit.is_relocatable) unit.nvcc_flags.emplace_back("-rdc=true");
  return reading;
}

// Each has the project in its flags.
std::vector<Reading> read_database(const fs::path& database) {
  std::vector<Reading> readings;
  const auto project = std::make_shared<rewriter::Project>();
  std::map<fs::path, bool> export_lists;
  for (const Command& command : read_commands(database)) {
    auto& [flags, unit] = readings.emplace_back(read_command(command));
    if (unit.is_position_independent) {
      for (const fs::path& links : {command.folder / "build.ninja", fs::path(unit.target) / "link.txt"}) {
        if (!export_lists.contains(links)) export_lists[links] = has_export_list(links);
        unit.has_export_list |= export_lists[links];
      }
    }
    project->units.push_back(unit);
    flags.source.project = project;
  }
  return readings;
}

BuildFlags flags_of(const Reading& reading) {
  if (!reading.unit.error.empty()) throw InputError(reading.unit.error);
  return reading.flags;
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
  for (const Reading& reading : read_database(database))
    if (reading.unit.source.file == wanted) return flags_of(reading);
  throw InputError(fmt::format("{} has no command for {}. For a kernel in a header, name a file that includes it.",
                               database_file(database).string(), file.string()));
}

std::vector<BuildUnit> list_units(const fs::path& database) {
  std::vector<BuildUnit> units;
  for (const Reading& reading : read_database(database))
    units.push_back({reading.unit.language == Language::kCuda, flags_of(reading)});
  return units;
}

}  // namespace autotune::tuner
