#include "tuner/measure/gpu_link.h"

#include <fmt/format.h>

#include <utility>

#include "tuner/cache/digest.h"
#include "tuner/cache/verdict.h"
#include "tuner/launch/arena.h"
#include "tuner/launch/capture.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

using nlohmann::json;
using Failure = std::pair<Status, std::string>;

// Another run of the program gets other addresses for the same buffers.
Arguments without_addresses(const std::string& folder, Arguments arguments) {
  Capture capture = load_capture(folder);
  capture.arguments = std::move(arguments);
  return relocate(capture, lay_out(capture.regions), 0);
}

// A capture counts by what it holds, and not by where it lies.
void digest_captures(json& value, std::map<std::string, std::string>& known) {
  if (!value.is_structured()) return;
  if (value.contains("capture")) {
    const std::string folder = value["capture"];
    if (value.contains("resized") && !value["resized"].is_null())
      value["resized"]["arguments"] = without_addresses(folder, value["resized"]["arguments"]);
    if (!known.contains(folder)) known[folder] = capture_digest(folder);
    value["capture"] = known[folder];
  }
  for (json& part : value) digest_captures(part, known);
}

bool needs_baseline(const json& request) { return request.at("do") != "baseline" && request.at("do") != "profile"; }

}  // namespace

GpuLink::GpuLink(Workspace& workspace, std::vector<std::string> arguments, Cache cache)
    : workspace_(workspace), arguments_(std::move(arguments)), cache_(std::move(cache)) {}

json GpuLink::call(const json& request, Seconds limit) {
  if (request.at("do") == "load") {
    load_ = {request, limit};
    baseline_ = {};
    return nullptr;
  }
  const bool is_baseline = request.at("do") == "baseline";
  if (is_baseline) baseline_ = {};

  // A request that is made again is meant to run again, so each time has its own entry. A failure holds for all.
  const std::string key = cache_ ? key_for(request) : "";
  if (const std::optional<Failure> failure = cache_.read<Failure>({key, "failure"})) {
    cache_.count(Cache::Work::kMeasurement, {key, "failure"});
    throw VariantFailure(failure->first, failure->second);
  }
  try {
    bool is_sent = false;
    json reply = cache_.remember(Cache::Work::kMeasurement, {key, ++times_asked_[key]}, [&] {
      is_sent = true;
      return ask(request, limit);
    });
    if (is_baseline) baseline_ = {request, limit, is_sent};
    return reply;
  } catch (const VariantFailure& failure) {
    if (is_baseline && lacks_memory(failure.what())) fail_to_load(failure.what());
    if (is_verdict(failure.status(), failure.what()))
      cache_.write({key, "failure"}, Failure(failure.status(), failure.what()));
    throw;
  }
}

std::string GpuLink::key_for(const json& request) {
  json whole = json::array({load_.request, needs_baseline(request) ? baseline_.request : json(), request});
  digest_captures(whole, capture_digests_);
  // It depends on the order in which compilations end, and a run that resumes must find its times all the same.
  if (request.contains("plan")) whole.back()["plan"].erase("to_beat");
  return digest(cbor_of(whole));
}

json GpuLink::ask(const json& request, Seconds limit) {
  for (bool is_retry = false;; is_retry = true) {
    try {
      prepare(request);
      const GpuTurns::Turn turn = workspace_.gpu_turns().take();
      return worker_->call(request, limit);
    } catch (const std::runtime_error&) {
      if (is_retry || !worker_ || !worker_->has_died()) throw;
    }
  }
}

void GpuLink::prepare(const json& request) {
  if (!worker_ || !worker_->usable()) {
    worker_.emplace(workspace_, arguments_);
    load_.is_sent = baseline_.is_sent = false;
  }
  try {
    if (!load_.is_sent) worker_->call(load_.request, load_.limit);
    load_.is_sent = true;
  } catch (const std::runtime_error& error) {
    fail_to_load(error.what());
  }
  if (baseline_.is_sent || baseline_.request.is_null() || !needs_baseline(request)) return;
  worker_->call(baseline_.request, baseline_.limit);
  baseline_.is_sent = true;
}

// Not the next variant's fault, so it must not pass for a VariantFailure.
void GpuLink::fail_to_load(const std::string& error) const {
  if (!lacks_memory(error)) throw std::runtime_error("cannot load the launch on the GPU: " + error);
  const std::size_t bytes = load_capture(load_.request.at("inputs").at("capture").get<std::string>()).total_bytes();
  throw std::runtime_error(
      fmt::format("the GPU has too little free memory ({}). Tuning needs three copies of the launch's {:.1f} MB. End "
                  "other work on the GPU, or tune on a smaller launch.",
                  error, static_cast<double>(bytes) / 1e6));
}

}  // namespace autotune::tuner
