// Starts a command on a simulated PMU: in mounts of its own, with the simulator preloaded. See
// scripts/on-pmu.
#include <fcntl.h>
#include <fmt/core.h>
#include <fmt/ranges.h>
#include <getopt.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "catkit/tests/pmu/simulator/model/machine.hpp"

namespace catkit::simulator {
namespace {

namespace fs = std::filesystem;

constexpr const char* usage = R"(usage: scripts/on-pmu [OPTION...] MODEL COMMAND...
Runs a command on a simulated PMU. A model is a name in tests/pmu/models, or a file.
  --seed N              for the noise (1); 0 gives none
  --disturb SHARE       of the readings, which get 20% of noise (0)
  --watchdog            the NMI watchdog takes a counter
  --host-holds-counter  the last counter runs but reads zero, as it can in a virtual machine
  --paranoid N          perf_event_paranoid, for a user with no privileges
  --first-open-ms N     how long the machine's first hardware event takes to open (0)
  --nodes N             NUMA nodes, each a socket (1)
  --last-caches N       last-level caches in each node (1)
  --no-tables           hides the shipped preset tables
  --log FILE            gets a line for each first open, rdpmc and counted run of a kernel
)";

void require(bool done, const std::string& what) {
  if (!done) throw std::system_error(errno, std::generic_category(), "cannot " + what);
}

void write_file(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  require(static_cast<bool>(std::ofstream(path) << text << '\n' << std::flush), "write " + path.string());
}

void bind(const fs::path& from, const fs::path& onto) {
  require(::mount(from.c_str(), onto.c_str(), nullptr, MS_BIND, nullptr) == 0, "mount on " + onto.string());
}

/// A user namespace also takes away the right to count, as Linux sees it.
void enter_namespaces(bool privileged) {
  const auto user = ::geteuid();
  const auto group = ::getegid();
  if (!privileged || ::unshare(CLONE_NEWNS | CLONE_NEWUTS) != 0) {
    require(::unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWUTS) == 0, "make a user namespace");
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
    write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
  }
  require(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0, "make the mounts private");
}

/// Gives sysfs and procfs the model's PMUs and CPUs in place of the host's.
void describe_machine(const Model& model, const Settings& settings) {
  const auto top = fs::path(state_file).parent_path();
  require(::mount("simulator", top.c_str(), "tmpfs", 0, nullptr) == 0, "mount on " + top.string());
  for (const auto& [name, type] : {std::pair{"software", "1"}, {"tracepoint", "2"}, {"breakpoint", "5"}})
    write_file(top / "devices" / name / "type", type);
  std::string cpuinfo;
  std::vector<std::vector<int>> cpus(model.cores.size());
  for (int cpu = 0; cpu < ::sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
    cpus[model.core_of(cpu)].push_back(cpu);
    cpuinfo += fmt::format(
        "processor\t: {}\nvendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nmodel name\t: Simulated {}\n"
        "cpu MHz\t\t: 2500.000\nflags\t\t: {}\n\n",
        cpu, model.vendor, model.family, model.number, model.name, model.flags);
  }
  for (std::size_t i = 0; i < model.cores.size(); ++i) {
    const auto& core = model.cores[i];
    const auto folder = top / "devices" / core.name;
    write_file(folder / "type", std::to_string(core.type));
    write_file(folder / "rdpmc", "1");
    if (model.cores.size() > 1) write_file(folder / "cpus", fmt::format("{}", fmt::join(cpus[i], ",")));
    for (const auto& [term, bits] : core.format) write_file(folder / "format" / term, bits);
    for (const auto& [name, config] : core.named_events) {
      const auto mask = Encoding{config}.unit_mask();
      write_file(folder / "events" / name, fmt::format("event={:#04x}", (config & 0xff) | config >> 32 << 8) +
                                               (mask == 0 ? "" : fmt::format(",umask={:#04x}", mask)));
    }
  }
  for (const auto& [path, text] :
       {std::pair<fs::path, std::string>{"/proc/cpuinfo", cpuinfo},
        {"/proc/sys/kernel/nmi_watchdog", settings.watchdog ? "1" : "0"},
        {"/proc/sys/kernel/perf_event_paranoid", std::to_string(settings.paranoid)}}) {
    write_file(top / path.filename(), text);
    if (fs::exists(path)) bind(top / path.filename(), path);
  }
}

/// Deals the host's CPUs out to the last-level caches, in order.
void describe_topology(const Model& model, Settings& settings) {
  const auto caches = settings.nodes * settings.caches_per_node;
  settings.cpus_per_cache = (static_cast<int>(::sysconf(_SC_NPROCESSORS_CONF)) + caches - 1) / caches;
  const auto [l1, l2, l3] = model.cache_bytes;
  const auto tree = fmt::format(
      "pack:{} [numa(memory=64GB)] l3:{}(size={}) l2:{}(size={}) l1d:1(size={}) l1i:1(size=32768) core:1 "
      "pu:1",
      settings.nodes, settings.caches_per_node, l3, settings.cpus_per_cache, l2, l1);
  ::setenv("HWLOC_SYNTHETIC", tree.c_str(), 1);
}

