// Named regions with no set-up: each thread counts its own, and a JSON report is written at exit.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/harness/engine/region_recorder.hpp"

namespace catkit {

/// The events for threads that have begun no region yet. CATKIT_EVENTS overrides them; with neither, they
/// are default_events().
void set_region_events(std::vector<std::string> names, const CountOptions& options = {});

/// A thread's first region opens its events, and throws as EventSet does. A lack of descriptors or memory is
/// no error, and shows in the report.
void begin_region(std::string_view name);
/// Throws OutOfOrder unless `name` is this thread's innermost open region.
void end_region(std::string_view name);

/// The running set behind this thread's regions and tasks, opened if need be. Only read it. Throws as
/// EventSet does.
EventSet& thread_event_set();

/// A region that lasts as long as the object.
class Region {
 public:
  explicit Region(std::string name) : name_(std::move(name)) { begin_region(name_); }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() {
    if (generation_ == fork_generation) end_region(name_);  // a forked child starts with no region open
  }

 private:
  std::string name_;
  std::uint32_t generation_ = fork_generation;
};

/// The report so far, on regions and tasks. At exit it goes to CATKIT_REPORT, or else to
/// catkit-regions-PID.json in the folder where the first region began. A file that exists is kept, and the
/// report takes the next free name.
std::string region_report();

}  // namespace catkit
