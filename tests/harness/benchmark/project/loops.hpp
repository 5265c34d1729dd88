// Work whose page faults and watched stores are known.
#pragma once

#include <benchmark/benchmark.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

// ASan's shadow of a fresh page would fault too.
#define UNCHECKED __attribute__((no_sanitize("address"), noinline))

inline void* watched_address() {
  return reinterpret_cast<void*>(std::uintptr_t{0x20000000});  // NOLINT(performance-no-int-to-ptr)
}

UNCHECKED inline void store_three_times() {
  for (int i = 0; i < 3; ++i) *static_cast<volatile std::uint64_t*>(watched_address()) = 1;
}

class Work {
 public:
  explicit Work(std::int64_t calls) : bytes_(2 * (calls + 2) * page_), first_(map(nullptr, bytes_)) {
    static const char* const watched = map(watched_address(), page_);
    benchmark::DoNotOptimize(*watched + 0);
    (*this)();
  }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work() { munmap(first_, bytes_); }

  UNCHECKED void operator()() {
    for (int i = 0; i < 2; ++i) static_cast<volatile char*>(first_)[page_ * used_++] = 1;
    store_three_times();
  }

 private:
  static char* map(void* address, std::size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address != nullptr ? MAP_FIXED_NOREPLACE : 0);
    void* pages = mmap(address, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    return static_cast<char*>(pages);
  }

  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::size_t bytes_;
  char* first_;
  std::size_t used_ = 0;
};

#define ON_1_2_8_THREADS Iterations(20)->Threads(1)->Threads(2)->Threads(8)
