#include "tuner/launch/capture.h"

#include <gmock/gmock.h>

#include <cstring>

#include "tests/support/files.h"
#include "tuner/launch/arena.h"
#include "tuner/launch/program.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr std::uint64_t kArena = 0x500000;

std::vector<std::byte> words(const std::vector<std::uint64_t>& values) {
  std::vector<std::byte> bytes(8 * values.size());
  std::memcpy(bytes.data(), values.data(), bytes.size());
  return bytes;
}

// A struct of a count and two pointers into one allocation, and then a pointer into another.
Capture example() {
  return {.shape = {{4, 3, 2}, {32, 8}, 100},
          .arguments = {words({77, 0x7f0204, 0x7f0240}), words({0x100})},
          .regions = {{"s.begin", false, 0x7f0200, 64, {4, true}}, {"p", false, 0x100, 16}},
          .relocations = {{0, 8, 0}, {0, 16, 0}, {1, 0, 1}}};
}

class CaptureFolder : public ::testing::Test {
 protected:
  void save(const Capture& capture) {
    for (std::size_t i = 0; i < capture.regions.size(); ++i) {
      write_file(region_file(folder.path(), i), std::string(capture.regions[i].bytes, 'x'));
    }
    save_capture(capture, folder.path());
  }

  void expect_rejected(const std::string& words) {
    EXPECT_THAT([&] { load_capture(folder.path()); }, ThrowsMessage<std::runtime_error>(HasSubstr(words)));
  }

  testing::TempFolder folder;
};

TEST_F(CaptureFolder, ReadsBackWhatWasSaved) {
  EXPECT_FALSE(holds_capture(folder.path()));
  save(example());
  const Capture loaded = load_capture(folder.path());
  EXPECT_EQ(loaded.shape.grid.z, 2);
  EXPECT_EQ(loaded.shape.shared_bytes, 100);
  EXPECT_EQ(loaded.arguments, example().arguments);
  EXPECT_EQ(loaded.regions.at(0).address, 0x7f0200);
  EXPECT_TRUE(loaded.regions.at(0).contents.only_float_atomics);
  EXPECT_EQ(loaded.relocations.at(1).offset, 16);
  EXPECT_EQ(loaded.total_bytes(), 80);
}

TEST_F(CaptureFolder, RemembersBfloat16UnlessAnotherTypeSharesTheAllocation) {
  Capture capture = example();
  capture.regions[1].contents.is_bfloat16 = true;
  save(capture);
  Region region = load_capture(folder.path()).regions[1];
  EXPECT_TRUE(region.contents.has_floats());
  region.share_with({});
  EXPECT_FALSE(region.contents.has_floats());
}

TEST_F(CaptureFolder, RejectsAnotherFormat) {
  folder.write("launch.json", R"({"format": 4})");
  expect_rejected("format 4");
}

TEST_F(CaptureFolder, KeepsTexturesInTheThirdFormatAndRejectsOneWithoutAPlace) {
  Capture capture = example();
  EXPECT_THAT(to_text(capture), HasSubstr(R"("format":1)"));
  capture.textures = {{.is_surface = true, .regions = {1}, .shape = {4, 0, 0, CU_AD_FORMAT_FLOAT, 1}, .places = {{}}}};
  capture.is_in_graph = true;
  EXPECT_THAT(to_text(capture), HasSubstr(R"("format":3)"));
  save(capture);
  const Capture loaded = load_capture(folder.path());
  EXPECT_TRUE(loaded.is_in_graph);
  EXPECT_EQ(loaded.textures.at(0).shape.bytes(), 16);

  capture.textures[0].places[0] = {true, 1, 12};
  save(capture);
  expect_rejected("a texture's description is damaged");
}

TEST_F(CaptureFolder, RejectsDataThatWasCutShort) {
  save(example());
  write_file(region_file(folder.path(), 1), "x");
  expect_rejected("p has the wrong size");
}

TEST_F(CaptureFolder, RejectsAPointerOutsideItsArgument) {
  Capture capture = example();
  capture.relocations[0].offset = 20;
  save(capture);
  expect_rejected("outside the arguments");
}

