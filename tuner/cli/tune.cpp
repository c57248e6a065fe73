#include "tuner/cli/tune.h"

#include <fmt/format.h>

#include <future>
#include <utility>

#include "rewriter/inventory.h"
#include "tuner/cache/stored_search.h"
#include "tuner/cli/apply.h"
#include "tuner/cli/cache_scopes.h"
#include "tuner/cli/decision.h"
#include "tuner/cli/device_choice.h"
#include "tuner/cli/diagnosis.h"
#include "tuner/cli/hand_over.h"
#include "tuner/cli/launch_choice.h"
#include "tuner/cli/session.h"
#include "tuner/cli/shipping.h"
#include "tuner/explain/denial.h"
#include "tuner/export/exported_kernel.h"
#include "tuner/launch/program_time.h"
#include "tuner/measure/bench.h"
#include "tuner/measure/cache_state.h"
#include "tuner/measure/finals/caveats.h"
#include "tuner/measure/finals/finals.h"
#include "tuner/report/console.h"
#include "tuner/report/output_files.h"
#include "tuner/report/terminal.h"
#include "tuner/report/text.h"
#include "tuner/search/ranking.h"
#include "tuner/source/earlier_tuning.h"
#include "tuner/source/source_files.h"
#include "tuner/system/files.h"
#include "tuner/system/json.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;

// It lets ordinary compilations end, but not the ten seconds that a fully unrolled kernel can take.
constexpr Seconds kPatienceForExtras{2};

constexpr double kLongestProfiled = 200e3;  // microseconds

// One run of the tool. Each step fills in members that the later ones read.
class Run : private Session {
 public:
  Run(Options options, const Start& start, OutputFolder& folder, std::ostream& terminal)
      : Session(&folder, terminal), options_(std::move(options)), earlier_(start.changes) {
    report_.parameters = start.parameters;
  }

  void from_source_to_diff() {
    source_ = source_for(options_);
    cache_ = measurements_ = open_cache(options_, runtime::Toolkit{source_.cuda_root});
    if (!options_.no_gpu) take_gpu();
    begin_outputs();
    parse_and_build();
    end_stage("build");
    choose_launch();
    const bool can_verify = !gpu_ || original_is_repeatable();
    if (gpu_) choose_cache_state();
    end_stage("launch");
    Explainer explainer(*kernel_, launch_, original_, options_.limits.side_budget());
    if (can_verify && !options_.explain) {
      search_variants();
      explainer.start(report_);
      end_stage("search");
      std::optional<ReorderingTrial> trial;
      if (!options_.limits.may_reorder && !options_.limits.recipe)
        trial.emplace(*bench_, *kernel_, launch_, options_.limits);
      hold_finals();
      if (trial) report_.reordering_gain = trial->finish(report_.search.variants, kPatienceForExtras);
      end_stage("confirm");
    }
    if (gpu_) read_counters();
    report_.explanation = explainer.finish(report_);
    end_stage("explain");
    if (!options_.explain) report_.header = shipping_.finish(*kernel_, options_, source_, report_);
    end_stage("ship");

    if (const std::optional<fs::path> changed = first_changed(files_))
      note(fmt::format("{} changed during the run. The results are for the text that it had before.",
                       changed->string()));
    const std::vector<std::string> on_cache = cache_.notes();
    report_.notes.insert(report_.notes.end(), on_cache.begin(), on_cache.end());

    const auto write = [&] {
      write_outputs(report_, outputs->drafts());
      if (options_.exports) export_kernel(*kernel_, source_, options_.extra_flags, report_, outputs->drafts());
    };
    deliver(write, report_.gpu && report_.diff() ? report_.diff()->text : "", can_verify);
    clear_progress();
    if (options_.verbose || options_.explain) {
      print_report(out, report_, outputs->place_of(kPage), wants_colour());
    } else {
      print_brief(out, report_, outputs->place_of(kPage), diff_place(), wants_colour());
    }
    for (const std::string& line : on_cache) say(line);
    for (const std::string& line : outputs->notes()) say(line);
  }

  Tuned finish() { return hand_over(*this, options_, report_, {earlier_, files_, replaces_tuning_}, info()); }

