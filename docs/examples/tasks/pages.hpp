// Work with a known count.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>

/// Takes one page fault for each page.
[[gnu::no_sanitize_address]] inline void touch_pages(std::size_t pages) {
  const std::size_t page = ::getpagesize();
  void* memory = ::mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  ::madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (std::size_t i = 0; i < pages; ++i) static_cast<volatile char*>(memory)[i * page] = 1;
  ::munmap(memory, pages * page);
}
