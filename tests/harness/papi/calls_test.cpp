// PAPI's calls on the real kernel. A breakpoint on a word gives exact counts with no PMU.
#include <papi.h>
#include <sys/wait.h>

#include <array>
#include <thread>

#include "catkit/base/text.hpp"
#include "catkit/harness/presets/standard.hpp"
#include "catkit/tests/harness/engine/known_work.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

using testing::Contains;
using testing::ElementsAre;

class PapiCalls : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    ASSERT_EQ(PAPI_event_name_to_code(work.watched().c_str(), &stores), PAPI_OK);
    ASSERT_EQ(PAPI_create_eventset(&set), PAPI_OK);
    ASSERT_EQ(PAPI_add_event(set, stores), PAPI_OK);
  }
  void TearDown() override { PAPI_shutdown(); }

  template <typename Work>
  long long count_of(Work run) {
    EXPECT_EQ(PAPI_start(set), PAPI_OK);
    run();
    EXPECT_EQ(PAPI_stop(set, values.data()), PAPI_OK);
    return values[0];
  }

  KnownWork work;
  int stores = 0;
  int set = PAPI_NULL;
  std::array<long long, 2> values{};
};

TEST_F(PapiCalls, ASetCountsTheThreadThatStartsIt) {
  for (const int touches : {10, 20})
    std::thread([&] { EXPECT_EQ(count_of([&] { work.touch(touches); }), touches); }).join();
  EXPECT_EQ(count_of([&] { work.touch(30); }), 30);
  std::thread([&] { EXPECT_EQ(PAPI_add_named_event(set, "page-faults"), PAPI_OK); }).join();
  EXPECT_EQ(count_of([&] { work.touch(40); }), 40);
}

TEST_F(PapiCalls, ReadAccumulateResetAndWriteKeepExactCounts) {
  ASSERT_EQ(PAPI_start(set), PAPI_OK);
  work.touch(10);
  EXPECT_EQ(PAPI_read(set, values.data()), PAPI_OK);
  EXPECT_EQ(values[0], 10);
  work.touch(5);
  EXPECT_EQ(PAPI_accum(set, values.data()), PAPI_OK);
  EXPECT_EQ(values[0], 10 + 15);
  work.touch(3);
  EXPECT_EQ(PAPI_write(set, values.data()), PAPI_OK);
  work.touch(1);
  EXPECT_EQ(PAPI_read(set, values.data()), PAPI_OK);
  EXPECT_EQ(values[0], 26);
  EXPECT_EQ(PAPI_reset(set), PAPI_OK);
  work.touch(7);
  EXPECT_EQ(PAPI_stop(set, nullptr), PAPI_OK);
  work.touch(7);
  EXPECT_EQ(PAPI_read(set, values.data()), PAPI_OK);
  EXPECT_EQ(values[0], 7);
}

TEST_F(PapiCalls, MisuseReturnsPapisCodes) {
  int other = 0;
  EXPECT_EQ(PAPI_library_init(PAPI_VERSION_NUMBER(5, 7, 0, 0)), PAPI_EINVAL);
  EXPECT_EQ(PAPI_create_eventset(&other), PAPI_EINVAL);
  EXPECT_EQ(PAPI_create_eventset(nullptr), PAPI_EINVAL);
  for (const int handle : {PAPI_NULL, set + 1, INT_MAX, INT_MIN}) EXPECT_EQ(PAPI_start(handle), PAPI_ENOEVST);
  EXPECT_EQ(PAPI_add_event(set, stores), PAPI_ECNFLCT);
  EXPECT_EQ(PAPI_add_named_event(set, nullptr), PAPI_EINVAL);
  for (const char* name : {"", "no-such-event", "a:::b", "cpu/=/", "((", "PAPI_NONE"})
    EXPECT_EQ(PAPI_add_named_event(set, name), PAPI_ENOEVNT) << name;
  EXPECT_EQ(PAPI_remove_event(set, PAPI_TOT_INS), PAPI_EINVAL);
  EXPECT_EQ(PAPI_stop(set, values.data()), PAPI_ENOTRUN);
  EXPECT_EQ(PAPI_destroy_eventset(&set), PAPI_EINVAL);
  EXPECT_EQ(PAPI_hl_region_end("never begun"), PAPI_EMISC);
  EXPECT_EQ(PAPI_get_component_info(PAPI_num_components()), nullptr);

  ASSERT_EQ(PAPI_start(set), PAPI_OK);
  EXPECT_EQ(PAPI_start(set), PAPI_EISRUN);
  EXPECT_EQ(PAPI_read(set, nullptr), PAPI_EINVAL);
  EXPECT_EQ(PAPI_add_named_event(set, "page-faults"), PAPI_EISRUN);
  EXPECT_EQ(PAPI_set_multiplex(set), PAPI_EISRUN);
  EXPECT_EQ(PAPI_cleanup_eventset(set), PAPI_EISRUN);

  PAPI_shutdown();
  other = PAPI_NULL;
  EXPECT_EQ(PAPI_read(set, values.data()), PAPI_ENOEVST);
  EXPECT_EQ(PAPI_create_eventset(&other), PAPI_ENOINIT);
}