 private:
  fs::path diff_place() const { return outputs->place_of(diff_file(report_, {})); }

  void progress(const std::string& line, bool is_stage = true) {
    options_.verbose ? say(line) : show_progress(line, is_stage);
  }

  void note(const std::string& line) {
    say(line);
    report_.notes.push_back(line);
  }

  void end_stage(const char* name) {
    const double start = std::exchange(report_.seconds, stopwatch_.elapsed().count());
    report_.stages.emplace_back(name, report_.seconds - start);
  }

  const rewriter::KernelInfo& info() const { return kernel_->info(); }
  rewriter::Order order() const {
    return options_.limits.may_reorder ? rewriter::Order::kFree : rewriter::Order::kKept;
  }
  Gpu* gpu() { return gpu_ ? &*gpu_ : nullptr; }

  void take_gpu() {
    prepare_for_gpu(workspace);
    const FoundGpu found = find_gpu(options_);
    if (!found.device) {
      note(fmt::format("{}. {}", found.why_none,
                       options_.explain ? "Nothing is run." : "Variants are compiled, but not run or timed."));
      return;
    }
    const runtime::Device& device = *found.device;
    source_.arch = options_.arch.value_or(device.arch);
    require_arch(device, source_.arch);
    report_.gpu = device.name;
    if (options_.sanitize)
      sanitizer_.emplace(workspace, runtime::Toolkit{source_.cuda_root}, [this] { gpu_->release(); });
    gpu_bytes_ = device.memory_bytes();
    workspace.gpu_turns().share(device.id());
    measurements_ = for_gpu(cache_, device).revocable();
    report_.multiprocessors = device.multiprocessors;
  }

  void begin_outputs() {
    const auto whole = interruption.hold_off();
    if (options_.explain) {
      outputs->begin(OutputFolder::kNoDiffs);
    } else {
      outputs->begin(report_.gpu ? OutputFolder::kMeasuredDiffs : OutputFolder::kUnmeasuredDiffs,
                     options_.exports ? std::vector<std::string>{kVariants, kExportedSource, kExportedLaunch}
                                      : std::vector<std::string>{kVariants});
    }
  }

  std::future<FileBuild> parse_and_start_build() {
    program_.reset();
    nvcc_.emplace(workspace, source_, options_.extra_flags, cache_);
    program_.emplace(options_, workspace, *nvcc_, outputs->drafts() / kCaptureFolder,
                     [this](const std::string& line) { say(line); });
    std::future<FileBuild> build = std::async(std::launch::async, [&] {
      // A project's build has compiled the file already, and gives the program.
      const bool needs_host_code = !source_.project || (options_.program.empty() && !options_.launch.file);
      FileBuild file = nvcc_->build_original(needs_host_code ? Sides::kBoth : Sides::kDevice);
      program_->start_early(for_source(measurements_, options_, *nvcc_), file);
      return file;
    });
    kernel_ = parse_while_building(source_, options_.entry, build, descendants);
    return build;
  }

  // The texts before any diff of this run. `earlier_` leads there from the disk.
  void start_from(const rewriter::BuildTexts& build, const rewriter::Texts& texts) {
    earlier_ = chained(earlier_, changes_between(build.texts, texts));
    for (const fs::path& file : build.units.at(fs::weakly_canonical(fs::absolute(source_.file))))
      source_.overlay[file] = texts.at(file);
    for (const rewriter::FileChange& change : earlier_) source_.overlay[change.path] = change.after;
  }

  rewriter::Texts texts() const {
    rewriter::Texts texts;
    for (const fs::path& file : kernel_->files())
      texts[file] = source_.overlay.contains(file) ? source_.overlay.at(file) : read_file(file);
    return texts;
  }

  std::future<FileBuild> parse_original() {
    if (!earlier_.empty()) {
      for (const rewriter::FileChange& change : earlier_) source_.overlay[change.path] = change.after;
      const rewriter::BuildTexts read = rewriter::read_build_texts(source_);
      start_from(read, read.texts);
    }
    std::future<FileBuild> build = parse_and_start_build();
    if (options_.explain || tunings_of(*kernel_, texts()).empty()) return build;
    const rewriter::BuildTexts read = rewriter::read_build_texts(source_);
    const rewriter::Texts original = without_tunings_of(*kernel_, read.texts, options_.hand_edits);
    build.wait();
    start_from(read, original);
    replaces_tuning_ = true;
    if (!options_.is_refresh)
      say(info().name + " has been tuned before. This run starts from its original, and replaces that diff.");
    return parse_and_start_build();
  }

