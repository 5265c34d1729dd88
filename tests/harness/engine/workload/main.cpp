// Programs that use the engine, or that are counted by it, one per first argument.
#include <sys/wait.h>

#include <atomic>
#include <catkit/engine.hpp>
#include <csignal>
#include <cstdio>
#include <deque>
#include <thread>

#include "catkit/base/file.hpp"
#include "catkit/tests/harness/engine/known_work.hpp"

namespace {

using namespace catkit;
using test::KnownWork;

template <typename Body>
void on_threads(int count, const Body& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(body, i);
}

/// Stores to the word at 0x20000000: 100 here, 20 on each of 64 threads, and 300 in a child process.
int family() {
  void* page = ::mmap(reinterpret_cast<void*>(0x20000000), 4096, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (page == MAP_FAILED) return 1;
  const auto store = [page](int count) {
    for (int i = 0; i < count; ++i)
      static_cast<std::atomic<long>*>(page)->store(i, std::memory_order_relaxed);
  };
  store(100);
  on_threads(64, [&](int) { store(20); });
  if (::fork() == 0) {
    store(300);
    ::_exit(0);
  }
  ::wait(nullptr);
  return 0;
}

/// A child touches 1,000 pages, and Linux discards it in a way that /proc does not show.
int discard_child() {
  struct sigaction action {};
  action.sa_flags = SA_NOCLDWAIT;
  ::sigaction(SIGCHLD, &action, nullptr);
  if (::fork() == 0) {
    KnownWork(1000).touch(1000);
    ::_exit(0);
  }
  ::wait(nullptr);
  return 0;
}

int regions() {
  KnownWork work;
  set_region_events({"page-faults", "stores=" + ("{" + work.watched() + "}")});
  {
    const Region outer("a \"quoted\" name");
    work.touch(7);
  }
  on_threads(3, [](int) { const Region region("worker"); });
  begin_region("never ended");
  return 0;
}

/// Objects that end after main() and after their thread's function.
int late_regions() {
  set_region_events({"page-faults"});
  static const Region whole("whole");
  static const RunningTask task(TaskType("whole"));
  on_threads(1, [](int) {
    thread_local std::optional<Region> own;  // made before the thread's first region
    own.emplace("thread");
  });
  return 0;
}

int process_tasks() {
  set_region_events({"page-faults"}, {.scope = {.target = Target::process}});
  const RunningTask running(TaskType("any"));
  return 0;
}

/// Threads compete for tasks, of which each can run on one at a time. Some tasks outlive a thread, and some
/// end on another.
int stress_tasks() {
  const TaskType shared("shared");
  std::deque<Task> tasks;
  for (int i = 0; i < 4; ++i) tasks.emplace_back(shared);
  std::atomic<std::uint64_t> runs = 0;
  on_threads(8, [&](int thread) {
    for (int round = 0; round < 200; ++round) {
      auto& task = tasks[(thread + round) % tasks.size()];
      try {
        task.resume();
      } catch (const OutOfOrder&) {
        continue;
      }
      ++runs;
      if (round == 199) return;
      {
        std::optional<RunningTask> inner(TaskType("inner " + std::to_string(round % 10)));
        if (round % 50 == 0) std::jthread([&] { inner.reset(); }).join();
      }
      task.suspend();
      if (thread == 0 && round % 20 == 0) region_report();
    }
  });
  return shared.totals().runs == runs && shared.totals().running == 0 ? 0 : 1;
}

/// Everything at once from many threads, for ThreadSanitizer.
int stress() {
  const AddressHistogram histogram(0, 1, 1);
  std::atomic<int> wrong = 0;
  on_threads(16, [&](int thread) {
    for (int round = 0; round < 20; ++round) {
      const Region outer("round");
      KnownWork work(16);
      EventSet set{work.watched(), "perf::PERF_COUNT_SW_PAGE_FAULTS", "rate=page-faults / time:::seconds"};
      set.on_overflow(0, 4, histogram.recorder());
      set.start();
      const Region inner("work " + std::to_string(round));
      work.touch(8);
      if (set.stop()[0].integer() != 8) ++wrong;
      try_events({"PAPI_TOT_INS"});
      if (thread == 0) region_report();
    }
  });
  return wrong;
}

/// Software-defined events that are counted, sampled, registered and removed at once, for ThreadSanitizer.
int stress_sde() {
  sde::Library shared("shared");
  const auto counter = shared.counter("count");
  const auto recorder = shared.recorder("samples");
  EventSet whole{"sde:::shared::count", "sde:::shared::samples:sum"};
  whole.start();
  on_threads(8, [&](int thread) {
    const auto neighbour = "sde:::own" + std::to_string((thread + 1) % 8);
    EventSet set{"sde:::shared::samples:max", neighbour + "::level:mean", neighbour + "::all"};
    set.start();
    for (int round = 0; round < 200; ++round) {
      const auto level = std::make_unique<std::atomic<int>>();
      sde::Library own("own" + std::to_string(thread));
      own.variable("level", level.get(), EventKind::gauge);
      own.add_to_group("all", EventKind::sum, "level");
      ++*level;
      counter.add();
      recorder.record(2);
      set.lap();
      if (round % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
  });
  const auto totals = whole.stop();
  return totals[0].integer() == 1600 && totals[1].integer() == 3200 ? 0 : 1;
}

/// Prints a name's value, given each of its native events as COUNT:ENABLED:RUNNING on one core type.
int evaluate(std::span<char*> arguments) {
  const std::string names[] = {arguments[0]};
  Selection selection(names);
  std::vector<Value> natives;
  for (const char* text : arguments.subspan(1)) {
    long count = 0;
    CounterTimes times;
    if (std::sscanf(text, "%ld:%ld:%ld", &count, &times.enabled, &times.running) != 3) return 2;
    natives.push_back(Value::of_count(count, times).covering(times));
  }
  const auto value = selection.evaluate(natives)[0];
  std::printf("%g %s", value.number().value_or(-1), std::string(name_of(value.status())).c_str());
  return 0;
}

/// Ends with 0 if software events were counted without a library, and an event that needs it then loaded it.
int lazy(const char* library, const char* event) {
  const auto loaded = [&] { return read_file("/proc/self/maps").find(library) != std::string::npos; };
  const EventSet plain{"page-faults", "perf::TASK-CLOCK", "x=page-faults/time:::seconds"};
  if (loaded()) return 1;
  const EventSet named{event};
  return loaded() ? 0 : 2;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view job = argc > 1 ? argv[1] : "";
  if (job == "family") return family();
  if (job == "discard-child") return discard_child();
  if (job == "regions") return regions();
  if (job == "late-regions") return late_regions();
  if (job == "process-tasks") return process_tasks();
  if (job == "stress") return stress() + stress_tasks() + stress_sde();
  if (job == "lazy" && argc == 4) return lazy(argv[2], argv[3]);
  if (job == "evaluate") return evaluate({argv + 2, argv + argc});
  if (job != "touch" || argc != 3) return 2;
  const int pages = std::atoi(argv[2]);
  KnownWork(pages).touch(pages);
  return 0;
}
