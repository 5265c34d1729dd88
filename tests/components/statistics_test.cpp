// The qualifiers :min, :max, :mean and :sum.
#include <random>
#include <thread>

#include "catkit/tests/components/trees.hpp"

namespace catkit::test {

class Statistics : public testing::Test {
 protected:
  sde::Library library{"s"};
  sde::Counter<> level = library.counter("level", EventKind::gauge);
  sde::Recorder samples = library.recorder("samples");
  std::vector<std::string> of_samples{"sde:::s::samples:min", "sde:::s::samples:max", "sde:::s::samples:mean",
                                      "sde:::s::samples:sum"};
};

TEST_F(Statistics, APeakBetweenReadsIsSeen) {
  std::atomic<int> polls = 0;
  const auto reader = std::this_thread::get_id();
  library.callback(
      "spiky", [&] { return std::this_thread::get_id() != reader && ++polls <= 2 ? 99 : 1; },
      EventKind::gauge);
  EventSet set{"sde:::s::spiky:max", "sde:::s::spiky:min", "sde:::s::spiky"};
  set.start();
  while (polls < 4) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_THAT(shown(set.lap()), ElementsAre("99", "1", "1"));
  EXPECT_THAT(shown(set.stop()), ElementsAre("1", "1", "1"));
}

TEST_F(Statistics, AGaugesMeanIsWeightedByTimeAndNotByReads) {
  const auto now = [] { return static_cast<double>(real_time().count()); };
  EventSet set{"sde:::s::level:mean"};
  const double before_start = now();
  set.start();
  const double started = now();
  std::this_thread::sleep_for(std::chrono::milliseconds(60));
  const double before_rise = now();
  set.read();
  level.set(100);
  set.read();
  const double risen = now();
  for (int i = 0; i < 2000; ++i) set.read();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const double before_stop = now();
  const double mean = set.stop()[0].number().value_or(-1);
  const double stopped = now();
  EXPECT_GE(mean, 100 * (before_stop - risen) / (stopped - before_start));
  EXPECT_LE(mean, 100 * (stopped - before_rise) / (before_stop - started));
}

TEST_F(Statistics, LapsStandAloneAndAccumulateToThatOfAllSamples) {
  of_samples.emplace_back("sde:::s::samples:max - sde:::s::samples:min");
  EventSet set(of_samples);
  std::vector totals(set.size(), Value::of_integer(0));
  samples.record(1000);
  set.start();
  EXPECT_THAT(shown(set.read()), testing::Each("no-samples"));
  set.accumulate(totals);
  for (const int sample : {3, 4, 8}) samples.record(sample);
  EXPECT_THAT(shown(set.read()), ElementsAre("3", "8", "5", "15", "5"));
  set.accumulate(totals);
  samples.record(7);
  EXPECT_THAT(shown(set.read()), ElementsAre("7", "7", "7", "7", "0"));
  set.accumulate(totals);
  set.accumulate(totals);
  EXPECT_THAT(shown(totals), ElementsAre("3", "8", "5.5", "22", "undefined"));
  samples.record(1);
  set.stop();
  set.reset();
  EXPECT_THAT(shown(set.read()), testing::Each("no-samples"));
}

TEST_F(Statistics, EachRegionHasThoseOfItsOwnVisits) {
  of_samples.emplace_back("sde:::s::level:max");
  RegionRecorder regions{EventSet(of_samples)};
  const auto visit = [&](const char* name, int sample) {
    level.set(sample);
    regions.begin(name);
    samples.record(sample);
    regions.end(name);
  };
  samples.record(1000);
  regions.begin("outer");
  visit("high", 90);
  visit("low", 2);
  visit("high", 70);
  visit("low", 6);
  regions.begin("empty");
  regions.end("empty");
  regions.end("outer");
  const auto totals = regions.totals();
  EXPECT_THAT(shown(totals[0].values), ElementsAre("2", "90", "42", "168", "90"));
  EXPECT_THAT(shown(totals[1].values), ElementsAre("70", "90", "80", "160", "90"));
  EXPECT_THAT(shown(totals[2].values), ElementsAre("2", "6", "4", "8", "6"));
  EXPECT_THAT(shown(totals[3].values),
              ElementsAre("no-samples", "no-samples", "no-samples", "no-samples", "6"));
}

/// Falling samples, of which each is the maximum of some interval, overfill what the engine remembers.
TEST_F(Statistics, AMaximumBetweenAnyTwoReadsIsRightOrAStatus) {
  for (const int fall : {0, 1000}) {
    EventSet set{"sde:::s::samples:max"};
    std::mt19937 random(1);
    std::vector<int> recorded;
    std::vector<Value> reads;
    set.start();
    for (int i = 0; i < 3000; ++i) {
      reads.push_back(set.read_natives()[0]);
      samples.record(recorded.emplace_back(static_cast<int>(random() % 1000) - fall * i));
      const int from = i % 3 == 0   ? static_cast<int>(random() % (i + 1))
                       : i % 3 == 1 ? 0
                                    : std::max(i - 9, 0);
      const auto expected = *std::max_element(recorded.begin() + from, recorded.end());
      const auto narrowed = set.read_natives_after({&reads[from], 1})[0] - reads[from];
      const auto subtracted = set.last_natives()[0] - reads[from];
      ASSERT_TRUE(narrowed.has_number() || (fall > 0 && i % 3 == 0)) << i;
      ASSERT_EQ(narrowed.integer().value_or(expected), expected) << i;
      ASSERT_EQ(subtracted.integer().value_or(expected), expected) << i;
    }
  }
}

TEST_F(Statistics, APatternSummarisesCountersAndPoolsRecorders) {
  const auto a = library.counter("n_a");
  const auto b = library.counter("n_b");
  const auto more = library.recorder("samples2");
  const auto none = library.recorder("samples3");
  a.add(500);
  EventSet set{"sde:::s::n_*:sum",  "sde:::s::n_*:min",       "sde:::s::N_*:MAX",
               "sde:::s::n_*:mean", "sde:::s::samples*:mean", "half={sde:::s::n_*:sum} / 2"};
  set.start();
  a.add(1);
  b.add(4);
  for (const int sample : {1, 2, 3}) samples.record(sample);
  more.record(10);
  EXPECT_THAT(shown(set.stop()), ElementsAre("5", "1", "4", "2.5", "4", "2.5"));
}

TEST_F(Statistics, OneThatMeansNothingIsRefusedWithItsCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"page-faults:max", "a counter has one value"},
      {"sde:::s::level:sum", "do not add up over time"},
      {"sde:::s::level:max:min", "a statistic already"},
      {"sde:::s::*:max", "not of one kind and unit"},
      {"sde:::s::lev*", "must end in :min, :max, :mean or :sum"},
      {"sde:::s::none*:sum", "no event matches"}};
  for (const auto& [name, cause] : cases) {
    const auto describe = [text = name] { describe_event(text); };
    EXPECT_THAT(describe, testing::ThrowsMessage<InputError>(HasSubstr(cause))) << name;
  }
}

