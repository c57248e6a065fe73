#include "tuner/cli/versions.h"

#include <fmt/format.h>
#include <nvrtc.h>

#include "rewriter/clang_version.h"
#include "runtime/driver.h"
#include "runtime/error.h"
#include "runtime/shared_library.h"
#include "runtime/toolkit.h"

namespace autotune::tuner {
namespace {

std::string nvrtc_line() try {
  const runtime::Toolkit toolkit = runtime::Toolkit::find();
  const runtime::SharedLibrary library(toolkit.library("nvrtc"));
  AUTOTUNE_IMPORT(library, nvrtcVersion);
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  return fmt::format("NVRTC {}.{}, of the toolkit in {}", major, minor, toolkit.root.string());
} catch (const runtime::Error& error) {
  return fmt::format("No NVRTC: {}", error.what());
}

std::string driver_line() try {
  int version = 0;
  runtime::check(runtime::driver().cuDriverGetVersion(&version), "reading the driver's version");
  return "Driver for CUDA " + runtime::version_text(version);
} catch (const runtime::DriverError& error) {
  return fmt::format("The driver cannot be used: {}", error.what());
} catch (const runtime::Error& error) {
  return fmt::format("No driver: {}", error.what());
}

}  // namespace

std::string component_versions() {
  return fmt::format("Clang {}\n{}\n{}\n", rewriter::clang_version(), nvrtc_line(), driver_line());
}

}  // namespace autotune::tuner
