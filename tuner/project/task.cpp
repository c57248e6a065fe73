#include "tuner/project/task.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <regex>

#include "tuner/launch/spec/spec.h"
#include "tuner/report/output_files.h"
#include "tuner/report/text.h"
#include "tuner/system/exit_status.h"
#include "tuner/system/ledger.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using rewriter::InputError;
using State = TaskResult::State;

constexpr const char* kEndingFile = "task.json";
constexpr const char* kLog = "log.txt";
constexpr const char* kFailedSuffix = ".failed";

struct Ending {
  static constexpr int kFormat = 1;

  std::string plan;
  int status = 0;  // as a shell gives it
  std::string reason;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Ending, plan, status, reason)
};

fs::path finished_folder(const fs::path& out, const ProfiledKernel& kernel) {
  return out / kProjectTasks / kernel.folder;
}
fs::path failed_folder(const fs::path& out, const ProfiledKernel& kernel) {
  return finished_folder(out, kernel) += kFailedSuffix;
}

void read_report(const json& report, TaskResult& result) {
  result.arch = report.at("arch");
  for (const char* key : {"best", "best_in_place"}) {
    const json& best = report.at(key);
    if (best.is_null()) continue;
    result.variants.push_back({best.at("recipe"), best.at("diff") == "guarded", best.at("machine_code")});
    result.variants.back().is_launched = !best.contains("launcher_to_call");
    if (best.contains("error_ulps"))
      result.variants.back().measured.errors = {best["error_ulps"].at("original"), best["error_ulps"].at("tuned")};
    result.variants.back().diff_lines = best.at("diff_lines");
    if (!best.contains("speedup")) continue;
    result.variants.back().keeps_bits = best.at("match") == to_string(Match::kIdentical);
    result.variants.back().measured.gain = best["speedup"].at("median").get<double>();
    result.variants.back().measured.gpu = report.at("gpu");
  }
  if (!result.variants.empty()) return;
  if (const json withheld = report.value("withheld", json()); !withheld.is_null()) {
    result.reason = fmt::format("{:.2f}x is within reach, but not as a diff: {}", withheld.at("speedup").get<double>(),
                                withheld.at("reason").get<std::string>());
  } else if (const json others = report.value("passed_over", json()); !others.empty()) {
    result.reason =
        fmt::format("{:.2f}x is not worth a diff of {} lines", others.at(0).at("speedup").at("median").get<double>(),
                    others.at(0).at("diff_lines").get<std::size_t>());
  }
  result.has_other_gain = !result.reason.empty();
  if (result.has_other_gain) return;
  result.reason = report.at("gpu").is_null()      ? "the static model has no variant to suggest"
                  : report.at("variants").empty() ? "its results differ from run to run, so no variant can be verified"
                                                  : "no variant was clearly faster";
}

// A result that is damaged, or is another plan's, is missing.
TaskResult read_folder(const fs::path& folder, const Plan& plan) try {
  const auto ending = load_stored<Ending>(folder / kEndingFile);
  if (ending.plan != plan.id) return {};
  TaskResult result{ending.status == 0           ? State::kFinished
                    : ending.status == kBadInput ? State::kRefused
                                                 : State::kFailed,
                    ending.reason, folder};
  if (result.state == State::kFinished) read_report(json::parse(read_file(folder / kReport)), result);
  return result;
} catch (const std::exception&) {
  return {};
}

std::string reason_in(const std::string& log, const Exit& exit) {
  const std::string prefix = "\ncuda-autotune: ";
  const std::size_t at = ('\n' + log).rfind(prefix);
  return at == std::string::npos || exit.signal != 0 ? "the run " + exit.describe()
                                                     : headline(log.substr(at + prefix.size() - 1));
}

}  // namespace

TaskResult read_result(const fs::path& out, const Plan& plan, const ProfiledKernel& kernel) {
  TaskResult result = read_folder(finished_folder(out, kernel), plan);
  return result.state == State::kMissing ? read_folder(failed_folder(out, kernel), plan) : result;
}

