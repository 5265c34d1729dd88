#include "catkit/components/support/poller.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

#include "catkit/base/error.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {

class PollThread {
 public:
  /// Returns once the thread is waiting, so that its start is not part of anything counted.
  PollThread() {
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    std::string failure;
    try {
      thread_ = std::thread([this] { run(); });
    } catch (const std::system_error& error) {
      failure = error.what();
    }
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (!failure.empty()) {
      // The error is the same for a limit on processes as for a stack that does not fit, which throws here.
      ::operator delete(::operator new (std::size_t{8} << 20));
      throw Unavailable("cannot start a thread to poll counters: " + failure);
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return id_ != 0; });
  }

  ~PollThread() {
    change([&] { ending_ = true; });
    thread_.join();
  }

  void add(Poll* poll) {
    change([&] { polls_.push_back(poll); });
  }
  void remove(Poll* poll) {
    change([&] { std::erase(polls_, poll); });
  }
  [[nodiscard]] bool idle() const { return polls_.empty(); }
  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] bool is_parents() const { return generation_ != fork_generation; }

 private:
  template <typename Change>
  void change(Change apply) {
    const std::lock_guard lock(mutex_);
    apply();
    changed_.notify_all();
  }

  void run() {
    using Clock = std::chrono::steady_clock;
    ::pthread_setname_np(::pthread_self(), "catkit-poll");
    change([&] { id_ = ::gettid(); });
    std::unique_lock lock(mutex_);
    while (!ending_) {
      auto next = Clock::now() + std::chrono::hours(1);
      for (auto* poll : polls_) {
        if (poll->due_ <= Clock::now()) {
          poll->callback_();
          poll->due_ += poll->period_;
          if (const auto now = Clock::now(); poll->due_ <= now) poll->due_ = now + poll->period_;
        }
        next = std::min(next, poll->due_);
      }
      // Slow callbacks must still leave others a turn at the mutex.
      changed_.wait_until(lock, std::max(next, Clock::now() + std::chrono::microseconds(50)));
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Poll*> polls_;  ///< changed under both the CatalogLock and the mutex
  bool ending_ = false;
  int id_ = 0;
  std::uint32_t generation_ = fork_generation;
  std::thread thread_;
};

namespace {

/// Under the CatalogLock. A forked child abandons its parent's, whose thread it does not have.
PollThread* poll_thread = nullptr;

/// The id of that thread, and the generation in which it runs.
std::atomic<int> polling_id = 0;
std::atomic<std::uint32_t> polling_generation = 0;

bool has_poll_thread() { return poll_thread != nullptr && !poll_thread->is_parents(); }

}  // namespace

Poll::Poll(std::chrono::nanoseconds period, std::function<void()> callback)
    : period_(period),
      callback_(std::move(callback)),
      due_(std::chrono::steady_clock::now() + period),
      generation_(fork_generation) {
  const CatalogLock lock;
  if (!has_poll_thread()) poll_thread = new PollThread;
  polling_id = poll_thread->id();
  polling_generation = fork_generation;
  poll_thread->add(this);
}

Poll::~Poll() {
  if (generation_ != fork_generation) return;
  const CatalogLock lock;
  poll_thread->remove(this);
  if (!poll_thread->idle()) return;
  delete poll_thread;
  poll_thread = nullptr;
  polling_id = 0;
}

int poll_thread_id() { return polling_generation == fork_generation ? polling_id.load() : 0; }

}  // namespace catkit
