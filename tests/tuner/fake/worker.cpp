// Stands in the worker program's place. It passes requests on to the real worker, but logs each one and lets the test's
// script take some.
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "tests/tuner/fake/cubin.h"
#include "tests/tuner/fake/script.h"
#include "tuner/measure/messages.h"

namespace autotune::testing {
namespace {

using nlohmann::json;
using tuner::Channel;

void replace_cubins(json& value) {
  if (!value.is_structured()) return;
  if (value.contains("cubin")) {
    value["shared_bytes"] = shared_bytes_in(value["cubin"].get_ref<std::string&>().data(), value["kernel"]);
    value.erase("cubin");
  }
  for (json& part : value) replace_cubins(part);
}

std::optional<RequestRule> rule_for(const json& request) {
  std::ofstream(fake_folder() / kRequestLog, std::ios::app) << request.dump() + '\n';
  for (const RequestRule& rule : load_script().requests) {
    if (!matches(request, rule.when)) continue;
    const int number = count_requests(fake_folder(), rule.when) - rule.after;
    if (number > 0 && number <= rule.times) return rule;
  }
  return std::nullopt;
}

void relay(const Channel& tool, const Channel& worker, const std::string& role) {
  json state{{"role", role}};
  while (const std::optional<json> request = tuner::receive(tool)) {
    if (request->contains("inputs")) state["inputs"] = request->at("inputs");
    json seen = *request;
    seen.update(state);
    replace_cubins(seen);
    const std::optional<RequestRule> rule = rule_for(seen);
    if (!rule || rule->act == RequestRule::kEditFile) {
      if (rule) std::ofstream(rule->file, std::ios::app) << "#error edited\n";
      tuner::send(worker, *request);
      const std::optional<std::string> reply = worker.receive();
      if (!reply) return;
      tool.send(*reply);
    } else if (rule->act == RequestRule::kReply) {
      tuner::send(tool, rule->reply);
    } else {
      if (rule->act == RequestRule::kCrash) raise(SIGKILL);
      if (rule->act == RequestRule::kSignalTool) kill(getppid(), rule->signal);
      while (true) pause();
    }
  }
}

}  // namespace
}  // namespace autotune::testing

int main(int, char** argv) try {
  using autotune::tuner::Channel;
  const std::string role = argv[1];
  auto [ours, theirs] = Channel::connected_pair();
  const bool is_relayed = role == "gpu" || role == "compiler";
  if (!is_relayed || fork() == 0) {
    if (is_relayed) dup2(theirs.descriptor(), Channel::kChildDescriptor);
    execv(AUTOTUNE_REAL_WORKER, argv);
    return 127;
  }
  theirs.close();
  autotune::testing::relay(Channel(Channel::kChildDescriptor), ours, role);
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
