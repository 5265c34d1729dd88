// Processes and their parents, from /proc. The io component does not count these reads.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace catkit {

struct ProcessStat {
  int parent = 0;
  int session = 0;
  std::uint64_t start_tick = 0;          ///< in clock ticks since boot
  bool ended = false;                    ///< and not yet waited for
  std::uint64_t faults_of_children = 0;  ///< of those that it has waited for
  bool ignores_children = false;         ///< Linux discards them, and their totals, as they end
};

/// From the text of a stat file.
ProcessStat parse_process_stat(std::string_view text);
/// Nothing if there is no such process. Allocates nothing.
std::optional<ProcessStat> process_stat(int pid);

/// The process that a thread belongs to; 0 is this thread.
int process_of(int thread);

using Processes = std::map<int, ProcessStat>;
/// Throws Unavailable if descriptors have run out.
Processes all_processes();
/// In order.
std::vector<int> children_in(const Processes& all, int pid);
/// `found`, their children, theirs and so on, each after its parent.
std::vector<int> with_descendants(std::vector<int> found, const Processes& all);

/// Whether the process has a child that it has not waited for. Allocates nothing.
bool has_children(int pid);
/// Whether this process ignores SIGCHLD, or has asked for the same with SA_NOCLDWAIT.
bool discards_own_children();

/// This process's children, theirs and so on, each after its parent. Leaves out `others` and their children.
std::vector<int> own_descendants(std::span<const int> others = {});

}  // namespace catkit
