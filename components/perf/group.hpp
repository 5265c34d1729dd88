// One perf group on one task or CPU: opening it, switching it, and reading it.
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cstdint>
#include <span>
#include <vector>

#include "catkit/components/perf/event.hpp"
#include "catkit/components/support/kept_descriptor.hpp"
#include "catkit/components/support/own_reads.hpp"
#include "catkit/components/support/system_call.hpp"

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

  /// Makes every later call fail if the program has closed the leader. It costs a system call.
  [[gnu::always_inline]] void verify() {
    if (id_of_event(leader_.get())[0] != leader_.identity()[0]) [[unlikely]]
      leader_.verify();
  }
  void enable() { control(PERF_EVENT_IOC_ENABLE); }
  void disable() { control(PERF_EVENT_IOC_DISABLE); }
  /// Whether it reaches the PMU when it is switched on. Opening proves only that it fits an empty one.
  bool schedules();

  /// Reads into last(). False if the kernel gave no counts.
  bool fetch() { return settle(read_group()); }
  /// fetch() and values(), or the failure in each value. `members` is size(), which the caller may know when
  /// it is compiled. Every detour is a tail call, so that the usual path saves no registers.
  [[gnu::always_inline]] void read(Value* out, std::size_t members) {
    if (open_read_accounts.load(std::memory_order_relaxed) != 0) return read_accounted(out);
    const long result =
        system_call(SYS_read, leader_.get(), reinterpret_cast<long>(last_), bytes_of(members));
    if (!is_whole(result, members)) [[unlikely]]
      return finish_read(result, out);
    values(out, members);
  }
  /// Why fetch() failed.
  [[nodiscard]] Status failure() const { return failure_; }
  void zero() {
    for (std::size_t i = 0; i < header_words + size(); ++i) zero_[i] = last_[i];
  }

  [[nodiscard]] std::size_t size() const { return followers_.size() + 1; }
  KeptDescriptor& descriptor(std::size_t member) { return member == 0 ? leader_ : followers_[member - 1]; }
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
  /// All perf events share one inode, but each has a number of its own.
  static KeptDescriptor::Identity id_of_event(int descriptor) {
    std::uint64_t id = 0;
    system_call(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, reinterpret_cast<long>(&id));
    return {id, 0};
  }
  static long bytes_of(std::size_t members) {
    return static_cast<long>(sizeof(std::uint64_t) * (header_words + members));
  }
  [[nodiscard]] long read_group() const { return own_read(SYS_read, leader_.get(), last_, bytes_of(size())); }
  /// Whether a read gave this group's counts, and not the bytes of a file that has taken the leader's number.
  [[nodiscard]] bool is_whole(long result, std::size_t members) const {
    return result == bytes_of(members) && last_[0] == members;
  }
  bool settle(long result) { return is_whole(result, size()) || fetch_again(result); }
  [[gnu::noinline]] void read_accounted(Value* out);
  [[gnu::noinline]] void finish_read(long result, Value* out);
  /// A file that is no perf event refuses the request, and so shows that the program has closed the leader.
  void control(long request) {
    if (system_call(SYS_ioctl, leader_.get(), request, 0) != 0) [[unlikely]]
      leader_.verify();
  }
  [[gnu::cold]] bool fetch_again(long result);

  KeptDescriptor leader_;
  std::vector<KeptDescriptor> followers_;
  std::vector<std::uint64_t> words_;
  std::uint64_t* last_ = nullptr;  ///< the two halves of words_
  std::uint64_t* zero_ = nullptr;
  Status failure_ = Status::unreadable;
};

}  // namespace catkit
