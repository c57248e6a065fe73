#include "tuner/worker/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/device.h"
#include "runtime/driver.h"
#include "tuner/launch/symbols.h"
#include "tuner/system/parallel.h"
#include "tuner/worker/perturb.h"

namespace autotune::tuner {
namespace {

using runtime::DeviceSpan;

// Fills the gaps between regions. Not zero, which is what a stray write most often holds.
constexpr std::uint8_t kGapByte = 0xa5;

void copy_anywhere(CUdeviceptr to, DeviceSpan from) {
  runtime::check(runtime::driver().cuMemcpy(to, from.address, from.bytes), "copying pinned memory");
}

LaunchShape shape_for(const runtime::Function& function, const LaunchRule& rule, const LaunchShape& captured) {
  const std::optional<LaunchShape> shape = rule.apply(captured);
  if (!shape) throw VariantFailure(Status::kOverLimit, "it is not meant for this launch's block or grid");
  if (shape->block.volume() > function.largest_block()) {
    throw VariantFailure(Status::kOverLimit, fmt::format("it allows {} threads in a block, and the launch has {}",
                                                         function.largest_block(), shape->block.volume()));
  }
  if (!function.allow_shared_bytes(shape->shared_bytes)) {
    throw VariantFailure(Status::kOverLimit,
                         fmt::format("it leaves no room for {} bytes of dynamic shared memory", shape->shared_bytes));
  }
  return *shape;
}

}  // namespace

Replay::Replay(const Inputs& inputs, Buffers buffers)
    : capture_(load_capture(inputs.capture)),
      layout_(lay_out(capture_.regions)),
      recorded_(layout_.bytes),
      resized_(inputs.resized) {
  if (buffers == Buffers::kInArena) working_.emplace(layout_.bytes + ArenaLayout::kAlignment);
  for (std::size_t index = 0; const Region& region : capture_.regions) {
    const bool is_apart = buffers == Buffers::kApart && !region.is_symbol;
    const DeviceSpan place = region.is_pinned ? pin(index)
                             : is_apart       ? apart_.try_emplace(index, region.bytes).first->second.span()
                                              : region_in(working(), index);
    addresses_.offsets.push_back(place.address);
    ++index;
  }
  textures_.emplace(capture_, addresses_);
  runtime::fill(recorded(), kGapByte);
  upload(inputs);
  textures_->fill(recorded(), layout_, Textures::Arrays::kAll);
}

DeviceSpan Replay::pin(std::size_t index) {
  constexpr std::size_t kAlignment = ArenaLayout::kAlignment;
  const Region& region = capture_.regions[index];
  void* start = nullptr;
  runtime::check(runtime::driver().cuMemHostAlloc(&start, region.bytes + kAlignment, CU_MEMHOSTALLOC_DEVICEMAP),
                 "pinning host memory for " + region.name);
  pinned_.try_emplace(index, start, runtime::driver().cuMemFreeHost);
  const auto address = reinterpret_cast<CUdeviceptr>(start);
  return {address + (region.address - address) % kAlignment, region.bytes};
}

void Replay::upload(const Inputs& inputs) const {
  constexpr std::size_t kMostThreads = 8;
  const std::vector<RegionPiece> pieces = pieces_of(capture_, 4 << 20);
  CUcontext context = nullptr;
  runtime::check(runtime::driver().cuCtxGetCurrent(&context), "finding the CUDA context");
  in_parallel(pieces.size(), std::min(kMostThreads, usable_cores()), [&](std::size_t index) {
    const RegionPiece& piece = pieces[index];
    std::string bytes = read_piece(inputs.capture, piece);
    relocate(bytes, load_stored_pointers(capture_, inputs.capture, piece.region), capture_, addresses_, 0);
    textures_->put_handles(piece, bytes);
    if (inputs.perturbed && std::ranges::count(inputs.unperturbed, piece.region) == 0)
      perturb(bytes, capture_.regions[piece.region].contents, piece.region, piece.start);
    runtime::check(runtime::driver().cuCtxSetCurrent(context), "entering the CUDA context");
    runtime::upload(region_in(recorded(), piece.region).part(piece.start, piece.bytes), bytes.data());
  });
}

LaunchShape Replay::shape() const {
  LaunchShape shape = capture_.shape;
  if (resized_) shape.grid = resized_->grid;
  return shape;
}

Arguments Replay::arguments() const {
  Capture launch = capture_;
  if (resized_) launch.arguments = resized_->arguments;
  textures_->put_handles(launch.arguments);
  return relocate(launch, addresses_, 0);
}

void Replay::restore() const {
  if (working_) runtime::copy(working(), recorded());
  for (const auto& [region, memory] : apart_) runtime::copy(memory.span(), region_in(recorded(), region));
  for (const auto& [region, memory] : pinned_) copy_anywhere(addresses_.offsets[region], region_in(recorded(), region));
  textures_->fill(recorded(), layout_, Textures::Arrays::kWritable);
}

void Replay::restore_outputs() const {
  // Each copy has a cost of its own.
  constexpr std::size_t kMostCopies = 64;
  if (!working_ || !pinned_.empty() || outputs_.size() > kMostCopies) return restore();
  for (const std::size_t region : outputs_) runtime::copy(region_in(working(), region), region_in(recorded(), region));
  textures_->fill(recorded(), layout_, Textures::Arrays::kWritable);
}

void Replay::collect() const {
  textures_->collect(working(), layout_);
  for (const auto& [region, memory] : pinned_) {
    const DeviceSpan place = region_in(working(), region);
    copy_anywhere(place.address, {addresses_.offsets[region], place.bytes});
  }
}

DeviceSpan Replay::working() const {
  if (!working_) return recorded();
  return working_->span().part(-working_->span().address % ArenaLayout::kAlignment, layout_.bytes);
}

DeviceSpan Replay::region_in(DeviceSpan arena, std::size_t region) const {
  return arena.part(layout_.offsets[region], capture_.regions[region].bytes);
}

BoundKernel::BoundKernel(const Replay& replay, const Binary& binary)
    : replay_(replay),
      twin_(binary.twin),
      module_(binary.cubin),
      function_(module_.function(binary.kernel)),
      shape_(shape_for(function_, binary.rule, replay.shape())),
      original_grid_(binary.rule.passed_grid(replay.shape())),
      values_(replay.arguments()) {
  if (binary.rule.passes_grid()) arguments_.push_back(&original_grid_);
  for (const LaunchRule::Product& divisor : binary.rule.divisors) inverses_.push_back(divisor.inverse_in(values_));
  for (std::array<std::uint32_t, 2>& inverse : inverses_) arguments_.push_back(inverse.data());
  for (std::vector<std::byte>& value : values_) arguments_.push_back(value.data());

  const std::vector<std::string> names = variables_in(binary.cubin);
  const std::vector<Region>& regions = replay.capture().regions;
  for (std::size_t region = 0; region < regions.size(); ++region) {
    if (!regions[region].is_symbol) continue;
    // A variable that this kernel lacks keeps its recorded value in the arena, and is compared like the rest.
    if (const std::optional<std::string> name = find_by_name(names, regions[region].name)) {
      variables_.emplace_back(module_.global(*name), replay.region_in(replay.working(), region));
    }
  }
}

void BoundKernel::restore() const {
  replay_.restore();
  restore_variables();
}

void BoundKernel::restore_outputs() const {
  replay_.restore_outputs();
  restore_variables();
}

void BoundKernel::restore_variables() const {
  for (const auto& [in_module, in_arena] : variables_) runtime::copy(in_module, in_arena);
}

void BoundKernel::launch() { function_.launch(shape_, replay_.capture().manner, arguments_); }

void BoundKernel::run() {
  restore();
  try {
    runtime::synchronize();
    const Stopwatch stopwatch;
    launch();
    runtime::synchronize();
    last_run_ = stopwatch.elapsed();
  } catch (const runtime::DriverError& error) {
    const bool too_big = error.code() == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES || error.code() == CUDA_ERROR_OUT_OF_MEMORY;
    throw VariantFailure(too_big ? Status::kOverLimit : Status::kFault, error.what());
  }
  for (const auto& [in_module, in_arena] : variables_) runtime::copy(in_arena, in_module);
  replay_.collect();
}

std::string BoundKernel::read_after_run(const std::string& name) {
  run();
  const DeviceSpan span = variable(name);
  std::string bytes(span.bytes, '\0');
  runtime::download(bytes.data(), span);
  return bytes;
}

}  // namespace autotune::tuner
