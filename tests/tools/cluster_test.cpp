#include <sys/utsname.h>

#include <future>
#include <set>

#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

std::vector<std::string> shell_blocks(const std::string& page) {
  const std::string opening = "```sh\n";
  std::vector<std::string> blocks;
  for (auto at = page.find(opening); at != std::string::npos; at = page.find(opening, at)) {
    at += opening.size();
    blocks.push_back(page.substr(at, page.find("```", at) - at));
  }
  return blocks;
}

}  // namespace

TEST(Cluster, RunsThatShareAFolderAndASecondEachKeepTheirRecording) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("a", "nop"));
  std::vector<std::future<ProgramResult>> runs(8);
  for (auto& run : runs) run = std::async(std::launch::async, [&] { return suite.run(); });
  std::set<std::string> files;
  for (auto& run : runs) files.insert(json_of(run.get())["recording"].get<std::string>());
  EXPECT_EQ(files.size(), runs.size());
  utsname system{};
  ::uname(&system);
  const std::string host = system.nodename;
  for (const auto& file : files) {
    EXPECT_EQ(read_recording(file).machine.host, host);
    EXPECT_THAT(file, testing::HasSubstr("Z-" + host.substr(0, host.find('.'))));
  }
}

TEST(Cluster, TheDocumentedJobChecksANodeOfARealSlurm) {
#if defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "it tests a recipe, to which a sanitizer adds nothing";
#endif
  const auto blocks = shell_blocks(read_file(source_path("docs/clusters.md")));
  ASSERT_EQ(blocks.size(), 2);
  const ScratchFolder folder;
  folder.write("check-nodes.sh", blocks[0]);
  // The second job's suite does not exist, which stands for a node that fails.
  const auto script = "cd \"$1\"; PATH=$2:$PATH\n" + blocks[1] + R"sh(sbatch check-nodes.sh absent
until [ "$(squeue --noheader --states=completed,failed | wc -l)" = 2 ]; do sleep 0.2; done
squeue --noheader --states=all --format='job %i %T'
scontrol update nodename=node1 state=drain reason=test
)sh" + blocks[1].substr(0, blocks[1].find('\n')) +
                      " || echo \"$nodes usable\"";
  const auto result = run_program({source_path("scripts/slurm"), build_path("slurm-root"), "timeout", "300",
                                   "bash", "-ec", script, "bash", folder.path(), build_path("bin")});
  if (result.status == 77) GTEST_SKIP() << result.err;
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  const auto text_of = [&](const char* name) { return read_file(folder.path() / name); };
  ASSERT_THAT(result.out, testing::HasSubstr("job 1 COMPLETED")) << text_of("catkit-1.log");
  EXPECT_THAT(text_of("catkit-1/node1.log"), testing::ContainsRegex("page_faults +verified"));
  std::set<std::string> suites;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path() / "catkit-1")) {
    if (entry.path().extension() != ".json") continue;
    const auto recording = read_recording(entry.path());
    suites.insert(recording.suite);
    EXPECT_EQ(recording.machine.host, "node1");
    EXPECT_EQ(recording.machine.facts.at("slurm_job"), "1");
  }
  EXPECT_THAT(suites, testing::Contains(testing::HasSubstr("flops")));
  EXPECT_THAT(text_of("catkit-1.html"), testing::HasSubstr("node1"));
  EXPECT_THAT(Json::parse(text_of("catkit-1.json")).dump(), testing::HasSubstr("node1"));

  EXPECT_THAT(result.out, testing::HasSubstr("0 usable")) << "a job would wait for a drained node for ever";
  EXPECT_THAT(result.out, testing::HasSubstr("job 2 FAILED"));
  EXPECT_THAT(text_of("catkit-2.log"), testing::HasSubstr("node1: cat-run exited 2"));
}

}  // namespace catkit::test
