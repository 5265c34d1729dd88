#include "catkit/harness/engine/fork_log.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "catkit/base/descriptor.hpp"

namespace catkit {
namespace {

/// PERF_RECORD_FORK and PERF_RECORD_EXIT, which are all that the event writes.
struct TaskRecord {
  perf_event_header header;
  int process, parent_process, thread, parent_thread;
  std::uint64_t time;
};

std::size_t fork_log_bytes() { return 2 * static_cast<std::size_t>(::getpagesize()); }

/// Null if there is no memory for it.
pid_t* map_wiped_on_fork() {
  void* page = ::mmap(nullptr, sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return page != MAP_FAILED && ::madvise(page, sizeof(pid_t), MADV_WIPEONFORK) == 0
             ? static_cast<pid_t*>(page)
             : nullptr;
}

}  // namespace

void ForkLog::Unmap::operator()(perf_event_mmap_page* page) const {
  if (is_mapped()) ::munmap(page, fork_log_bytes());
}

ForkLog ForkLog::of_this_thread() {
  static pid_t* const owner = map_wiped_on_fork();
  if (owner == nullptr) return {};
  __atomic_store_n(owner, ::getpid(), __ATOMIC_RELAXED);
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.exclude_kernel = attr.exclude_hv = attr.task = 1;
  const Descriptor event(
      static_cast<int>(::syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  // The mapping keeps the event alive. Since it is read-only, Linux overwrites the oldest records.
  void* pages = ::mmap(nullptr, fork_log_bytes(), PROT_READ, MAP_SHARED | MAP_POPULATE, event.get(), 0);
  ForkLog log;
  if (pages != MAP_FAILED) log.page_ = {static_cast<perf_event_mmap_page*>(pages), Unmap{owner, ::getpid()}};
  return log;
}

std::vector<ForkLog::Entry> ForkLog::take() {
  if (empty()) return {};
  const auto* ring = reinterpret_cast<const char*>(page_.get()) + page_->data_offset;
  const std::uint64_t size = page_->data_size;
  const auto end = head();
  std::vector<Entry> entries;
  for (auto at = end - std::min(end - tail_, size); at < end; at += sizeof(TaskRecord)) {
    TaskRecord record{};
    std::memcpy(&record, ring + at % size, sizeof record);
    if (record.header.type == PERF_RECORD_FORK)
      entries.push_back({record.thread, record.process == record.parent_process});
  }
  tail_ = end;
  return entries;
}

}  // namespace catkit
