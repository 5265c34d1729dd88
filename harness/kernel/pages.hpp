// Memory straight from the operating system, in pages of a chosen size.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "catkit/base/lifetime.hpp"
#include "catkit/harness/kernel/generators.hpp"

namespace catkit {

/// Fresh pages between two that cannot be touched, so that an overrun crashes instead of corrupting.
class Pages : Immovable {
 public:
  enum class Sharing { own, with_children };

  /// Huge pages are a request; page_bytes() tells what came of it. Throws Unavailable.
  explicit Pages(std::size_t bytes, Sharing sharing = Sharing::own, PageSize pages = PageSize::small);
  explicit Pages(const MemorySpec& spec);
  ~Pages();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return {data_, size_}; }

  /// Pages that are not yet present will come from this NUMA node. Throws Unavailable.
  void bind_to(int node);
  /// Makes every page present, in the order of their addresses.
  void populate();
  /// The same, in an order that gives no two neighbours neighbouring frames.
  void populate_scattered();
  /// Maps each huge page as small ones, which keep their frames. Throws Unavailable if not all were huge.
  void split_huge_pages();
  /// Makes what was written here executable, and no longer writable.
  void make_code();
  /// The size of the pages behind this memory: the small size unless all of them are huge.
  [[nodiscard]] std::size_t page_bytes() const;

 private:
  Pages(std::size_t bytes, Sharing sharing, PageSize pages, bool zeros);

  std::span<std::byte> mapping_;
  std::byte* data_;
  std::size_t size_;
  std::size_t mapped_;  ///< in whole huge pages, if asked for; where none are given, the rest stays untouched
  std::size_t unit_;    ///< the size of the pages asked for
  bool zeros_;
};

std::size_t small_page_bytes();
/// That of small pages, where Linux gives a kernel no larger ones.
std::size_t huge_page_bytes();
/// Whether Linux maps untouched huge pages to one shared page of zeros.
bool shares_huge_zero_page();

/// Why a footprint is too large for the memory available; empty if it fits.
std::string why_no_room(std::size_t bytes, std::size_t available);

}  // namespace catkit
