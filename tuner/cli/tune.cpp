#include "tuner/cli/tune.h"

#include <fmt/format.h>

#include <cstdlib>
#include <future>
#include <utility>

#include "runtime/device.h"
#include "runtime/error.h"
#include "tuner/launch/capture.h"
#include "tuner/launch/program.h"
#include "tuner/measure/bench.h"
#include "tuner/measure/finals.h"
#include "tuner/report/console.h"
#include "tuner/report/output_files.h"
#include "tuner/search/ranking.h"
#include "tuner/system/files.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;

rewriter::SourceOptions source_for(const Options& options) {
  rewriter::SourceOptions source = options.source;
  if (!fs::exists(source.file)) throw InputError("there is no file " + source.file.string());
  if (!fs::is_regular_file(source.file)) throw InputError(source.file.string() + " is not a source file");
  source.arch = options.arch.value_or(source.arch);
  source.cuda_root = runtime::Toolkit::find().root;
  source.clang_resources = private_folder() / "clang";
  return source;
}

// One run of the tool. Each step fills in members that the later ones read.
class Run {
 public:
  Run(const Options& options, std::ostream& out) : options_(options), out_(out) {}

  void from_source_to_diff() {
    remove_outputs(options_.out);
    source_ = source_for(options_);
    if (!options_.no_gpu) find_gpu();
    parse_and_build();

    if (report_.gpu) {
      capture();
    } else {
      assume_launch();
    }
    report_.findings = kernel_->findings(launch_);

    if (!gpu_ || original_is_repeatable()) {
      search_variants();
      hold_finals();
    }
    if (gpu_) read_counters();

    report_.seconds = stopwatch_.elapsed().count();
    write_outputs(report_, options_.out);
    print_report(out_, report_, options_.out);
    hand_over();
  }

 private:
  void say(const std::string& line) { out_ << line << '\n' << std::flush; }

  void note(const std::string& line) {
    say(line);
    report_.notes.push_back(line);
  }

  const rewriter::KernelInfo& info() const { return kernel_->info(); }
  Gpu* gpu() { return gpu_ ? &*gpu_ : nullptr; }

  void find_gpu() {
    // The driver would write under ~/.nv, here and in every child. No other thread is running yet.
    setenv("CUDA_CACHE_PATH", workspace_.fresh_path("driver-cache").c_str(), 1);
    runtime::Device device;
    try {
      device = runtime::Device::first();
    } catch (const runtime::Error& error) {
      note(fmt::format("No GPU ({}). Variants are compiled, but not run or timed.", error.what()));
      return;
    }
    source_.arch = options_.arch.value_or(device.arch);
    if (source_.arch.substr(0, source_.arch.find_last_not_of("af") + 1) != device.arch) {
      throw InputError(
          fmt::format("the GPU is {}, so code for {} can only be compiled: add --no-gpu", device.arch, source_.arch));
    }
    report_.gpu = device.name;
  }

  void parse_and_build() {
    say(fmt::format("Building {} for {}", source_.file.string(), report_.gpu.value_or(source_.arch)));
    nvcc_.emplace(workspace_, source_);
    std::future<FileBuild> build = std::async(std::launch::async, [&] { return nvcc_->build_original(); });
    try {
      kernel_ = rewriter::Kernel::parse(source_, options_.entry);
    } catch (const InputError&) {
      build.get();  // if nvcc rejects the file too, its message is the one that the user knows
      throw;
    }
    original_build_ = build.get();
    original_ = original_binary(original_build_, info());

    std::error_code error;
    fs::create_directories(options_.out, error);
    if (error) throw InputError(fmt::format("cannot make the folder {}: {}", options_.out.string(), error.message()));
    report_.entry = info().name;
    report_.file = source_.file;
    report_.arch = source_.arch;
  }

  void capture() {
    if (!kernel_->file_has_main()) {
      throw InputError(
          fmt::format("{} has no main(), so there is no launch to capture. Give the file that launches "
                      "the kernel, or add --no-gpu to analyse this one.",
                      source_.file.string()));
    }
    const runtime::Toolkit toolkit{source_.cuda_root};
    const fs::path folder =
        capture_launch(workspace_, toolkit, {{nvcc_->link(original_build_)}, original_.cubin}, info());
    const Capture captured = load_capture(folder);
    launch_ = {captured.shape, captured.arguments};
    report_.launch = launch_.shape;
    say(fmt::format("Ran the program and captured its first launch of {}: {}, {:.1f} MB of data", info().name,
                    describe(captured.shape), static_cast<double>(captured.total_bytes()) / 1e6));
    gpu_.emplace(workspace_, toolkit, folder);
  }

