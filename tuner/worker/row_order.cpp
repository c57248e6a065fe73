#include "tuner/worker/row_order.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "tuner/launch/numbers.h"

namespace autotune::tuner {
namespace {

std::uint64_t with_bytes(std::uint64_t hash, std::span<const char> bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
    hash = random_bits(hash, word);
  }
  return hash;
}

}  // namespace

RowOrder::RowOrder(const Replay& replay, const rewriter::AppendedList& list) : replay_(replay) {
  const Capture& capture = replay.capture();
  const Arguments places = relocate(capture, replay.layout(), 0);
  const auto place_of = [&](const Relocation& pointer) {
    std::uint64_t place = 0;
    std::memcpy(&place, &places[pointer.parameter][pointer.offset], sizeof place);
    return place;
  };
  std::set<std::size_t> borders;
  for (const Relocation& pointer : capture.relocations) borders.insert(place_of(pointer));
  for (std::size_t region = 0; region < capture.regions.size(); ++region)
    borders.insert(replay.layout().offsets[region] + capture.regions[region].bytes);
  const auto add = [&](std::size_t start, std::size_t row_bytes) {
    if (const auto end = borders.upper_bound(start); end != borders.end())
      columns_.push_back({start, (*end - start) / row_bytes, row_bytes});
  };
  for (const rewriter::AppendedList::Column& column : list.columns) {
    for (const Relocation& pointer : capture.relocations) {
      if (column.symbol.empty() && pointer.parameter == column.parameter && pointer.offset == column.offset)
        add(place_of(pointer), column.row_bytes);
    }
    for (std::size_t region = 0; region < capture.regions.size(); ++region) {
      if (capture.regions[region].is_symbol && capture.regions[region].name == column.symbol)
        add(replay.layout().offsets[region], column.row_bytes);
    }
  }
}

// Rows are compared by the sum of their hashes, which no order changes.
bool RowOrder::adopt(runtime::DeviceSpan expected) const {
  constexpr std::size_t kPieceRows = 1 << 18;
  std::size_t rows = 0;
  for (const Column& column : columns_) rows = std::max(rows, column.rows);
  const auto hashes_from = [&](runtime::DeviceSpan arena, std::size_t first) {
    std::vector<std::uint64_t> hashes(std::min(kPieceRows, rows - first));
    for (const Column& column : columns_) {
      if (column.rows <= first) continue;
      const std::size_t count = std::min(hashes.size(), column.rows - first);
      std::vector<char> bytes(count * column.row_bytes);
      runtime::download(bytes.data(), arena.part(column.start + first * column.row_bytes, bytes.size()));
      for (std::size_t row = 0; row < count; ++row)
        hashes[row] = with_bytes(hashes[row], std::span(bytes).subspan(row * column.row_bytes, column.row_bytes));
    }
    return hashes;
  };
  bool has_moved = false;
  std::uint64_t balance = 0;
  for (std::size_t first = 0; first < rows; first += kPieceRows) {
    const std::vector<std::uint64_t> wanted = hashes_from(expected, first);
    const std::vector<std::uint64_t> found = hashes_from(replay_.working(), first);
    has_moved |= found != wanted;
    for (std::size_t row = 0; row < found.size(); ++row) balance += found[row] - wanted[row];
  }
  if (!has_moved || balance != 0) return false;
  for (const auto& [start, count, row_bytes] : columns_)
    runtime::copy(replay_.working().part(start, count * row_bytes), expected.part(start, count * row_bytes));
  return true;
}

}  // namespace autotune::tuner
