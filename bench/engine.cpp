// The cost of the engine's calls beside the bare system calls and PAPI's, in one run.
//
//   engine-bench [PATH/libpapi.so]
//
// It counts four events: hardware ones where there is a PMU, software ones otherwise.
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <functional>

#include "catkit/base/file.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/process.hpp"
#include "catkit/base/text.hpp"
#include "catkit/bench/peers.hpp"
#include "catkit/bench/timing.hpp"
#include "catkit/engine.hpp"
#include "catkit/harness/engine/task_recorder.hpp"

namespace {
std::size_t allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace catkit::bench {
namespace {

using Events = std::vector<EventChoice>;

Events four_events(bool hardware) {
  if (hardware) {
    return {
        {"instructions", "perf::INSTRUCTIONS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
        {"cycles", "perf::CYCLES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
        {"instructions", "perf::PERF_COUNT_HW_INSTRUCTIONS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
        {"cycles", "perf::CPU-CYCLES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES}};
  }
  return {{"page-faults", "perf::PAGE-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
          {"minor-faults", "perf::MINOR-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
          {"major-faults", "perf::MAJOR-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
          {"task-clock", "perf::TASK-CLOCK", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK}};
}

EventSet open_set(const Events& events, const CountOptions& options = {}) {
  std::vector<std::string> names;
  for (const auto& event : events) names.push_back(event.name);
  return EventSet(names, options);
}

/// Opens its events, and then has `measure` run its call. Only one contestant holds the PMU at a time.
using Measure = std::function<double(const std::function<void()>&)>;
using Contestant = std::function<double(const Measure&)>;

double nanoseconds_of(const std::function<void()>& call) {
  call();
  return nanoseconds_each(200, call);
}

/// On the PMU, where there is one. Stepping would send a user-space read down its slow path.
double counted_instructions(const Contestant& contestant) {
  return contestant([](const std::function<void()>& call) {
    EventSet counter({"instructions"}, {.user_reads = false});
    const auto count = [&](int calls) {
      counter.start();
      for (int i = 0; i < calls; ++i) call();
      return counter.stop()[0].number().value_or(NAN);
    };
    count(2);
    return median({count(20) - count(10), count(20) - count(10), count(20) - count(10)}) / 10;
  });
}

/// By single-stepping a child from one stop to the next.
double stepped_instructions(const Contestant& contestant) {
  const int child = ::fork();
  if (child == 0) {
    contestant([](const std::function<void()>& call) -> double {
      call();
      ::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
      std::raise(SIGSTOP);
      call();
      std::raise(SIGSTOP);
      ::_exit(0);
    });
    ::_exit(1);
  }
  int status = 0;
  double steps = 0;
  ::waitpid(child, &status, 0);
  do {
    if (::ptrace(PTRACE_SINGLESTEP, child, nullptr, nullptr) != 0) throw Unavailable("cannot step a child");
    ::waitpid(child, &status, 0);
    ++steps;
  } while (WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
  ::kill(child, SIGKILL);
  ::waitpid(child, &status, 0);
  return steps;
}

struct Row {
  std::string name;
  Contestant contestant;
};

/// Times are medians of interleaved rounds. Ratios are to the first row, round by round.
void compare(std::string_view title, const std::vector<Row>& rows, bool hardware) {
  const auto instructions = hardware ? counted_instructions : stepped_instructions;
  const double nothing = instructions([](const Measure& measure) { return measure([] {}); });
  std::vector<std::vector<double>> times(rows.size());
  std::vector<std::vector<double>> ratios(rows.size());
  for (int round = 0; round < (hardware ? 5 : 101); ++round) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      times[i].push_back(rows[i].contestant(nanoseconds_of));
      ratios[i].push_back(times[i].back() / times[0].back());
    }
  }
  fmt::print("{:<34} {:>8} {:>7} {:>13}\n", title, "ns", "ratio", "instructions");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    fmt::print("  {:<32} {:8.0f} {:7.2f} {:13.0f}\n", rows[i].name, median(times[i]), median(ratios[i]),
               instructions(rows[i].contestant) - nothing);
    std::fflush(stdout);
  }
}

double papi_region(const Papi& papi, const Events& events, const Measure& measure) {
  // PAPI's report comes before the folder is removed. catkit's would come after, so the program ends there.
  [[maybe_unused]] static const int ending =
      ::on_exit([](int status, void*) { std::fflush(nullptr), ::_exit(status); }, nullptr);
  static const ScratchFolder reports;
  std::vector<std::string> names;
  for (const auto& event : events) names.push_back(event.papi_name);
  ::setenv("PAPI_EVENTS", join(names, ",").c_str(), 1);
  ::setenv("PAPI_OUTPUT_DIRECTORY", reports.path().c_str(), 1);
  auto* const begin = papi.function<int(const char*)>("PAPI_hl_region_begin");
  auto* const end = papi.function<int(const char*)>("PAPI_hl_region_end");
  if (begin("solve") != 0 || end("solve") != 0) throw Unavailable("PAPI's regions do not count here");
  const auto result = measure([=] { begin("solve"), end("solve"); });
  papi.function<int()>("PAPI_hl_stop")();
  return result;
}

/// With a recorder of its own, since a thread's would hold the PMU for good.
double task_run(const Events& events, const Measure& measure) {
  auto set = open_set(events);
  const TaskEvents task_events(set);
  TaskRecorder recorder(set, task_events);
  Task task(TaskType("solve"));
  set.start();
  return measure([&] { recorder.resume(task), recorder.suspend(task); });
}

/// The libraries that have PAPI's C API, by name: catkit's, and PAPI's if its path is given.
std::map<std::string, std::string, std::greater<>> c_libraries(const std::string& papi_path) {
  std::map<std::string, std::string, std::greater<>> paths{
      {"catkit's papi.h", library_folder() / CATKIT_PAPI}};
  if (!papi_path.empty()) paths["PAPI"] = papi_path;
  return paths;
}

void compare_calls(const std::string& papi_path, bool hardware) {
  const auto events = four_events(hardware);
  const auto bare = [&](bool running, auto call) {
    return [&events, running, call](const Measure& measure) {
      BareGroup group(events);
      if (running) group.enable();
      return measure([&group, call] { call(group); });
    };
  };
  const auto ours = [&](bool running, auto call, bool user_reads = true) {
    return [&events, running, call, user_reads](const Measure& measure) {
      auto set = open_set(events, {.user_reads = user_reads});
      if (running) set.start();
      return measure([&set, call] { call(set); });
    };
  };
  std::vector<Row> read{{"system call", bare(true, [](BareGroup& group) { group.read(); })},
                        {"catkit", ours(true, [](EventSet& set) { set.read(); })}};
  std::vector<Row> start_stop{
      {"system calls", bare(false, [](BareGroup& group) { group.enable(), group.disable(), group.read(); })},
      {"catkit", ours(false, [](EventSet& set) { set.start(), set.stop(); })}};
  if (hardware)
    start_stop.push_back(
        {"catkit, user_reads off", ours(
                                       false, [](EventSet& set) { set.start(), set.stop(); }, false)});
  std::vector<Row> region{
      {"two reads, two clock readings",
       bare(true, [](BareGroup& group) { real_time(), group.read(), group.read(), real_time(); })},
      {"two reads", bare(true, [](BareGroup& group) { group.read(), group.read(); })},
      {"catkit", [&](const Measure& measure) {
         RegionRecorder recorder(open_set(events));
         return measure([&] { recorder.begin("solve"), recorder.end("solve"); });
       }}};
  for (const auto& [name, path] : c_libraries(papi_path)) {
    const Papi papi(path);
    papi.initialise();
    const auto theirs = [&](bool running) {
      return [&events, papi, running](const Measure& measure) {
        int set = papi.event_set(events);
        auto* const start = papi.function<int(int)>("PAPI_start");
        auto* const stop = papi.function<int(int, long long*)>("PAPI_stop");
        auto* const read_set = papi.function<int(int, long long*)>("PAPI_read");
        std::array<long long, 4> values{};
        if (start(set) != 0 || read_set(set, values.data()) != 0)
          throw Unavailable("PAPI does not count here");
        if (!running) stop(set, values.data());
        const auto result = running ? measure([=, &values] { read_set(set, values.data()); })
                                    : measure([=, &values] { start(set), stop(set, values.data()); });
        stop(set, values.data());
        papi.function<int(int)>("PAPI_cleanup_eventset")(set);
        papi.function<int(int*)>("PAPI_destroy_eventset")(&set);
        return result;
      };
    };
    read.push_back({name, theirs(true)});
    start_stop.push_back({name, theirs(false)});
    region.push_back(
        {name, [&events, papi](const Measure& measure) { return papi_region(papi, events, measure); }});
  }
  compare(hardware ? "read, in user space if allowed" : "read", read, hardware);
  compare("start with stop", start_stop, hardware);
  compare("region", region, hardware);
  compare("task: resume with suspend",
          {region[1], {"catkit", [&](const Measure& measure) { return task_run(events, measure); }}},
          hardware);

  auto set = open_set(events);
  set.start();
  const auto before = allocations;
  for (int i = 0; i < 1000; ++i) set.read();
  fmt::print("allocations in 1000 reads: {}\n", allocations - before);
}

/// Runs in a fresh process, and prints the CPU time to a first open set.
void start_up(std::string_view who, const std::string& papi_path) {
  const auto events = four_events(false);
  std::optional<Papi> papi;
  for (const auto& [name, path] : c_libraries(papi_path)) {
    if (who.starts_with(name)) papi.emplace(path);
  }
  const auto start = thread_time();
  const auto report = [&](const auto&) { fmt::print("{}", (thread_time() - start).count()); };
  if (who == "opens") report(BareGroup(events));
  if (who == "catkit") report(open_set(events));
  if (who == "catkit, a preset looked up") report(resolve_preset("PAPI_TOT_INS"));
  if (who == "catkit, with libpfm4") report(EventSet{"perf::PERF_COUNT_SW_PAGE_FAULTS"});
  if (papi) papi->initialise(), report(who.ends_with("alone") ? 0 : papi->event_set(events));
}

void compare_start_up(const std::string& papi_path, int rounds) {
  std::vector<std::string> rows{"opens", "catkit", "catkit, a preset looked up", "catkit, with libpfm4"};
  for (const auto& [name, path] : c_libraries(papi_path))
    rows.insert(rows.end(), {name + ", init alone", name});
  std::vector<std::vector<double>> times(rows.size());
  const auto self = std::filesystem::read_symlink("/proc/self/exe");
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < rows.size(); ++i)
      times[i].push_back(std::stod(run_program({self, papi_path, rows[i]}).out));
  }
  fmt::print("{:<34} {:>8}\n", "start-up", "us");
  for (std::size_t i = 0; i < rows.size(); ++i)
    fmt::print("  {:<32} {:8.0f}\n", rows[i], median(times[i]) / 1000);
}

}  // namespace
}  // namespace catkit::bench

int main(int argc, char** argv) try {
  using namespace catkit::bench;
  const std::string papi_path = argc > 1 ? argv[1] : "";
  if (argc > 2) return start_up(argv[2], papi_path), 0;
  // The kernel patches its own code at the first open of each software event, and at the last close.
  const BareGroup held(four_events(false));
  const bool hardware = catkit::try_events({"instructions"}).ran();
  compare_calls(papi_path, hardware);
  compare_start_up(papi_path, hardware ? 3 : 31);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "engine-bench: {}\n", error.what());
  return 3;
}
