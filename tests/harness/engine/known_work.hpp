// Work whose counts are known: page faults, and stores to a watched word.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>

namespace catkit::test {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif
/// A sanitizer faults in pages of its own as the program runs.
inline constexpr int stray_faults = sanitized ? 40 : 0;

/// Each touch takes one page fault and makes one store to the watched word.
class KnownWork {
 public:
  explicit KnownWork(std::size_t pages = 4096)
      : bytes_((pages + 2) * page_),
        memory_(static_cast<char*>(
            ::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    ::madvise(memory_, bytes_, MADV_NOHUGEPAGE);
    touch(1);  // so that its own code and the watched word are mapped
  }
  KnownWork(const KnownWork&) = delete;
  KnownWork& operator=(const KnownWork&) = delete;
  ~KnownWork() { ::munmap(memory_, bytes_); }

  [[gnu::noinline, gnu::no_sanitize_address, gnu::no_sanitize_thread]] void touch(int count) {
    for (int i = 0; i < count; ++i) {
      static_cast<volatile char*>(memory_)[page_ * next_++] = 1;
      *reinterpret_cast<volatile std::uint64_t*>(memory_) = i;
    }
  }
  [[nodiscard]] std::string watched() const {
    return "mem:" + std::to_string(reinterpret_cast<std::uintptr_t>(memory_)) + "/8:w";
  }

 private:
  std::size_t page_ = ::getpagesize();
  std::size_t bytes_;
  char* memory_;
  std::size_t next_ = 1;
};

}  // namespace catkit::test
