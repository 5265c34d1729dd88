// The net and io components on this kernel's real counters.
#include <fcntl.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <thread>

#include "catkit/tests/components/traffic.hpp"
#include "catkit/tests/components/trees.hpp"

namespace catkit::test {
namespace {

const std::vector<std::string> io_calls{"io:::rchar", "io:::syscr", "io:::wchar", "io:::syscw"};

void in_own_network(const std::function<void()>& body) {
  bool entered = false;
  std::thread([&] {
    entered = enter_own_network();
    if (entered) body();
  }).join();
  if (!entered) GTEST_SKIP() << "a network namespace takes privileges";
}

/// UBSan checks a type the first time it meets it, by writing to a pipe.
void twice(const std::function<void(bool checked)>& body) {
  body(false);
  body(true);
}

TEST(NetAndIo, AreBothExactInOneSetWithPerfEventsAndBesideAnotherSet) {
  in_own_network([] {
    KnownIo io;
    KnownDatagrams datagram;
    EventSet set(
        {"io:::rchar", "io:::syscr", "io:::wchar", "net:::lo:rx:bytes", "lo:tx:packets", "page-faults"});
    twice([&](bool checked) {
      set.start();
      EventSet other({"io:::syscr", "appio:::READ_BYTES", "net:::lo:tx:bytes"});
      other.start();
      for (int i = 0; i < 50; ++i) {
        io();
        datagram();
        set.read();
        other.read();
      }
      const auto others = shown(other.stop());
      const auto own = shown(set.stop().first(5));
      if (!checked) return;
      EXPECT_THAT(others, ElementsAre("50", "50000", "51400"));
      EXPECT_THAT(own, ElementsAre("50000", "50", "50000", "51400", "50"));
    });
  });
}

TEST(NetAndIo, WhatCatkitLoadsToOpenAnotherSetIsNotCounted) {
  RUN_IN_OWN_TREE();  // for a process that has loaded nothing yet
  for (const char* top : {"proc", "sys"})
    std::filesystem::create_symlink(std::string("/") + top, in_tree(top));
  KnownIo io;
  EventSet thread({"io:::rchar", "io:::syscr"});
  EventSet process({"io:::rchar", "io:::syscr"}, {.scope = {.target = Target::process}});
  thread.start();
  process.start();
  io();
  const EventSet other({"page-faults", "sysdetect:::cpus", "net:::lo:rx:bytes"});
  try_events({"PAPI_TOT_INS"}, {});
  list_events(find_component("perf"));
  io();
  EXPECT_THAT(shown(thread.stop()), ElementsAre("2000", "2"));
  EXPECT_THAT(shown(process.stop()), ElementsAre("2000", "2"));
}

TEST(NetAndIo, EventsOfOneFileShareOneRead) {
  in_own_network([] {
    EventSet set(
        {"net:::lo:rx:bytes", "net:::lo:tx:compressed", "io:::rchar", "io:::syscw", "io:::write_bytes"});
    const auto read_calls = [] {
      const auto text = read_system_file("/proc/thread-self/io").value_or("");
      return std::stol(text.substr(text.find("syscr:") + 6));
    };
    set.start();
    const long first = read_calls();
    const long second = read_calls();
    set.read();
    EXPECT_EQ(read_calls() - second - (second - first), 2);
  });
}

TEST(NetAndIo, AProcessIsExactWhileOtherThreadsReadCounters) {
  std::atomic<int> ready = 0;
  std::atomic<int> orders = 0;
  std::atomic<bool> done = false;
  std::atomic<int> worker = 0;
  const auto read_counters = [&](bool works) {
    KnownIo io;
    EventSet set({"io:::rchar", "net:::lo:rx:bytes", "page-faults"});
    set.start();
    set.read();
    if (works) worker = ::gettid();
    for (++ready; !done; set.read()) {
      if (works && orders > 0 && io()) --orders;
    }
  };
  std::thread idle(read_counters, false);
  std::thread busy(read_counters, true);
  while (ready < 2) std::this_thread::yield();
  EventSet process(io_calls, {.scope = {.target = Target::process}});
  EventSet other(io_calls, {.scope = {.id = worker}});
  EventSet own(io_calls);
  twice([&](bool checked) {
    for (auto* set : {&process, &other, &own}) set->start();
    int wrong = 0;
    for (int i = 0; i < 2000; ++i)
      wrong += process.read()[0].integer() != 0 || other.read()[1].integer() != 0 ? 1 : 0;
    for (orders = 7; orders > 0;) std::this_thread::yield();
    const auto values = std::array{shown(process.stop()), shown(other.stop()), shown(own.stop())};
    if (!checked) return;
    EXPECT_EQ(wrong, 0);
    EXPECT_THAT(values[0], ElementsAre("7000", "7", "7000", "7"));
    EXPECT_THAT(values[1], ElementsAre("7000", "7", "7000", "7"));
    EXPECT_THAT(values[2], ElementsAre("0", "0", "0", "0"));
  });
  done = true;
  idle.join();
  busy.join();
}

TEST(NetAndIo, AProcessIsExactWhileThreadsComeOpenSetsAndGo) {
  KnownIo io;
  EventSet process({"io:::rchar"}, {.scope = {.target = Target::process}});
  twice([&](bool checked) {
    process.start();
    int wrong = 0;
    for (int i = 0; i < 20; ++i) {
      std::atomic<bool> done = false;
      const std::jthread visitor([&] {
        try_events({"page-faults"}, {.scope = {.target = Target::cpu}});  // it reads which CPUs are online
        io();
        done = true;
      });
      while (!done) wrong += process.read()[0].integer().value_or(1) % 1000 != 0 ? 1 : 0;
    }
    const auto values = shown(process.stop());
    if (!checked) return;
    EXPECT_EQ(wrong, 0);
    EXPECT_THAT(values, ElementsAre("20000"));
  });
}

TEST(NetAndIo, ScopesThatTheKernelDoesNotKeepAreRefused) {
  for (const Scope scope :
       {Scope{.target = Target::system}, Scope{.target = Target::cpu}, Scope{.inherit = true}})
    EXPECT_THAT(trial_of("io:::wchar", scope), testing::StartsWith("unsupported: io:::wchar: the kernel"));
  EventSet ended;
  std::thread([&] {
    ended = EventSet({"io:::wchar"});
    ended.start();
  }).join();
  for (int i = 0; i < 1000 && ended.read()[0].has_number(); ++i) ::usleep(1000);
  EXPECT_THAT(shown(ended.stop()), ElementsAre("unreadable"));
}

TEST(NetAndIo, AProcessWithItsChildrenHasNoCountUntilItHasWaitedForThem) {
  EventSet set({"io:::wchar"},
               {.scope = {.target = Target::process, .inherit = true}, .watches_orphans = true});
  set.start();
  const int child = ::fork();
  if (child == 0) ::_exit(::write(::open("/dev/null", O_WRONLY), "12345", 5) == 5 ? 0 : 1);
  const auto before = shown(set.read());
  ::waitpid(child, nullptr, 0);
  EXPECT_THAT(before, ElementsAre("unsupported"));
  EXPECT_THAT(shown(set.read()), ElementsAre("5"));
  const auto handler = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_THAT(shown(set.stop()), ElementsAre("unsupported"));
  std::signal(SIGCHLD, handler);
}

TEST(NetAndIo, AProcessWhoseChildMayHaveLeftAnOrphanHasNoCount) {
  EventSet set({"io:::wchar"}, {.scope = {.target = Target::process, .inherit = true}});
  set.start();
  EXPECT_THAT(shown(set.read()), ElementsAre("0"));
  run_program({"sh", "-c", "printf 12345 >/dev/null &"});
  EXPECT_THAT(shown(set.stop()), ElementsAre("unsupported"));
  set.start();
  EXPECT_THAT(shown(set.stop()), ElementsAre("unsupported")) << "the orphan may still run";
}

TEST(NetAndIo, CatStatHasACommandsFinalIoWithOrWithoutItsChildren) {
  const auto written = [](const std::string& script, const std::string& option) {
    const auto counts =
        json_of(run_tool({"cat-stat", "--json", option, "-eio:::wchar", "--", "sh", "-c", script}))["counts"];
    return counts[0]["status"] == "counted" ? counts[0]["value"] : counts[0]["status"];
  };
  const std::string dd = "dd if=/dev/zero of=/dev/null bs=1000 count=70 status=none";
  EXPECT_EQ(written(dd + "; " + dd + "; printf 12345 >/dev/null", "--mode=user"), 140005);
  EXPECT_EQ(written("exec " + dd, "--no-children"), 70000);
  EXPECT_EQ(written(dd + "; true", "--no-children"), "unsupported") << "the kernel has mixed the child's in";
}

TEST(NetAndIo, AnInterfaceAmongHundredsThatIsDeletedOrMadeAgainHasAStatus) {
  bool can_make = true;
  in_own_network([&] {
    const auto ip = [](const std::string& script) { return run_program({"sh", "-c", script}).status == 0; };
    can_make = ip("for i in $(seq 100); do echo link add a$i type veth peer name b$i; done | ip -batch -");
    if (!can_make) return;
    EventSet set({"net:::a100:rx:bytes", "net:::a99:rx:bytes", "net:::a98:rx:bytes"});
    set.start();
    ip("ip link del a100; ip link del a99; ip link add a99 type veth peer name b99");
    EXPECT_THAT(shown(set.stop()), ElementsAre("unreadable", "unstable", "0"));
  });
  if (!can_make) GTEST_SKIP() << "this takes ip(8) and veth";
}

TEST(NetAndIo, NamesAndPatternsMeanTheInterfacesOfTheTargetsNetwork) {
  int target = 0;
  std::latch ready(1);
  std::latch counting(1);
  std::latch sent(1);
  std::latch done(1);
  const std::jthread other([&] {
    const auto rename = "ip link set lo down && ip link set lo name only_there up";
    if (enter_own_network() && run_program({"sh", "-c", rename}).status == 0) target = ::gettid();
    ready.count_down();
    counting.wait();
    if (target != 0) KnownDatagrams()();
    sent.count_down();
    done.wait();
  });
  ready.wait();
  EventSet set;
  if (target != 0) {
    EXPECT_NO_THROW(
        set = EventSet({"net:::*:rx:bytes:sum", "only_there:rx:packets"}, {.scope = {.id = target}}));
  }
  set.start();
  counting.count_down();
  sent.wait();
  const auto values = shown(set.stop());
  done.count_down();
  if (target == 0) GTEST_SKIP() << "this takes ip(8) and a network namespace";
  EXPECT_THAT(values, ElementsAre("1028", "1"));
  EXPECT_THROW(EventSet{"net:::only_there:rx:bytes"}, UnknownEvent);
}

TEST(NetAndIo, GoogleBenchmarkReportsEveryFileComponentPerIteration) {
  in_own_network([] {
    const ScratchFolder tree;
    std::filesystem::create_symlink("/proc", tree.path() / "proc");
    tree.write("sys/class/hwmon/hwmon0/temp1_input", "47500");
    tree.write("sys/class/powercap/intel-rapl:0/name", "package-0");
    tree.write("sys/class/powercap/intel-rapl:0/max_energy_range_uj", "262143328850");
    const auto meter = tree.write("sys/class/powercap/intel-rapl:0/energy_uj", "0");
    std::filesystem::create_directories(tree.path() / "sys/class/infiniband/hfi1_0/ports/1/counters");
    std::filesystem::create_symlink(
        "../../../../../powercap/intel-rapl:0/energy_uj",
        tree.path() / "sys/class/infiniband/hfi1_0/ports/1/counters/port_xmit_data");
    const auto rows = json_of(run_program(
        {"env", "CATKIT_SYSROOT=" + tree.path().string(), "METER=" + meter.string(),
         ("CATKIT_EVENTS=io:::rchar,io:::syscr,net:::lo:rx:bytes,energy:::package0,hwmon:::hwmon0:temp1,"
          "infiniband:::hfi1_0:1:port_xmit_bytes,page-faults"),
         build_path("test-bin/traffic-benchmark"), "--benchmark_format=json"}))["benchmarks"];
    ASSERT_EQ(rows.size(), 2);
    for (const auto& row : rows) {
      EXPECT_EQ(row["io:::rchar"], 1000) << row;
      EXPECT_EQ(row["io:::syscr"], 1) << row;
      EXPECT_EQ(row["net:::lo:rx:bytes"], 1028) << row;
      EXPECT_EQ(row["energy:::package0"], 0.5) << row;
      EXPECT_EQ(row["infiniband:::hfi1_0:1:port_xmit_bytes"], 2'000'000) << row;
      EXPECT_EQ(row["hwmon:::hwmon0:temp1"], 47.5) << row;
      EXPECT_EQ(row.value("label", ""), "") << row;
    }
  });
}

}  // namespace
}  // namespace catkit::test
