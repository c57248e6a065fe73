#include "runtime/shared_library.h"

#include <dlfcn.h>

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

}  // namespace autotune::runtime
