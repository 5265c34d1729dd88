#include "catkit/harness/kernel/pages.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/resources.hpp"

namespace catkit {
namespace {

std::size_t huge_page_bytes() {
  // With 64 KiB pages a huge one is 512 MiB, too much to spend on each small footprint.
  static const double bytes =
      parse_number(read_system_file("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").value_or(""))
          .value_or(0);
  return bytes > 0 && bytes <= 32 * mebibyte ? static_cast<std::size_t>(bytes) : small_page_bytes();
}

std::size_t rounded_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

std::size_t small_page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

std::string why_no_room(std::size_t bytes, std::size_t available) {
  if (bytes <= 4 * mebibyte || bytes <= available / 2) return "";
  return fmt::format("needs {} MiB, more than half of the {} MiB of memory available", bytes / mebibyte,
                     available / mebibyte);
}

Pages::Pages(std::size_t bytes, Sharing sharing, PageSize pages) {
  const auto unit = pages == PageSize::huge ? huge_page_bytes() : small_page_bytes();
  size_ = rounded_up(bytes, small_page_bytes());
  mapped_ = rounded_up(bytes, unit);
  // Reading the limits would take longer than building a small footprint.
  if (const auto why = size_ > 16 * mebibyte ? why_no_room(size_, available_memory()) : ""; !why.empty())
    throw Unavailable(why);
  const auto whole = mapped_ + unit + small_page_bytes();
  const int flags = MAP_ANONYMOUS | (sharing == Sharing::own ? MAP_PRIVATE : MAP_SHARED);
  void* start = ::mmap(nullptr, whole, PROT_NONE, flags, -1, 0);
  if (start == MAP_FAILED)
    throw Unavailable(fmt::format("cannot map {} bytes: {}", bytes, std::strerror(errno)));
  mapping_ = {static_cast<std::byte*>(start), whole};
  data_ = reinterpret_cast<std::byte*>(rounded_up(reinterpret_cast<std::uintptr_t>(start) + 1, unit));
  if (::mprotect(data_, mapped_, PROT_READ | PROT_WRITE) != 0) {
    ::munmap(start, whole);
    throw Unavailable(fmt::format("the system refuses {} bytes of memory", bytes));
  }
  ::madvise(data_, mapped_, pages == PageSize::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

Pages::~Pages() { ::munmap(mapping_.data(), mapping_.size()); }

void Pages::populate() {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14, saves a fault for each page
  if (::madvise(data_, size_, populate_write) != 0) std::memset(data_, 0, size_);
}

void Pages::make_code() {
  auto* first = reinterpret_cast<char*>(data_);
  __builtin___clear_cache(first, first + size_);
  if (::mprotect(first, mapped_, PROT_READ | PROT_EXEC) != 0)
    throw Unavailable(fmt::format("cannot make memory executable: {}", std::strerror(errno)));
}

std::size_t Pages::page_bytes() const {
  if (mapping_.size() - mapped_ == 2 * small_page_bytes()) return small_page_bytes();  // none were asked for
  std::ifstream maps("/proc/self/smaps");
  const auto heading = fmt::format("{:08x}-", reinterpret_cast<std::uintptr_t>(data_));
  bool ours = false;
  for (std::string line; std::getline(maps, line);) {
    ours = ours || line.starts_with(heading);
    if (const auto kibibytes = parse_number(ours ? proc_field(line, "AnonHugePages") : ""))
      return 1024 * *kibibytes >= static_cast<double>(mapped_) ? huge_page_bytes() : small_page_bytes();
  }
  return small_page_bytes();
}

}  // namespace catkit
