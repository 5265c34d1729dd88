// Programs with regions that run short of resources, end late or work on other threads; one per first
// argument.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <catkit/engine.hpp>
#include <cstdio>
#include <fstream>
#include <latch>
#include <thread>

#include "catkit/tests/engine/known_work.hpp"

namespace {

using namespace catkit;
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
    KnownWork(1000).touch(1000);
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view job = argc > 1 ? argv[1] : "";
  if (job == "static-destructor") return static_destructor();
  if (job == "many-threads") return many_threads();
  if (job == "no-descriptors") return no_descriptors(argc > 2);
  if (job == "no-memory") return no_memory();
  return job == "other-work" ? other_work() : 2;
}
