#include "tests/fuzz/program_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>
#include <set>
#include <sstream>
#include <unordered_map>

#include "tests/support/host_syntax.h"

namespace autotune::fuzz {
namespace {

// Regular expressions are slow, and variants share most of their statements, so each statement is translated once.
class Translator {
 public:
  std::string host_syntax(const std::string& source) {
    std::string text;
    for (std::size_t begin = 0, end = 0; begin < source.size(); begin = end) {
      end = std::min({source.find(";\n", begin), source.find(";\r", begin), source.size() - 1}) + 1;
      const auto [known, is_new] = statements_.try_emplace(source.substr(begin, end - begin));
      if (is_new) known->second = translated(known->first);
      text += known->second;
    }
    return text;
  }

 private:
  static std::string translated(const std::string& statement) {
    static const std::regex launch(R"(\b(\w+(?:<[^<>;]*>)?)<<<([^;]*?)>>>(\([^;]*\));)");
    if (statement.find("<<<") == std::string::npos) return testing::to_host_syntax(statement);
    return testing::to_host_syntax(
        std::regex_replace(statement, launch, R"(::autotune::fuzz::launch("$1", [&] { $1$3; }, $2);)"));
  }

  std::unordered_map<std::string, std::string> statements_;
};

// A macro ends with its unit. A system header must not be included for the first time in a namespace, so it is added
// to `includes`.
std::string unit_text(const std::string& name, const std::string& source, const std::vector<std::string>& defines,
                      std::set<std::string>& includes) {
  std::string text;
  for (std::string define : defines) text += "#define " + define.replace(define.find('='), 1, " ") + "\n";
  text += fmt::format("namespace {0} {{\n#line 1 \"{0}.cu\"\n{1}\n}}\n", name, source);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.find('#') == std::string::npos) continue;
    std::string directive;
    std::string subject;
    std::istringstream(line) >> directive >> subject;
    if (directive == "#define") text += "#undef " + subject.substr(0, subject.find('(')) + "\n";
    if (directive == "#include") includes.insert("#include " + subject + "\n");
  }
  return text;
}

std::string plan_text(std::size_t index, const Setting& setting, const std::string& runners) {
  std::string text = fmt::format("const Contents kBuffers{}[] = {{", index);
  for (const Buffer& each : setting.buffers)
    text += fmt::format("{{{}, {}, {}U}}, ", each.contents.bytes, each.contents.is_real, each.contents.mask);
  text += fmt::format("}};\nconst Call kCalls{}[] = {{", index);
  for (const Call& call : setting.calls) text += to_string(call, setting.buffers.size()) + ",\n";
  return text + fmt::format("}};\nconst Runner kRunners{}[] = {{\n{}}};\n", index, runners);
}

}  // namespace

std::string unit_name(std::size_t variant, int configuration) {
  return fmt::format("unit_{}_{}", variant, configuration);
}

std::string program_text(const std::vector<Variant>& variants, const std::vector<Setting>& settings,
                         const std::vector<Verdicts>& verdicts) {
  Translator translator;
  std::set<std::string> includes;
  std::map<std::pair<std::size_t, int>, std::string> units;
  std::string tables;
  std::string plans;
  for (std::size_t index = 0; index < settings.size(); ++index) {
    const Setting& setting = settings[index];
    std::string runners;
    for (std::size_t variant = 0; variant < variants.size(); ++variant) {
      if (!verdicts[index].contains(variant) || !verdicts[index].at(variant).problems.empty()) {
        runners += "nullptr,\n";
        continue;
      }
      const std::string name = unit_name(variant, setting.configuration);
      if (std::string& unit = units[{variant, setting.configuration}]; unit.empty())
        unit = unit_text(name, translator.host_syntax(variants[variant].source), setting.defines, includes);
      runners += fmt::format("#line 1 \"plan_{}_{}\"\n{}::{},\n", index, variant, name, setting.runner);
    }
    tables += plan_text(index, setting, runners);
    plans += fmt::format("{{kBuffers{0}, {1}, kCalls{0}, {2}, kRunners{0}, {3}}},\n", index, setting.buffers.size(),
                         setting.calls.size(), variants.size());
  }
  std::string text = fmt::format("#include \"tests/fuzz/program/driver.h\"\n{}", fmt::join(includes, ""));
  for (const auto& [key, unit] : units) text += unit;
  return text +
         fmt::format("namespace autotune::fuzz {{\n{}const Plan kPlans[] = {{{}}};\nconst int kPlanCount = {};\n}}\n",
                     tables, plans, settings.size());
}

std::string to_string(const Call& call, std::size_t buffers) {
  std::string pointers;
  for (std::size_t index = 0; index < buffers; ++index)
    pointers += fmt::format("{{{}, {}}}, ", call.pointers[index].buffer, call.pointers[index].offset);
  return fmt::format("{{{{{}, {}, {}}}, {{{}, {}, {}}}, {}, {{{}}}, {{{}}}}}", call.grid.x, call.grid.y, call.grid.z,
                     call.block.x, call.block.y, call.block.z, call.shared_bytes, pointers,
                     fmt::join(call.integers, ", "));
}

}  // namespace autotune::fuzz