TEST_F(CaptureFolder, RejectsNumbersThatNoLaunchHas) {
  Capture capture = example();
  capture.shape.block.y = 0;
  save(capture);
  expect_rejected("no GPU takes its grid and block");

  capture = example();
  capture.regions[0].contents.float_bytes = 3;
  save(capture);
  expect_rejected("no float has 3 bytes");

  folder.write("launch.json", R"({"format": 1, "shape": {"shared_bytes": 1e99}})");
  expect_rejected("1e+99 is no size");
  folder.write("launch.json", std::string(100'000, '['));
  expect_rejected("nested too deeply");
}

TEST_F(CaptureFolder, ReadsFormatOne) {
  folder.write("launch.json", R"json({"format": 1, "kernel": "K(float**)", "arguments": [[0, 1, 0, 0, 0, 0, 0, 0]],
    "shape": {"grid": {"x": 4, "y": 1, "z": 1}, "block": {"x": 32, "y": 1, "z": 1}, "shared_bytes": 0},
    "relocations": [{"parameter": 0, "offset": 0, "region": 0}],
    "regions": [{"name": "p", "is_symbol": false, "address": 256, "bytes": 16, "float_bytes": 0,
                 "only_float_atomics": false, "stored_pointers": 1}]})json");
  folder.write("region-0.bin", std::string(16, 'x'));
  folder.write("region-0.pointers", '\x08' + std::string(15, '\0'));
  const Capture capture = load_capture(folder.path());
  EXPECT_EQ(capture.kernel, "K(float**)");
  EXPECT_EQ(load_stored_pointers(capture, folder.path(), 0).at(0).offset, 8);

  folder.write("region-0.pointers", '\x09' + std::string(15, '\0'));
  expect_rejected("pointers in p is damaged");
}

TEST(Arena, StoredPointersMoveWithTheirTargets) {
  const Capture capture = example();
  const ArenaLayout layout = lay_out(capture.regions);
  std::vector<std::uint64_t> data{0x104, 0x104};
  relocate({reinterpret_cast<char*>(data.data()), 16}, {{8, 1}}, capture, layout, kArena);
  EXPECT_THAT(data, ::testing::ElementsAre(0x104, kArena + layout.offsets[1] + 4));
}

TEST(Arena, PointersKeepTheirOffsetAlignmentAndAliasing) {
  const Capture capture = example();
  const ArenaLayout layout = lay_out(capture.regions);
  const std::uint64_t first = kArena + layout.offsets[0];
  EXPECT_EQ(first % ArenaLayout::kAlignment, 0x200);
  EXPECT_EQ(relocate(capture, layout, kArena),
            Arguments({words({77, first + 4, first + 64}), words({kArena + layout.offsets[1]})}));
}

TEST(Arena, RegionsHaveGapsAroundThemUnlessTheyTouched) {
  const ArenaLayout layout = lay_out(
      {{.address = 0x10200, .bytes = 100}, {.address = 0x10000, .bytes = 512}, {.address = 0x10400, .bytes = 8}});
  EXPECT_GE(layout.offsets[1], ArenaLayout::kAlignment);
  EXPECT_EQ(layout.offsets[0], layout.offsets[1] + 512);
  EXPECT_GE(layout.offsets[2], layout.offsets[0] + 100 + ArenaLayout::kAlignment);
  EXPECT_GE(layout.bytes, layout.offsets[2] + 8 + ArenaLayout::kAlignment);
}

class CaptureLaunch : public ::testing::Test {
 protected:
  void expect_refused(const Program& program, const ::testing::Matcher<std::string>& message) {
    EXPECT_THAT(
        [&] {
          capture_launches(workspace, program, kernel.name, request_for(kernel, elf, runtime::Toolkit::find()),
                           folder.path() / "out");
        },
        ThrowsMessage<rewriter::InputError>(message));
  }

  testing::TempFolder folder;
  Workspace workspace{folder.path()};
  rewriter::KernelInfo kernel{.name = "Scale"};
  std::string elf = read_file(worker_program());
};

TEST_F(CaptureLaunch, SaysHowAProgramEndedWithoutTheLaunch) {
  expect_refused({{"true"}}, AllOf(HasSubstr("Scale"), HasSubstr("ended without launching")));
  expect_refused({{"cat", folder.path() / "input.bin"}}, AllOf(HasSubstr("status 1"), HasSubstr("input.bin")));
  expect_refused({{"./absent"}}, HasSubstr("cannot start ./absent"));
  expect_refused({{"sleep", "600"}, Seconds(0.01)}, HasSubstr("ended after 0.01 s by --watch before launching it"));
}

TEST_F(CaptureLaunch, NamesAnObstacleThatTheSourceShows) {
  kernel.replay_obstacle = "f is a pointer to a function";
  expect_refused({{"true"}}, HasSubstr("f is a pointer to a function"));
}

}  // namespace
}  // namespace autotune::tuner
