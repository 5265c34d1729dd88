// catkit as a guest in a program that forks, closes descriptors, runs short of them, and starts threads.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <barrier>
#include <thread>

#include "catkit/base/descriptor.hpp"
#include "catkit/tests/harness/engine/fixtures.hpp"

namespace catkit::test {
namespace {

/// Runs `body` in a child, where it may close every descriptor, and returns the child's wait status.
template <typename Body>
int status_in_child(const Body& body) {
  std::fflush(nullptr);
  const int child = ::fork();
  if (child == 0) {
    body();
    std::fflush(nullptr);
    ::_exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

/// After a closefrom, the program's own file takes every number that catkit may have had.
class ProgramsFiles {
 public:
  explicit ProgramsFiles(const std::filesystem::path& path) {
    ::closefrom(first);
    for (int number = first; number < end; ++number) EXPECT_EQ(::open(path.c_str(), O_RDWR), number);
  }
  void expect_untouched() const {
    for (int number = first; number < end; ++number) {
      EXPECT_EQ(::lseek(number, 0, SEEK_CUR), 0) << number;
      EXPECT_NE(::fcntl(number, F_GETFL) & O_RDWR, 0) << number;
    }
  }

 private:
  static constexpr int first = 3;
  static constexpr int end = 90;
};

class HostDescriptors : public testing::Test {
 protected:
  ScratchFolder folder;
  std::filesystem::path file = folder.write("own", std::string(200, 'x'));
  KnownWork work;
  std::vector<std::string> names{work.watched(), "page-faults", "io:::wchar", "net:::lo:rx:bytes"};
};

TEST_F(HostDescriptors, AChildThatClosedThemKeepsItsFilesAndCounts) {
  EventSet set(names);
  set.on_overflow(0, 1000, [](const Overflow&) {});
  EXPECT_EQ(status_in_child([&] {
              const ProgramsFiles files(file);
              set.start();
              work.touch(5);
              EXPECT_EQ(set.stop()[0].integer(), 5);
              files.expect_untouched();
            }),
            0);
}

TEST_F(HostDescriptors, ASetWhoseOwnWereClosedIsUnreadableAndLeavesTheNewFilesAlone) {
  for (const bool running : {false, true}) {
    EXPECT_EQ(status_in_child([&] {
                std::optional<EventSet> set(names);
                set->on_overflow(0, 1000, [](const Overflow&) {});
                if (running) set->start();
                const ProgramsFiles files(file);
                if (!running) set->start();
                for (const auto& value : set->read()) EXPECT_EQ(value.status(), Status::unreadable);
                set.reset();
                files.expect_untouched();
              }),
              0);
  }
}

TEST_F(HostDescriptors, ARunningSetTakesNothingFromAPipeMadeAfterTheyWereClosed) {
  EXPECT_EQ(status_in_child([&] {
              ::closefrom(3);
              EventSet set{"page-faults"};
              set.start();
              ::closefrom(3);
              int ends[2];
              ASSERT_EQ(::pipe2(ends, O_NONBLOCK), 0);
              ASSERT_EQ(::write(ends[1], "own", 3), 3);
              EXPECT_EQ(set.read()[0].status(), Status::unreadable);
              char text[4];
              EXPECT_EQ(::read(ends[0], text, sizeof text), 3);
            }),
            0);
}

TEST_F(HostDescriptors, OnlyABareReadTakesDataFromASocketThatHasTheirNumber) {
  using Use = void (*)(RegionRecorder&);
  const Use uses[] = {
      [](RegionRecorder& regions) { regions.begin("next"); },
      [](RegionRecorder& regions) { regions.end("open"); },
      [](RegionRecorder& regions) { EXPECT_EQ(regions.set().lap()[0].status(), Status::unreadable); },
      [](RegionRecorder& regions) { EXPECT_EQ(regions.set().stop()[0].status(), Status::unreadable); }};
  const auto check = [](Use use, const std::vector<std::string>& events, const CountOptions& options) {
    RegionRecorder regions(EventSet(events, options));
    regions.begin("open");
    ::closefrom(3);
    int ends[2];
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    ASSERT_EQ(::write(ends[1], "own", 3), 3);
    while (::dup(ends[0]) < 90) {
    }
    use(regions);
    char text[4];
    EXPECT_EQ(::read(ends[0], text, sizeof text), 3);
  };
  for (const auto use : uses) {
    EXPECT_EQ(status_in_child([&] { check(use, {"page-faults"}, {}); }), 0);
    EXPECT_EQ(status_in_child([&] { check(use, names, {}); }), 0);
    EXPECT_EQ(status_in_child([&] {
                const std::jthread second_group([] { ::pause(); });
                check(use, {"page-faults"}, {.scope = {.target = Target::process}});
                ::_exit(HasFailure() ? 1 : 0);
              }),
              0);
  }
}

TEST_F(HostDescriptors, ASetDoesNotTakeALaterSetsForItsOwn) {
  EXPECT_EQ(status_in_child([&] {
              ::closefrom(3);
              std::optional<EventSet> earlier({"page-faults"});
              earlier->start();
              ::closefrom(3);
              EventSet later{work.watched()};
              later.start();
              EXPECT_EQ(earlier->stop()[0].status(), Status::unreadable);
              earlier.reset();
              work.touch(5);
              EXPECT_EQ(later.stop()[0].integer(), 5);
            }),
            0);
}

TEST(HostSignals, NoOverflowReachesTheNextProgramThoughAChildLivesOn) {
  for (const auto start_child : {::fork, ::_Fork}) {
    int ends[2];
    ASSERT_EQ(::pipe2(ends, O_CLOEXEC), 0);
    const Descriptor until_the_end(ends[0]);
    const Descriptor held_by_the_test(ends[1]);
    EXPECT_EQ(status_in_child([&] {
                ::close(ends[1]);
                EventSet set{"page-faults"};
                set.on_overflow(0, 1, [](const Overflow&) {});
                set.start();
                if (char none = 0; start_child() == 0) ::_exit(::read(ends[0], &none, 1) == 0 ? 0 : 1);
                ::execl("/bin/true", "true", nullptr);
                ADD_FAILURE();
              }),
              0);
  }
}

TEST(HostLimits, ALackOfDescriptorsIsNeverTakenForAnotherCause) {
  if (sanitized) GTEST_SKIP() << "the sanitizers need descriptors of their own";
  for (int most = 4; most < 12; ++most) {
    for (const char* event : {"page-faults", "perf::PERF_COUNT_SW_PAGE_FAULTS", "net:::lo:rx:bytes"}) {
      const auto result =
          run_program({"sh", "-c", R"(exec 3>&- 4>&- 5>&-; ulimit -n $0; exec "$@")", std::to_string(most),
                       build_path("bin/cat-stat"), "-e", event, "true"});
      if (result.status == 0) continue;
      EXPECT_THAT(result.err,
                  testing::AnyOf(HasSubstr("out of file descriptors"), HasSubstr("Too many open files")))
          << most << " " << event;
    }
  }
}

/// A thread that exists before the work, as one of a pool does.
class PoolThread {
 public:
  explicit PoolThread(std::function<void()> job)
      : thread_([this, job = std::move(job)] {
          for (turn_.arrive_and_wait(); !ending_; turn_.arrive_and_wait()) {
            job();
            turn_.arrive_and_wait();
          }
        }) {}
  ~PoolThread() {
    ending_ = true;
    turn_.arrive_and_wait();
  }
  void run() {
    turn_.arrive_and_wait();
    turn_.arrive_and_wait();
  }

 private:
  std::barrier<> turn_{2};
  bool ending_ = false;
  std::jthread thread_;
};

TEST(Inheritance, AChangedSetKeepsItsThreadsAndCountsEachOnce) {
  EXPECT_EQ(status_in_child([] {  // which has one thread
              KnownWork work;
              EventSet set({"page-faults", "minor-faults"}, {.scope = {.inherit = true}});
              PoolThread first([&] { work.touch(10); });
              set.add(work.watched());
              PoolThread second([&] { work.touch(200); });
              for (const char* name : {"page-faults", "minor-faults"}) {
                set.start();
                work.touch(1);
                first.run();
                second.run();
                EXPECT_EQ(set.stop().back().integer(), 211);
                set.remove(name);
              }
            }),
            0);
}

TEST(Inheritance, AChangedSetKeepsTheChildrenThatStartedAfterItAndNoOthers) {
  for (const auto target : {Target::thread, Target::process}) {
    KnownWork work;
    std::vector<Descriptor> cues;
    const auto start_child = [&](int stores) {
      int ends[2];
      ASSERT_EQ(::pipe(ends), 0);
      const Descriptor cue(ends[0]);
      cues.emplace_back(ends[1]);
      if (::fork() != 0) return;
      cues.clear();
      if (char none = 0; ::read(cue.get(), &none, 1) == 0) work.touch(stores);
      ::_exit(0);
    };
    start_child(5);
    EventSet set({"page-faults"}, {.scope = {.target = target, .inherit = true}});
    start_child(30);
    set.add(work.watched());
    set.start();
    cues.clear();
    while (::wait(nullptr) > 0) {
    }
    EXPECT_EQ(set.stop()[1].integer(), 30);
  }
}

TEST(Inheritance, ASetThatCannotTellItsThreadsRefusesToChangeAndGoesOnCountingThem) {
  KnownWork work;
  const PoolThread stranger([] {});
  EventSet set({work.watched()}, {.scope = {.inherit = true}});
  PoolThread heir([&] { work.touch(10); });
  EXPECT_THAT([&] { set.add("page-faults"); },
              testing::ThrowsMessage<Unavailable>(HasSubstr("add every event first")));
  set.start();
  heir.run();
  EXPECT_EQ(set.stop()[0].integer(), 10);
}

class HostReport : public testing::Test {
 protected:
  ProgramResult run(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"env", "CATKIT_REPORT=" + file.string(), build_path("test-bin/engine-host")});
    return run_program(arguments);
  }
  template <typename... Arguments>
  Json report_of(const Arguments&... arguments) {
    std::filesystem::remove(file);
    result = run({arguments...});
    EXPECT_EQ(result.status, 0) << result.err;
    return Json::parse(read_file(file));
  }
  /// The first thread's regions that have any.
  static std::map<std::string, Json> uncounted_in(const Json& report) {
    std::map<std::string, Json> found;
    for (const auto& region : report["threads"][0]["regions"]) {
      if (region.contains("uncounted")) found[region["name"]] = region["uncounted"];
    }
    return found;
  }

  ScratchFolder folder;
  std::filesystem::path file = folder.path() / "report.json";
  ProgramResult result;
};

TEST_F(HostReport, HasTheRegionsOfStaticDestructors) {
  const auto threads = report_of("static-destructor")["threads"];
  EXPECT_EQ(threads[0]["regions"][0]["name"], "main");
  EXPECT_EQ(threads[0]["regions"].at(1)["name"], "cleanup");
  EXPECT_EQ(count_of(threads.at(1)["regions"][0], "page-faults")["status"], "counted");
}

TEST_F(HostReport, SaysWhichThreadsHadNoDescriptorsAndLeavesTheProgramSome) {
  const auto report = report_of("many-threads");
  ASSERT_EQ(report["threads"].size(), 50);
  int uncounted = 0;
  for (const auto& thread : report["threads"]) {
    EXPECT_EQ(thread["regions"][0]["visits"], 1);
    const auto count = count_of(thread["regions"][0], "page-faults");
    if (count["status"] == "counted") continue;
    ++uncounted;
    EXPECT_EQ(count["value"], nullptr);
    EXPECT_THAT(count["reason"].get<std::string>(), HasSubstr("RLIMIT_NOFILE is 64"));
  }
  EXPECT_THAT(uncounted, testing::AllOf(testing::Ge(50 - 64 / 2), testing::Le(30)));
  EXPECT_THAT(result.err, HasSubstr(std::to_string(uncounted) + " of 50 threads"));
  EXPECT_EQ(report["task_types"][0]["runs"], 50);
  EXPECT_EQ(report["task_types"][0]["lost"], uncounted);
  EXPECT_EQ(count_of(report["task_types"][0], "page-faults")["status"], "unreadable");
}

TEST_F(HostReport, IsWrittenThoughTheProgramHasUsedUpItsDescriptors) {
  if (sanitized) GTEST_SKIP() << "the sanitizers need descriptors of their own";
  EXPECT_EQ(count_of(report_of("no-descriptors")["threads"][0]["regions"][0], "page-faults")["status"],
            "counted");
  const auto never_any = run({"no-descriptors", "from the start"});
  EXPECT_EQ(never_any.status, 0);
  EXPECT_THAT(never_any.err,
              testing::ContainsRegex(
                  "cannot write .*report.json: out of file descriptors.*; the report is printed above"));
  const auto printed = Json::parse(never_any.err.substr(0, never_any.err.find("\ncatkit: ")));
  EXPECT_EQ(count_of(printed["threads"][0]["regions"][0], "page-faults")["status"], "unreadable");
}

TEST_F(HostReport, AccountsForEveryVisitThoughMemoryRanOut) {
  if (sanitized) GTEST_SKIP() << "the sanitizers do not run under a limit on memory";
  const auto report = report_of("no-memory");
  EXPECT_GT(report["lost_visits"], 0);
  EXPECT_EQ(report["lost_visits"].get<std::size_t>() + report["threads"][0]["regions"].size(), 50'001);
  EXPECT_THAT(result.err, HasSubstr("for lack of memory"));
}

TEST_F(HostReport, SaysWhichRegionsLeaveOutOtherThreadsOrChildren) {
  const auto report = report_of("other-work");
  std::map<std::string, Json> regions;
  for (const auto& region : report["threads"][0]["regions"]) regions[region["name"]] = region;
  EXPECT_FALSE(regions.at("alone").contains("uncounted"));
  EXPECT_EQ(regions.at("child")["uncounted"]["processes"], 1);
  EXPECT_EQ(regions.at("short-lived")["uncounted"]["threads"], 1);
  EXPECT_EQ(regions.at("outside")["uncounted"]["threads"], 3);
  EXPECT_GT(regions.at("outside")["uncounted"]["cpu_seconds"], 0);
  EXPECT_FALSE(regions.at("inside").contains("uncounted"));
  EXPECT_THAT(result.err, HasSubstr("leave out the work of other threads or processes: 3"));
}

TEST_F(HostReport, FindsWhatOneShortVisitAmongManyStarted) {
  const auto uncounted = uncounted_in(report_of("rare-starts"));
  EXPECT_EQ(uncounted.at("fork")["processes"], 1);
  EXPECT_EQ(uncounted.at("spawn")["processes"], 1);
  EXPECT_EQ(uncounted.at("thread")["threads"], 1);
  EXPECT_FALSE(uncounted.contains("beside"));
}

TEST_F(HostReport, FindsWhateverTheScopeLeavesOut) {
  const auto left_out = [&](const char* scope) {
    std::vector<std::string> names;
    for (const auto& [name, work] : uncounted_in(report_of("scope", scope))) names.push_back(name);
    return names;
  };
  using testing::ElementsAre;
  EXPECT_THAT(left_out("thread"), ElementsAre("new child", "new thread", "older child", "older thread"));
  EXPECT_THAT(left_out("thread-inherit"), ElementsAre("older child", "older thread"));
  EXPECT_THAT(left_out("process"), ElementsAre("new child", "older child"));
  EXPECT_THAT(left_out("process-inherit"), ElementsAre("older child"));
}

TEST_F(HostReport, AChildOfABareForkCanBeginARegion) { EXPECT_EQ(run({"bare-fork"}).status, 0); }

TEST_F(HostReport, FindsChildrenThoughSigchldIsIgnored) {
  const auto uncounted = uncounted_in(report_of("scope", "no-sigchld"));
  EXPECT_EQ(uncounted.at("new child")["processes"], 1);
  EXPECT_EQ(uncounted.at("older child")["processes"], 1);
}

TEST_F(HostReport, FindsAThreadsWorkOutsideItsRegionOfTheSameName) {
  EXPECT_GT(uncounted_in(report_of("same-name")).at("solve")["cpu_seconds"], 0.01);
  const auto threads = report_of("same-name", "earlier")["threads"];
  EXPECT_GT(threads.at(1)["regions"][0].at("uncounted")["cpu_seconds"], 0.01);
}

TEST_F(HostReport, SaysWhichTasksStartedThreadsOrChildren) {
  const auto types = report_of("starting-tasks")["task_types"];
  EXPECT_FALSE(types[0].contains("uncounted"));
  EXPECT_EQ(types[1].at("uncounted")["threads"], 1);
  EXPECT_EQ(types[1]["uncounted"]["processes"], 1);
  EXPECT_GT(types[1]["uncounted"]["cpu_seconds"], 0);
  EXPECT_THAT(result.err, HasSubstr("tasks of type \"inner\" leave out"));
}

}  // namespace
}  // namespace catkit::test
