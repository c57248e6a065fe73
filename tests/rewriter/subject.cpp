#include "tests/rewriter/subject.h"

#include <fmt/format.h>

#include <utility>

#include <regex>
#include "rewriter/diagnosis.h"
#include "runtime/compiler.h"
#include "tests/support/paths.h"
#include "tests/support/reverting.h"

namespace autotune::testing {
namespace {

using rewriter::DiffKind;
using rewriter::parse_recipe;

constexpr const char* kProgram = "program.cu";

// The executor's compiler takes no flags.
std::string with_defines(const std::vector<std::string>& defines, const std::string& source) {
  std::string lines;
  for (std::string define : defines) {
    if (const std::size_t equals = define.find('='); equals != std::string::npos) define[equals] = ' ';
    lines += "#define " + define + "\n";
  }
  return lines + source;
}

}  // namespace

rewriter::SourceOptions source_options(const std::filesystem::path& file) {
  return {.file = file,
          .include_dirs = {test_program_folder().string()},
          .cuda_root = cuda_root(),
          .clang_resources = clang_resources()};
}

Subject::Subject(std::string source, SubjectOptions options)
    : source_(std::move(source)), options_(std::move(options)) {
  for (const auto& [path, text] : options_.headers) folder_.write(path, text);
  rewriter::SourceOptions file = source_options(folder_.write(kProgram, source_));
  file.defines = options_.defines;
  kernel_ = rewriter::Kernel::parse(file, options_.entry);
}

rewriter::Patch Subject::patch(const std::string& recipe, std::optional<DiffKind> kind) const {
  const rewriter::DeviceCode code = kernel_->device_code(parse_recipe(recipe), kernel_->assumed_launch());
  kernel_->verify(parse_recipe(recipe));
  const bool in_place = code.allows_in_place && !code.is_safer_guarded;
  rewriter::Patch patch =
      kernel_->patch(parse_recipe(recipe), kind.value_or(in_place ? DiffKind::kInPlace : DiffKind::kGuarded));
  EXPECT_EQ(fault_in_reverting(*kernel_, parse_recipe(recipe), patch), "") << recipe;
  return patch;
}

std::string Subject::text_after(const rewriter::Patch& patch, const std::string& path) const {
  for (const rewriter::FileChange& change : patch.files)
    if (std::filesystem::equivalent(change.path, folder_.path() / path)) return change.after;
  return read_file(folder_.path() / path);
}

std::string Subject::patched(const std::string& recipe, std::optional<DiffKind> kind) const {
  return text_after(patch(recipe, kind), kProgram);
}

std::string Subject::tuned_code(const std::string& recipe, std::optional<DiffKind> kind) const {
  rewriter::Texts texts{{kProgram, patched(recipe, kind)}};
  for (const rewriter::Tuning& tuning : rewriter::find_tunings(texts)) texts = rewriter::without_record(texts, tuning);
  return std::regex_replace(texts.at(kProgram), std::regex(R"(\b\w*autotuned::)"), "");
}

std::string Subject::patched_header(const std::string& recipe, const std::string& path) const {
  return text_after(patch(recipe, {}), path);
}

std::string Subject::refusal(const std::string& recipe) const {
  try {
    patch(recipe, {});
  } catch (const rewriter::Refused& refused) {
    return fmt::format("{}: {}", refused.refusal().place.line, refused.refusal().reason);
  }
  return "not refused";
}

std::vector<std::string> Subject::proposals(const std::string& base) const {
  std::vector<std::string> texts;
  for (const rewriter::Proposal& each : kernel_->propose(parse_recipe(base), kernel_->assumed_launch()).proposals)
    texts.push_back(to_string(each.recipe));
  return texts;
}

std::vector<std::string> Subject::refusals(const std::string& base) const {
  std::vector<std::string> texts;
  for (const rewriter::Refusal& each : kernel_->propose(parse_recipe(base), kernel_->assumed_launch()).refusals)
    texts.push_back(fmt::format("{} {}: {}", each.rewrite, each.place.line, each.reason));
  return texts;
}

std::vector<std::string> Subject::findings() const {
  std::vector<std::string> texts;
  for (const rewriter::Finding& each : kernel_->diagnose(kernel_->assumed_launch()).findings) {
    for (const rewriter::Finding::Site& site : each.sites)
      texts.push_back(fmt::format("{} {} {}", each.kind_name(), site.where.place.line, site.name));
  }
  return texts;
}

std::string Subject::compile(const std::string& recipe) const {
  static const runtime::Compiler compiler({cuda_root()});
  std::vector<std::string> flags{"-arch=sm_90", "-default-device", "-Xptxas=-v",
                                 "-I" + (cuda_root() / "include").string(),
                                 "-I" + (cuda_root() / "include/cccl").string()};
  for (const std::string& define : options_.defines) flags.push_back("-D" + define);
  const rewriter::DeviceCode code = kernel_->device_code(parse_recipe(recipe), kernel_->assumed_launch());
  const runtime::Compilation result = compiler.compile(code.source, code.kernel, flags);
  EXPECT_TRUE(result.succeeded()) << recipe << "\n" << result.log << code.source.substr(code.source.find("#endif"));
  return result.log;
}

const CpuProgram& Subject::original() const {
  if (!original_) original_.emplace(with_defines(options_.defines, source_), options_.headers);
  return *original_;
}

Execution Subject::expect_same(const std::string& recipe, std::optional<DiffKind> kind,
                               ExecutionOptions options) const {
  compile(recipe);
  const rewriter::Patch changes = patch(recipe, kind);
  Execution run = compare(original(), options_.defines, recipe, changes, std::move(options));
  if (!changes.tuned_kernel.empty()) EXPECT_THAT(run.kernels, ::testing::Contains(changes.tuned_kernel)) << recipe;
  return run;
}

Execution Subject::expect_same_without_nvrtc(const std::string& recipe) const {
  EXPECT_EQ(nvcc_errors(recipe, {}), "");
  Execution run = compare(original(), options_.defines, recipe, patch(recipe, DiffKind::kGuarded), {});
  EXPECT_THAT(run.kernels, ::testing::Contains(::testing::HasSubstr("_tuned")));
  return run;
}

Execution Subject::expect_fallback(const std::string& recipe, ExecutionOptions options) const {
  const rewriter::Patch changes = patch(recipe, DiffKind::kGuarded);
  Execution run = compare(original(), options_.defines, recipe, changes, std::move(options));
  EXPECT_THAT(run.kernels, ::testing::Not(::testing::Contains(changes.tuned_kernel))) << recipe;
  return run;
}

Execution Subject::expect_original_with(const std::vector<std::string>& defines, const std::string& recipe,
                                        std::optional<DiffKind> kind) const {
  const rewriter::Patch changes = patch(recipe, kind);
  Execution run = compare(CpuProgram(with_defines(defines, source_), options_.headers), defines, recipe, changes, {});
  EXPECT_THAT(run.kernels, ::testing::Not(::testing::Contains(changes.tuned_kernel))) << recipe;
  return run;
}

std::string Subject::nvcc_errors(const std::string& recipe, const std::vector<std::string>& flags,
                                 std::optional<DiffKind> kind) const {
  const rewriter::Patch changes = patch(recipe, kind);
  const TempFolder copy;
  for (const auto& [path, text] : options_.headers) copy.write(path, text_after(changes, path));
  const std::string program = text_after(changes, kProgram);
  return testing::nvcc_errors(copy.write(kProgram, program), flags);
}

std::string nvcc_errors(const std::filesystem::path& file, const std::vector<std::string>& flags) {
  std::vector<std::string> command{nvcc_program(),
                                   "-c",
                                   file,
                                   "-I",
                                   test_program_folder(),
                                   "-Werror",
                                   "all-warnings",
                                   "-Xcompiler",
                                   "-Wall,-Wextra,-Werror,-Wno-unknown-pragmas"};
  command.insert(command.end(), flags.begin(), flags.end());
  const ProcessResult result = run_program(command, {.folder = file.parent_path()});
  return result.status == 0 ? "" : result.errors + result.output + read_file(file);
}

Execution Subject::compare(const CpuProgram& original, const std::vector<std::string>& defines,
                           const std::string& recipe, const rewriter::Patch& patch, ExecutionOptions options) const {
  EXPECT_THAT(patch.files, ::testing::Not(::testing::IsEmpty())) << recipe << " changes nothing";
  const std::string program = text_after(patch, kProgram);
  std::map<std::string, std::string> headers;
  for (const auto& [path, text] : options_.headers) headers[path] = text_after(patch, path);

  const CpuProgram variant(with_defines(defines, program), headers);
  Execution run;
  for (const ThreadOrder order : {ThreadOrder::kReverse, ThreadOrder::kForward}) {
    options.order = order;
    const Execution expected = original.run(options);
    EXPECT_TRUE(expected.succeeded && !expected.output.empty()) << "the original failed:\n" << expected.log;
    run = variant.run(options);
    EXPECT_TRUE(run.succeeded) << recipe << "\n" << run.log << program;
    EXPECT_EQ(run.output, expected.output) << recipe << "\n" << program;
  }
  return run;
}

}  // namespace autotune::testing
