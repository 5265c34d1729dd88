#include "catkit/tests/harness/benchmark/reports.hpp"

namespace catkit::test {
namespace {

void must_run(const std::vector<std::string>& command) {
  const auto result = run_program(command);
  if (result.status != 0) throw std::runtime_error(command.front() + " failed:\n" + result.out + result.err);
}

/// What docs/examples/engine prints if it counts and finds the shipped tables.
void expect_counts_and_presets(const std::filesystem::path& program) {
  const auto result = run_program({program});
  EXPECT_THAT(result.out, testing::ContainsRegex("^10[0-2] page faults\nPAPI_TOT_INS is [^\n]"))
      << result.err;
}

void expect_exact_when_linked(const std::filesystem::path& program) {
  expect_exact_counts(linked(faults_and_stores, program));
  expect_scoped_counts(program);
}

void expect_a_fault_per_page(const std::filesystem::path& example) {
  auto command = linked("page-faults", example);
  command.emplace_back("--benchmark_min_time=0.01");
  const auto [result, rows] = report_of(command, ".");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(rows.at(0)["page-faults"], 1);
  EXPECT_EQ(rows.at(1)["page-faults"], 16);
}

}  // namespace

/// A catkit that was installed and then moved, and projects that are built against it.
class Outside : public testing::Test {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "a user's project is not built with this build's sanitizers";
#endif
    must_run({"env", "DESTDIR=" + folder_.path().string(), "cmake", "--install", build_path(), "--prefix",
              "/opt/first place"});
    std::filesystem::rename(folder_.path() / "opt/first place", catkit_);
  }

  std::filesystem::path build(const std::string& project, const std::string& other_prefix = "",
                              std::vector<std::string> targets = {"all"}) {
    const auto sources = folder_.path() / "project";
    auto built = folder_.path() / "build";
    std::filesystem::copy(source_path(project), sources);
    must_run({"cmake", "-S", sources, "-B", built,
              "-DCMAKE_PREFIX_PATH=" + catkit_.string() + ";" + other_prefix,
              "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"});
    targets.insert(targets.begin(), {"cmake", "--build", built, "--target"});
    must_run(targets);
    return built;
  }

  void expect_exact_when_preloaded(const std::filesystem::path& program) {
    expect_exact_counts(preloaded(faults_and_stores, program, catkit_ / "bin/cat-stat"));
  }

  ScratchFolder folder_;
  std::filesystem::path catkit_ = folder_.path() / "moved here";
};

TEST_F(Outside, AProjectCountsExactlyWithTheSystemsGoogleBenchmark) {
  // With this release, the project's other two programs are those of this build.
  expect_exact_when_linked(build("tests/harness/benchmark/project", "", {"optimised"}) / "optimised");
  expect_exact_when_preloaded(build_path("test-bin/loops-plain"));
}