TEST_F(PapiCalls, ACountThatWasNeverTakenIsAnError) {
  EXPECT_EQ(PAPI_read(set, values.data()), PAPI_ENOTRUN);
  ASSERT_EQ(PAPI_add_named_event(set, ("page-faults / {" + work.watched() + "}").c_str()), PAPI_OK);
  ASSERT_EQ(PAPI_start(set), PAPI_OK);
  EXPECT_EQ(PAPI_stop(set, values.data()), PAPI_ECLOST);
  EXPECT_THAT(values, ElementsAre(0, -1));
}

TEST_F(PapiCalls, ARefusedEventLeavesTheSetAsItWas) {
  int events[] = {0, PAPI_CA_ITV};
  ASSERT_EQ(PAPI_event_name_to_code("perf_event:::page-faults", events), PAPI_OK);
  EXPECT_EQ(PAPI_add_events(set, events, 2), 1);
  EXPECT_EQ(PAPI_num_events(set), 2);
  EXPECT_EQ(count_of([&] { work.touch(9); }), 9);
}

TEST_F(PapiCalls, ChildrenCountOnlyWithInherit) {
  const auto in_child = [&] {
    if (::fork() == 0) work.touch(30), ::_exit(PAPI_read(set, values.data()) == PAPI_ENOTRUN ? 0 : 1);
    int status = 1;
    ::wait(&status);
    EXPECT_EQ(status, 0) << "a child must not read its parent's counts";
  };
  EXPECT_EQ(count_of(in_child), 0);
  PAPI_option_t option{.inherit = {set, PAPI_INHERIT_ALL}};
  ASSERT_EQ(PAPI_set_opt(PAPI_INHERIT, &option), PAPI_OK);
  EXPECT_EQ(count_of(in_child), 30);
}

TEST_F(PapiCalls, AnotherThreadCanAttachToThisOne) {
  const int own = ::gettid();
  std::thread([&] { EXPECT_EQ(PAPI_attach(set, own), PAPI_OK); }).join();
  EXPECT_EQ(count_of([&] { work.touch(12); }), 12);
  int state = 0;
  PAPI_state(set, &state);
  EXPECT_EQ(state, PAPI_STOPPED | PAPI_ATTACHED);
}

TEST_F(PapiCalls, ASetCanBeEmptiedAfterTheThreadThatItWasAttachedToHasEnded) {
  ASSERT_EQ(PAPI_add_named_event(set, "page-faults"), PAPI_OK);
  const int child = ::fork();
  if (child == 0) ::pause();
  EXPECT_EQ(PAPI_attach(set, child), PAPI_OK);
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  EXPECT_EQ(PAPI_remove_event(set, stores), PAPI_OK);
  EXPECT_NE(PAPI_start(set), PAPI_OK);
  EXPECT_EQ(PAPI_remove_named_event(set, "page-faults"), PAPI_OK);
  EXPECT_EQ(PAPI_destroy_eventset(&set), PAPI_OK);
}

