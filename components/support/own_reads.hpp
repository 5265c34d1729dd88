// Accounts of the read calls that catkit makes itself, which the io component takes off the kernel's.
#pragma once

#include <atomic>
#include <cstdint>

#include "catkit/base/descriptor.hpp"
#include "catkit/components/support/fork.hpp"
#include "catkit/components/support/system_call.hpp"

namespace catkit {

struct ReadTotals {
  std::uint64_t bytes = 0;
  std::uint64_t calls = 0;
};

/// While it exists, the reads of one thread of this process, or of all, are added up.
class ReadAccount {
 public:
  static constexpr int whole_process = 0;
  struct Entry;

  explicit ReadAccount(int thread);
  ReadAccount(const ReadAccount&) = delete;
  ReadAccount& operator=(const ReadAccount&) = delete;
  ~ReadAccount();

  /// Only their growth has a meaning.
  [[nodiscard]] ReadTotals totals() const;

 private:
  friend class ReadTurn;
  Entry* entry_;
};

/// The kernel counts a read a moment before an account does. A turn spans both, so that nobody sees only one.
class ReadTurn {
 public:
  /// For making a read. Any number of threads can have such a turn at once.
  ReadTurn();
  /// For comparing an account with the kernel's counts: it waits for the reads of the threads that it covers.
  explicit ReadTurn(const ReadAccount& account);
  ReadTurn(const ReadTurn&) = delete;
  ReadTurn& operator=(const ReadTurn&) = delete;
  ~ReadTurn();

  /// Makes the system call `read` or `pread64`, and returns its length or a negative errno.
  [[gnu::always_inline]] long read(long number, long file, void* buffer, long size, long offset) const {
    const long result = system_call(number, file, reinterpret_cast<long>(buffer), size, offset);
    record(result);
    return result;
  }
  /// It began inside another of this thread's turns or its loading, as it can in a signal handler.
  [[nodiscard]] bool nested() const;

 private:
  friend class OwnLoading;
  struct Reader;
  void record(long result) const;

  Reader& reader_;
};

/// Holds the CatalogLock, and books all that this thread reads meanwhile as catkit's own: event lists, preset
/// tables, and whatever libraries read as they load. It asks the kernel how much that was.
class OwnLoading {
 public:
  OwnLoading();
  OwnLoading(const OwnLoading&) = delete;
  OwnLoading& operator=(const OwnLoading&) = delete;
  ~OwnLoading();

 private:
  /// The kernel's counts for this thread, less those that are booked.
  [[nodiscard]] ReadTotals unbooked(const ReadTurn& turn) const;

  CatalogLock lock_;
  Descriptor counts_;  ///< empty if no account is open, or inside another of these
  ReadTotals before_;
};

extern std::atomic<int> open_read_accounts;

[[gnu::cold]] long read_in_turn(long number, long file, void* buffer, long size, long offset);

/// As ReadTurn::read, with a turn of its own if any account is open. Safe in a signal handler.
[[gnu::always_inline]] inline long own_read(long number, long file, void* buffer, long size,
                                            long offset = 0) {
  if (open_read_accounts.load(std::memory_order_relaxed) != 0)
    return read_in_turn(number, file, buffer, size, offset);
  return system_call(number, file, reinterpret_cast<long>(buffer), size, offset);
}

}  // namespace catkit
