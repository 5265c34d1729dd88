// The threads and processes that one thread starts, as Linux records them in a perf ring buffer.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace catkit {

/// Unlike a fork handler, it also sees posix_spawn and new threads. It holds a mapping and no descriptor.
class ForkLog {
 public:
  struct Entry {
    int id;
    bool is_thread;
  };

  /// A log that stays empty.
  ForkLog() = default;
  /// It stays empty too if Linux refuses the event or its two locked pages.
  static ForkLog of_this_thread();

  /// Makes no system call.
  [[nodiscard]] bool empty() const { return !page_ || !page_.get_deleter().is_mapped() || head() == tail_; }
  /// The entries since the last call. Of very many, only the latest are kept.
  std::vector<Entry> take();

 private:
  /// A child does not get the mapping, and after _Fork or clone no fork handler says so.
  struct Unmap {
    const pid_t* owner;  ///< in memory that Linux wipes in every child
    pid_t pid;
    [[nodiscard]] bool is_mapped() const { return __atomic_load_n(owner, __ATOMIC_RELAXED) == pid; }
    void operator()(perf_event_mmap_page* page) const;
  };

  [[nodiscard]] std::uint64_t head() const { return __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE); }

  std::unique_ptr<perf_event_mmap_page, Unmap> page_{nullptr, Unmap{nullptr, 0}};
  std::uint64_t tail_ = 0;
};

}  // namespace catkit
