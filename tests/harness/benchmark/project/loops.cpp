// Benchmarks with known counts and no word of catkit. Unless its comment says otherwise, an iteration touches
// 2 fresh pages and stores 3 times to the address 0x20000000. Set-up and paused time do more of both.
#include "loops.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace {

void range_for(benchmark::State& state) {
  Work work(state.max_iterations);
  for (auto _ : state) work();
  work();
}
BENCHMARK(range_for)->ON_1_2_8_THREADS;
BENCHMARK(range_for)->Name("repeated")->Iterations(20)->Repetitions(3)->Threads(2);
BENCHMARK(range_for)->Name("timed")->MinTime(0.002);

void keep_running(benchmark::State& state) {
  Work work(state.max_iterations);
  while (state.KeepRunning()) work();
}
BENCHMARK(keep_running)->ON_1_2_8_THREADS;

void batches(benchmark::State& state) {
  constexpr int batch = 7;
  Work work(state.max_iterations + batch);
  while (state.KeepRunningBatch(batch)) {
    for (int i = 0; i < batch; ++i) work();
  }
}
BENCHMARK(batches)->ON_1_2_8_THREADS;

void pauses(benchmark::State& state) {
  Work work(2 * state.max_iterations);
  for (auto _ : state) {
    state.PauseTiming();
    work();
    state.ResumeTiming();
    work();
  }
}
BENCHMARK(pauses)->ON_1_2_8_THREADS;

void manual_time(benchmark::State& state) {
  Work work(state.max_iterations);
  for (auto _ : state) {
    work();
    state.SetIterationTime(1e-3);
  }
}
BENCHMARK(manual_time)->ON_1_2_8_THREADS->UseManualTime();

// Its Benchmark is not its first base, and it replaces all of its counters after the loop.
struct Tidy {
  virtual ~Tidy() = default;
  virtual void tidy(benchmark::State& state) { state.counters = {{"mine", {1}}}; }
};
struct Busy : Tidy, benchmark::Fixture {
  using Fixture::SetUp;
  using Fixture::TearDown;
  void SetUp(const benchmark::State&) override { Work(1)(); }
  void TearDown(benchmark::State& state) override { tidy(state); }
};
BENCHMARK_DEFINE_F(Busy, fixture)(benchmark::State& state) { range_for(state); }
BENCHMARK_REGISTER_F(Busy, fixture)->ON_1_2_8_THREADS;

// The last thread gives up: before the loop (0), in a loop that it leaves (1), or in one that then ends (2).
void gives_up(benchmark::State& state) {
  const bool last = state.thread_index() == state.threads() - 1;
  if (last && state.range(0) == 0) return state.SkipWithError("gave up");
  if (state.range(0) == 2) {
    while (state.KeepRunning()) {
      if (last) state.SkipWithError("gave up");
    }
    return;
  }
  for (auto _ : state) {
    if (!last) continue;
    state.SkipWithError("gave up");
    break;
  }
}
BENCHMARK(gives_up)->DenseRange(0, 2)->ON_1_2_8_THREADS;
BENCHMARK(range_for)->Name("after_giving_up")->ON_1_2_8_THREADS;

// Each store is made by a thread that the iteration starts.
void other_new_threads(benchmark::State& state) {
  const Work work(0);
  for (auto _ : state) std::thread(store_three_times).join();
}
BENCHMARK(other_new_threads)->ON_1_2_8_THREADS;

// Each store is made by a thread that outlives the benchmark, as those of an OpenMP pool do.
class Pool {
 public:
  Pool() { std::thread(&Pool::serve, this).detach(); }
  void run() {
    std::unique_lock<std::mutex> lock(mutex_);
    const auto mine = ++asked_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return done_ >= mine; });
  }

 private:
  void serve() {
    for (std::unique_lock<std::mutex> lock(mutex_);; ++done_) {
      changed_.notify_all();
      changed_.wait(lock, [&] { return asked_ > done_; });
      store_three_times();
    }
  }
  std::mutex mutex_;
  std::condition_variable changed_;
  long asked_ = 0;
  long done_ = 0;
};

