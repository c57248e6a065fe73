#include "tuner/launch/program_time.h"

#include "runtime/statistics.h"
#include "tuner/system/private_files.h"
#include "tuner/system/stored.h"

namespace autotune::tuner {
namespace {

constexpr const char* kFile = "time.json";

struct ProgramTime {
  static constexpr int kFormat = 1;

  double microseconds = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramTime, microseconds)

}  // namespace

void save_program_time(const std::vector<TimedLaunch>& census, std::size_t number,
                       const std::filesystem::path& capture) {
  std::vector<double> times;
  for (const TimedLaunch& launch : census) {
    if (number == 1 ? launch.number > 1 && launch.kind == census.front().kind : launch.number == number)
      times.push_back(launch.microseconds);
  }
  if (!times.empty())
    write_private_file(capture / kFile, text_of_json(with_format(ProgramTime{runtime::estimate(times).median})));
}

std::optional<double> load_program_time(const std::filesystem::path& capture) {
  if (!std::filesystem::exists(capture / kFile)) return std::nullopt;
  return load_stored<ProgramTime>(capture / kFile).microseconds;
}

}  // namespace autotune::tuner
