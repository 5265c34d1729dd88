// Which threads and processes an inheriting set has taken in. They lose its events when it is opened anew.
#pragma once

#include <cstdint>
#include <vector>

#include "catkit/components/fork.hpp"
#include "catkit/components/scope.hpp"

namespace catkit {

/// The child processes of one thread of process `pid`; 0 is this process.
std::vector<int> children_of(int pid, int thread);

class Lineage {
 public:
  /// Notes the threads and children that exist already, and so inherit nothing. Make it before the first
  /// open.
  explicit Lineage(const Scope& scope);

  /// Whether the scope, on the calling thread, has the same target.
  [[nodiscard]] bool is_of(const Scope& scope) const;
  /// The live threads that descend from the target since then, in order, less those of a target process
  /// itself. Throws Unavailable if a new thread may have come from another: Linux does not record a thread's
  /// parent.
  [[nodiscard]] std::vector<int> heirs() const;

 private:
  [[nodiscard]] std::vector<int> children_of_all(const std::vector<int>& threads) const;

  Scope scope_;
  int root_;
  std::uint32_t generation_ = fork_generation;
  std::vector<int> threads_before_;
  std::vector<int> children_before_;
};

}  // namespace catkit
