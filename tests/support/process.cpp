#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "tests/support/files.h"

namespace autotune::testing {
namespace {

std::vector<std::string> environment_with(const std::map<std::string, std::string>& settings) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!settings.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : settings) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool redirect(int descriptor, const char* path, int mode) {
  return dup2(open(path, mode | O_CLOEXEC), descriptor) >= 0;
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "waitpid");
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

ProcessResult run_program(std::vector<std::string> arguments, const ProcessOptions& options) {
  const TempFolder streams;
  const std::filesystem::path output = streams.write("output", "");
  const std::filesystem::path errors = streams.write("errors", "");
  std::vector<std::string> environment = environment_with(options.environment);
  const std::vector<char*> argv = null_terminated(arguments);
  const std::vector<char*> envp = null_terminated(environment);

  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    // The test may have other threads, so nothing here may allocate.
    if (redirect(STDIN_FILENO, "/dev/null", O_RDONLY) && redirect(STDOUT_FILENO, output.c_str(), O_WRONLY) &&
        redirect(STDERR_FILENO, errors.c_str(), O_WRONLY) &&
        (options.folder.empty() || chdir(options.folder.c_str()) == 0)) {
      alarm(options.deadline.count());
      execvpe(argv[0], argv.data(), envp.data());
    }
    _exit(127);
  }

  ProcessResult result{wait_for(child), read_file(output), read_file(errors)};
  if (result.status == 128 + SIGALRM) result.errors += arguments[0] + " ran past its deadline\n";
  return result;
}

}  // namespace autotune::testing
