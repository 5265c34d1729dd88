// Which threads and processes an inheriting set has taken in. They lose its events when it is opened anew.
#pragma once

#include <cstdint>
#include <vector>

#include "catkit/components/io/orphans.hpp"
#include "catkit/components/scope.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {

/// The child processes of one thread of process `pid`; 0 is this process. Where Linux keeps no list for
/// each thread, those of the whole process.
std::vector<int> children_of(int pid, int thread);

class Lineage {
 public:
  /// Notes the threads and children that exist already, and so inherit nothing. Make it before the first
  /// open.
  explicit Lineage(const Scope& scope);

  /// Whether the scope, on the calling thread, has the same target.
  [[nodiscard]] bool is_of(const Scope& scope) const;
  /// The live threads that descend from the target since then, in order, less those of a target process
  /// itself. Throws Unavailable if a new thread or process may or may not descend from it.
  [[nodiscard]] std::vector<int> heirs() const;

 private:
  [[nodiscard]] std::vector<int> new_processes() const;

  Scope scope_;
  int root_;
  int process_;
  std::uint32_t generation_ = fork_generation;
  std::vector<int> threads_before_;
  std::vector<int> children_before_;
  OrphanSearch orphans_;
};

}  // namespace catkit