void other_pool(benchmark::State& state) {
  static auto* const pool = new Pool;
  const Work work(0);
  pool->run();
  if (state.range(0) == 0) state.SetLabel("mine");
  for (auto _ : state) pool->run();
  if (state.range(0) == 1) state.SetLabel("mine");
}
BENCHMARK(other_pool)->DenseRange(0, 1)->Iterations(20)->Threads(1)->Threads(2);

// Each store is made by a process that is forked in set-up.
void use_worker(benchmark::State& state, bool orphan) {
  const Work work(0);
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  char byte = 0;
  const int worker = fork();
  if (worker == 0) {
    if (orphan && fork() != 0) _exit(0);
    while (recv(ends[1], &byte, 1, 0) == 1) {
      store_three_times();
      send(ends[1], &byte, 1, 0);
    }
    _exit(0);
  }
  if (orphan) waitpid(worker, nullptr, 0);
  for (auto _ : state) {
    send(ends[0], &byte, 1, 0);
    recv(ends[0], &byte, 1, 0);
  }
  shutdown(ends[0], SHUT_WR);
  if (!orphan) waitpid(worker, nullptr, 0);
  for (const int end : ends) close(end);
}
void odd_forked(benchmark::State& state) { use_worker(state, false); }
BENCHMARK(odd_forked)->Iterations(20)->Threads(1)->Threads(2);
void odd_orphan(benchmark::State& state) { use_worker(state, true); }
BENCHMARK(odd_orphan)->Iterations(20)->Threads(1)->Threads(2);

// The work is done by a program that a shell left running in set-up.
void odd_daemon(benchmark::State& state) {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  const int shell = fork();
  if (shell == 0) {
    dup2(ends[1], STDOUT_FILENO);
    execl("/bin/sh", "sh", "-c", "cat <&1 &", nullptr);
    _exit(1);
  }
  waitpid(shell, nullptr, 0);
  char byte = 0;
  for (auto _ : state) {
    send(ends[0], &byte, 1, 0);
    recv(ends[0], &byte, 1, 0);
  }
  for (const int end : ends) close(end);
}
BENCHMARK(odd_daemon)->Iterations(20);

// No hook on the benchmark's own thread sees this pause.
void odd_pause(benchmark::State& state) {
  for (auto _ : state) {
    std::thread([&] {
      state.PauseTiming();
      state.ResumeTiming();
    }).join();
  }
}
BENCHMARK(odd_pause)->Iterations(5);

// One thread has a counter with an event's name: from before the loop (0), after it (1), or after it as a
// rate of the very number that was counted (2).
void odd_counter(benchmark::State& state) {
  const bool last = state.thread_index() == state.threads() - 1;
  if (last && state.range(0) == 0) state.counters["page-faults"] = 99;
  range_for(state);
  if (last && state.range(0) == 1) state.counters["page-faults"] = 99;
  if (last && state.range(0) == 2) state.counters["page-faults"] = {2, benchmark::Counter::kIsRate};
}
BENCHMARK(odd_counter)->DenseRange(0, 2)->ON_1_2_8_THREADS;

void odd_derived(benchmark::State& state) {
  range_for(state);
  const double faults = state.counters["page-faults"];
  state.counters["twice"] = 2 * faults;
}
BENCHMARK(odd_derived)->ON_1_2_8_THREADS;

// Sleeps for 2 ms with the timer running, and for 10 ms with it paused.
void odd_sleep(benchmark::State& state) {
  for (auto _ : state) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    state.PauseTiming();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    state.ResumeTiming();
  }
}
BENCHMARK(odd_sleep)->Iterations(5)->Threads(1)->Threads(8);

}  // namespace

BENCHMARK_MAIN();
