#include "runtime/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "runtime/error.h"

namespace autotune::runtime {

SharedLibrary::SharedLibrary(const std::filesystem::path& path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
  if (handle_ == nullptr) throw Error(dlerror());
}

void* SharedLibrary::find(const char* name) const {
  void* symbol = dlsym(handle_, name);
  if (symbol == nullptr) throw Error(dlerror());
  return symbol;
}

std::filesystem::path SharedLibrary::path() const {
  const link_map* loaded = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) throw Error(dlerror());
  std::error_code ignored;  // an upgrade may have removed the file
  return std::filesystem::weakly_canonical(loaded->l_name, ignored);
}

}  // namespace autotune::runtime
