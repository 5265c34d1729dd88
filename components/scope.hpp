// Whose events are counted, and how.
#pragma once

#include <cstdint>

namespace catkit {

enum class Mode : std::uint8_t { user, kernel, both };

enum class Target : std::uint8_t {
  thread,   ///< thread `id`; 0 is the thread that opens the events
  process,  ///< every thread of process `id`, and those that it starts later; 0 is this process
  cpu,      ///< whatever runs on CPU `id`
  system,   ///< every online CPU
};

struct Scope {
  Target target = Target::thread;
  int id = 0;
  Mode mode = Mode::user;
  /// Also count the threads and processes that the target starts after the events are opened.
  bool inherit = false;
  /// The first start() takes effect when the target next calls exec.
  bool from_exec = false;

  [[nodiscard]] bool is_this_thread() const { return target == Target::thread && id == 0 && !inherit; }
  [[nodiscard]] bool follows_tasks() const { return target == Target::thread || target == Target::process; }
  /// Whether it is this process, or one of its threads.
  [[nodiscard]] bool is_in_this_process() const;
  /// The thread or process that it follows; 0 for the caller, and for CPUs.
  [[nodiscard]] int task() const { return follows_tasks() ? id : 0; }
};

class Lineage;

struct CountOptions {
  Scope scope;
  /// Let hardware events take turns on the counters. Their values are then estimates.
  bool multiplex = false;
  /// Read counters with no system call where the hardware and the scope allow.
  bool user_reads = true;
  /// The caller finds out whether descendants ended unwaited for, so `io` may leave them out.
  bool watches_orphans = false;
  /// An event set gives this to its components when it opens inheriting events anew.
  const Lineage* lineage = nullptr;
};

}  // namespace catkit