namespace {

const std::string first_sensor = "sys/class/hwmon/hwmon0/temp1_input";

void put_two_sensors() {
  put_line("sys/class/hwmon/hwmon0/name", "coretemp");
  put_line(first_sensor, "40000");
  put_line("sys/class/hwmon/hwmon0/temp2_input", "50000");
}

TEST(SensorStatistics, CoverTheIntervalAndTheInstancesUnderEitherName) {
  RUN_IN_OWN_TREE();
  put_two_sensors();
  EventSet set{"hwmon:::coretemp*:temp*:max", "hwmon:::coretemp*:temp*:min", "hwmon:::coretemp*:temp*:sum",
               "hwmon:::coretemp*:temp*:max:sum", "coretemp:::hwmon0:temp1_input:max"};
  set.start();
  for (const auto* level : {"70000", "30000"}) {
    std::fstream(in_tree(first_sensor)) << level;
    set.read();
  }
  EXPECT_THAT(shown(set.read()), ElementsAre("70", "30", "80", "120", "70000"));
  put_line(first_sensor, "fault");
  set.read();
  put_line(first_sensor, "30000");
  EXPECT_EQ(set.stop()[0].status(), Status::unreadable);
}

std::string why_refused(const std::string& name) {
  try {
    return describe_event(name).description;
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(SensorStatistics, APatternCountsNothingTwice) {
  RUN_IN_OWN_TREE();
  const std::pair<std::string, std::string> zones[] = {
      {"0", "package-0"}, {"0:0", "core"}, {"0:1", "dram"}, {"1", "package-1"}, {"2", "psys"}};
  for (const auto& [entry, name] : zones) put_zone(rapl_zone + entry, name);
  put_line("sys/class/hwmon/hwmon0/name", "meter");
  for (const std::string file : {"power1_input", "power1_average", "power2_average"})
    put_line("sys/class/hwmon/hwmon0/" + file, "7000000");
  const std::string port = "sys/class/infiniband/qib0/ports/1/";
  const std::string words[] = {port + "counters/port_xmit_data", port + "counters_ext/port_xmit_data_64"};
  for (const auto& file : words) put_line(file, "0");
  EventSet set{"energy:::package*:sum", "energy:::package*:max", "hwmon:::*:power*:sum",
               "infiniband:::*:*:port_xmit_bytes*:sum"};
  set.start();
  std::fstream(in_tree(rapl_zone + "0/energy_uj")) << "3000000";
  std::fstream(in_tree(rapl_zone + "1/energy_uj")) << "5000000";
  for (const auto& file : words) put_line(file, "25");
  EXPECT_THAT(shown(set.stop()), ElementsAre("8", "5", "14", "100"));
  for (const auto* name : {"energy:::p*:sum", "powercap:::ENERGY_UJ:*:sum", "rapl:::*:PACKAGE0:mean"})
    EXPECT_THAT(why_refused(name), HasSubstr("would count twice")) << name;
  for (const auto* name : {"energy:::p*:max", "rapl:::PACKAGE_ENERGY:*:sum"})
    EXPECT_THAT(why_refused(name), testing::StartsWith("The ")) << name;
}

TEST_F(Statistics, APatternLeavesOutAGroupOfItsOwnMatches) {
  const auto a = library.counter("n_a");
  const auto b = library.counter("n_b");
  const auto other = library.counter("other");
  for (const auto* member : {"n_a", "n_b"}) library.add_to_group("n_all", EventKind::sum, member);
  EventSet set{"sde:::s::n_*:sum", "sde:::s::n_al*:sum"};
  set.start();
  a.add(1);
  b.add(4);
  EXPECT_THAT(shown(set.stop()), ElementsAre("5", "5"));
  library.add_to_group("n_all", EventKind::sum, "other");
  EXPECT_THAT(why_refused("sde:::s::n_*:sum"), HasSubstr("n_a and sde:::s::n_all overlap"));
}

TEST(SensorStatistics, EachOfCatStatsIntervalsHasItsOwnPeak) {
  RUN_IN_OWN_TREE();
  put_two_sensors();
  const auto report =
      json_of(run_tool({"cat-stat", "--json", "-I", "20", "-e", "hwmon:::coretemp*:temp1:max", "--", "sh",
                        "-c", R"(printf 2 1<>"$0"; sleep 0.5)", in_tree(first_sensor)}));
  EXPECT_EQ(report["counts"][0]["value"], 40);
  EXPECT_EQ(report["intervals"].front()["counts"][0]["value"], 40);
  EXPECT_EQ(report["intervals"].back()["counts"][0]["value"], 20);
}

}  // namespace
}  // namespace catkit::test
