#include "catkit/harness/kernel/pages.hpp"

#include <fmt/core.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <tuple>
#include <vector>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/resources.hpp"

namespace catkit {
namespace {

std::string huge_page_setting(const std::string& name) {
  return read_system_file("/sys/kernel/mm/transparent_hugepage/" + name).value_or("");
}

std::size_t rounded_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

std::size_t small_page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

std::size_t huge_page_bytes() {
  static const double bytes = huge_page_setting("enabled").find("[never]") == std::string::npos
                                  ? parse_number(huge_page_setting("hpage_pmd_size")).value_or(0)
                                  : 0;
  // With 64 KiB pages a huge one is 512 MiB, too much to spend on each small footprint.
  return bytes > 0 && bytes <= 32 * mebibyte ? static_cast<std::size_t>(bytes) : small_page_bytes();
}

bool shares_huge_zero_page() { return parse_number(huge_page_setting("use_zero_page")) == 1; }

std::string why_no_room(std::size_t bytes, std::size_t available) {
  if (bytes <= 4 * mebibyte || bytes <= available / 2) return "";
  return fmt::format("needs {} MiB, more than half of the {} MiB of memory available", bytes / mebibyte,
                     available / mebibyte);
}

Pages::Pages(std::size_t bytes, Sharing sharing, PageSize pages) : Pages(bytes, sharing, pages, false) {}

Pages::Pages(const MemorySpec& spec)
    : Pages(spec.bytes, Sharing::own, spec.pages, spec.fill == MemorySpec::Fill::zeros) {}

Pages::Pages(std::size_t bytes, Sharing sharing, PageSize pages, bool zeros) : zeros_(zeros) {
  // Without the shared page, each huge page of zeros would take memory of its own.
  if (zeros && !shares_huge_zero_page()) pages = PageSize::small;
  unit_ = pages == PageSize::small ? small_page_bytes() : huge_page_bytes();
  size_ = rounded_up(bytes, small_page_bytes());
  mapped_ = rounded_up(bytes, unit_);
  // Reading the limits would take longer than building a small footprint.
  const auto taken = zeros ? size_ / 512 : size_;  // zeros take only their page tables
  if (const auto why = taken > 16 * mebibyte ? why_no_room(taken, available_memory()) : ""; !why.empty())
    throw Unavailable(why);
  const auto whole = mapped_ + unit_ + small_page_bytes();
  const int flags = MAP_ANONYMOUS | (sharing == Sharing::own ? MAP_PRIVATE : MAP_SHARED);
  void* start = ::mmap(nullptr, whole, PROT_NONE, flags, -1, 0);
  if (start == MAP_FAILED)
    throw Unavailable(fmt::format("cannot map {} bytes: {}", bytes, std::strerror(errno)));
  mapping_ = {static_cast<std::byte*>(start), whole};
  data_ = reinterpret_cast<std::byte*>(rounded_up(reinterpret_cast<std::uintptr_t>(start) + 1, unit_));
  if (::mprotect(data_, mapped_, zeros ? PROT_READ : PROT_READ | PROT_WRITE) != 0) {
    ::munmap(start, whole);
    throw Unavailable(fmt::format("the system refuses {} bytes of memory", bytes));
  }
  ::madvise(data_, mapped_, pages == PageSize::small ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}

Pages::~Pages() { ::munmap(mapping_.data(), mapping_.size()); }

void Pages::bind_to(int node) {
  constexpr int word_bits = 8 * sizeof(long);
  std::vector<unsigned long> mask(node / word_bits + 1);
  mask.back() = 1UL << node % word_bits;
  // Linux reads one bit fewer than it is told to.
  if (::syscall(SYS_mbind, data_, mapped_, MPOL_BIND, mask.data(), mask.size() * word_bits + 1, 0) != 0)
    throw Unavailable(fmt::format("cannot take memory from NUMA node {}: {}", node, std::strerror(errno)));
}

void Pages::split_huge_pages() {
  if (page_bytes() == small_page_bytes()) throw Unavailable("the system gave no huge pages to split");
  // Linux splits a huge page's mapping when a part of it gets other rights.
  ::madvise(data_, mapped_, MADV_NOHUGEPAGE);
  for (std::size_t at = 0; at < mapped_; at += unit_) {
    for (const int rights : {PROT_READ, PROT_READ | PROT_WRITE})
      ::mprotect(data_ + at, small_page_bytes(), rights);
  }
}

void Pages::populate() {
  if (zeros_) {
    for (std::size_t at = 0; at < size_; at += unit_)
      std::ignore = std::byte{*static_cast<volatile std::byte*>(data_ + at)};
    return;
  }
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14, saves a fault for each page
  if (::madvise(data_, size_, populate_write) != 0) std::memset(data_, 0, size_);
}

void Pages::populate_scattered() {
  constexpr std::size_t prime = 1'000'003;
  const auto pages = size_ / small_page_bytes();
  for (std::size_t turn = 0; turn < pages; ++turn) data_[turn * prime % pages * small_page_bytes()] = {};
}

void Pages::make_code() {
  auto* first = reinterpret_cast<char*>(data_);
  __builtin___clear_cache(first, first + size_);
  if (::mprotect(first, mapped_, PROT_READ | PROT_EXEC) != 0)
    throw Unavailable(fmt::format("cannot make memory executable: {}", std::strerror(errno)));
}

std::size_t Pages::page_bytes() const {
  if (unit_ == small_page_bytes()) return unit_;
  if (zeros_) {
    // /proc shows no page of zeros. Only the first small page of each unit has been read.
    unsigned char present = 0;
    ::mincore(data_ + mapped_ - small_page_bytes(), 1, &present);
    return (present & 1) != 0 ? unit_ : small_page_bytes();
  }
  std::ifstream maps("/proc/self/smaps");
  const auto heading = fmt::format("{:08x}-", reinterpret_cast<std::uintptr_t>(data_));
  bool ours = false;
  for (std::string line; std::getline(maps, line);) {
    ours = ours || line.starts_with(heading);
    if (const auto kibibytes = parse_number(ours ? proc_field(line, "AnonHugePages") : ""))
      return 1024 * *kibibytes >= static_cast<double>(mapped_) ? unit_ : small_page_bytes();
  }
  return small_page_bytes();
}

}  // namespace catkit
