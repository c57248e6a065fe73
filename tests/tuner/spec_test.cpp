#include "tuner/launch/spec/spec.h"

#include <gmock/gmock.h>

#include <numeric>

#include "tests/support/files.h"
#include "tuner/launch/spec/spec_capture.h"
#include "tuner/launch/spec/spec_completion.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;
using Kind = rewriter::Scalar::Kind;

constexpr rewriter::Scalar kFloat{Kind::kFloat, 4};
constexpr rewriter::Scalar kInt{Kind::kSigned, 4};

// K(float* x, float* y, View v, float scale), where View is {int* index; int size[2];}, with two __constant__ arrays.
rewriter::KernelInfo example() {
  return {.name = "K",
          .parameters = {{"x", 8, {{0, "x", {4}}}},
                         {"y", 8, {{0, "y", {4}}}},
                         {"v", 16, {{0, "v.index", {.element = 1}}}, {{8, "v.size[0]", kInt}, {12, "v.size[1]", kInt}}},
                         {"scale", 4, {}, {{0, "scale", kFloat}}}},
          .symbols = {{"ns::taps", true, {4}, 12}, {"limit", true, {.element = 1}, 4}},
          .elements = {{4, kFloat}, {4, kInt}}};
}

std::string npy(const std::string& header, const std::string& data) {
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

class Spec : public ::testing::Test {
 protected:
  AnnotatedSpec completed(const std::string& text, LaunchFlags flags = {}) {
    flags.file = folder.write("launch.toml", text);
    return complete(read_spec(flags, kernel), kernel, initial, [&](const rewriter::LaunchFacts& facts) {
      given = facts;
      rewriter::InferredLaunch launch{facts, {}, missing};
      launch.facts.grid = facts.grid.value_or(Dim3{5});
      launch.facts.block = facts.block.value_or(Dim3{64});
      launch.facts.shared_bytes = facts.shared_bytes.value_or(0);
      launch.facts.integers.insert({{"v.size[0]", 9}, {"v.size[1]", 9}});
      launch.facts.elements.insert({{"x", 100}, {"y", 100}, {"v.index", 100}});
      return launch;
    });
  }

  void make(const std::string& text, const LaunchFlags& flags = {}) {
    capture_spec(completed(text, flags).spec, kernel, initial, folder.path() / "capture");
    capture = load_capture(folder.path() / "capture");
  }

  template <class Value>
  std::vector<Value> data(const std::string& name) const {
    const auto index = std::ranges::find(capture.regions, name, &Region::name) - capture.regions.begin();
    return records_in<Value>(read_file(region_file(folder.path() / "capture", index)));
  }

  template <class Value>
  std::vector<Value> argument(std::size_t index) const {
    const std::vector<std::byte>& bytes = capture.arguments.at(index);
    return records_in<Value>({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

  void expect_mistake(const std::string& text, const std::string& words, const LaunchFlags& flags = {}) {
    EXPECT_THAT([&] { completed(text, flags); }, ::testing::ThrowsMessage<rewriter::InputError>(HasSubstr(words)));
  }

  testing::TempFolder folder;
  rewriter::KernelInfo kernel = example();
  InitialValues initial{{"ns::taps", std::string(12, '\0')}, {"limit", std::string("\7\0\0\0", 4)}};
  std::vector<rewriter::InferredLaunch::Missing> missing;
  rewriter::LaunchFacts given;
  Capture capture;
};

// Files like this one are in users' hands, so it must keep giving these very bytes.
constexpr const char* kFormatOne = R"(format = 1
grid = [4, 2]
block = 128
shared_bytes = 512
[arguments]
x = { count = 3, fill = 2, offset = 1 }
y = { alias = "x", offset = 2 }
v.index = { count = 4, random = [-1000, 1000], seed = 3 }
v.size = [6, -7]
scale = 3
[symbols]
"ns::taps" = [0.5, 1]
limit = 11
)";

TEST_F(Spec, FormatOneGivesTheSameLaunchAfterBeingWrittenBack) {
  for (const std::string& text : {std::string(kFormatOne), to_toml(completed(kFormatOne), kernel, folder.path())}) {
    make(text);
    EXPECT_EQ(capture.shape.grid.y, 2);
    EXPECT_EQ(capture.shape.block.x, 128);
    EXPECT_EQ(capture.shape.shared_bytes, 512);
    EXPECT_THAT(data<float>("x"), ElementsAre(0, 2, 2, 2));
    EXPECT_THAT(data<int>("v.index"), ElementsAre(729, -799, 288, -296));
    EXPECT_THAT(data<float>("ns::taps"), ElementsAre(0.5, 1, 0));
    EXPECT_THAT(data<int>("limit"), ElementsAre(11));
    EXPECT_THAT(argument<std::uint64_t>(0), ElementsAre(capture.regions[0].address + 4));
    EXPECT_THAT(argument<std::uint64_t>(1), ElementsAre(capture.regions[0].address + 12));
    EXPECT_THAT(argument<int>(2), ElementsAre(::testing::_, ::testing::_, 6, -7));
    EXPECT_THAT(argument<float>(3), ElementsAre(3));
  }
}

TEST_F(Spec, FlagsGoOnTopOfTheFile) {
  make(kFormatOne, {.block = "16x8", .arguments = {"v.size[1]=8", "limit=12", "y={null=true}", "x=[1,2]"}});
  EXPECT_EQ(capture.shape.block.y, 8);
  EXPECT_EQ(argument<int>(2).back(), 8);
  EXPECT_THAT(data<int>("limit"), ElementsAre(12));
  EXPECT_THAT(argument<std::uint64_t>(1), ElementsAre(0));
  EXPECT_THAT(data<float>("x"), ElementsAre(1, 2));
}

TEST_F(Spec, WhatIsLeftOutIsInferredOrPlain) {
  make("format = 1", {.arguments = {"v.size[0]=2", "y={alias='x',offset=5}", "v.index={count=7}"}});
  EXPECT_THAT(given.integers, ElementsAre(std::pair("v.size[0]", 2)));
  EXPECT_THAT(given.elements, ElementsAre(std::pair("v.index", 7)));
  EXPECT_THAT(given.filled, ::testing::IsEmpty());
  EXPECT_EQ(capture.shape.grid.x, 5);
  EXPECT_THAT(data<float>("x"), AllOf(::testing::SizeIs(105), Each(AllOf(Ge(0.5), Le(1.5)))));
  EXPECT_THAT(data<float>("ns::taps"), Each(Ge(0.5)));
  EXPECT_THAT(data<int>("limit"), ElementsAre(7));
  EXPECT_THAT(argument<float>(3), ElementsAre(0.5));
}

TEST_F(Spec, ADraftsGuessesAreNotGivenUntilTheyAreUncommented) {
  missing = {{"v.index", "its values are indices"}};
  const std::string draft = to_toml(completed("format = 1"), kernel, folder.path());
  EXPECT_THAT(draft, HasSubstr("v.index: its values are indices"));
  completed(draft);
  EXPECT_THAT(given.filled, ElementsAre("x", "y", "ns::taps"));
}

TEST_F(Spec, BuffersComeFromRawAndNpyFiles) {
  const std::string ints("\1\0\0\0\2\0\0\0", 8);
  folder.write("data/index.npy", npy("{'descr': '<i4', 'fortran_order': False, 'shape': (2, 1), }", ints));
  folder.write("data/x.bin", ints);
  make("format = 1\n[arguments]\nv.index.file = 'data/index.npy'\nx = { file = 'data/x.bin', count = 1 }");
  EXPECT_THAT(data<int>("v.index"), ElementsAre(1, 2));
  EXPECT_THAT(data<int>("x"), ElementsAre(1));

  const std::string head = "format = 1\n[arguments]\n";
  expect_mistake(head + "x.file = 'data/index.npy'", "holds int32; expected float32");
  expect_mistake(head + "x = { file = 'data/x.bin', count = 3 }", "holds 8 bytes; expected 12");
  expect_mistake(head + "x.file = 'absent.bin'", "no such file");
  folder.write("bad.npy", npy("{'descr': '<f4', 'fortran_order': True, 'shape': (2,), }", ints));
  expect_mistake(head + "x.file = 'bad.npy'", "Fortran order");
  folder.write("bad.npy", npy("{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }", ints));
  expect_mistake(head + "x.file = 'bad.npy'", "less data than its shape");
}

TEST_F(Spec, AnNpyHeaderMayHaveAnyOrderSpacingAndQuotes) {
  const std::string ints("\1\0\0\0\2\0\0\0\3\0\0\0\4\0\0\0", 16);
  const std::string spec = "format = 1\n[arguments]\nv.index.file = 'index.npy'";
  for (const char* header : {"{'descr': '<i4', 'shape': (2, 2), 'fortran_order': False}",
                             "{'shape':(2,2),'fortran_order':False,'descr':'<i4'}",
                             "{ \"fortran_order\" :\tFalse ,\n \"shape\" : ( 2 , 2 , ) , \"descr\" : \"<i4\" }   \n",
                             "{'descr': '=i4', 'shape': (2L, 2L), 'fortran_order':  False }"}) {
    folder.write("index.npy", npy(header, ints));
    make(spec);
    EXPECT_THAT(data<int>("v.index"), ElementsAre(1, 2, 3, 4)) << header;
  }
  for (const auto& [header, mistake] :
       {std::pair("{'descr':'<i4','shape':(2,2),'fortran_order':True}", "Fortran order"),
        {"{'descr':'<i4','shape':(2,2)}", "has no fortran_order"},
        {"{'descr':'<i4','shape':(2,-2),'fortran_order':False}", "no tuple of sizes"},
        {"{'descr':'<i4','shape':(4611686018427387905,),'fortran_order':False}", "less data than its shape"}}) {
    folder.write("index.npy", npy(header, ints));
    expect_mistake(spec, mistake);
  }
}

TEST_F(Spec, ABufferOfSeveralMegabytesIsWhole) {
  std::vector<int> numbers(700'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  folder.write("index.bin", {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(int)});
  make("format = 1\narguments.v.index = { file = 'index.bin', offset = 1 }");
  numbers.insert(numbers.begin(), 0);
  EXPECT_TRUE(data<int>("v.index") == numbers);
}

TEST_F(Spec, SixteenBitFloatsAreEncoded) {
  make("format = 1", {.arguments = {"x={type='float16',values=[1,-2]}", "y={type='bfloat16',values=[1,-2]}"}});
  EXPECT_THAT(data<std::uint16_t>("x"), ElementsAre(0x3c00, 0xc000));
  EXPECT_THAT(data<std::uint16_t>("y"), ElementsAre(0x3f80, 0xc000));
}

TEST_F(Spec, AMistakeNamesItsLineItsKeyAndWhatWasExpected) {
  expect_mistake("grid = 1", "launch.toml:1: format: missing; expected format = 1");
  expect_mistake("format = 2", "launch.toml:1: format: expected 1");
  expect_mistake("format = 1\ngrid = [", "launch.toml:2: ");
  expect_mistake("format = 1\ngrid = 4\u00e9", "launch.toml:2: ");
  expect_mistake("format = 1\n[=", "launch.toml:2: ");
  expect_mistake("format = 1\ngird = 1", "launch.toml:2: gird: unknown key; expected one of format, grid");
  expect_mistake("format = 1\nblock = [64, 64]", ":2: block: expected at most 1024 threads");
  expect_mistake("format = 1\ncapture = 'c'\ngrid = 1", ":3: grid: a capture is replayed as it is");
  expect_mistake("format = 1\n[symbols]\ntaps = 1", ":3: taps: K uses no such variable; expected one of ns::taps");
  expect_mistake("format = 1\nsymbols.limit = [1, 2]", ":2: limit: has 2 numbers; expected at most 1");

  const std::string head = "format = 1\n[arguments]\n";
  expect_mistake(head + "z = 1", ":3: z: K has no such argument; expected one of v.index, x, y");
  expect_mistake(head + "v.size = [1.5]", ":3: v.size[0]: expected an integer from -2147483648 to 2147483647, not 1.5");
  expect_mistake(head + "x = 3", ":3: x: expected a buffer");
  expect_mistake(head + "x.size = 3", ":3: x.size: unknown key");
  expect_mistake(head + "x.count = 0", ":3: x.count: expected an integer from 1");
  expect_mistake(head + "x.random = [2, 1]", ":3: x.random: expected a finite range");
  expect_mistake(head + "x = { fill = 1, random = [0, 1] }", ":3: x.random: does not go with fill");
  expect_mistake(head + "x.alias = 'x'", ":3: x: expected an alias of a pointer with memory of its own");
  expect_mistake(head + "x.count = 2\ny = { alias = 'x', offset = 3 }",
                 ":4: y: expected an offset that stays inside x");

  expect_mistake(head, "--grid: expected an integer from 1", {.grid = "0"});
  expect_mistake(head, "--arg scale: expected NAME=VALUE", {.arguments = {"scale"}});
  expect_mistake(head, "--arg scale: expected a TOML value", {.arguments = {"scale=big"}});
  expect_mistake(head, "--arg scale: expected a number that fits a float32", {.arguments = {"scale=1e99"}});
}

}  // namespace
}  // namespace autotune::tuner
