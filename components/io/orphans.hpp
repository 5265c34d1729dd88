// Finds a process's descendants that Linux gave to init, or to a subreaper, when their parents ended.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace catkit {

/// Live processes, each with its descendants.
struct Orphans {
  std::vector<int> certain;
  std::vector<int> possible;  ///< they may as well belong to another program
};

/// Linux keeps no record of an orphan's first parent. So a search of this process leaves a mark in its
/// memory, which forks carry until they call exec. Any other process is a possible orphan unless /proc rules
/// it out.
class OrphanSearch {
 public:
  /// For the processes that start from now on. `task` is any thread of the process; 0 is this one.
  explicit OrphanSearch(int task);

  /// Throws Unavailable if descriptors have run out.
  [[nodiscard]] Orphans find() const;

 private:
  [[nodiscard]] bool has_mark(int pid) const;

  int task_;
  int maker_;
  std::uint64_t start_tick_ = 0;
  std::uint64_t faults_of_children_ = 0;
  std::shared_ptr<void> mark_;  ///< a page of a file whose name no other has
};

}  // namespace catkit
