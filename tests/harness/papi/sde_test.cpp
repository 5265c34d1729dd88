// PAPI's calls for software-defined events, read through PAPI's event sets.
#include <dlfcn.h>
#include <papi.h>

#include <array>
#include <bit>
#include <sde_lib.hpp>
#include <thread>

#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

class PapiSde : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    ASSERT_EQ(PAPI_create_eventset(&set), PAPI_OK);
  }
  void TearDown() override {
    papi_sde_shutdown(library);
    PAPI_shutdown();
  }

  void start(const std::vector<std::string>& events, const std::string& prefix = "sde:::My Lib::") {
    for (const auto& event : events) ASSERT_EQ(PAPI_add_named_event(set, (prefix + event).c_str()), PAPI_OK);
    values.resize(events.size());
    ASSERT_EQ(PAPI_start(set), PAPI_OK);
  }
  const std::vector<long long>& read(int status = PAPI_OK) {
    EXPECT_EQ(PAPI_read(set, values.data()), status);
    return values;
  }
  static long long bits(double number) { return std::bit_cast<long long>(number); }
  static std::vector<int> ints_at(long long address, int count) {
    auto* first = GET_SDE_RECORDER_ADDRESS(address, int);
    std::vector<int> copy(first, first + count);
    std::free(first);
    return copy;
  }

  papi_handle_t library = papi_sde_init("My Lib");
  int set = PAPI_NULL;
  std::vector<long long> values;
};

TEST_F(PapiSde, EachTypeArrivesAsAnIntegerOrAsTheBitsOfADouble) {
  static int small = 10;
  static float single = 1;
  static double level = 2;
  papi_sde_register_counter(library, "int", PAPI_SDE_DELTA, PAPI_SDE_int, &small);
  papi_sde_register_counter(library, "float", PAPI_SDE_DELTA, PAPI_SDE_float, &single);
  papi_sde_register_counter_cb(
      library, "double", PAPI_SDE_INSTANT, PAPI_SDE_double,
      [](void* number) { return bits(*static_cast<double*>(number)); }, &level);
  start({"int", "float", "double"});
  for (int round = 1; round <= 2; ++round) {
    small -= 3;
    single += 0.25;
    level += 0.5;
    ASSERT_EQ(PAPI_accum(set, values.data()), PAPI_OK);
    EXPECT_THAT(values, testing::ElementsAre(-3 * round, bits(0.25 * round), bits(2 + 0.5 * round)));
  }
  EXPECT_EQ(papi_sde_unregister_counter(library, "int"), SDE_OK);
  EXPECT_EQ(read(PAPI_ECLOST)[0], -1);
  EXPECT_EQ(papi_sde_unregister_counter(library, "int"), SDE_EINVAL);
  EXPECT_EQ(papi_sde_register_counter(library, "bad", PAPI_SDE_DELTA, 9, &small), SDE_EINVAL);
}

