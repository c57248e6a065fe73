#include "tuner/system/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "tuner/system/cancellation.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

std::mutex ids_mutex;
std::set<pid_t> live_ids;

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!changes.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : changes) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const Command& command) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> environment = environment_with(command.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (command.channel != nullptr) {
    posix_spawn_file_actions_adddup2(&actions, command.channel->descriptor(), Channel::kChildDescriptor);
  }
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, command.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  pid_t id = 0;
  const std::scoped_lock lock(ids_mutex);  // so that ids() has every child that another thread can see
  const int error = posix_spawnp(&id, words.front().c_str(), &actions, &attributes, null_terminated(words).data(),
                                 null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + words.front());
  live_ids.insert(id);
  return id;
}

}  // namespace

std::string Exit::describe() const {
  if (signal != 0) return "was ended by signal " + std::to_string(signal) + " (" + strsignal(signal) + ")";
  return "exited with status " + std::to_string(code);
}

Process::Process(const Command& command, std::function<void(pid_t)> on_group)
    : id_(spawn(command)), on_group_(std::move(on_group)) {
  on_group_(id_);
}

Process::~Process() {
  kill(-id_, SIGKILL);
  on_group_(-id_);
  waitpid(id_, nullptr, 0);
  const std::scoped_lock lock(ids_mutex);
  live_ids.erase(id_);
}

std::set<pid_t> Process::ids() {
  const std::scoped_lock lock(ids_mutex);
  return live_ids;
}

std::optional<Exit> Process::wait(Seconds limit) const {
  for (const Stopwatch stopwatch;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    // The child stays a zombie until the destructor, so that its id cannot go to a process that is not ours.
    siginfo_t info{};
    if (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) throw_errno("cannot wait for a process");
    if (info.si_pid != 0) return info.si_code == CLD_EXITED ? Exit{info.si_status, 0} : Exit{0, info.si_status};
    if (stopwatch.elapsed() > limit || CancellableWaits::are_cancelled()) return std::nullopt;
  }
}

}  // namespace autotune::tuner
