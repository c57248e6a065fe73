// The tool's helper processes, in one small program that has no Clang in it:
//
//   cuda-autotune-worker janitor FOLDER
//   cuda-autotune-worker compiler CUDA_ROOT FOLDER_FOR_HEADERS
//   cuda-autotune-worker gpu CUDA_ROOT
//   cuda-autotune-worker once REQUEST_FILE
#include <filesystem>
#include <functional>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "runtime/compiler.h"
#include "tuner/measure/messages.h"
#include "tuner/system/files.h"
#include "tuner/system/workspace.h"
#include "tuner/worker/gpu_server.h"

namespace autotune::tuner {
namespace {

void serve(const Channel& channel, const std::function<Message(const Message&)>& answer) {
  while (const std::optional<Message> request = receive(channel)) {
    Message reply;
    try {
      reply["result"] = answer(*request);
    } catch (const VariantFailure& failure) {
      reply = {{"error", failure.what()}, {"status", failure.status()}};
    } catch (const std::exception& error) {
      reply = {{"error", error.what()}};
    }
    send(channel, reply);
  }
}

// One launch, for a sanitizer to watch.
void run_once(const Message& request) {
  const runtime::Context context(runtime::Device::first());
  const Replay replay(request.at("inputs"), Replay::Buffers::kApart);
  BoundKernel(replay, request.at("binary")).run();
}

// Each server is made by the first request, so that a failure to start is that request's reply.
bool serve_in_role(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "once") {
    run_once(Message::from_cbor(read_file(words[1])));
    return true;
  }
  const Channel channel(Channel::kChildDescriptor);
  if (words.size() == 2 && words[0] == "janitor") {
    serve_as_janitor(channel, words[1]);
  } else if (words.size() == 3 && words[0] == "compiler") {
    std::optional<runtime::Compiler> compiler;
    serve(channel, [&](const Message& request) -> Message {
      if (!compiler) compiler.emplace(runtime::Toolkit{words[1]});
      std::vector<std::string> options = request.at("options");
      // A precompiled header serves only the process that made it.
      constexpr int kFirstThatPrecompiles = 12080;
      if (request.value("precompile", false) && compiler->version() >= kFirstThatPrecompiles) {
        std::filesystem::create_directory(words[2]);
        options.insert(options.end(), {"--pch", "--pch-dir=" + words[2], "--pch-messages=false"});
      }
      return compiler->compile(request.at("source"), request.at("kernel"), options);
    });
  } else if (words.size() == 2 && words[0] == "gpu") {
    std::optional<GpuServer> server;
    serve(channel, [&](const Message& request) {
      if (!server) server.emplace(runtime::Toolkit{words[1]});
      return server->answer(request);
    });
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace autotune::tuner

int main(int argc, char** argv) try {
  if (autotune::tuner::serve_in_role({argv + 1, argv + argc})) return 0;
  std::cerr << "cuda-autotune-worker is a part of cuda-autotune, and is not run on its own\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
