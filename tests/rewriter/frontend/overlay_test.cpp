#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::UnorderedElementsAre;

TEST(Overlay, TakesThePlaceOfTheFileAndOfAHeaderByAnyPath) {
  const TempFolder folder;
  const std::filesystem::path header = folder.write("lib/kernel.cuh", "");
  std::filesystem::create_directory_symlink("lib", folder.path() / "link");
  rewriter::SourceOptions options = source_options(folder.write("program.cu", "on the disk"));
  const std::string kernel = "#pragma once\n__global__ void Kernel(float* data) { data[threadIdx.x] = 1; }\n";
  const std::string program =
      "#include \"link/../link/kernel.cuh\"\n#include \"lib/kernel.cuh\"\nvoid run() { Kernel<<<1, 8>>>(0); }\n";
  options.overlay = {{header, kernel}, {options.file, program}};

  EXPECT_THAT(rewriter::list_kernels(options), ElementsAre("Kernel"));
  EXPECT_THAT(rewriter::Kernel::parse(options, "Kernel").patch({}, rewriter::DiffKind::kGuarded).files,
              UnorderedElementsAre(Field(&rewriter::FileChange::before, program),
                                   Field(&rewriter::FileChange::before, kernel)));
}

}  // namespace
}  // namespace autotune::testing
