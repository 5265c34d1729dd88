// One thread's view of the PMU: which groups count it, which of them are on the counters, and their rotation.
#pragma once

#include <optional>
#include <random>
#include <vector>

#include "catkit/tests/pmu/simulator/core/profile.hpp"
#include "catkit/tests/pmu/simulator/model/machine.hpp"

namespace catkit::simulator {

/// Time is simulated: it passes as the work's cycles do. All calls need the MachineLock.
class Thread {
 public:
  /// Counts the ordinary code that has run since the last call, which ended in a system call if `trapped`.
  void catch_up(bool trapped);
  void run_kernel(Profile& profile, double iterations);
  /// Puts the groups on the counters, if they or the core type have changed.
  void schedule();

  [[nodiscard]] const Core& core() const { return model().cores[core_]; }
  [[nodiscard]] int tid() const { return tid_; }
  [[nodiscard]] bool is_counted() const { return !groups_.empty(); }
  /// What rdpmc gives; nothing where it would fault.
  [[nodiscard]] std::optional<std::uint64_t> read_counter(std::uint32_t number) const;
  /// In a new process or thread.
  void begin(int parent, bool thread);
  double random() { return std::uniform_real_distribution()(random_); }

 private:
  struct Placement {
    int slot;
    int counter;
    bool dead;  ///< a hypervisor's host holds its counter
  };

  [[nodiscard]] bool is_counted_by(const Event& group) const;
  void place_groups();
  void run(Profile& profile, double iterations);
  void count(Profile& profile, double nanoseconds);

  int tid_ = 0;
  int cpu_ = -1;
  std::size_t core_ = 0;
  std::uint64_t changes_seen_ = 0;
  std::vector<int> groups_;
  std::vector<int> running_groups_;
  std::vector<Placement> placements_;
  std::optional<int> first_to_rotate_;  ///< set while some group is left waiting
  double until_tick_ns_ = 0;
  double cpu_time_ns_ = 0;
  std::mt19937_64 random_;
};

Thread& this_thread();

}  // namespace catkit::simulator
