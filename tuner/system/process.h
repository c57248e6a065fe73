#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tuner/system/channel.h"
#include "tuner/system/clock.h"

namespace autotune::tuner {

struct Command {
  std::vector<std::string> words;                  // the program, looked up on PATH, and its arguments
  std::map<std::string, std::string> environment;  // on top of this process's own
  std::filesystem::path output = "/dev/null";      // takes both stdout and stderr
  const Channel* channel = nullptr;                // becomes Channel::kChildDescriptor
  bool is_users = false;                           // so the files that it makes must outlive the run
  std::filesystem::path folder;                    // to work in, if not this process's own
};

struct Exit {
  int code = 0;
  int signal = 0;  // if not 0, the signal that ended the process

  bool succeeded() const { return code == 0 && signal == 0; }
  std::string describe() const;
};

// A child in a process group of its own. The whole group is killed when the child ends or this object does.
class Process {
 public:
  // `on_group` is told the group's id when it starts, and the id's negative before the id can be used again.
  explicit Process(const Command& command, std::function<void(pid_t)> on_group = [](pid_t) {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // Nothing if it is still running after `limit`.
  std::optional<Exit> wait(Seconds limit) const;

  // It is its group's too.
  pid_t id() const { return id_; }
  // Of all objects of this class.
  static std::set<pid_t> ids();

 private:
  pid_t id_ = 0;
  std::function<void(pid_t)> on_group_;
};

}  // namespace autotune::tuner
