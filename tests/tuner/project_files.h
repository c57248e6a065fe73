// A small build to tune as a whole.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/tuner/tool.h"

namespace autotune::testing {

// kTransposeProgram's kernel. `head` is all that comes before its parameters.
inline std::string transpose_kernel(const std::string& head) {
  const std::string program = kTransposeProgram;
  const std::size_t start = program.find("(float* out");
  return head + program.substr(start, program.find("int main") - start);
}

// Of a function with that kernel's parameters.
inline std::string mangled(const std::string& name) { return "_Z" + std::to_string(name.size()) + name + "PfPKfi"; }

inline void write_build(const TempFolder& folder, const std::vector<std::string>& files) {
  nlohmann::json commands = nlohmann::json::array();
  for (const std::string& file : files) {
    const char* compiler = file.ends_with(".cu") ? "nvcc" : "c++";
    commands.push_back({{"directory", folder.path()}, {"file", file}, {"arguments", {compiler, "-c", file}}});
  }
  folder.write("build/compile_commands.json", commands.dump());
}

// One key of each kernel in a project.json or a profile.json.
inline std::vector<nlohmann::json> column(const nlohmann::json& record, const char* key) {
  std::vector<nlohmann::json> values;
  for (const nlohmann::json& kernel : record.at("kernels")) values.push_back(kernel.at(key));
  return values;
}

}  // namespace autotune::testing
