// Compares the model's wavefronts and sectors for each request with CUPTI's, and prints a table in Markdown.
//
//   model_accuracy access_patterns.cu
//
// Every kernel in the file takes an output and an input buffer. The exit status is 1 if any figure is over 10% off.
#include <fmt/format.h>

#include <cmath>
#include <iostream>

#include "rewriter/diagnosis.h"
#include "runtime/module.h"
#include "tuner/explain/totals.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/system/files.h"
#include "tuner/system/parallel.h"
#include "tuner/worker/profiler.h"

namespace autotune::tuner {
namespace {

constexpr LaunchShape kShape{.grid = {512}, .block = {256}};
constexpr std::size_t kBufferBytes = std::size_t{32} << 20;
constexpr double kTolerance = 0.1;

struct Subject {
  rewriter::KernelInfo info;
  rewriter::Diagnosis diagnosis;
};

std::vector<Subject> model_all(const rewriter::SourceOptions& source) {
  const std::vector<std::string> names = rewriter::list_kernels(source);
  std::vector<Subject> subjects(names.size());
  in_parallel(names.size(), usable_cores(), [&](std::size_t index) {
    const rewriter::Kernel kernel = rewriter::Kernel::parse(source, names[index]);
    subjects[index] = {kernel.info(), kernel.diagnose({kShape})};
  });
  return subjects;
}

int compare(const std::filesystem::path& file) {
  const runtime::Toolkit toolkit = runtime::Toolkit::find();
  const runtime::Device device = runtime::Device::first();
  const rewriter::SourceOptions source{
      .file = file, .arch = device.arch, .cuda_root = toolkit.root, .clang_resources = private_folder() / "clang"};
  Workspace workspace;
  const FileBuild build = Nvcc(workspace, source).build_original();
  const std::vector<Subject> subjects = model_all(source);

  const runtime::Context context(device);
  const runtime::Module module(build.cubin);
  const Profiler profiler(toolkit, device, context);
  const runtime::DeviceMemory out(kBufferBytes);
  const runtime::DeviceMemory in(kBufferBytes);
  CUdeviceptr buffers[] = {out.span().address, in.span().address};
  void* arguments[] = {&buffers[0], &buffers[1]};

  std::cout << "| Kernel | Global load | Global store | Shared load | Shared store | Largest error "
               "|\n|---|--:|--:|--:|--:|--:|\n";
  std::size_t within = 0;
  for (const auto& [info, diagnosis] : subjects) {
    const runtime::Function function = module.function(find_kernel(build.kernels, info.signature)->mangled);
    const std::vector<Counter> counters = profiler.profile([] {}, [&] { function.launch(kShape, arguments); });
    std::string cells;
    double error = 0;
    for (const Total& total : totals_of(diagnosis, Counters(counters))) {
      const double measured = total.measured.value().units;
      cells += fmt::format(" {} / {:.2f} |", rewriter::ratio_text(total.modelled.units), measured);
      error = std::max(error, std::abs(total.modelled.units / measured - 1));
    }
    within += error <= kTolerance ? 1 : 0;
    std::cout << fmt::format("| `{}` |{} {:.1f}% |\n", info.name, cells, 100 * error) << std::flush;
  }
  std::cout << fmt::format("\n{} of {} kernels are within {:.0f}% on {}.\n", within, subjects.size(), 100 * kTolerance,
                           device.name);
  return within == subjects.size() ? 0 : 1;
}

}  // namespace
}  // namespace autotune::tuner

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("name the file of kernels, such as access_patterns.cu");
  return autotune::tuner::compare(argv[1]);
} catch (const std::exception& error) {
  std::cerr << "model_accuracy: " << error.what() << '\n';
  return 2;
}
