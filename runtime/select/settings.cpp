#include "runtime/select/settings.h"

#include <cstdlib>
#include <sstream>

namespace autotune::runtime {
namespace {

namespace fs = std::filesystem;

// A set-user-ID program must not write where its caller says.
std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

fs::path cache_folder() {
  if (const std::string own = variable("CUDA_AUTOTUNE_CACHE"); !own.empty()) {
    std::error_code ignored;
    return own == "off" ? fs::path() : fs::absolute(own, ignored);
  }
  fs::path base = variable("XDG_CACHE_HOME");
  if (!base.is_absolute()) base = fs::path(variable("HOME")) / ".cache";
  return base.is_absolute() ? base / "cuda-autotune/choices" : fs::path();
}

// From a list such as `MatMul:2;Scan:pad(a,1);original`. An item that names the kernel beats one that names none.
std::string forced_text(const std::string& kernel) {
  const std::string label = without_spaces(kernel) + ":";
  std::istringstream items(without_spaces(variable("CUDA_AUTOTUNE_VARIANT")));
  std::string for_all;
  for (std::string item; std::getline(items, item, ';');) {
    const std::size_t colon = item.rfind(':');
    if (colon == std::string::npos) for_all = item;
    if (item.substr(0, colon + 1) == label) return item.substr(colon + 1);
  }
  return for_all;
}

}  // namespace

Settings Settings::from_environment(const Description& description) {
  Settings settings{.cache_folder = runtime::cache_folder()};

  const std::string selection = variable("CUDA_AUTOTUNE_SELECT");
  if (selection == "off") settings.selection = Selection::kOff;
  if (selection == "verified") settings.selection = Selection::kVerified;
  if (selection == "unverified") settings.selection = Selection::kUnverified;
  if (!selection.empty() && !settings.selection)
    settings.mistake = "CUDA_AUTOTUNE_SELECT is '" + selection + "', and must be off, verified or unverified";

  const std::string forced = forced_text(description.name);
  std::string offer;
  for (std::size_t index = 0; index < description.variants.size(); ++index) {
    const std::string& recipe = description.variants[index].recipe;
    if (forced == std::to_string(index) || forced == without_spaces(recipe)) settings.forced = index;
    offer += (index == 0 ? "" : "; ") + std::to_string(index) + " or " + recipe;
  }
  if (!forced.empty() && !settings.forced)
    settings.mistake = "CUDA_AUTOTUNE_VARIANT asks for '" + forced + "', and " + description.name + " has: " + offer;

  if (!settings.mistake.empty()) return {.selection = Selection::kOff, .mistake = settings.mistake};
  if (settings.selection == Selection::kOff) settings.forced.reset();
  return settings;
}

}  // namespace autotune::runtime
