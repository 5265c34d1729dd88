// Programs with regions that run short of resources, end late or work on other threads; one per first
// argument.
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <catkit/engine.hpp>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <latch>
#include <thread>

#include "catkit/tests/harness/engine/known_work.hpp"

namespace {

using namespace catkit;
using namespace std::chrono_literals;
using test::KnownWork;

/// It is made before the first region, so it ends after any exit handler that catkit could add.
struct Solver {
  bool cleans_up = false;
  ~Solver() {
    if (!cleans_up) return;
    const Region region("cleanup");
    std::jthread([] { const Region late("late thread"); }).join();
  }
} solver;

int static_destructor() {
  const Region region("main");
  solver.cleans_up = true;
  return 0;
}

void limit(decltype(RLIMIT_AS) resource, rlim_t most) {
  const rlimit both{most, most};
  ::setrlimit(resource, &both);
}

void use_up_descriptors() {
  while (::dup(STDERR_FILENO) >= 0) {
  }
}

/// Ends with 0 if every thread could still open a file of its own.
int many_threads() {
  constexpr int count = 50;
  limit(RLIMIT_NOFILE, 64);
  set_region_events({"task-clock", "page-faults"});
  const TaskType type("any");
  std::latch all_began(count);
  std::mutex one_at_a_time;
  int starved = 0;
  std::vector<std::jthread> threads(count);
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      std::unique_lock lock(one_at_a_time);
      const Region region("work");
      Task task(type);
      task.resume();
      if (::close(::dup(STDERR_FILENO)) != 0) ++starved;
      task.suspend();
      lock.unlock();
      all_began.arrive_and_wait();
    });
  }
  threads.clear();
  return starved;
}

int no_descriptors(bool from_the_start) {
  limit(RLIMIT_NOFILE, 64);
  if (from_the_start) use_up_descriptors();
  const Region region("main");
  use_up_descriptors();
  return 0;
}

/// Regions of new names until well after the memory is full.
int no_memory() {
  set_region_events({"page-faults"});
  begin_region("first");
  end_region("first");
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  limit(RLIMIT_AS, pages * ::getpagesize() + (8 << 20));
  for (int i = 0; i < 50'000; ++i) const Region region(std::to_string(i));
  return 0;
}

void compute_for(std::chrono::nanoseconds time) {
  for (const auto end = thread_time() + time; thread_time() < end;) {
  }
}

void on_team() {
#pragma omp parallel num_threads(4)
  KnownWork(1000).touch(1000);
}

int other_work() {
  set_region_events({"page-faults"});
  {
    const Region region("alone");
    KnownWork().touch(10);
  }
  {
    const Region region("child");
    if (::fork() == 0) ::_exit(0);
    ::wait(nullptr);
  }
  {
    const Region region("short-lived");
    std::jthread([] { KnownWork().touch(1000); }).join();
  }
  on_team();
  {
    const Region region("outside");
    on_team();
  }
#pragma omp parallel num_threads(4)
  {
    const Region region("inside");
#pragma omp barrier
    compute_for(20ms);
#pragma omp barrier
  }
  return 0;
}

void fork_and_wait() {
  const int child = ::fork();
  if (child == 0) ::_exit(0);
  ::waitpid(child, nullptr, 0);
}

void spawn_and_wait() {
  std::string name = "true";
  char* const arguments[] = {name.data(), nullptr};
  ::posix_spawnp(nullptr, name.c_str(), nullptr, nullptr, arguments, environ);
  ::wait(nullptr);
}

void start_and_join() {
  std::jthread([] { KnownWork().touch(10); }).join();
}

/// One short visit among many starts something. The region "beside" never does.
int rare_starts() {
  const auto visit = [](const char* name, void (*start)()) {
    for (int i = 0; i < 2000; ++i) {
      const Region region(name);
      if (i == 1000) start();
    }
  };
  for (int i = 0; i < 200; ++i) {
    fork_and_wait();
    const Region region("beside");
  }
  visit("fork", fork_and_wait);
  visit("spawn", spawn_and_wait);
  visit("thread", start_and_join);
  return 0;
}

/// A child that exists before the work, and ends with it.
class WaitingChild {
 public:
  WaitingChild() {
    if (::pipe(cue_) != 0 || (id_ = ::fork()) != 0) return;
    if (char none = 0; ::read(cue_[0], &none, 1) == 1) KnownWork().touch(10);
    ::_exit(0);
  }
  void run() const {
    if (::write(cue_[1], "", 1) == 1) ::waitpid(id_, nullptr, 0);
  }

 private:
  int cue_[2]{};
  int id_ = 0;
};

/// Each region has one kind of other work, which the scope may or may not count.
int in_scope(std::string_view scope) {
  if (scope == "no-sigchld") std::signal(SIGCHLD, SIG_IGN);
  const WaitingChild older_child;
  std::latch cue(1);
  std::jthread older_thread([&] { cue.wait(), compute_for(2ms); });
  std::this_thread::sleep_for(50ms);  // until both are waiting
  set_region_events({"page-faults"},
                    {.scope = {.target = scope.starts_with("process") ? Target::process : Target::thread,
                               .inherit = scope.ends_with("inherit")}});
  const auto visit = [](const char* name, const auto& work) {
    const Region region(name);
    work();
  };
  visit("new child", fork_and_wait);
  visit("older child", [&] { older_child.run(); });
  visit("new thread", start_and_join);
  visit("older thread", [&] { cue.count_down(), older_thread.join(); });
  return 0;
}

/// Another thread has a region of the same name, and works outside it. Its own is long and earlier, or short
/// and at the same time.
int same_name(bool earlier) {
  std::latch ready(1);
  std::latch cue(1);
  std::jthread other([&] {
    if (earlier) {
      const Region region("solve");
      compute_for(50ms);
    }
    ready.count_down();
    cue.wait();
    if (!earlier) const Region region("solve");
    compute_for(20ms);
  });
  ready.wait();
  const Region region("solve");
  cue.count_down();
  other.join();
  return 0;
}

/// Ends with the status of a child for which no fork handler ran.
int bare_fork() {
  const Region outer("parent");
  const int child = ::_Fork();
  if (child == 0) {
    { const Region inner("child"); }
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return status == 0 ? 0 : 1;
}

/// Ends with 0 if each task itself knows what it started.
int starting_tasks() {
  Task outer(TaskType("outer"));
  Task inner(TaskType("inner"));
  for (int i = 0; i < 100; ++i) {
    const RunningTask running(outer);
    const RunningTask nested(inner);
    if (i == 50) spawn_and_wait(), start_and_join();
  }
  fork_and_wait();
  { const RunningTask running(outer); }
  return outer.uncounted() || inner.uncounted().threads != 1 ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view job = argc > 1 ? argv[1] : "";
  if (job == "static-destructor") return static_destructor();
  if (job == "many-threads") return many_threads();
  if (job == "no-descriptors") return no_descriptors(argc > 2);
  if (job == "no-memory") return no_memory();
  if (job == "bare-fork") return bare_fork();
  if (job == "rare-starts") return rare_starts();
  if (job == "scope" && argc > 2) return in_scope(argv[2]);
  if (job == "same-name") return same_name(argc > 2);
  if (job == "starting-tasks") return starting_tasks();
  return job == "other-work" ? other_work() : 2;
}
