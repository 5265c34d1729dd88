#include <unistd.h>

#include "catkit/tests/support/own_suite.hpp"

#define SKIP_WITHOUT_USER_NAMESPACES()                                          \
  if (run_program({"unshare", "--map-root-user", "--net", "true"}).status != 0) \
  GTEST_SKIP() << "no user namespaces"

namespace catkit::test {
namespace {

void expect_net_verified(const Json& document) {
  for (const std::string what : {"bytes", "packets"}) {
    const auto fit = entry_named(document["fits"], "loopback_" + what, "quantity");
    EXPECT_EQ(fit["verdict"], "verified") << fit;
    EXPECT_EQ(fit["error"], 0);
    auto formulas = fit["alternatives"];
    formulas.push_back(fit["terms"]);
    EXPECT_THAT(formulas, testing::UnorderedElementsAre(Json{{"net:::lo:rx:" + what, 1}},
                                                        Json{{"net:::lo:tx:" + what, 1}}));
  }
}

void expect_io_verified(const Json& document) {
  for (const auto& [quantity, event] : {std::pair{"io_read_bytes", "io:::rchar"},
                                        {"io_written_bytes", "io:::wchar"},
                                        {"io_read_calls", "io:::syscr"},
                                        {"io_write_calls", "io:::syscw"}}) {
    const auto fit = entry_named(document["fits"], quantity, "quantity");
    EXPECT_EQ(fit["verdict"], "verified") << fit;
    EXPECT_EQ(fit["error"], 0);
    EXPECT_EQ(fit["terms"], Json({{event, 1}}));
  }
}

/// Runs the net suite in a network of the test's own, after `prepare`. The tracer would only take time.
ProgramResult run_net_after(const std::string& prepare) {
  const ScratchFolder out;
  return run_program({"unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "bash",
                      "-c",
                      "PATH=$PATH:/usr/sbin\n" + prepare + "\n\"$0\" net --trace-steps 0 --json -o \"$1\"",
                      build_path("bin/cat-run"), out.path()});
}

const std::string loopback_up = "ip link set lo up\n";
const std::string no_namespaces = "echo 0 >/proc/sys/user/max_net_namespaces\n";  // in this user namespace
const std::string steady_traffic = "while :; do echo noise >/dev/udp/127.0.0.1/9; done &\n";

}  // namespace

TEST(TransferSuites, VerifyTheirPresetsLeaveNoFileAndGiveTablesThatCount) {
  const ScratchFolder out;
  const ScratchFolder temporary;
  const auto result = run_tool({"cat-run", "io", "net", "--trace-steps", "500", "--json", "-o", out.path()},
                               {"TMPDIR=" + temporary.path().string()});
  EXPECT_EQ(result.status, 0) << result.err;
  const auto document = json_of(result);
  expect_io_verified(document);
  EXPECT_TRUE(std::filesystem::is_empty(temporary.path()));
  const auto counted = run_tool({"cat-stat", "--json", "-e", "io_written_bytes,io_write_calls", "--", "dd",
                                 "if=/dev/zero", "of=/dev/null", "bs=1234", "count=7", "status=none"},
                                {"CATKIT_PRESETS=" + document["table"].get<std::string>()});
  EXPECT_EQ(json_of(counted)["counts"][0]["value"], 7 * 1234);
  EXPECT_EQ(json_of(counted)["counts"][1]["value"], 7);
  SKIP_WITHOUT_USER_NAMESPACES();  // other programs may be using this machine's loopback
  expect_net_verified(document);
}

TEST(TransferSuites, VerifyTheirPresetsForAnUnprivilegedUserInTheGuest) {
  SKIP_WITHOUT_GUEST();
  const auto document =
      json_of(run_in_guest("mkdir -p /etc; echo user:x:1000:1000::/tmp:/bin/sh >>/etc/passwd\n"
                           "su user -c \"PATH=$PATH cat-run net io --json -o /tmp\""));
  expect_net_verified(document);
  expect_io_verified(document);
}

TEST(NetSuite, IsNotDisturbedByOtherPrograms) {
  SKIP_WITHOUT_USER_NAMESPACES();
  expect_net_verified(json_of(run_net_after(loopback_up + steady_traffic)));
}

TEST(NetSuite, VerifiesOnASharedLoopbackThatIsQuiet) {
  SKIP_WITHOUT_USER_NAMESPACES();
  const auto document = json_of(run_net_after(loopback_up + no_namespaces));
  expect_net_verified(document);
  EXPECT_THAT(document["notes"].dump(), testing::HasSubstr("no private network"));
}

TEST(NetSuite, GivesNoWrongVerdictOnASharedLoopbackThatIsBusy) {
  SKIP_WITHOUT_USER_NAMESPACES();
  const auto result = run_net_after(loopback_up + no_namespaces + steady_traffic);
  // On a busy machine the traffic pauses, and the suite may get through.
  if (result.status == 0) return expect_net_verified(json_of(result));
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(json_of(result)["kernels"].dump(), testing::HasSubstr("keep loopback busy"));
}

TEST(NetSuite, DecidesNothingWhereLoopbackIsDownOrWouldFragment) {
  SKIP_WITHOUT_USER_NAMESPACES();
  for (const auto* prepare : {"", "ip link set lo up mtu 1500\n"}) {
    const auto fits = json_of(run_net_after(prepare + no_namespaces))["fits"];
    ASSERT_EQ(fits.size(), 2);
    for (const auto& fit : fits) EXPECT_EQ(fit["verdict"], "undetermined") << prepare;
  }
}

}  // namespace catkit::test
