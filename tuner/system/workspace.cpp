#include "tuner/system/workspace.h"

#include <csignal>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <thread>
#include <utility>

#include "tuner/system/files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

fs::path Workspace::default_parent() {
  const auto variable = [](const char* name) { return fs::path(std::getenv(name) ? std::getenv(name) : ""); };
  if (variable("XDG_CACHE_HOME").is_absolute()) return variable("XDG_CACHE_HOME") / "cuda-autotune";
  if (variable("HOME").is_absolute()) return variable("HOME") / ".cache/cuda-autotune";
  throw std::runtime_error("there is no place for scratch files: set XDG_CACHE_HOME to an absolute path");
}

Workspace::Workspace(const fs::path& parent) {
  fs::create_directories(parent);
  std::string name = parent / "run-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("cannot make a scratch folder in " + parent.string());
  folder_ = name;

  auto [ours, theirs] = Channel::connected_pair();
  janitor_.emplace(Command{.words = {worker_program(), "janitor", folder_}, .channel = &theirs});
  to_janitor_.emplace(std::move(ours));
}

Workspace::~Workspace() {
  to_janitor_->close();
  janitor_->wait(Seconds(60));
}

fs::path Workspace::fresh_path(std::string_view stem) {
  return folder_ / (std::string(stem) + "-" + std::to_string(++paths_));
}

std::unique_ptr<Process> Workspace::start(Command command) {
  command.environment["TMPDIR"] = folder_;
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