  void assume_launch() {
    launch_ = kernel_->assumed_launch();
    report_.launch = launch_.shape;
    say(fmt::format("Assuming a launch of {} with {}{}", info().name, describe(launch_.shape),
                    info().block ? " (the block is a launch site's)" : ""));
  }

  bool original_is_repeatable() {
    Baseline baseline;
    try {
      baseline = gpu_->baseline(original_);
    } catch (const VariantFailure& failure) {
      throw InputError(
          fmt::format("{} itself fails when its launch is replayed ({}). It may be at fault, or follow "
                      "pointers that are stored in GPU memory, which are not captured.",
                      info().name, failure.what()));
    }
    if (!baseline.instability.empty()) {
      note(fmt::format("No variant can be verified: {}. It may race, or read a clock.", baseline.instability));
      return false;
    }
    if (!baseline.writes_anything) note("The launch changes no memory, so comparing results proves little.");
    return true;
  }

  void search_variants() {
    CompilePool pool(workspace_, source_);
    Bench bench(*kernel_, launch_, pool, *nvcc_, gpu());
    if (const auto& error = bench.nvrtc_error()) {
      note("NVRTC cannot compile this kernel, so nvcc compiles the variants, which is slower: " + headline(*error));
    }
    say("Searching");
    report_.search =
        search(bench, options_.limits,
               {info().place, usable_cores(), [&](const SearchResult& so_far) { say(describe_progress(so_far)); }});
    if (report_.search.out_of_time) note("The search stopped at its time limit. A larger --budget may find more.");
  }

  void hold_finals() {
    const std::vector<Variant>& variants = report_.search.variants;
    std::vector<std::size_t> ranked = rank(variants);
    if (options_.limits.recipe && variants.size() > 1 && variants[1].viable()) ranked = {1};
    if (ranked.empty()) return;

    say(gpu_ ? "Confirming the best with nvcc" : "Checking the best with nvcc");
    Finals finals({workspace_, *nvcc_, *kernel_, launch_, original_build_, options_.limits.keep_launch, gpu()});
    report_.finalists = finals.run(ranked, report_.search);
    if (!gpu_) {
      if (!report_.finalists.empty()) report_.chosen = 0;
      return;
    }
    std::vector<Contender> contenders;
    contenders.reserve(report_.finalists.size());
    for (const Finalist& finalist : report_.finalists) {
      const Variant& variant = *std::ranges::find(variants, finalist.recipe, &Variant::recipe);
      contenders.push_back({finalist.confirmation->speedup, finalist.diff.changed_lines, variant.modelled_cost});
    }
    report_.chosen = choose_winner(contenders);
  }

  void read_counters() {
    try {
      report_.counters_before = gpu_->profile(original_);
      if (report_.chosen) report_.counters_after = gpu_->profile(report_.winner()->binary);
    } catch (const std::runtime_error& error) {
      note(fmt::format("Hardware counters are not available ({}). The result rests on time alone.", error.what()));
    }
  }

  void hand_over() {
    if (options_.apply && report_.winner() != nullptr) {
      apply_changes(report_.winner()->patch.files);
      say("Applied the diff.");
      return;
    }
    if (options_.apply) say("Nothing was applied: --apply takes only a measured winner.");
    if (report_.chosen) {
      say("To apply: " + apply_command(report_.choice()->diff, diff_file(report_, options_.out), fs::current_path()));
    }
  }

  const Options& options_;
  std::ostream& out_;
  Stopwatch stopwatch_;
  Workspace workspace_;
  rewriter::SourceOptions source_;
  std::optional<Nvcc> nvcc_;
  std::optional<rewriter::Kernel> kernel_;
  FileBuild original_build_;
  Binary original_;
  rewriter::ModelLaunch launch_;
  std::optional<Gpu> gpu_;
  Report report_;
};

}  // namespace

void tune(const Options& options, std::ostream& out) { Run(options, out).from_source_to_diff(); }

void list(const Options& options, std::ostream& out) {
  for (const std::string& name : rewriter::list_kernels(source_for(options))) out << name << '\n';
}

}  // namespace autotune::tuner
