// The polling thread: when it exists, what it blocks, and what a fork leaves of it.
#include "catkit/components/support/poller.hpp"

#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

void wait_for_ticks(const std::atomic<int>& ticks, int count) {
  while (ticks < count) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST(Poller, CallsBackWithSignalsBlockedAndEndsWithItsLastPoll) {
  std::atomic<int> ticks = 0;
  sigset_t mask;
  {
    const Poll slow(std::chrono::hours(2), [] { ADD_FAILURE() << "called early"; });
    const Poll poll(std::chrono::milliseconds(1), [&] {
      ::pthread_sigmask(SIG_SETMASK, nullptr, &mask);
      ++ticks;
    });
    wait_for_ticks(ticks, 3);
    EXPECT_NE(poll_thread_id(), 0);
  }
  EXPECT_EQ(poll_thread_id(), 0);
  for (const int signal : {SIGINT, SIGTERM, SIGPROF, SIGRTMIN + 2})
    EXPECT_EQ(::sigismember(&mask, signal), 1);
}

TEST(Poller, AForkedChildDropsItsParentsPollsAndMakesItsOwn) {
  std::atomic<int> ticks = 0;
  std::optional<Poll> poll(std::in_place, std::chrono::milliseconds(1), [&] { ++ticks; });
  wait_for_ticks(ticks, 1);
  const int child = ::fork();
  if (child == 0) {
    const int inherited = poll_thread_id();
    poll.emplace(std::chrono::milliseconds(1), [&] { ++ticks; });
    wait_for_ticks(ticks, ticks + 2);
    poll.reset();
    ::_exit(inherited == 0 ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace catkit::test
