#include "tuner/measure/nvcc.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "runtime/toolkit.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kLimit{600};

// One of the intermediate files that `nvcc --keep` left, whose names vary between its versions.
std::string read_kept(const fs::path& folder, std::string_view extension) {
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == extension) return read_file(path);
  }
  throw std::runtime_error(fmt::format("nvcc left no {} file in {}", extension, folder.string()));
}

}  // namespace

Nvcc::Nvcc(Workspace& workspace, rewriter::SourceOptions options, ExtraFlags extra)
    : workspace_(workspace), options_(std::move(options)), extra_(std::move(extra)) {}

FileBuild Nvcc::build_original() const {
  std::vector<std::string> flags{"-O2"};  // the program will be run, and may take long to make its inputs
  for (const std::string& folder : options_.include_dirs) flags.push_back("-I" + folder);
  for (const std::string& header : options_.pre_includes) flags.insert(flags.end(), {"-include", header});
  try {
    return build(fs::absolute(options_.file), flags, Contraction::kFused);
  } catch (const VariantFailure& failure) {
    throw rewriter::InputError(fmt::format("nvcc cannot compile {}:\n{}", options_.file.string(), failure.what()));
  }
}

fs::path Nvcc::link(const FileBuild& build) const {
  fs::path program = fs::path(build.object).replace_filename("program");
  const fs::path runtime_library = private_folder().parent_path() / "libcuda-autotune-runtime.a";  // for variants.cuh
  try {
    run({runtime::Toolkit{options_.cuda_root}.nvcc(), "--no-device-link", build.object, runtime_library, "-o",
         program});
  } catch (const VariantFailure& failure) {
    throw rewriter::InputError(fmt::format(
        "nvcc cannot link {} on its own. Build the program yourself, and add -- PROGRAM ARGS to capture from it.\n{}",
        options_.file.string(), failure.what()));
  }
  return program;
}

FileBuild Nvcc::build_patched(const std::vector<fs::path>& files, const std::vector<rewriter::FileChange>& changes,
                              Contraction contraction) const {
  // The copy keeps whole paths, so that an #include such as "../common.h" finds the copied header.
  const fs::path root = workspace_.fresh_path("mirror");
  const auto mirrored = [&](const fs::path& path) {
    return root / fs::weakly_canonical(fs::absolute(path)).relative_path();
  };
  std::set<fs::path> folders{fs::absolute(options_.file).parent_path()};
  for (const fs::path& file : files) {
    write_file(mirrored(file), read_file(file));
    folders.insert(file.parent_path());
  }
  for (const rewriter::FileChange& change : changes) write_file(mirrored(change.path), change.after);

  // Headers that only the host pass includes were not copied, and are found in the real folders.
  std::vector<std::string> flags;
  for (const std::string& folder : options_.include_dirs) {
    flags.push_back("-I" + mirrored(folder).string());
    flags.push_back("-I" + folder);
  }
  for (const fs::path& folder : folders) {
    flags.push_back("-I" + mirrored(folder).string());
    flags.push_back("-I" + folder.string());
  }
  for (const std::string& header : options_.pre_includes) {
    const bool is_copied = fs::path(header).is_absolute() && fs::exists(mirrored(header));
    flags.insert(flags.end(), {"-include", is_copied ? mirrored(header).string() : header});
  }
  return build(mirrored(options_.file), flags, contraction);
}

runtime::Compilation Nvcc::compile_slice(const std::string& source, const std::string& kernel,
                                         Contraction contraction) const {
  const fs::path folder = workspace_.fresh_path("slice");
  const std::string log = run_on_slice(folder, source, kernel, contraction);
  return {read_file(folder / "kernel.cubin"), parse_ptxas_log(log).front().mangled, log};
}

FileBuild Nvcc::build_slice(const rewriter::DeviceCode& code, Contraction contraction) const {
  const fs::path folder = workspace_.fresh_path("slice");
  FileBuild result{.kernels = parse_ptxas_log(run_on_slice(folder, code.source, code.kernel, contraction))};
  result.cubin = read_file(folder / "kernel.cubin");
  add_launch_bounds(result.kernels, read_kept(folder, ".ptx"));
  return result;
}

std::string Nvcc::run_on_slice(const fs::path& folder, const std::string& source, const std::string& kernel,
                               Contraction contraction) const {
  // Taking the kernel's address instantiates it. The names are fixed, because they end up in the cubin.
  write_file(folder / "kernel.cu",
             fmt::format("{}\nvoid* cuda_autotune_entry() {{ return (void*){}; }}\n", source, kernel));
  std::vector<std::string> words = command(contraction);
  words.insert(words.end(),
               {"--keep", "--keep-dir", folder, "-cubin", folder / "kernel.cu", "-o", folder / "kernel.cubin"});
  std::string log = run(std::move(words));
  if (parse_ptxas_log(log).size() != 1) {
    throw VariantFailure(Status::kCompileError, "the device code holds no single kernel");
  }
  return log;
}

std::vector<std::string> Nvcc::command(Contraction contraction) const {
  std::vector<std::string> words = with_contraction(common_flags(options_, extra_), contraction);
  words.insert(words.begin(), {runtime::Toolkit{options_.cuda_root}.nvcc(), "-x", "cu"});
  words.insert(words.end(), extra_.nvcc_only.begin(), extra_.nvcc_only.end());
  return words;
}

std::string Nvcc::run(std::vector<std::string> words) const {
  const Finished finished = workspace_.run({std::move(words)}, kLimit);
  if (!finished.exit) throw VariantFailure(Status::kTimeout, fmt::format("nvcc took over {:g} s", kLimit.count()));
  if (!finished.succeeded()) throw compile_failure(finished.output);
  return finished.output;
}

FileBuild Nvcc::build(const fs::path& file, const std::vector<std::string>& flags, Contraction contraction) const {
  const fs::path folder = workspace_.fresh_path("build");
  fs::create_directory(folder);
  FileBuild result{folder / "program.o"};
  std::vector<std::string> words = command(contraction);
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), {"--keep", "--keep-dir", folder, "-c", file, "-o", result.object});

  result.kernels = parse_ptxas_log(run(std::move(words)));
  result.cubin = read_kept(folder, ".cubin");
  add_launch_bounds(result.kernels, read_kept(folder, ".ptx"));
  return result;
}

}  // namespace autotune::tuner
