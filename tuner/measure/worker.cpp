#include "tuner/measure/worker.h"

#include <fmt/format.h>

#include "tuner/measure/messages.h"

namespace autotune::tuner {

Worker::Worker(Workspace& workspace, const std::vector<std::string>& arguments)
    : Worker(workspace, arguments, Channel::connected_pair()) {}

Worker::Worker(Workspace& workspace, const std::vector<std::string>& arguments, std::pair<Channel, Channel> ends)
    : channel_(std::move(ends.first)) {
  // A blocking launch would wait behind the timer's gate for ever. Output is dropped: a kernel's printf can fill a
  // disk.
  Command command{{worker_program()}, {{"CUDA_LAUNCH_BLOCKING", "0"}}, "/dev/null", &ends.second};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  process_ = workspace.start(std::move(command));
}

Message Worker::call(const Message& request, Seconds limit) {
  usable_ = false;
  send(channel_, request);
  if (!channel_.wait(limit))
    throw VariantFailure(Status::kTimeout, fmt::format("no end after {:.1f} s", limit.count()));
  const std::optional<Message> reply = receive(channel_);
  if (!reply) {
    has_died_ = true;
    const std::optional<Exit> exit = process_->wait(Seconds(5));
    throw VariantFailure(Status::kFault, "the worker process " + (exit ? exit->describe() : "stopped answering"));
  }
  if (!reply->contains("error")) {
    usable_ = true;
    return reply->at("result");
  }
  const std::string error = reply->at("error");
  if (!reply->contains("status")) throw std::runtime_error(error);
  const Status status = reply->at("status");
  usable_ = status != Status::kFault;
  throw VariantFailure(status, error);
}

}  // namespace autotune::tuner
