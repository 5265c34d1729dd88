#include "catkit/components/support/own_reads.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cinttypes>

namespace catkit {

/// Readers walk the list with no lock, so an entry is reused but never freed.
struct alignas(64) ReadAccount::Entry {
  std::atomic<int> thread = whole_process;
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> calls = 0;
  int users = 0;  ///< under the CatalogLock
  Entry* next = nullptr;
};

/// What a thread knows of the accounts that cover it.
struct ReadTurn::Reader {
  std::uint64_t edition = 0;
  ReadAccount::Entry* own = nullptr;
  ReadAccount::Entry* process = nullptr;
  ReadTotals booked;
  int depth = 0;
  bool loading = false;

  static Reader& current();
  void refresh();
  void enter(bool alone);
  void book(ReadTotals reads);
};

std::atomic<int> open_read_accounts = 0;

namespace {

std::atomic<ReadAccount::Entry*> first_account = nullptr;
std::atomic<std::uint64_t> accounts_edition = 1;  ///< grows whenever an entry changes hands
/// Threads that read without a pause must not keep a comparison waiting.
constexpr pthread_rwlock_t free_turns = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t turns = free_turns;
std::atomic<bool> a_thread_is_loading = false;  ///< changes within a turn

[[gnu::constructor]] void free_turns_after_fork() {
  ::pthread_atfork(nullptr, nullptr, [] {
    turns = free_turns;
    ++accounts_edition;
  });
}

template <typename Predicate>
ReadAccount::Entry* find_account(Predicate wanted) {
  auto* entry = first_account.load();
  while (entry != nullptr && !wanted(*entry)) entry = entry->next;
  return entry;
}

ReadAccount::Entry* account_of(int thread) {
  return find_account([&](const ReadAccount::Entry& entry) { return entry.thread == thread; });
}

}  // namespace

ReadAccount::ReadAccount(int thread) {
  const CatalogLock lock;
  entry_ = account_of(thread);
  if (entry_ == nullptr) entry_ = find_account([](const Entry& entry) { return entry.users == 0; });
  if (entry_ == nullptr) first_account = entry_ = new Entry{.thread = thread, .next = first_account};
  entry_->thread = thread;
  ++entry_->users;
  ++accounts_edition;
  ++open_read_accounts;
}

ReadAccount::~ReadAccount() {
  const CatalogLock lock;
  --entry_->users;
  --open_read_accounts;
}

ReadTotals ReadAccount::totals() const { return {entry_->bytes, entry_->calls}; }

inline void ReadTurn::Reader::refresh() {
  const auto latest = accounts_edition.load();
  if (edition == latest) [[likely]]
    return;
  own = account_of(::gettid());
  process = account_of(ReadAccount::whole_process);
  edition = latest;
}

inline ReadTurn::Reader& ReadTurn::Reader::current() {
  thread_local Reader reader;
  reader.refresh();
  return reader;
}

void ReadTurn::Reader::enter(bool alone) {
  if (depth++ == 0) (alone ? ::pthread_rwlock_wrlock : ::pthread_rwlock_rdlock)(&turns);
}

ReadTurn::ReadTurn() : reader_(Reader::current()) { reader_.enter(false); }

ReadTurn::ReadTurn(const ReadAccount& account) : reader_(Reader::current()) {
  const bool alone = account.entry_ != reader_.own;
  reader_.enter(alone);
  // Loading is booked when it ends. It may wait for the polling thread, which may wait for a turn, so this
  // one is given up meanwhile. The bound is for a signal handler that holds up the loading itself.
  for (int naps = 0; alone && a_thread_is_loading && !nested() && naps < 10'000; ++naps) {
    ::pthread_rwlock_unlock(&turns);
    ::usleep(1000);
    ::pthread_rwlock_wrlock(&turns);
  }
}

ReadTurn::~ReadTurn() {
  if (reader_.depth == 1) ::pthread_rwlock_unlock(&turns);
  --reader_.depth;
}

inline void ReadTurn::Reader::book(ReadTotals reads) {
  refresh();  // an account may have been opened while this turn waited
  booked.bytes += reads.bytes;
  booked.calls += reads.calls;
  for (auto* entry : {own, process}) {
    if (entry == nullptr) continue;
    entry->bytes += reads.bytes;
    entry->calls += reads.calls;
  }
}

void ReadTurn::record(long result) const {
  reader_.book({result > 0 ? static_cast<std::uint64_t>(result) : 0, 1});
}

long read_in_turn(long number, long file, void* buffer, long size, long offset) {
  return ReadTurn().read(number, file, buffer, size, offset);
}

bool ReadTurn::nested() const { return reader_.depth > 1 || reader_.loading; }

OwnLoading::OwnLoading() {
  if (open_read_accounts == 0 || a_thread_is_loading) return;
  counts_ = Descriptor(::open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC));
  if (!counts_) return;
  const ReadTurn turn;
  a_thread_is_loading = turn.reader_.loading = true;
  before_ = unbooked(turn);
}

OwnLoading::~OwnLoading() {
  if (!counts_) return;
  const ReadTurn turn;
  const auto after = unbooked(turn);
  turn.reader_.book({after.bytes - before_.bytes, after.calls - before_.calls});
  a_thread_is_loading = turn.reader_.loading = false;
}

ReadTotals OwnLoading::unbooked(const ReadTurn& turn) const {
  const auto booked = turn.reader_.booked;  // the kernel's text leaves out the read that fetches it
  std::array<char, 512> text{};
  turn.read(SYS_pread64, counts_.get(), text.data(), text.size() - 1, 0);
  ReadTotals all;
  if (std::sscanf(text.data(), "rchar: %" SCNu64 " wchar: %*s syscr: %" SCNu64, &all.bytes, &all.calls) != 2)
    return before_;
  return {all.bytes - booked.bytes, all.calls - booked.calls};
}

}  // namespace catkit
