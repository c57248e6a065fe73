// The parts are launch.json, and the data and the pointers of region 0. Region 1 has 16 bytes.
#include "tuner/launch/capture.h"

#include "tests/parsers/fuzzer.h"
#include "tuner/launch/arena.h"

void autotune::testing::fuzz(const std::string& input) {
  using namespace tuner;
  std::vector<std::string> parts = parts_of(input, 3);
  fuzz_folder().write("launch.json", parts[0]);
  fuzz_folder().write("region-0.bin", parts[1]);
  fuzz_folder().write("region-0.pointers", parts[2]);
  fuzz_folder().write("region-1.bin", std::string(16, 'x'));
  Capture capture;
  try {
    capture = load_capture(fuzz_folder().path());
  } catch (const std::runtime_error&) {
    return;
  }

  // What the tool and the worker do with any capture that loads.
  const LaunchShape& shape = capture.shape;
  require(shape.grid.volume() > 0 && shape.block.volume() > 0 && shape.block.volume() <= 1024, "it can be launched");
  const ArenaLayout layout = lay_out(capture.regions);
  for (std::size_t index = 0; index < capture.regions.size(); ++index) {
    const Region& region = capture.regions[index];
    require(layout.offsets[index] + region.bytes <= layout.bytes, "each region lies in the arena");
    const int width = region.contents.float_bytes;
    require(width == 0 || width == 2 || width == 4 || width == 8 || width == 16, "floats have a width that exists");
  }
  relocate(capture, layout, 0);
  if (!capture.regions.empty())
    relocate(parts[1], load_stored_pointers(capture, fuzz_folder().path(), 0), capture, layout, 0);
}
