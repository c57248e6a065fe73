#include "tests/tuner/slurm_cluster.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>
#include <stdexcept>
#include <thread>

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;

// Where Debian has them, which for daemons is not on a user's PATH.
std::string path_of(const std::string& program) {
  for (const fs::path folder : {"/usr/bin", "/usr/sbin"})
    if (fs::exists(folder / program)) return folder / program;
  return "";
}

std::array<int, 2> free_ports() {
  std::array<int, 2> sockets{};
  std::array<int, 2> ports{};
  for (std::size_t index = 0; index < ports.size(); ++index) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t bytes = sizeof address;
    sockets[index] = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(sockets[index], reinterpret_cast<sockaddr*>(&address), bytes) != 0 ||
        getsockname(sockets[index], reinterpret_cast<sockaddr*>(&address), &bytes) != 0)
      throw std::runtime_error("there is no free port on the loopback address");
    ports[index] = ntohs(address.sin_port);
  }
  for (const int each : sockets) close(each);
  return ports;
}

// The node claims eight cores, so that two tasks run at once on any machine.
constexpr const char* kSettings = R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={1}
SlurmdPort={2}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={3}
SlurmdUser={3}
AuthType=auth/munge
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
PlugStackConfig={0}/plugstack.conf
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=tuning Nodes=localhost
)";

}  // namespace

std::string SlurmCluster::missing_program() {
  for (const char* program : {"munged", "slurmctld", "slurmd", "sbatch", "scancel", "scontrol", "sinfo", "squeue"})
    if (path_of(program).empty()) return program;
  return "";
}

SlurmCluster::SlurmCluster() {
  const std::string folder = folder_.path();
  std::string key(64, '\0');
  std::random_device random;
  std::ranges::generate(key, [&] { return static_cast<char>(random()); });
  fs::permissions(folder_.write("munge.key", key), fs::perms::owner_read);
  // munged insists that everyone can reach its socket.
  fs::permissions(folder, fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
  start({"munged", "--foreground", "--key-file=" + folder + "/munge.key", "--socket=" + folder + "/munge.socket",
         "--pid-file=" + folder + "/munged.pid", "--seed-file=" + folder + "/munged.seed"});
  wait_until("munged listens", [&] { return fs::exists(folder_.path() / "munge.socket"); });

  const std::array<int, 2> ports = free_ports();
  folder_.write("slurm.conf", fmt::format(kSettings, folder, ports[0], ports[1], getpwuid(getuid())->pw_name));
  for (const char* name : {"state", "spool"}) fs::create_directory(folder_.path() / name);
  start({"slurmctld", "-D"});
  start({"slurmd", "-D"});
  wait_until("the node is idle", [&] { return run({"sinfo", "--noheader", "--format=%t"}).output == "idle\n"; });

  const std::string sockets = read_file("/proc/net/tcp");
  for (const int port : ports) {
    if (sockets.find(fmt::format("0100007F:{:04X} 00000000:0000 0A", port)) == std::string::npos)
      throw std::runtime_error(fmt::format("no daemon listens on 127.0.0.1:{} alone", port));
  }
}

std::map<std::string, std::string> SlurmCluster::environment() const {
  return {{"SLURM_CONF", folder_.path() / "slurm.conf"}};
}

ProcessResult SlurmCluster::run(const std::vector<std::string>& words) const {
  return run_program(words, {.environment = environment()});
}

void SlurmCluster::start(const std::vector<std::string>& words) {
  tuner::Command command{words, environment(), folder_.path() / (words.front() + ".log")};
  command.words.front() = path_of(words.front());
  command.environment["LD_PRELOAD"] = AUTOTUNE_NAMED_LOCALHOST;
  daemons_.push_back(std::make_unique<tuner::Process>(command));
}

void SlurmCluster::wait_until(const std::string& what, const std::function<bool()>& holds) const {
  const auto has_died = [](const auto& daemon) { return daemon->wait(tuner::Seconds(0)).has_value(); };
  for (const tuner::Stopwatch stopwatch; !holds(); std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
    if (stopwatch.elapsed() < std::chrono::minutes(5) && std::ranges::none_of(daemons_, has_died)) continue;
    std::string logs;
    for (const fs::path& file : fs::directory_iterator(folder_.path()))
      if (file.extension() == ".log") logs += read_file(file);
    throw std::runtime_error(fmt::format("gave up waiting until {}\n{}", what, logs));
  }
}

void SlurmCluster::wait_for_all_jobs() const {
  wait_until("the queue is empty", [&] {
    const ProcessResult queue = run({"squeue", "--noheader"});
    return queue.status == 0 && queue.output.empty();
  });
}

}  // namespace autotune::testing