Attempt::Attempt(const fs::path& out, const Plan& plan, const ProfiledKernel& kernel)
    : out_(out), plan_(plan), kernel_(kernel), folder_(finished_folder(out, kernel) += ".attempt-" + unique_name()) {
  fs::create_directory(folder_);
}

std::unique_ptr<Process> Attempt::start(Workspace& workspace) const {
  std::vector<std::string> words = plan_.words_for(kernel_);
  words.insert(words.begin(), fs::read_symlink("/proc/self/exe"));
  words.insert(words.end(), {"--verbose", "--out=" + folder_.string()});
  if (!plan_.captures.empty())
    words.push_back("--launch=" + fs::weakly_canonical(out_ / plan_.captures / kernel_.folder / kLaunchFile).string());
  return workspace.start({.words = words, .output = folder_ / kLog});
}

TaskResult Attempt::publish(const Exit& exit) const {
  if (load_plan(out_).id != plan_.id)
    throw InputError("a new run with --all has replaced this task in " + out_.string());
  Ending ending{plan_.id, exit.signal != 0 ? 128 + exit.signal : exit.code};
  if (!exit.succeeded()) {
    ending.reason = reason_in(read_file(folder_ / kLog), exit);
  } else if (const json report = json::parse(read_file(folder_ / kReport));
             plan_.needs_gpu && report.at("gpu").is_null()) {
    const std::string why = report.at("notes").at(0);
    ending = {plan_.id, kFailure, "it could time nothing. " + why.substr(0, why.rfind(". "))};
  }
  if (const auto edited = first_edited(plan_.profile.sources.at(kernel_.unit)))
    ending = {plan_.id, kFailure, *edited + " was edited while it ran"};
  store(ending, folder_ / kEndingFile);

  const fs::path place = ending.status == 0 ? finished_folder(out_, kernel_) : failed_folder(out_, kernel_);
  write_file(folder_ / kLog, boost::replace_all_copy(read_file(folder_ / kLog), folder_.filename().string(),
                                                     place.filename().string()));
  Ledger ledger(folder_);
  ledger.add_all();
  ledger.save();

  // No folder can be renamed onto one that has files, so the first to finish wins.
  std::error_code error;
  fs::rename(folder_, place, error);
  if (error && read_folder(finished_folder(out_, kernel_), plan_).state != State::kFinished) {
    // What is there is a failure or is damaged. It goes in one step too, since another attempt may do the same.
    const fs::path old = fs::path(folder_) += ".old";
    fs::rename(place, old, error);
    Ledger(old).remove_own();
    fs::rename(folder_, place, error);
  }
  TaskResult result = read_result(out_, plan_, kernel_);
  if (result.state == State::kMissing) throw std::runtime_error("cannot keep the task's result in " + place.string());
  if (result.state == State::kFinished) Ledger(failed_folder(out_, kernel_)).remove_own();
  return result;
}

void Attempt::discard() const {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Attempt::expect_results(const fs::path& tasks, const Plan& plan) {
  Ledger ledger(tasks);
  for (const ProfiledKernel* kernel : plan.tasks())
    for (const char* suffix : {"", kFailedSuffix}) ledger.expect_folder(kernel->folder + suffix);
  ledger.save();
}

void Attempt::remove_abandoned(const fs::path& out) {
  const std::regex attempt(R"(\d+-.*\.attempt-[0-9a-f]{16})");
  std::error_code no_tasks;
  for (const fs::path& folder : fs::directory_iterator(out / kProjectTasks, no_tasks))
    if (std::regex_match(folder.filename().string(), attempt)) fs::remove_all(folder);
}

RunningTask::RunningTask(const fs::path& out) : lock_(open((out / kProjectTasks).c_str(), O_RDONLY | O_CLOEXEC)) {
  flock(lock_, LOCK_SH);
}

RunningTask::~RunningTask() { close(lock_); }

void RunningTask::require_none(const fs::path& out) {
  const int folder = open((out / kProjectTasks).c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_busy = flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(folder);
  if (is_busy) {
    throw InputError(
        fmt::format("a task is still running in {}. Wait for it, or give this run another --out.", out.string()));
  }
}

}  // namespace autotune::tuner