TEST_F(PapiCalls, IntervalsShorterThanTheThresholdStillOverflow) {
  static int calls;
  calls = 0;
  ASSERT_EQ(PAPI_overflow(set, stores, 100, 0, [](int, void*, long long, void*) { ++calls; }), PAPI_OK);
  for (int interval = 0; interval < 5; ++interval) EXPECT_EQ(count_of([&] { work.touch(70); }), 70);
  EXPECT_EQ(calls, 3);
}

TEST_F(PapiCalls, AnOverflowNamesItsEventAfterAnotherIsRemoved) {
  static std::array<int, 3> by_vector;
  by_vector = {};
  ASSERT_EQ(PAPI_remove_event(set, stores), PAPI_OK);
  ASSERT_EQ(PAPI_add_named_event(set, "task-clock"), PAPI_OK);
  ASSERT_EQ(PAPI_add_event(set, stores), PAPI_OK);
  ASSERT_EQ(
      PAPI_overflow(set, stores, 10, 0, [](int, void*, long long vector, void*) { ++by_vector[vector]; }),
      PAPI_OK);
  count_of([&] { work.touch(50); });
  ASSERT_EQ(PAPI_remove_named_event(set, "task-clock"), PAPI_OK);
  count_of([&] { work.touch(30); });
  EXPECT_THAT(by_vector, ElementsAre(0, 3, 5));
}

TEST_F(PapiCalls, AProfileFillsOneBucketUpToItsLimitAndSendsTheRestAside) {
  const auto& program = PAPI_get_executable_info()->address_info;
  const auto bytes = static_cast<char*>(program.text_end) - static_cast<char*>(program.text_start);
  std::vector<unsigned short> text(bytes / 2, USHRT_MAX - 50);
  unsigned short aside = 0;
  PAPI_sprofil_t ranges[] = {{&aside, 2, nullptr, 2},
                             {text.data(), static_cast<unsigned>(bytes), program.text_start, 65536}};
  for (const int number : {2, 1}) {
    ASSERT_EQ(PAPI_sprofil(ranges, number, set, stores, 2, PAPI_PROFIL_BUCKET_16), PAPI_OK);
    count_of([&] { work.touch(200); });
    EXPECT_EQ(aside, number == 2 ? 0 : 100);
  }
  EXPECT_EQ(std::ranges::count(text, USHRT_MAX), 1);
  EXPECT_EQ(std::ranges::count(text, USHRT_MAX - 50), std::ssize(text) - 1);
}

TEST_F(PapiCalls, CounterArraysGoOnFromZeroAfterEachRead) {
  ASSERT_EQ(PAPI_start_counters(&stores, 1), PAPI_OK);
  work.touch(4);
  EXPECT_EQ(PAPI_read_counters(values.data(), 0), PAPI_EINVAL);
  EXPECT_EQ(PAPI_read_counters(values.data(), 1), PAPI_OK);
  work.touch(5);
  EXPECT_EQ(PAPI_accum_counters(values.data(), 1), PAPI_OK);
  EXPECT_EQ(values[0], 9);
  work.touch(6);
  EXPECT_EQ(PAPI_stop_counters(values.data(), 1), PAPI_OK);
  EXPECT_EQ(values[0], 6);
  EXPECT_EQ(PAPI_stop_counters(values.data(), 1), PAPI_ENOTRUN);
}

TEST_F(PapiCalls, AThreadThatEndsIsNoLongerListed) {
  int threads = 0;
  std::thread([&] { PAPI_register_thread(), PAPI_list_threads(nullptr, &threads); }).join();
  EXPECT_EQ(threads, 2);
  PAPI_list_threads(nullptr, &threads);
  EXPECT_EQ(threads, 1);
}

