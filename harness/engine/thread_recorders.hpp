// What a thread records for regions and for tasks, on the one event set that they share.
#pragma once

#include <unistd.h>

#include <optional>

#include "catkit/harness/engine/per_thread.hpp"
#include "catkit/harness/engine/region_recorder.hpp"
#include "catkit/harness/engine/task_recorder.hpp"

namespace catkit {

struct ThreadRecorders {
  /// A thread for whose events no descriptors were left. Its regions have visits and times only.
  struct Shortage {
    std::string reason;
    std::vector<Event> events;
  };

  explicit ThreadRecorders(EventSet set) : regions(std::move(set)) {}
  explicit ThreadRecorders(Shortage why) : regions(EventSet()), shortage(std::move(why)) {}

  void close() {
    if (tasks) tasks->close();
    const CatalogLock lock;
    regions.close();
  }

  int id = ::gettid();
  RegionRecorder regions;
  std::optional<Shortage> shortage;
  std::optional<TaskRecorder> tasks;  ///< made under the CatalogLock, when the thread resumes its first task
};

using RecordingThreads = PerThread<ThreadRecorders>;

}  // namespace catkit
