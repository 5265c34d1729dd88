// Accounts of the read calls that catkit makes to fetch counts, which the io component takes off the
// kernel's.
#pragma once

#include <atomic>
#include <cstdint>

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

  static void record(long result);
  /// It began inside another of this thread's turns, as it can in a signal handler.
  [[nodiscard]] bool nested() const;

 private:
  struct Reader;
  Reader& reader_;
};

extern std::atomic<int> open_read_accounts;

/// Makes one read system call, which returns its length or a negative errno. Safe in a signal handler.
template <typename Call>
[[gnu::always_inline]] inline long own_read(Call call) {
  if (open_read_accounts.load(std::memory_order_relaxed) == 0) [[likely]]
    return call();
  const ReadTurn turn;
  const long result = call();
  ReadTurn::record(result);
  return result;
}

}  // namespace catkit
