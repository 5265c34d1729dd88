#include "catkit/tools/cat-stat/task_records.hpp"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <string>

#include "catkit/components/perf/grouping.hpp"

namespace catkit {

TaskRecords::TaskRecords(const Scope& scope, bool promptly) {
  // The buffers are locked memory, of which a user's other jobs may have left little.
  const auto page = static_cast<std::size_t>(::getpagesize());
  for (auto bytes = std::max<std::size_t>(page, 128 << 10); !complete_ && bytes >= page; bytes /= 2) {
    complete_ = open(scope, promptly, bytes);
    if (complete_) break;
    buffers_.clear();
    events_.clear();
  }
}

// The kernel gives an inherited event a buffer only if it is bound to one CPU.
bool TaskRecords::open(const Scope& scope, bool promptly, std::size_t buffer_bytes) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
  attr.exclude_kernel = attr.exclude_hv = attr.inherit = true;
  attr.inherit_thread = !scope.inherit;
  attr.task = attr.comm = attr.comm_exec = attr.mmap = true;
  attr.sample_id_all = attr.use_clockid = attr.watermark = true;
  attr.sample_type = PERF_SAMPLE_TIME;
  attr.clockid = CLOCK_MONOTONIC;
  attr.wakeup_watermark = promptly ? 1 : buffer_bytes / 8;

  ready_ = Descriptor(::epoll_create1(EPOLL_CLOEXEC));
  constexpr std::string_view subject = "following the counted processes";
  if (!ready_) check_descriptors(errno, subject);
  const auto threads = threads_of(scope.id);
  const auto bytes = ::getpagesize() + buffer_bytes;
  for (long cpu = 0, cpus = ::sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; ++cpu) {
    int owner = -1;
    for (const int thread : threads) {
      Descriptor event(
          static_cast<int>(::syscall(SYS_perf_event_open, &attr, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
      if (!event && (errno == ESRCH || errno == ENODEV)) continue;  // it has ended, or the CPU is offline
      if (!event) check_descriptors(errno, subject);
      if (!event) return false;
      if (owner < 0) {
        void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
        if (start == MAP_FAILED) return false;
        buffers_.emplace_back(start, [bytes](void* mapped) { ::munmap(mapped, bytes); });
        owner = event.get();
      } else if (::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, owner) != 0) {
        return false;
      }
      epoll_event wanted{.events = EPOLLIN | EPOLLET};
      if (::epoll_ctl(ready_.get(), EPOLL_CTL_ADD, event.get(), &wanted) != 0) return false;
      events_.push_back(std::move(event));
    }
  }
  return true;
}

void TaskRecords::drain(void* mapping) {
  auto& page = *static_cast<perf_event_mmap_page*>(mapping);
  const auto* data = static_cast<const char*>(mapping) + page.data_offset;
  // Records are aligned to 8 bytes, so a word never wraps around the buffer's end.
  const auto word_at = [&]<typename Word>(std::uint64_t offset, Word word) {
    std::memcpy(&word, data + offset % page.data_size, sizeof word);
    return word;
  };
  const auto head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
  // The kernel reports a loss only with the next record that fits, and there may be none.
  constexpr std::uint64_t usual_record = 512;
  if (head - page.data_tail + usual_record > page.data_size) complete_ = false;
  for (auto at = page.data_tail; at < head;) {
    const auto header = word_at(at, perf_event_header{});
    const int pid = word_at(at + 8, 0);
    const auto add = [&](TaskRecord::Kind kind) {
      pending_.push_back({kind, pid, word_at(at + 12, 0), word_at(at + header.size - 8, std::uint64_t{})});
    };
    if (header.type == PERF_RECORD_FORK && word_at(at + 16, 0) == pid) add(TaskRecord::Kind::fork);
    if (header.type == PERF_RECORD_EXIT && word_at(at + 16, 0) == pid) add(TaskRecord::Kind::exit);
    if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
      add(TaskRecord::Kind::exec);
    if (header.type == PERF_RECORD_MMAP) {
      add(TaskRecord::Kind::code_mapped);
      std::string file;
      for (auto letter = at + 40; letter < at + header.size - 8; ++letter) file += word_at(letter, char{});
      pending_.back().maps_catkit = file.find("/libcatkit-engine.so") != std::string::npos;
    }
    if (header.type == PERF_RECORD_LOST) complete_ = false;
    at += header.size;
  }
  std::atomic_ref(page.data_tail).store(head, std::memory_order_release);
}

std::vector<TaskRecord> TaskRecords::take() {
  std::array<epoll_event, 64> unused{};
  ::epoll_wait(ready_.get(), unused.data(), unused.size(), 0);
  // A record from after this moment can be in one buffer before an older one is seen in another.
  const std::uint64_t now =
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  for (const auto& buffer : buffers_) drain(buffer.get());
  std::ranges::stable_sort(pending_, {}, &TaskRecord::time);
  const auto recent = std::ranges::upper_bound(pending_, now, {}, &TaskRecord::time);
  std::vector<TaskRecord> records(pending_.begin(), recent);
  pending_.erase(pending_.begin(), recent);
  return records;
}

std::uint64_t TaskRecords::faults() const {
  std::uint64_t total = 0;
  for (const auto& event : events_) {
    std::uint64_t count = 0;
    if (::read(event.get(), &count, sizeof count) == sizeof count) total += count;
  }
  return total;
}

}  // namespace catkit