TEST_F(PapiSde, ACreatedCounterLosesNothingAndCanBeReset) {
  start({"n", "all"});
  void* counter = nullptr;
  ASSERT_EQ(papi_sde_create_counter(library, "n", PAPI_SDE_DELTA, &counter), SDE_OK);
  ASSERT_EQ(papi_sde_add_counter_to_group(library, "n", "all", PAPI_SDE_MAX), SDE_OK);
  EXPECT_EQ(papi_sde_get_counter_handle(library, "n"), counter);
  std::array<std::thread, 8> threads;
  for (auto& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 100'000; ++i) papi_sde_inc_counter(counter, 1);
    });
  }
  for (auto& thread : threads) thread.join();
  EXPECT_THAT(read(), testing::Each(800'000));
  papi_sde_reset_counter(counter);
  papi_sde_inc_counter(counter, 2);
  EXPECT_EQ(read()[0], 2);
  PAPI_reset(set);
  papi_sde_inc_counter(counter, 5);
  EXPECT_EQ(read()[0], 5);
  EXPECT_EQ(papi_sde_record(counter, sizeof set, &set), SDE_EINVAL);
}

TEST_F(PapiSde, ARecorderGivesCopiesOfItsSamplesAndQuartiles) {
  papi_sde::PapiSde classes("My Lib");
  const std::unique_ptr<papi_sde::PapiSde::Recorder> recorder(
      classes.create_recorder("r", sizeof(int), papi_sde_compare_int));
  recorder->record(80);
  start({"r:CNT", "r", "r:MIN", "r:Q1", "r:MED", "r:Q3", "r:MAX", "r:max", "r:mean"});
  for (const int sample : {50, 10, 70, 30, 20, 60, 40}) recorder->record(sample);
  EXPECT_EQ(recorder->record(1.5), SDE_EINVAL);
  EXPECT_EQ(read()[0], 8);
  EXPECT_THAT(ints_at(values[1], 8), testing::ElementsAre(80, 50, 10, 70, 30, 20, 60, 40));
  const std::array quartiles{10, 30, 50, 70, 80};
  for (std::size_t i = 0; i < quartiles.size(); ++i) EXPECT_EQ(ints_at(values[2 + i], 1)[0], quartiles[i]);
  EXPECT_EQ(values[7], 70);
  EXPECT_EQ(values[8], bits(40));
  recorder->reset();
  PAPI_reset(set);
  EXPECT_THAT(read(PAPI_ECLOST), testing::ElementsAre(0, 0, 0, 0, 0, 0, 0, -1, -1));
}

TEST_F(PapiSde, AStoppedSetKeepsWhatItHadAtTheStop) {
  void* counter = nullptr;
  void* recorder = nullptr;
  papi_sde_create_counter(library, "n", PAPI_SDE_DELTA, &counter);
  papi_sde_create_recorder(library, "r", sizeof(int), papi_sde_compare_int, &recorder);
  const auto reset_and_add = [&](int amount) {
    papi_sde_reset_counter(counter);
    papi_sde_reset_recorder(recorder);
    papi_sde_inc_counter(counter, amount);
    papi_sde_record(recorder, sizeof amount, &amount);
  };
  start({"n", "r", "r:MED"});
  reset_and_add(4);
  ASSERT_EQ(PAPI_stop(set, nullptr), PAPI_OK);
  reset_and_add(9);
  for (const int count : {4, 0}) {
    EXPECT_EQ(read()[0], count);
    EXPECT_EQ(ints_at(values[1], 1)[0], 4);
    EXPECT_EQ(ints_at(values[2], 1)[0], 4);
    PAPI_reset(set);
  }
  ASSERT_EQ(PAPI_start(set), PAPI_OK);
  EXPECT_EQ(ints_at(read()[1], 1)[0], 9);
  EXPECT_EQ(ints_at(values[2], 1)[0], 9);
}

TEST_F(PapiSde, AccumulatingGivesTheStatisticOfAllSamples) {
  void* recorder = nullptr;
  papi_sde_create_recorder(library, "r", sizeof(int), papi_sde_compare_int, &recorder);
  start({"r:min", "r:mean", "r:sum"});
  for (const auto& samples : std::vector<std::vector<int>>{{3, 4, 8}, {}, {7}}) {
    for (const int sample : samples) papi_sde_record(recorder, sizeof sample, &sample);
    EXPECT_EQ(PAPI_accum(set, values.data()), PAPI_OK);
  }
  EXPECT_THAT(values, testing::ElementsAre(3, bits(5.5), 22));
}

TEST_F(PapiSde, WritingSetsOnlyAVariableThatAllowsIt) {
  static double tolerance = 1;
  papi_sde_register_counter(library, "t", PAPI_SDE_RW | PAPI_SDE_INSTANT, PAPI_SDE_double, &tolerance);
  start({"t"});
  values[0] = bits(0.125);
  EXPECT_EQ(PAPI_write(set, values.data()), PAPI_OK);
  EXPECT_EQ(read()[0], bits(0.125));
  papi_sde_unregister_counter(library, "t");
  papi_sde_register_counter(library, "t", PAPI_SDE_RO | PAPI_SDE_INSTANT, PAPI_SDE_double, &tolerance);
  PAPI_reset(set);
  values[0] = bits(4);
  EXPECT_EQ(PAPI_write(set, values.data()), PAPI_ENOSUPP);
  EXPECT_EQ(tolerance, 0.125);
}

TEST_F(PapiSde, AWriteThatIsRefusedSetsNothing) {
  static int setting = 1;
  static int level = 2;
  papi_sde_register_counter(library, "setting", PAPI_SDE_RW | PAPI_SDE_INSTANT, PAPI_SDE_int, &setting);
  papi_sde_register_counter(library, "level", PAPI_SDE_RO | PAPI_SDE_INSTANT, PAPI_SDE_int, &level);
  start({"setting", "level"});
  values = {8, 9};
  EXPECT_EQ(PAPI_write(set, values.data()), PAPI_ENOSUPP);
  EXPECT_THAT(read(), testing::ElementsAre(1, 2));
}

TEST_F(PapiSde, AGroupWithARealMemberIsRealWhicheverWins) {
  static int whole = 5;
  static double real = 0.5;
  papi_sde_register_counter(library, "whole", PAPI_SDE_INSTANT, PAPI_SDE_int, &whole);
  papi_sde_register_counter(library, "real", PAPI_SDE_INSTANT, PAPI_SDE_double, &real);
  for (const auto* member : {"real", "whole"}) {
    papi_sde_add_counter_to_group(library, member, "most", PAPI_SDE_MAX);
    papi_sde_add_counter_to_group(library, member, "least", PAPI_SDE_MIN);
  }
  start({"most", "least"});
  EXPECT_THAT(read(), testing::ElementsAre(bits(5), bits(0.5)));
}

TEST_F(PapiSde, AStatisticThatLostItsFirstLapStaysLost) {
  void* recorder = nullptr;
  papi_sde_create_recorder(library, "r", sizeof(double), papi_sde_compare_double, &recorder);
  start({"r:sum"});
  for (const double sample : {std::numeric_limits<double>::infinity(), 1.0}) {
    papi_sde_record(recorder, sizeof sample, &sample);
    EXPECT_EQ(PAPI_accum(set, values.data()), PAPI_ECLOST);
  }
}

TEST_F(PapiSde, ACountingSetListsWhatIsLeftInIt) {
  void* elements = nullptr;
  papi_sde_create_counting_set(library, "s", &elements);
  start({"s"});
  for (const int element : {4, 9, 4})
    papi_sde_counting_set_insert(elements, sizeof element, sizeof element, &element, 1);
  const int removed = 9;
  papi_sde_counting_set_remove(elements, sizeof removed, &removed, 1);
  auto* list = GET_SDE_RECORDER_ADDRESS(read()[0], cset_list_object_t);
  ASSERT_NE(list, nullptr);
  EXPECT_EQ(list->count, 2);
  EXPECT_EQ(list->next, nullptr);
  EXPECT_EQ(ints_at(reinterpret_cast<long long>(list->ptr), 1)[0], 4);
  std::free(list);
}

TEST_F(PapiSde, AClosedLibraryStaysLoadedUntilItsEventsAreUnregistered) {
  const auto path = build_path("test-bin/libpapi-plugin.so");
  void* plugin = ::dlopen(path.c_str(), RTLD_NOW);
  ASSERT_NE(plugin, nullptr) << ::dlerror();
  start({"calls"}, "sde:::plugin::");
  reinterpret_cast<void (*)()>(::dlsym(plugin, "plugin_work"))();
  ::dlclose(plugin);
  EXPECT_EQ(read()[0], 1);
  papi_sde_shutdown(papi_sde_init("plugin"));
  EXPECT_EQ(::dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
  EXPECT_EQ(read(PAPI_ECLOST)[0], -1);
}

}  // namespace catkit::test
