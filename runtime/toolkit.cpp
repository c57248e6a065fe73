#include "runtime/toolkit.h"

#include <cuda.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "runtime/error.h"
#include "runtime/shared_library.h"

namespace autotune::runtime {

namespace fs = std::filesystem;

namespace {

// conda-forge keeps the programs in the prefix, and the headers and libraries further down.
Toolkit toolkit_in(const fs::path& prefix) {
  const fs::path below = prefix / "targets/x86_64-linux";
  return {!fs::exists(prefix / "include/cuda.h") && fs::exists(below / "include/cuda.h") ? below : prefix};
}

std::vector<fs::path> named_folders() {
  std::vector<fs::path> folders;
  if (const char* path = std::getenv("PATH")) {
    std::istringstream list(path);
    for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  }
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(fs::path(home) / "bin");
  return folders;
}

// NVIDIA's wheels are installed one by one, and other packages bring some of them. Empty if those in `packages` are a
// whole toolkit of one release, and else what is wrong with them.
std::string fault_of_wheels(const fs::path& packages) {
  static const std::regex kRecord(
      R"(nvidia_(cuda_)?(nvcc|nvvm|crt|runtime|nvrtc|cupti)-([0-9]+\.[0-9]+)\..*dist-info)");
  std::map<std::string, std::string> releases;
  std::error_code unreadable;
  for (const fs::path& entry : fs::directory_iterator(packages, unreadable)) {
    const std::string name = entry.filename();
    if (std::smatch parts; std::regex_match(name, parts, kRecord)) releases[parts[2]] = parts[3];
  }
  for (const std::string part : {"nvvm", "crt", "runtime", "nvrtc", "cupti"}) {
    if (!releases.contains(part)) return "NVIDIA's wheels in " + packages.string() + " lack " + part;
    if (releases[part] != releases["nvcc"]) {
      return "NVIDIA's wheels in " + packages.string() + " have nvcc " + releases["nvcc"] + " but " + part + " " +
             releases[part];
    }
  }
  return {};
}

Toolkit first_with_nvcc(std::vector<fs::path> folders) {
  folders.emplace_back("/usr/local/cuda/bin");
  std::string passed_over;
  for (const fs::path& folder : folders) {
    const fs::path nvcc = folder / "nvcc";
    if (access(nvcc.c_str(), X_OK) != 0) continue;
    // A compiler cache can stand on PATH under nvcc's name, with no toolkit around it.
    const Toolkit toolkit = toolkit_in(fs::canonical(nvcc).parent_path().parent_path());
    const int version = fs::exists(toolkit.nvcc()) ? toolkit.version() : 0;
    if (version >= Toolkit::kOldest && version < Toolkit::kFirstUnknown) return toolkit;
    if (version != 0 && passed_over.empty()) passed_over = nvcc.string() + " is of CUDA " + version_text(version);
  }
  const std::string needed = "CUDA " + version_text(Toolkit::kOldest) + " to 13";
  throw Error(passed_over.empty()
                  ? "no CUDA toolkit found: put the nvcc of " + needed + " on PATH, or set CUDA_HOME"
                  : passed_over + ", which is not supported: put the nvcc of " + needed + " on PATH, or set CUDA_HOME");
}

fs::path loaders_nvrtc() try { return SharedLibrary("libnvrtc.so.13").path(); } catch (const Error&) {
  return SharedLibrary("libnvrtc.so.12").path();
}

}  // namespace

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

int Toolkit::version() const {
  constexpr std::string_view kDefinition = "#define CUDA_VERSION ";
  std::ifstream header(root / "include/cuda.h");
  int version = 0;
  for (std::string line; version == 0 && std::getline(header, line);)
    if (line.starts_with(kDefinition)) std::istringstream(line.substr(kDefinition.size())) >> version;
  return version;
}

Toolkit Toolkit::find() { return find_for(fs::read_symlink("/proc/self/exe").parent_path().parent_path()); }

Toolkit Toolkit::find_for(const fs::path& prefix) {
  std::vector<fs::path> folders = named_folders();
  folders.push_back(prefix / "lib/cuda-autotune/toolkit/bin");
  const fs::path packages = prefix.parent_path().parent_path();  // where pip has put cuda_autotune/prefix
  const fs::path wheels = packages / "nvidia/cu13/bin";
  if (prefix.parent_path().filename() != "cuda_autotune") return first_with_nvcc(std::move(folders));
  const bool has_nvcc = fs::exists(wheels / "nvcc");
  const std::string fault = has_nvcc ? fault_of_wheels(packages) : "";
  if (fault.empty()) folders.push_back(wheels);
  try {
    return first_with_nvcc(std::move(folders));
  } catch (const Error& error) {
    throw Error(error.what() + std::string(", or run pip install 'cuda-autotune[toolkit]'") +
                (fault.empty() ? "" : ". " + fault));
  }
}

Toolkit Toolkit::find_for_nvrtc() try { return first_with_nvcc(named_folders()); } catch (const Error&) {
  const auto has_headers = [](const fs::path& folder) { return fs::exists(folder / "include/math_constants.h"); };
  if (const char* home = std::getenv("CUDA_HOME"); home != nullptr && has_headers(toolkit_in(home).root))
    return toolkit_in(home);
  if (has_headers("/usr/local/cuda")) return {"/usr/local/cuda"};
  const fs::path nvrtc = loaders_nvrtc();
  if (has_headers(nvrtc.parent_path().parent_path())) return {nvrtc.parent_path().parent_path()};
  throw Error("NVRTC needs the CUDA toolkit's headers, and there are none beside " + nvrtc.string() +
              ": set CUDA_HOME");
}

fs::path Toolkit::nvcc() const { return fs::weakly_canonical(root / "bin/nvcc"); }

std::string Toolkit::path_for_nvcc() const {
  const char* path = std::getenv("PATH");
  return nvcc().parent_path().string() + ":" + (path != nullptr ? path : "/usr/bin:/bin");
}

fs::path Toolkit::library(std::string_view name) const {
  const int own = version();
  std::string file = "lib" + std::string(name) + ".so." + std::to_string((own != 0 ? own : CUDA_VERSION) / 1000);
  for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
    if (fs::exists(root / folder / file)) return root / folder / file;
  }
  return file;
}

}  // namespace autotune::runtime
