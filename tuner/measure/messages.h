// What passes between the tool and its worker processes: JSON values, sent as CBOR so that bytes need not be UTF-8.
// A request gets one reply, which has the key "error" if the worker could not do what was asked.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "rewriter/kernel_info.h"
#include "runtime/compiler.h"
#include "tuner/launch/shape_json.h"
#include "tuner/measure/gpu_results.h"
#include "tuner/search/tried_variant.h"
#include "tuner/system/channel.h"
#include "tuner/system/json.h"

namespace autotune::runtime {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Compilation, cubin, kernel, log)

}  // namespace autotune::runtime

namespace autotune::rewriter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DependentMemory, parameters, symbols)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AppendedList::Column, symbol, parameter, offset, row_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AppendedList, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SumErrors, original, tuned)

}  // namespace autotune::rewriter

namespace autotune::tuner {

using Message = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TwinBinary, cubin, kernel, rule, dependent, corrects_atomics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Binary, cubin, kernel, rule, twin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resizing, grid, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inputs, capture, perturbed, unperturbed, resized)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Baseline, instability, weakness, seconds_per_run)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SamplePlan, least_rounds, most_rounds, seconds, warm_l2, to_beat, is_repeated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuState, busy_share, megahertz, peak_megahertz, empty_microseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckedSamples::Check, match, difference)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckedSamples, samples, checks, state)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counter, name, label, value)

inline void send(const Channel& channel, const Message& message) { channel.send(cbor_of(message)); }

// Nothing once the other end has closed.
inline std::optional<Message> receive(const Channel& channel) {
  const std::optional<std::string> bytes = channel.receive();
  if (!bytes) return std::nullopt;
  return std::optional<Message>(std::in_place, Message::from_cbor(*bytes));
}

}  // namespace autotune::tuner
