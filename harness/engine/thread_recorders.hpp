// What a thread records for regions and for tasks, on the one event set that they share.
#pragma once

#include <unistd.h>

#include <optional>

#include "catkit/harness/engine/per_thread.hpp"
#include "catkit/harness/engine/region_recorder.hpp"
#include "catkit/harness/engine/task_recorder.hpp"

namespace catkit {

struct ThreadRecorders {
  explicit ThreadRecorders(EventSet set) : regions(std::move(set)) {}

  void close() {
    if (tasks) tasks->close();
    const CatalogLock lock;
    regions.close();
  }

  int id = ::gettid();
  RegionRecorder regions;
  std::optional<TaskRecorder> tasks;  ///< made under the CatalogLock, when the thread resumes its first task
};

using RecordingThreads = PerThread<ThreadRecorders>;

}  // namespace catkit