TEST_F(Outside, AProjectCountsExactlyWithCondaForgesGoogleBenchmark) {
  if (run_program({"sh", "-c", "command -v micromamba"}).status != 0) GTEST_SKIP() << "micromamba is absent";
  const auto prefix = folder_.path() / "conda";
  must_run(
      {"micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "--no-deps", "benchmark=1.9"});
  const auto built = build("tests/harness/benchmark/project", prefix);
  const auto context = json_of(report_of({built / "plain"}, "^timed").result)["context"];
  EXPECT_THAT(context.value("library_version", ""), testing::HasSubstr("1.9."));
  for (const auto* program : {"linked", "optimised"}) expect_exact_when_linked(built / program);
  expect_exact_when_preloaded(built / "plain");
}

TEST_F(Outside, TheManualsExampleCountsOneFaultPerPage) {
  const auto manual = read_file(source_path("docs/benchmark.md"));
  EXPECT_THAT(manual, testing::HasSubstr(read_file(source_path("docs/examples/benchmark/example.cpp"))));
  expect_a_fault_per_page(build("docs/examples/benchmark") / "example");
}

TEST_F(Outside, AProgramAndALinkedCommandFindTheShippedData) {
  expect_counts_and_presets(build("docs/examples/engine") / "faults");
  std::filesystem::create_symlink(catkit_ / "bin/cat-run", folder_.path() / "link");
  const auto result = run_program({"env", "-C", folder_.path(), "./link", "suites/os.toml", "--json"});
  EXPECT_EQ(json_of(result)["source"], "software") << result.err;
  for (const auto* file : {"man/man1/cat-run.1", "bash-completion/completions/cat-fit", "doc/catkit/LICENSE",
                           "doc/catkit/docs/installing.md", "catkit/results/GH100/gpu-flops.json"})
    EXPECT_TRUE(exists(catkit_ / "share" / file)) << file;
}

TEST_F(Outside, TheDebHasTheDataNeedsWhatIsLoadedLateAndLeavesPapiAlone) {
  must_run({"cpack", "--config", build_path("CPackConfig.cmake"), "-B", folder_.path(), "-G", "DEB", "-D",
            "CPACK_DEBIAN_FILE_NAME=catkit.deb", "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=gzip"});
  const auto deb = folder_.path() / "catkit.deb";
  const auto depends = run_program({"dpkg-deb", "--field", deb, "Depends"}).out;
  for (const auto* package : {"binutils", "libpfm4", "libhwloc", "libzydis", "libfmt"})
    EXPECT_THAT(depends, testing::HasSubstr(package));
  const auto files = run_program({"dpkg-deb", "--contents", deb}).out;
  for (const auto* file : {"bin/cat-run", "share/catkit/suites/flops.toml", "share/man/man1/cat-run.1.gz",
                           "share/catkit/results/skx/presets.toml", "share/doc/catkit/copyright"})
    EXPECT_THAT(files, testing::HasSubstr(std::string("./usr/") + file + "\n"));
  EXPECT_THAT(
      files,
      testing::Not(testing::ContainsRegex("usr/(bin|include|lib|lib/pkgconfig)/(papi|libpapi|sde|libsde)")));
}

TEST_F(Outside, AParentFetchesBuildsAndInstallsOnlyWhatItLinks) {
  const auto script = R"script(
    cd "$1" && checkout=$2 launcher="$2/tests/harness/benchmark/parent/reuse-objects;$3"
    git init -q -b main origin
    (cd "$checkout" && cp -r CMakeLists.txt *.md LICENSE .gitignore cmake base components harness docs kernels \
      suites results "$1/origin")
    git -C origin add . && git -C origin -c user.name=test -c user.email= -c commit.gpgSign=false commit -qm test
    cmake -S "$checkout/tests/harness/benchmark/parent" -B "the build" -DURL="file://$1/origin" -DCHECKOUT="$checkout" \
      -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
      -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON
    echo mine >"the build/_deps/catkit-src/results/skx/mine.json"
    cmake --build "the build" && cmake --install "the build" --prefix engine-only
    cmake --build "the build" --target pages example && cmake --install "the build" --prefix all
  )script";
  const auto& top = folder_.path();
  must_run({"sh", "-ec", script, "sh", top, source_path(), build_path()});
  expect_counts_and_presets(top / "the build/engine/faults");
  EXPECT_THAT(read_file(top / "the build/CMakeCache.txt"), testing::Not(testing::HasSubstr("Zydis")));
  EXPECT_THAT(read_file(top / "the build/compile_commands.json"),
              testing::Not(testing::ContainsRegex("visibility=hidden[^\n]*catkit-engine")));
  std::filesystem::remove_all(top / "the build");

  expect_counts_and_presets(top / "engine-only/bin/faults");
  EXPECT_TRUE(exists(top / "engine-only/share/catkit/suites/flops.toml"));
  EXPECT_FALSE(exists(top / "engine-only/share/catkit/results/skx/mine.json"));
  EXPECT_THAT(run_program({"ls", top / "engine-only/lib"}).out, testing::Not(testing::HasSubstr("papi")));
  EXPECT_THAT(run_program({top / "all/bin/pages", "page-faults"}).out, testing::MatchesRegex("10[0-2]"));
  expect_a_fault_per_page(top / "all/bin/example");
}

}  // namespace catkit::test