  void parse_and_build() {
    progress(fmt::format("Building {} for {}", source_.file.string(), report_.gpu.value_or(source_.arch)));
    if (!options_.ignored_flags.empty()) {
      note(fmt::format("These flags of the build are not used: {}", fmt::join(options_.ignored_flags, " ")));
    }
    std::future<FileBuild> build = parse_original();
    if (options_.exports) require_one_reading(*kernel_, source_, options_.extra_flags);
    files_ = snapshot_of(*kernel_, options_.out / kVariants);
    nvcc_->pin(files_);
    if (!options_.explain)
      original_slice_ = Bench::start_original(*kernel_, pool_.emplace(workspace, source_, options_.extra_flags, cache_),
                                              options_.limits.recipe ? 1 : usable_cores());
    original_ = Original::from(std::move(build), *nvcc_, *kernel_);
    report_.confirms_on_slice = original_.slice.has_value();
    if (!original_.file) {
      note(
          fmt::format("nvcc cannot compile {}, so no launch can be captured from it, and only the kernel's device "
                      "code is built and confirmed: {}",
                      source_.file.string(), headline(original_.file_error)));
    } else if (original_.file->needs_other_units) {
      note(
          fmt::format("The file's device code links only with other units, so {} is built and confirmed apart from it.",
                      info().name));
    } else if (original_.slice) {
      note(fmt::format("The file does not instantiate {}, so it is built and confirmed apart from the file.",
                       info().name));
    }

    if (report_.parameters && report_.parameters->chosen)
      report_.parameters_diff = make_diff(workspace, earlier_, fs::current_path());
    if (!report_.parameters && !options_.limits.recipe && options_.settings.empty())
      report_.suggested_parameters =
          rewriter::constants_worth_searching(texts(), kernel_->device_code({}, kernel_->assumed_launch()).source);
    report_.entry = info().name;
    report_.file = source_.file;
    report_.arch = source_.arch;
    report_.explains_only = options_.explain;
  }

  void choose_launch() {
    LaunchChoice choice = tuner::choose_launch(
        {options_, workspace, runtime::Toolkit{source_.cuda_root}, *program_, *kernel_, original_, gpu_bytes_, *outputs,
         [&](const std::string& name) {
           const auto whole = interruption.hold_off();
           return outputs->publish(name);
         },
         [&](const std::string& line) { say(line); }, [&](const std::string& line) { note(line); }});
    launch_ = std::move(choice.model);
    is_cooperative_ = choice.manner.is_cooperative;
    const auto keep_launch = [&](const char* because) {
      if (!std::exchange(options_.limits.keep_launch, true) && !options_.explain)
        note(fmt::format("The launch is {}, so variants keep it, as with --keep-launch.", because));
    };
    if (!choice.manner.is_plain()) keep_launch("cooperative or in clusters");
    if (choice.is_in_graph && !kernel_->is_redirected_in_graphs())
      keep_launch("in a CUDA graph, where the program may look for the kernel");
    launch_file_ = std::move(choice.file);
    checks_ = std::move(choice.checks);
    for (const Check& check : checks_)
      if (check.inputs.capture != choice.timed.capture) launch_.others.push_back(check.launch);
    report_.launch = launch_.shape;
    report_.launch_source = choice.source;
    if (report_.gpu) gpu_.emplace(workspace, runtime::Toolkit{source_.cuda_root}, choice.timed, measurements_);
    if (gpu_) gpu_->expect_lists(kernel_->appended_lists());
  }

  void choose_cache_state() {
    const std::optional<double> in_program =
        options_.warm_l2 ? std::nullopt : load_program_time(gpu_->inputs().capture);
    report_.warm_l2 = options_.warm_l2.value_or(in_program && is_warm_in_program(*gpu_, original_.binary, *in_program));
    if (report_.warm_l2) gpu_->keep_l2_warm();
  }