/// Simulated counts must not get among the shipped results, so cat-run has to write elsewhere.
void protect_results(bool hide) {
  const fs::path results = CATKIT_SOURCE_DIR "/results";
  const auto empty = fs::path(state_file).parent_path() / "no-results";
  fs::create_directory(empty);
  bind(hide ? empty : results, results);
  struct statvfs mounted {};
  ::statvfs(results.c_str(), &mounted);
  const auto kept = mounted.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
  require(::mount(nullptr, results.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, nullptr) == 0,
          "make results/ read-only");
  fs::current_path(fs::current_path());  // it may lie below the new mount
  ::setenv("XDG_DATA_HOME", CATKIT_BINARY_DIR "/simulated", 1);
}

void create_state(const Settings& settings) {
  const int file = ::open(state_file, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  require(file >= 0 && ::ftruncate(file, sizeof(Machine)) == 0, "create the simulator's state");
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  ::pthread_mutex_init(&machine().mutex, &attributes);
  machine().settings = settings;
}

/// catkit reads counters without the C library, so only a seccomp filter sees every call.
void trap_system_calls() {
  std::vector<sock_filter> program;
  const auto trap = [&](std::uint32_t number, std::uint32_t argument, std::uint32_t least,
                        std::uint32_t most) {
    const std::uint32_t low_half = offsetof(seccomp_data, args) + 8 * argument;
    program.insert(
        program.end(),
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 6), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low_half + 4),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, untrapped, 4, 0), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low_half),
         BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, least, 0, 2), BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, most, 1, 0),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)});
  };
  trap(SYS_read, 0, first_descriptor, INT32_MAX);
  trap(SYS_ioctl, 0, first_descriptor, INT32_MAX);
  trap(SYS_mmap, 4, first_descriptor, INT32_MAX);
  trap(SYS_mbind, 2, 0, UINT32_MAX);
  trap(SYS_perf_event_open, 1, 0, UINT32_MAX);
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
  require(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) == 0,
          "install a seccomp filter");
}

void prepend(const char* variable, const std::string& value) {
  const char* before = std::getenv(variable);
  ::setenv(variable, (before == nullptr ? value : value + ":" + before).c_str(), 1);
}

int launch(int argc, char** argv) {
  const std::array<option, 11> options{{{"seed", 1, nullptr, 's'},
                                        {"disturb", 1, nullptr, 'd'},
                                        {"watchdog", 0, nullptr, 'w'},
                                        {"host-holds-counter", 0, nullptr, 'h'},
                                        {"paranoid", 1, nullptr, 'p'},
                                        {"first-open-ms", 1, nullptr, 'f'},
                                        {"nodes", 1, nullptr, 'N'},
                                        {"last-caches", 1, nullptr, 'C'},
                                        {"no-tables", 0, nullptr, 'n'},
                                        {"log", 1, nullptr, 'l'}}};
  Settings settings{.privileged = ::geteuid() == 0};
  bool hide_tables = false;
  int letter = 0;
  while ((letter = ::getopt_long(argc, argv, "+", options.data(), nullptr)) != -1 && letter != '?') {
    if (letter == 's') settings.seed = std::stoull(optarg);
    if (letter == 'd') settings.disturbed_share = std::stod(optarg);
    if (letter == 'w') settings.watchdog = true;
    if (letter == 'h') settings.host_holds_counter = true;
    if (letter == 'p') settings.paranoid = std::stoi(optarg);
    if (letter == 'p') settings.privileged = false;
    if (letter == 'f') settings.first_open_ms = std::stoi(optarg);
    if (letter == 'N') settings.nodes = std::max(1, std::stoi(optarg));
    if (letter == 'C') settings.caches_per_node = std::max(1, std::stoi(optarg));
    if (letter == 'n') hide_tables = true;
    if (letter == 'l') fs::absolute(optarg).string().copy(settings.log.data(), settings.log.size() - 1);
  }
  const fs::path given = optind < argc ? argv[optind] : "";
  const auto file = given.has_extension()
                        ? fs::absolute(given)
                        : fs::path(CATKIT_SOURCE_DIR "/tests/pmu/models") / (given.string() + ".toml");
  if (letter == '?' || optind + 2 > argc || !fs::exists(file)) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  file.string().copy(settings.model.data(), settings.model.size() - 1);
  const auto simulated = read_model(file);

  enter_namespaces(settings.privileged);
  const auto host = "simulated-" + file.stem().string();
  require(::sethostname(host.data(), host.size()) == 0, "name the host");
  describe_machine(simulated, settings);
  describe_topology(simulated, settings);
  protect_results(hide_tables);
  create_state(settings);
  ::setenv("LIBPFM_FORCE_PMU", simulated.libpfm.c_str(), 1);
  // By name, since LD_PRELOAD cannot hold a path with a space.
  prepend("LD_LIBRARY_PATH", CATKIT_BINARY_DIR "/test-bin/simulator");
  prepend("LD_PRELOAD", "libsimulated-pmu.so");
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  prepend("PATH", CATKIT_BINARY_DIR "/bin");
  trap_system_calls();
  ::execvp(argv[optind + 1], argv + optind + 1);
  require(false, std::string("run ") + argv[optind + 1]);
  return 0;
}

}  // namespace
}  // namespace catkit::simulator

int main(int argc, char** argv) try {
  return catkit::simulator::launch(argc, argv);
} catch (const std::exception& error) {
  fmt::print(stderr, "on-pmu: {}\n", error.what());
  return 125;
}
