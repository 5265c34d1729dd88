// One perf group on one task or CPU: opening it, switching it, and reading it.
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cstdint>
#include <span>
#include <vector>

#include "catkit/base/descriptor.hpp"
#include "catkit/components/own_reads.hpp"
#include "catkit/components/perf/event.hpp"
#include "catkit/components/system_call.hpp"

namespace catkit {

struct GroupMember {
  PerfEvent event;
  std::uint64_t threshold = 0;
  std::optional<std::size_t> slot;  ///< its place among the values; none for a leader that catkit added
};

/// The pid and cpu arguments of perf_event_open.
struct Place {
  int pid = 0;
  int cpu = -1;
};

/// The attributes with which a member is opened.
perf_event_attr attributes_of(const GroupMember& member, const Scope& scope, bool leader, bool user_reads);

/// The task that was to be counted has ended.
class TaskGone : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

class PerfGroup {
 public:
  /// A read of the group is its size, its two times, and then a count per member.
  static constexpr std::size_t header_words = 3;

  /// Throws Refused, TaskGone, or Unavailable when descriptors run out.
  PerfGroup(std::span<const GroupMember> members, const Scope& scope, Place place, bool user_reads);

  void enable() const { control(PERF_EVENT_IOC_ENABLE); }
  void disable() const { control(PERF_EVENT_IOC_DISABLE); }
  /// Whether it reaches the PMU when it is switched on. Opening proves only that it fits an empty one.
  bool schedules();

  /// Reads into last(). False if the kernel gave no counts.
  bool fetch() {
    const long result = read_group();
    return result == bytes_ || fetch_again(result);
  }
  /// Why fetch() failed.
  [[nodiscard]] Status failure() const { return failure_; }
  void zero() {
    for (std::size_t i = 0; i < header_words + size(); ++i) zero_[i] = last_[i];
  }

  [[nodiscard]] std::size_t size() const { return descriptors_.size(); }
  [[nodiscard]] int descriptor(std::size_t member) const { return descriptors_[member].get(); }
  [[nodiscard]] std::uint64_t* last() const { return last_; }
  [[nodiscard]] const std::uint64_t* zero_words() const { return zero_; }

  /// The first `count` members' values since zero(), as of the last fetch.
  template <typename Count>
  void values(Value* out, Count count) const {
    const auto* __restrict last = last_;
    const auto* __restrict zero = zero_;
    const CounterTimes times{static_cast<std::int64_t>(last[1] - zero[1]),
                             static_cast<std::int64_t>(last[2] - zero[2])};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i)
      out[i] =
          Value::of_count(static_cast<std::int64_t>(last[header_words + i] - zero[header_words + i]), times);
  }

 private:
  [[nodiscard]] long read_group() const { return own_read(SYS_read, leader_, last_, bytes_); }
  void control(long request) const { system_call(SYS_ioctl, leader_, request, 0); }
  [[gnu::cold]] bool fetch_again(long result);

  std::vector<Descriptor> descriptors_;
  std::vector<std::uint64_t> words_;
  long leader_ = -1;
  long bytes_ = 0;
  std::uint64_t* last_ = nullptr;  ///< the two halves of words_
  std::uint64_t* zero_ = nullptr;
  Status failure_ = Status::unreadable;
};

}  // namespace catkit
