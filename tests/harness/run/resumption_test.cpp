#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {

/// A finished run of one kernel, whose reading is replaced by one that no run would give.
class Resuming : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_X86();
    earlier_ = read_recording(json_of(suite_.run({"-e", "page-faults"}))["recording"]);
    earlier_.kernels.at(0).readings.at(0).value = 77;
  }

  [[nodiscard]] ProgramResult resume(const Recording& earlier) const {
    return suite_.run(
        {"-e", "page-faults", "--resume", suite_.folder().write("earlier.json", json_text(earlier))});
  }

  void expect_refusal(const Recording& earlier, const std::string& cause) const {
    const auto result = resume(earlier);
    EXPECT_EQ(result.status, 2) << cause;
    EXPECT_THAT(result.err, testing::HasSubstr(cause));
  }

  OwnSuite suite_{x86_kernel("a", "nop")};
  Recording earlier_;
};

TEST_F(Resuming, KeepsAReadingOnlyWhileItsKernelIsTheSame) {
  suite_.folder().write("mine.toml", "# moved down\n" + x86_kernel("a", "nop"));
  EXPECT_EQ(read_recording(json_of(resume(earlier_))["recording"]).kernels[0].readings.at(0).value, 77);
  for (const auto& changed :
       {x86_kernel("a", "cld"), x86_kernel("a", "nop", "instructions = 1", "setup = 'nop'"),
        x86_kernel("a", "nop", "instructions = 1", "memory = { fill = 'untouched' }")}) {
    suite_.folder().write("mine.toml", changed);
    expect_refusal(earlier_, "kernel \"a\" has changed");
  }
}

TEST_F(Resuming, RefusesAnotherHostAndARecordingWithNoDigests) {
  auto other = earlier_;
  other.machine.host = "node17";
  expect_refusal(other, "of host node17");
  earlier_.kernels[0].digest.reset();
  expect_refusal(earlier_, "too old");
}

TEST_F(Resuming, RefusesAnotherHostAlsoWhereTheSourceKeepsNoReadings) {
  auto traced = read_recording(json_of(suite_.run({"--source", "traced"}))["recording"]);
  traced.machine.host = "node17";
  const auto result =
      suite_.run({"--source", "traced", "--resume", suite_.folder().write("traced.json", json_text(traced))});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, testing::HasSubstr("of host node17"));
}

TEST_F(Resuming, StaysDisturbedIfTheKeptReadingsWere) {
  earlier_.disturbed = true;
  EXPECT_EQ(read_recording(json_of(resume(earlier_))["recording"]).disturbed, true);
}

TEST_F(Resuming, TakesNoEventForSilentOnAKernelThatItNeverMet) {
  earlier_.dropped = {{"major-faults", Status::counted}};
  auto& kernel = earlier_.kernels[0];
  kernel.readings.clear();
  kernel.digest = "0";
  expect_refusal(earlier_, "has changed");
  kernel.status = KernelStatus::skipped;
  expect_refusal(earlier_, "did not run when");
}

}  // namespace catkit::test
