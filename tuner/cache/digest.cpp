#include "tuner/cache/digest.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include "tuner/launch/arena.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

std::string digest(std::string_view bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string capture_digest(const fs::path& folder) {
  Capture capture = load_capture(folder);
  const ArenaLayout layout = lay_out(capture.regions);

  const std::vector<RegionPiece> pieces = pieces_of(capture, 1 << 20);
  std::vector<std::string> digests(pieces.size());
  in_parallel(pieces.size(), usable_cores(), [&](std::size_t index) {
    const RegionPiece& piece = pieces[index];
    std::string bytes = read_piece(folder, piece);
    const std::vector<StoredPointer> pointers = load_stored_pointers(capture, folder, piece.region);
    relocate(bytes, pointers, capture, layout, 0);
    digests[index] = digest(bytes) +
                     digest({reinterpret_cast<const char*>(pointers.data()), pointers.size() * sizeof(StoredPointer)});
  });

  capture.arguments = relocate(capture, layout, 0);
  for (std::size_t index = 0; index < capture.regions.size(); ++index)
    capture.regions[index].address = layout.offsets[index];
  return digest(fmt::format("{}{}", to_text(capture), fmt::join(digests, "")));
}

std::string stamp(const fs::path& file) {
  if (!fs::is_regular_file(file)) return "";
  return fmt::format("{} {} {}", fs::canonical(file).string(), fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count());
}

}  // namespace autotune::tuner
