// The state of the simulated Linux. It lies in a file that every process maps, so that one can count another.
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include <array>
#include <cstdint>

#include "catkit/tests/pmu/simulator/model/model.hpp"

namespace catkit::simulator {

/// In the private file system that hides the host's PMUs.
inline constexpr const char* state_file = "/sys/bus/event_source/state";
/// The system calls on descriptors from here up are trapped.
inline constexpr int first_descriptor = 400;
/// In the upper half of an int argument, which Linux ignores, this lets a system call through.
inline constexpr std::uint32_t untrapped = 0x5ca1ab1e;

struct Settings {
  std::array<char, 4096> model{};
  std::array<char, 4096> log{};
  std::uint64_t seed = 1;
  int paranoid = 2;
  bool privileged = false;
  bool watchdog = false;
  bool host_holds_counter = false;
  double disturbed_share = 0;
  int first_open_ms = 0;
  int nodes = 1;
  int caches_per_node = 1;  ///< of the last level
  int cpus_per_cache = 1;
};

/// A hardware event. The first of a group stands for the group.
struct Event {
  static constexpr int software_member = -1;

  std::uint64_t id = 0;  ///< grows with time, as a task's birth does
  perf_event_attr attr{};
  Encoding encoding;
  std::size_t core = 0;
  int tid = -1;
  int cpu = -1;
  int first = 0;  ///< the slot of its group's first hardware event
  bool enabled = false;
  double count = 0;
  double disturbance = 0;  ///< extra relative noise, until it is switched on again

  // The rest is the group's.
  std::array<int, 64> members{};  ///< slots, in the order of a read
  std::size_t size = 0;
  int software = -1;  ///< the descriptor of a real group that holds the software members
  std::uint64_t software_id = 0;
  bool failed = false;     ///< it is pinned, and did not fit
  std::uint64_t turn = 0;  ///< groups are scheduled in this order
  double enabled_ns = 0;
  double running_ns = 0;
};

struct Task {
  int tid = 0;
  int parent = 0;  ///< the thread that started it
  bool thread = false;
  std::uint64_t birth = 0;
};

struct Machine {
  static constexpr int most_events = 4096;

  /// What mmap gives for each event. They come first, so that each starts a page.
  std::array<std::array<char, 4096>, most_events> pages;
  pthread_mutex_t mutex;
  Settings settings;
  std::uint64_t serial;
  std::uint64_t changes;  ///< to which groups are enabled
  int slots_used;
  std::array<Event, most_events> events;
  std::array<int, most_events> enabled_groups;
  std::size_t enabled_count;
  std::array<Task, 8192> tasks;  ///< by tid, modulo its size

  Task& task(int tid) { return tasks[tid % tasks.size()]; }
  perf_event_mmap_page& page(int slot) {
    return *reinterpret_cast<perf_event_mmap_page*>(pages[slot].data());
  }
};

Machine& machine();
const Model& model();

/// Guards the machine, and the simulator's own state in each process. A killed holder gives it up.
struct MachineLock {
  MachineLock();
  MachineLock(const MachineLock&) = delete;
  MachineLock& operator=(const MachineLock&) = delete;
  ~MachineLock();
};

/// An event lives while its descriptor holds a lock on one byte of the state file. So the real Linux follows
/// it through dup, fork, exec, mmap and a process's death. Gives the descriptor or a negative errno.
int open_slot(int& slot, bool close_on_exec);
/// The slot of one of those descriptors, or -1.
int slot_of(int descriptor);
/// Whether any of the slots from `first` up to `end` is in use.
bool any_open(int first, int end);

/// Moves a descriptor into the trapped range. Gives the new one or a negative errno.
int trapped_descriptor(int descriptor, bool close_on_exec);

/// Adds to the file that --log names, if any.
[[gnu::format(printf, 1, 2)]] void log_line(const char* format, ...);

}  // namespace catkit::simulator