TEST_F(PapiCalls, AThreadCanStopCountingInTheDestructorOfItsOwnKey) {
  pthread_key_t key{};
  ::pthread_key_create(&key, [](void* count) {
    EXPECT_EQ(PAPI_stop_counters(static_cast<long long*>(count), 1), PAPI_OK);
    EXPECT_EQ(PAPI_unregister_thread(), PAPI_OK);
  });
  std::thread([&] {
    ::pthread_setspecific(key, values.data());
    PAPI_start_counters(&stores, 1);
    work.touch(8);
  }).join();
  ::pthread_key_delete(key);
  EXPECT_EQ(values[0], 8);
}

TEST_F(PapiCalls, AThreadThatEndsClosesItsCounterArray) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  std::thread([&] { EXPECT_EQ(PAPI_start_counters(&stores, 1), PAPI_OK); }).join();
  EXPECT_EQ(descriptors(), before);
}

TEST_F(PapiCalls, AComponentsInformationFollowsTheDefaultDomain) {
  const auto* info = PAPI_get_component_info(0);
  ASSERT_EQ(PAPI_set_domain(PAPI_DOM_KERNEL), PAPI_OK);
  EXPECT_EQ(info->default_domain, PAPI_DOM_KERNEL);
  PAPI_option_t option{.domain = {.eventset = set, .domain = PAPI_DOM_OTHER}};
  EXPECT_EQ(PAPI_set_opt(PAPI_DOMAIN, &option), PAPI_EINVAL_DOM);
}

TEST_F(PapiCalls, EveryListedEventLeadsBackToItsCodeAndComponent) {
  std::vector<std::string> names;
  for (int component = 0; component < PAPI_num_components(); ++component) {
    int code = PAPI_NATIVE_MASK;
    for (int step = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, step, component) == PAPI_OK;
         step = PAPI_ENUM_EVENTS) {
      PAPI_event_info_t info;
      int again = 0;
      ASSERT_EQ(PAPI_get_event_info(code, &info), PAPI_OK);
      EXPECT_EQ(PAPI_event_name_to_code(info.symbol, &again), PAPI_OK);
      EXPECT_EQ(again, code);
      EXPECT_EQ(info.component_index, component) << info.symbol;
      names.emplace_back(info.symbol);
    }
  }
  EXPECT_THAT(names, Contains("page-faults"));
  EXPECT_THAT(names, Contains("time:::nanoseconds"));
}

TEST_F(PapiCalls, TheMachineIsAsLibcSeesIt) {
  const auto& hardware = *PAPI_get_hardware_info();
  EXPECT_EQ(hardware.totalcpus, ::sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_GT(hardware.cpu_max_mhz, 0);
  if (const auto bytes = ::sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) {
    EXPECT_EQ(hardware.mem_hierarchy.level[0].cache[0].size, bytes);
  }
}

TEST(PapiHeader, GivesEachStandardPresetTheCodeThatTheLibraryDoes) {
  const auto header = read_file(source_path("harness/papi/include/papiStdEventDefs.h"));
  const auto& names = standard_presets().names;
  for (std::size_t i = 0; i < names.size(); ++i)
    EXPECT_NE(header.find(names[i] + " (PAPI_PRESET_MASK | " + std::to_string(i) + ")"), std::string::npos)
        << names[i];
  // As papi_avail prints them.
  EXPECT_EQ(static_cast<unsigned>(PAPI_TOT_INS), 0x80000032);
  EXPECT_EQ(static_cast<unsigned>(PAPI_REF_CYC), 0x8000006b);
}

TEST(PapiHeader, EveryFunctionIsInTheManual) {
  const auto manual = read_file(source_path("docs/papi.md"));
  const auto header = read_file(source_path("harness/papi/include/papi.h"));
  int functions = 0;
  for (const auto line : split(header, '\n')) {
    const auto end = line.find('(');
    const auto start = line.rfind(" PAPI_", end);
    if (end == line.npos || start > end || line.starts_with('#') || line.find("/*") < start) continue;
    const std::string name(line.substr(start + 1, end - start - 1));
    EXPECT_NE(manual.find("`" + name + "`"), std::string::npos) << name;
    ++functions;
  }
  EXPECT_GT(functions, 80);
}

}  // namespace
}  // namespace catkit::test
