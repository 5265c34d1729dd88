// The kernel's records of each fork, exec and exit in a counted process and its children.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "catkit/base/descriptor.hpp"
#include "catkit/components/scope.hpp"

namespace catkit {

struct TaskRecord {
  enum class Kind : std::uint8_t { fork, exec, code_mapped, exit };

  Kind kind;
  int pid;
  int parent;  ///< in a fork or exit
  std::uint64_t time;
  bool maps_catkit = false;  ///< the code that was mapped is catkit's engine
};

class TaskRecords {
 public:
  /// `promptly`: descriptor() is readable after each record, and not only when a buffer fills up.
  /// Throws Unavailable if descriptors run out.
  TaskRecords(const Scope& scope, bool promptly);

  [[nodiscard]] int descriptor() const { return ready_.get(); }
  /// The new records, oldest first. Those of threads' starts and ends are left out.
  std::vector<TaskRecord> take();
  /// False if the kernel refused to keep records, or has dropped some.
  [[nodiscard]] bool complete() const { return complete_; }
  /// The minor page faults that all those tasks took in user mode.
  [[nodiscard]] std::uint64_t faults() const;

 private:
  bool open(const Scope& scope, bool promptly, std::size_t buffer_bytes);
  void drain(void* mapping);

  Descriptor ready_;
  std::vector<Descriptor> events_;
  std::vector<std::shared_ptr<void>> buffers_;
  std::vector<TaskRecord> pending_;
  bool complete_ = false;
};

}  // namespace catkit
