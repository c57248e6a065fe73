#include "tuner/launch/injected/python_host.h"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <filesystem>

#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

constexpr const char* kInterpreter = R"(
import os, sys
answer = b"".join(os.fsencode(text) + b"\0" for text in (sys.executable, os.environ.get("PATH", "")))
)";

constexpr const char* kPooledBlocks = R"(
import struct, sys
parts = []
cuda = sys.modules["torch"].cuda
for segment in cuda.memory_snapshot() if cuda.is_initialized() else ():
    address = segment["address"]
    for block in segment["blocks"]:
        if block["state"] != "inactive":
            parts.append(struct.pack("QQ", address, block["size"]))
        address += block["size"]
answer = b"".join(parts)
)";

// These are the same in every Python 3, so no header or library of one version is needed.
template <class Result, class... Parameters>
Result call(const char* name, Parameters... arguments) {
  return reinterpret_cast<Result (*)(Parameters...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

// The bytes that the statements leave in `answer`. Empty if they fail.
std::string ask_python(const char* statements) {
  constexpr int kFileInput = 257;
  if (dlsym(RTLD_DEFAULT, "PyRun_StringFlags") == nullptr || call<int>("Py_IsInitialized") == 0) return {};
  const int state = call<int>("PyGILState_Ensure");
  void* pending[3]{};
  call<void>("PyErr_Fetch", &pending[0], &pending[1], &pending[2]);

  std::string answer;
  void* names = call<void*>("PyDict_New");
  void* result = call<void*>("PyRun_StringFlags", statements, kFileInput, names, names, static_cast<void*>(nullptr));
  if (result != nullptr) {
    void* bytes = call<void*>("PyDict_GetItemString", names, "answer");
    answer.assign(call<const char*>("PyBytes_AsString", bytes), call<std::size_t>("PyBytes_Size", bytes));
  }
  call<void>("Py_DecRef", result);
  call<void>("Py_DecRef", names);

  call<void>("PyErr_Restore", pending[0], pending[1], pending[2]);
  call<void>("PyGILState_Release", state);
  return answer;
}

}  // namespace

std::string python_and_its_path() { return ask_python(kInterpreter); }

std::vector<runtime::DeviceSpan> pooled_blocks() { return records_in<runtime::DeviceSpan>(ask_python(kPooledBlocks)); }

std::string loaded_libraries() {
  std::string list;
  const auto add = [](dl_phdr_info* library, std::size_t, void* to) {
    std::error_code gone;
    const std::string file = std::filesystem::canonical(library->dlpi_name, gone);
    if (!gone) *static_cast<std::string*>(to) += file + '\0';
    return 0;
  };
  dl_iterate_phdr(add, &list);
  return list;
}

}  // namespace autotune::tuner
