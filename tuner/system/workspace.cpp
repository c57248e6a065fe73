#include "tuner/system/workspace.h"

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <thread>
#include <utility>

#include "tuner/system/files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

namespace {

// A power cut, or a batch system that kills the janitor too, leaves a folder behind. No run lasts for days.
void remove_abandoned(const fs::path& parent) {
  const fs::file_time_type long_ago = fs::file_time_type::clock::now() - std::chrono::days(3);
  for (const fs::path& path : fs::directory_iterator(parent)) {
    std::error_code error;  // another run may be at the same work
    if (path.filename().string().starts_with("run-") && fs::last_write_time(path, error) < long_ago && !error)
      fs::remove_all(path, error);
  }
}

}  // namespace

fs::path Workspace::default_parent() {
  const auto variable = [](const char* name) { return fs::path(std::getenv(name) ? std::getenv(name) : ""); };
  if (variable("XDG_CACHE_HOME").is_absolute()) return variable("XDG_CACHE_HOME") / "cuda-autotune";
  if (variable("HOME").is_absolute()) return variable("HOME") / ".cache/cuda-autotune";
  throw std::runtime_error("there is no place for scratch files: set XDG_CACHE_HOME to an absolute path");
}

Workspace::Workspace(const fs::path& parent) {
  std::error_code error;
  fs::create_directories(parent, error);
  if (error) throw std::system_error(error, "cannot make " + parent.string() + " (XDG_CACHE_HOME moves it)");
  remove_abandoned(parent);
  std::string name = parent / "run-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("cannot make a scratch folder in " + parent.string());
  folder_ = name;

  auto [ours, theirs] = Channel::connected_pair();
  janitor_.emplace(Command{.words = {worker_program(), "janitor", folder_}, .channel = &theirs});
  to_janitor_.emplace(std::move(ours));
}

Workspace::~Workspace() { clear(Seconds(60)); }

void Workspace::clear(Seconds limit) {
  {
    const std::scoped_lock lock(janitor_mutex_);
    to_janitor_->close();
  }
  std::error_code ignored;
  // It may have been killed, or another thread may have made a file since.
  if (janitor_->wait(limit)) fs::remove_all(folder_, ignored);
}

fs::path Workspace::fresh_path(std::string_view stem) {
  const std::scoped_lock open(gate_);
  return folder_ / (std::string(stem) + "-" + std::to_string(++paths_));
}

std::unique_ptr<Process> Workspace::start(Command command) {
  if (!command.is_users) command.environment["TMPDIR"] = folder_;
  const std::scoped_lock open(gate_);
  return std::make_unique<Process>(command, [this](pid_t group) {
    const std::scoped_lock lock(janitor_mutex_);
    to_janitor_->send(std::to_string(group));
  });
}

Finished Workspace::run(Command command, Seconds limit) {
  command.output = fresh_path("output");
  const std::optional<Exit> exit = start(command)->wait(limit);
  return {exit, read_file(command.output)};
}

void Workspace::require_room(std::string_view output) const {
  for (const int error : {ENOSPC, EDQUOT}) {
    const std::size_t at = output.find(std::generic_category().message(error));
    if (at == std::string_view::npos) continue;
    const std::size_t line = output.rfind('\n', at) + 1;
    const std::string_view words = output.substr(line, at - line);
    throw std::system_error(error, std::generic_category(), std::string(words.substr(0, words.rfind(": "))));
  }
  // On a full disk the output itself is lost.
  constexpr std::uintmax_t kLeastBytes = 4 << 20;
  if (fs::space(folder_).available < kLeastBytes) {
    throw std::system_error(ENOSPC, std::generic_category(),
                            "cannot work in " + folder_.parent_path().string() + " (XDG_CACHE_HOME moves it)");
  }
}

void serve_as_janitor(const Channel& channel, const fs::path& folder) {
  std::set<pid_t> groups;
  while (const std::optional<std::string> message = channel.receive()) {
    const pid_t group = std::stoi(*message);
    if (group > 0) {
      groups.insert(group);
    } else {
      groups.erase(-group);
    }
  }
  for (const pid_t group : groups) kill(-group, SIGKILL);
  // A process that was just killed can still finish making a file.
  if (!groups.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  fs::remove_all(folder);
}

fs::path worker_program() { return private_folder() / "cuda-autotune-worker"; }

}  // namespace autotune::tuner
