// Reading a hardware counter with no system call: rdpmc on x86, mrs on Arm.
#pragma once

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

#include "catkit/base/cpu.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {

inline std::uint64_t read_hardware_counter(std::uint32_t counter) {
#if defined(__x86_64__)
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter));
  return std::uint64_t{high} << 32 | low;
#else
  // A register's number is part of the instruction, so this jumps into a table of them. `hint 36` is the
  // landing pad that branch protection wants.
  std::uint64_t value = 0;
  asm volatile(
      "adr %0, 1f\n add %0, %0, %w1, uxtw #4\n br %0\n"
      "1:\n"
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
      "hint 36\n mrs %0, pmevcntr\\n\\()_el0\n b 2f\n nop\n"
      ".endr\n"
      "hint 36\n mrs %0, pmccntr_el0\n"
      "2:"
      : "=&r"(value)
      : "r"(counter));
  return value;
#endif
}

/// An event's first page, through which the kernel tells the counted thread where its counter is. What the
/// page says holds until its lock changes, so it is copied once and a read checks the lock alone.
class CounterPage {
 public:
  explicit CounterPage(int descriptor) {
    void* page = ::mmap(nullptr, ::getpagesize(), PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0);
    if (page != MAP_FAILED) page_ = static_cast<perf_event_mmap_page*>(page);
  }
  CounterPage(CounterPage&& other) noexcept
      : page_(std::exchange(other.page_, nullptr)), generation_(other.generation_) {}
  ~CounterPage() {
    // A forked child does not get this mapping, and may have put something else at its address.
    if (page_ != nullptr && generation_ == fork_generation) ::munmap(page_, ::getpagesize());
  }

  [[nodiscard]] bool allows_reads() const { return page_ != nullptr && page_->cap_user_rdpmc != 0; }

  /// Whether the event is on a counter that may be read now, and has spent just `missed` nanoseconds off
  /// one. The page's times are stale, but their difference is not while the event runs.
  [[nodiscard]] bool readable(std::uint64_t missed) const {
    constexpr std::uint32_t last_index = host_arch == "x86_64" ? ~0U : 32;
    const volatile auto& page = *page_;
    const std::uint32_t index = page.index;
    return index != 0 && index <= last_index && page.cap_user_rdpmc != 0 &&
           page.time_enabled - page.time_running == missed;
  }

  /// Copies the page. False unless it is readable().
  bool refresh(std::uint64_t missed) {
    const volatile auto& page = *page_;
    lock_ = page.lock;
    counter_ = page.index - 1;
    unused_bits_ = -page.pmc_width & 63;
    offset_ = page.offset;
    if (readable(missed) && unchanged()) return true;
    forget();
    return false;
  }
  void forget() { lock_ = ~std::uint64_t{0}; }
  [[nodiscard]] bool unchanged() const {
    return static_cast<const volatile std::uint32_t&>(page_->lock) == lock_;
  }

  /// Safe if the group's leader is unchanged() before, and right if this page is unchanged() after.
  [[nodiscard]] std::uint64_t count() const {
    const auto extended =
        static_cast<std::int64_t>(read_hardware_counter(counter_) << unused_bits_) >> unused_bits_;
    return offset_ + static_cast<std::uint64_t>(extended);
  }

 private:
  perf_event_mmap_page* page_ = nullptr;
  std::uint64_t lock_ = ~std::uint64_t{0};  ///< wider than the page's, so that it can match none
  std::uint64_t offset_ = 0;
  std::uint64_t unused_bits_ = 0;
  std::uint32_t counter_ = 0;
  std::uint32_t generation_ = fork_generation;
};

}  // namespace catkit
