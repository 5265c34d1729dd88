// The samples use every key of the stored formats as 0.1.0 has them. Every later version must open them
// whole, so they are never edited: a new key gets a new sample.
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::Pair;

std::string sample(const std::string& name) { return source_path("tests/base/samples/" + name); }

Suite sample_suite() { return read_suites(list_suites(std::vector{sample("suite.toml")}), {}); }

}  // namespace

TEST(Samples, TheRecordingOpensWhole) {
  const auto written = Json::parse(json_text(read_recording(sample("recording.json")))).flatten();
  const auto stored = Json::parse(read_file(sample("recording.json"))).flatten();
  for (const auto& item : stored.items()) EXPECT_EQ(written.at(item.key()), item.value()) << item.key();
}

TEST(Samples, ThePresetTableOpensWhole) {
  EXPECT_EQ(toml_text(read_table(sample("presets.toml"))), read_file(sample("presets.toml")));
}

TEST(Samples, TheSuiteAndItsQuantitiesOpenWhole) {
  const auto file = list_suites(std::vector{sample("suite.toml")}).at(0);
  EXPECT_EQ(file.source, SourceName::traced);
  EXPECT_EQ(file.stand_in, SourceName::simulated);
  EXPECT_EQ(file.events.at(0).name, "traced.instructions");
  const auto suite = sample_suite();
  EXPECT_EQ(suite.name, "sample");
  EXPECT_EQ(suite.extra_events.at(0).name, "*/cmask=1,inv=1/");
  EXPECT_EQ(suite.costs.at(0).title, "pJ per shift");
  const auto& rate = suite.rates.at(0);
  EXPECT_THAT(std::tie(rate.title, rate.quantity, rate.rows, rate.columns, rate.families, rate.inverse,
                       rate.baseline),
              FieldsAre("ns per shift", "shifts", "operation", "bits", ElementsAre("shift"), true, "chase"));
  ASSERT_EQ(suite.wanted.size(), 2);
  const auto meaning = [](const Quantity& q) {
    return std::tie(q.preset, q.description, q.tolerance.relative, q.tolerance.floor, q.edges, q.generic,
                    q.tested_by, q.loop);
  };
  EXPECT_THAT(meaning(suite.wanted[0]),
              FieldsAre("SAMPLE_SHIFTS", "Shift instructions", 0.05, 30,
                        ElementsAre("rotate", "double-shift"), "instructions", "", 0));
  EXPECT_THAT(meaning(suite.quantities.back()),
              FieldsAre("", "", 0.02, 40, ElementsAre("rotate"), "", "instructions", 2));
}

TEST(Samples, TheKernelsOpenWhole) {
  const auto kernels = sample_suite().kernels;
  ASSERT_EQ(kernels.size(), 6);
  EXPECT_EQ(kernels[5].channel, Channel::local);
  const auto& round = kernels[3];
  EXPECT_THAT(
      std::tie(round.name, round.arch, round.features, round.cpus, round.edges, round.float_bits,
               round.setup.text),
      FieldsAre("shift/round/5", "x86_64", ElementsAre("sse2"),
                ElementsAre("GenuineIntel-*", "AuthenticAMD-*"), ElementsAre("rotate"), 32, "mov r8, 3"));
  std::vector<std::string> passes;
  passes.reserve(round.passes.size());
  for (const auto& pass : round.passes) passes.push_back(pass.text);
  EXPECT_THAT(passes, ElementsAre("rol r8, 5", "rol r9, 5", "rol r8, 5"));
  EXPECT_THAT(round.expect,
              ElementsAre(Pair("instructions", 1), Pair("other_instructions", 0), Pair("shifts", 1)));

  const auto& chase = kernels[4];
  EXPECT_THAT(std::tie(chase.held_out, chase.all_cores, chase.warm_up, chase.least_passes),
              FieldsAre(true, true, 128, 1000));
  const auto& m = chase.memory;
  EXPECT_THAT(
      std::tie(m.fill, m.bytes, m.pages, m.stride, m.order, m.block, m.stagger, m.hops, m.nops),
      FieldsAre(MemorySpec::Fill::chain, 16384, PageSize::huge, 128, Order::sequential, 4096, 64, 4, 1));
  const auto& t = chase.table;
  EXPECT_THAT(std::tie(t.fill, t.count, t.bits, t.order, t.range, t.stride, t.share),
              FieldsAre(TableSpec::Fill::outcomes, 64, 16, Order::sequential, 2, 3, 0.25));
}

}  // namespace catkit::test
