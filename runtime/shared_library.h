#pragma once

#include <filesystem>

namespace autotune::runtime {

// A library loaded for the rest of the process. CUDA's libraries start threads, so unloading them is not safe.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::filesystem::path& path);

  // Throws Error if the library lacks the symbol.
  void* find(const char* name) const;

  // Where the loader found it, with links followed.
  std::filesystem::path path() const;

 private:
  void* handle_;
};

}  // namespace autotune::runtime

// Declares a member that points to the function `name` of `library`, with the type that the function's header gives.
// CUDA's headers rename some functions with macros (cuMemAlloc is cuMemAlloc_v2), so `name` is expanded before it is
// quoted.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define AUTOTUNE_IMPORT(library, name) AUTOTUNE_IMPORT_EXPANDED(library, name)
#define AUTOTUNE_IMPORT_EXPANDED(library, name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(#name))
// NOLINTEND(bugprone-macro-parentheses)