  bool original_is_repeatable() {
    Baseline baseline;
    try {
      baseline = gpu_->baseline(original_.binary);
    } catch (const VariantFailure& failure) {
      throw InputError(fmt::format("{} itself fails on this launch ({}). It may be at fault, or {}.", info().name,
                                   failure.what(),
                                   report_.launch_source == "captured"
                                       ? "follow addresses that the capture did not find, as those in plain host memory"
                                       : "need other sizes or values than those in " + launch_file_.string()));
    }
    seconds_per_run_ = baseline.seconds_per_run;
    if (!baseline.instability.empty() && !options_.explain) {
      note(fmt::format("No variant can be verified: {}. {}", baseline.instability, kernel_->why_results_vary()));
      return false;
    }
    if (!options_.explain) report_.checks[kTimedCheck] = baseline.weakness;
    return true;
  }

  Bench& open_bench() try {
    return bench_.emplace(*kernel_, launch_, std::move(original_slice_), *pool_, *nvcc_, gpu(), order());
  } catch (const BrokenSlice&) {
    say("What the kernel runs does not compile alone, so its variants are built with the whole file.");
    rewriter::SourceOptions whole = source_;
    whole.slices_whole_file = true;
    kernel_ = rewriter::Kernel::parse(whole, options_.entry);
    return bench_.emplace(*kernel_, launch_, Bench::start_original(*kernel_, *pool_, 1), *pool_, *nvcc_, gpu(),
                          order());
  }

  void search_variants() {
    Bench& bench = open_bench();

    if (const auto& error = bench.nvrtc_error()) {
      note("NVRTC cannot compile this kernel, so nvcc compiles the variants, which is slower: " + headline(*error));
    }
    const Cache stored = for_search(for_source(measurements_, options_, *nvcc_), *kernel_, files_, launch_,
                                    gpu_ ? gpu_->inputs().capture : "")
                             .within(report_.warm_l2);
    if (std::optional<SearchResult> finished = read_search(stored)) {
      report_.search = *std::move(finished);
    } else {
      progress("Searching");
      report_.search =
          search(bench, options_.limits,
                 {info().place, usable_cores(),
                  [&](const SearchResult& so_far) { progress(describe_progress(so_far), false); },
                  [&](const SearchResult& so_far) { interruption.after_screening(so_far); },
                  [&] { return workspace.gpu_turns().time_waited(); }, [&] { return profile_original(); }});
      write_search(stored, report_.search);
    }
    interruption.after_screening(report_.search);
    if (report_.search.out_of_time) note("The search stopped at its time limit. A larger --budget may find more.");
    if (report_.search.variants.size() > options_.limits.most_variants) {
      note(fmt::format("The search stopped at its limit of {} variants. --only and --skip narrow it.",
                       options_.limits.most_variants));
    }
  }

  // Where counters are denied, read_counters() says so.
  std::optional<rewriter::Bottleneck> profile_original() try {
    if (!gpu_ || 1e6 * seconds_per_run_ > kLongestProfiled) return std::nullopt;
    report_.counters_before = gpu_->profile(original_.binary);
    return bottleneck_of(*kernel_, launch_, report_.counters_before);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }

  void hold_finals() {
    const std::vector<TriedVariant>& variants = report_.search.variants;
    std::vector<std::size_t> ranked = rank(variants);
    if (options_.limits.recipe && variants.size() > 1 && variants[1].viable()) ranked = {1};
    // A recipe has been asked for, whatever its size.
    report_.least_gain = options_.limits.recipe ? options_.least_gain.value_or(kLeastSpeedup) : options_.least_gain;
    const Finals::Setup setup{workspace,
                              *nvcc_,
                              *bench_,
                              *kernel_,
                              launch_,
                              original_,
                              options_.limits.keep_launch,
                              gpu(),
                              checks_,
                              report_.launch_source == "captured" && !options_.exports,
                              sanitizer_ ? &*sanitizer_ : nullptr,
                              report_.least_gain,
                              report_.gpu.value_or(""),
                              earlier_,
                              is_cooperative_};
    shipping_.start(setup, report_.search, ranked);
    // As its own rival, the original shows the noise. With --param it is asked for only to leave the rewrites out.
    if (gpu_ && options_.limits.recipe == rewriter::Recipe() && !report_.parameters) ranked = {0};
    if (ranked.empty()) return;

    progress(gpu_ ? "Confirming the best with nvcc" : "Checking the best with nvcc");
    Shares shares(*bench_, variants);
    if (gpu_) shares.prepare(variants[ranked.front()].recipe);
    Finals finals(setup);
    report_.finalists = finals.run(ranked, report_.search);
    if (std::ranges::any_of(report_.finalists, &Finalist::has_unchecked_host_code))
      note(fmt::format("nvcc cannot compile the host code of {} here, so the diff's was not compiled.",
                       source_.file.string()));
    report_.checks.insert(finals.doubts().begin(), finals.doubts().end());
    if (!gpu_) {
      if (!report_.finalists.empty()) report_.chosen = 0;
      return;
    }
    if (const std::optional<GpuState>& state = finals.gpu_state()) {
      for (const std::string& caveat : timing_caveats(*state, variants.front().cost())) note(caveat);
      if (is_disturbed(*state)) measurements_.revoke();
    }
    report_.withheld = finals.withheld();
    decide(report_);
    interruption.after_finals(report_.winner());
    if (report_.chosen) report_.shares = shares.measure(report_.winner()->recipe, kPatienceForExtras);
  }

  void read_counters() {
    try {
      report_.original_microseconds = time_original(*gpu_, original_, report_);
      if (report_.original_microseconds->median > kLongestProfiled && !options_.explain) {
        note("No counters were read, since the kernel would run for each group of them. --explain reads them.");
        return;
      }
      if (report_.counters_before.empty()) report_.counters_before = gpu_->profile(original_.binary);
      if (report_.chosen) report_.counters_after = gpu_->profile(report_.winner()->binary);
    } catch (const std::runtime_error& error) {
      note(explain_denial(error.what()));
    }
  }

  Options options_;
  std::vector<rewriter::FileChange> earlier_;
  bool replaces_tuning_ = false;
  Stopwatch stopwatch_;
  Cache cache_;
  Cache measurements_;  // the same, for this GPU
  std::optional<std::size_t> gpu_bytes_;
  rewriter::SourceOptions source_;
  std::optional<Nvcc> nvcc_;
  std::optional<ProgramCapture> program_;
  std::optional<rewriter::Kernel> kernel_;
  std::vector<rewriter::FileChange> files_;  // as they were parsed
  std::optional<CompilePool> pool_;
  std::future<Bench::FirstCompilation> original_slice_;
  Original original_;
  rewriter::ModelLaunch launch_;
  bool is_cooperative_ = false;
  double seconds_per_run_ = 0;  // of the original
  fs::path launch_file_;
  std::vector<Check> checks_;
  std::optional<Gpu> gpu_;
  std::optional<Sanitizer> sanitizer_;
  std::optional<Bench> bench_;
  Shipping shipping_;
  Report report_;
};

}  // namespace

rewriter::SourceOptions source_for(const Options& options) {
  require_source_file(options.source.file);
  return ready_to_parse(options.source, options.arch.value_or(options.source.arch));
}

Tuned tune(const Options& options, std::ostream& out, const Start& start) {
  OutputFolder outputs(options.out);
  Tuned tuned;
  guarding(outputs, out, [&] {
    Run run(options, start, outputs, out);
    run.from_source_to_diff();
    tuned = run.finish();
    return tuned.status;
  });
  return tuned;
}

void list(const Options& options, std::ostream& out) {
  const StackGuard guard = guard_parse(options.source.file);
  for (const std::string& name : rewriter::list_kernels(source_for(options))) out << name << '\n';
}

void describe_entry(const Options& options, std::ostream& out) {
  const std::optional<runtime::Device> gpu = options.no_gpu ? std::nullopt : find_gpu(options).device;
  rewriter::SourceOptions source = source_for(options);
  if (gpu) source.arch = options.arch.value_or(gpu->arch);
  const StackGuard guard = guard_parse(source.file);
  out << text_of_json(
      description_of(rewriter::Kernel::parse(source, options.entry), gpu ? std::optional(gpu->name) : std::nullopt));
}

}  // namespace autotune::tuner
