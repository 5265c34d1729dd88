#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <thread>

#include "catkit/components/perf/lineage.hpp"
#include "catkit/tests/harness/engine/fixtures.hpp"

namespace catkit::test {
namespace {

/// A process that waits for its cue, and then runs `job` and ends.
class CuedProcess {
 public:
  CuedProcess(bool orphan, const auto& job) {
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    link_ = Descriptor(ends[0]);
    const Descriptor far_end(ends[1]);
    child_ = ::fork();
    if (child_ == 0) {
      link_ = {};
      if (char none = 0; (!orphan || ::fork() == 0) && ::read(far_end.get(), &none, 1) == 0) job();
      ::_exit(0);
    }
    if (orphan) ::waitpid(std::exchange(child_, 0), nullptr, 0);
  }
  ~CuedProcess() { run(); }

  void run() {
    ::shutdown(link_.get(), SHUT_WR);
    char none = 0;
    EXPECT_EQ(::read(link_.get(), &none, 1), 0);
    if (child_ != 0) ::waitpid(std::exchange(child_, 0), nullptr, 0);
  }

 private:
  Descriptor link_;
  int child_ = 0;
};

TEST(Orphans, AChangedSetKeepsThoseThatStartedAfterItAndNoOthers) {
  // A program that starts beside this one can be a possible orphan, and the change is then refused.
  for (int attempts_left = 30;; --attempts_left) {
    KnownWork work;
    CuedProcess stranger(true, [&] { work.touch(5); });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // /proc has start times in ticks of 10 ms
    EventSet set({"page-faults"}, {.scope = {.target = Target::process, .inherit = true}});
    CuedProcess heir(true, [&] { work.touch(30); });
    try {
      set.add(work.watched());
    } catch (const Unavailable&) {
      if (attempts_left > 0) continue;
      throw;
    }
    set.start();
    heir.run();
    stranger.run();
    EXPECT_EQ(set.stop()[1].integer(), 30);
    return;
  }
}

TEST(Orphans, OneThatRunsAnotherProgramStopsAChange) {
  EventSet set({"page-faults"}, {.scope = {.inherit = true}});
  const auto script = "tail -s 0.1 --pid=" + std::to_string(::getpid()) + " -f /dev/null >/dev/null 2>&1 &";
  ASSERT_EQ(run_program({"sh", "-c", script}).status, 0);
  EXPECT_THAT([&] { set.add("minor-faults"); },
              testing::ThrowsMessage<Unavailable>(HasSubstr("which process started it")));
  EXPECT_EQ(set.size(), 1);
}

TEST(Inheritance, AChangedSetTellsItsChildrenFromThoseOfAnotherThread) {
  KnownWork work;
  std::optional<CuedProcess> stranger;
  std::atomic<int> step = 0;
  const std::jthread other([&] {
    step.wait(0);
    stranger.emplace(false, [&] { work.touch(5); });
    step = 2;
    step.notify_all();
    step.wait(2);
  });
  EventSet set({"page-faults"}, {.scope = {.inherit = true}});
  step = 1;
  step.notify_all();
  step.wait(1);
  CuedProcess heir(false, [&] { work.touch(30); });
  EXPECT_NO_THROW(set.add(work.watched()));
  set.start();
  heir.run();
  stranger.reset();
  EXPECT_EQ(set.stop().back().integer(), 30);
  step = 3;
  step.notify_all();
}

TEST(Inheritance, FindsChildrenWhereProcHasNoListsOfThem) {
  bool hidden = false;
  std::thread([&] {
    hidden = ::unshare(CLONE_NEWNS) == 0 && ::mount("", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
             ::mount("none", "/proc/thread-self", "tmpfs", 0, nullptr) == 0;
    if (!hidden) return;
    KnownWork work;
    EventSet set({"page-faults"}, {.scope = {.inherit = true}});
    CuedProcess heir(false, [&] { work.touch(30); });
    EXPECT_EQ(children_of(0, ::gettid()).size(), 1);
    EXPECT_NO_THROW(set.add(work.watched()));
    set.start();
    heir.run();
    EXPECT_EQ(set.stop().back().integer(), 30);
  }).join();
  if (!hidden) GTEST_SKIP() << "this takes a mount namespace";
}

}  // namespace
}  // namespace catkit::test
