#include "catkit/components/own_reads.hpp"

#include <pthread.h>
#include <unistd.h>

#include "catkit/components/fork.hpp"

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
  int depth = 0;

  static Reader& current();
  void refresh();
  void enter(bool alone);
};

std::atomic<int> open_read_accounts = 0;

namespace {

std::atomic<ReadAccount::Entry*> first_account = nullptr;
std::atomic<std::uint64_t> accounts_edition = 1;  ///< grows whenever an entry changes hands
/// Threads that read without a pause must not keep a comparison waiting.
constexpr pthread_rwlock_t free_turns = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t turns = free_turns;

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
  reader_.enter(account.entry_ != reader_.own);
}

ReadTurn::~ReadTurn() {
  if (reader_.depth == 1) ::pthread_rwlock_unlock(&turns);
  --reader_.depth;
}

void ReadTurn::record(long result) const {
  reader_.refresh();  // an account may have been opened while this turn waited
  for (auto* entry : {reader_.own, reader_.process}) {
    if (entry == nullptr) continue;
    if (result > 0) entry->bytes += result;
    ++entry->calls;
  }
}

long read_in_turn(long number, long file, void* buffer, long size, long offset) {
  return ReadTurn().read(number, file, buffer, size, offset);
}

bool ReadTurn::nested() const { return reader_.depth > 1; }

}  // namespace catkit
