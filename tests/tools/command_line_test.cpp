// What every command derives from its definition, tried with the real man and bash; and where cat-run writes.
#include "catkit/base/text.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::vector<std::string> command_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tools"))) {
    if (exists(entry.path() / "tool.cmake")) names.push_back(entry.path().filename());
  }
  return names;
}

/// The long options, as CLI11 itself lists them.
std::vector<std::string> options_in_help(const std::string& command) {
  std::vector<std::string> options;
  const auto help = run_tool({command, "--help"}).out;
  for (const auto line : split(help, '\n')) {
    if (!line.starts_with("  -")) continue;
    for (const auto name : split(words(line)[0], ',')) options.emplace_back(name);
  }
  return options;
}

/// What bash-completion offers at the end of `line`, whose words are given as bash splits them.
std::vector<std::string> offered(const std::vector<std::string>& line,
                                 const std::filesystem::path& folder = "/") {
  const auto* script = R"(
    PATH=$1/bin:$PATH XDG_DATA_DIRS=$1/share
    shift
    source /usr/share/bash-completion/bash_completion
    _completion_loader "$1"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
    COMP_LINE=${COMP_LINE// = /=}
    COMP_LINE=${COMP_LINE// : /:}
    COMP_POINT=${#COMP_LINE}
    read -r _ _ function _ < <(complete -p "$1")
    "$function" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}")";
  std::vector<std::string> command{"env", "-C", folder, "bash", "-c", script, "bash", build_path()};
  command.insert(command.end(), line.begin(), line.end());
  const auto out = run_program(command).out;
  const auto offers = words(out);
  return {offers.begin(), offers.end()};
}

}  // namespace

TEST(CommandLine, JsonIsOneDocumentWhateverElseIsAsked) {
  for (const auto& name : command_names()) {
    const auto version = run_tool({name, "--version", "--json"});
    EXPECT_EQ(version.status, 0);
    EXPECT_EQ(name + " " + json_of(version)["version"].get<std::string>() + "\n",
              run_tool({name, "--version"}).out);
    const auto help = json_of(run_tool({name, "--json", "--help"}));
    std::vector<std::string> options;
    for (const auto& argument : help["arguments"]) {
      for (const std::string spelling : argument["names"]) {
        if (spelling.starts_with('-')) options.push_back(spelling);
      }
    }
    EXPECT_EQ(options, options_in_help(name));
  }
  const auto cut_short = run_tool({"cat-run", "--json", "flops", "-o"});
  EXPECT_EQ(cut_short.status, 2);
  EXPECT_THAT(json_of(cut_short)["error"].get<std::string>(), HasSubstr("--output"));
}

TEST(CommandLine, ManShowsEveryOptionWithNoWarning) {
  for (const auto& name : command_names()) {
    const auto page = run_program(
        {"env", "LC_ALL=C.UTF-8", "MANWIDTH=80", "man", "--warnings=w", "-M", build_path("share/man"), name});
    EXPECT_EQ(page.status, 0);
    EXPECT_EQ(page.err, "");
    EXPECT_THAT(page.out, HasSubstr(name + " [OPTION]..."));
    for (const auto& option : options_in_help(name)) EXPECT_THAT(page.out, HasSubstr(" " + option));
  }
}

TEST(CommandLine, EachManPageHasItsOwnExitStatusesAndSaysWhatRunsCode) {
  const auto page = [](const std::string& name) { return run_tool({name, "--manual"}).out; };
  for (const auto& name : command_names()) EXPECT_THAT(page(name), HasSubstr(".TP\n2\n")) << name;
  EXPECT_THAT(page("cat-run"), HasSubstr(".TP\n130, 143\n"));
  EXPECT_THAT(page("cat-stat"), testing::Not(HasSubstr(".TP\n1\n")));
  EXPECT_THAT(page("cat-doctor"), HasSubstr(".TP\n1\nHardware events cannot be counted"));
  for (const auto* name : {"cat-run", "cat-check"}) EXPECT_THAT(page(name), HasSubstr("with your rights"));
}

TEST(CommandLine, BashOffersEveryOption) {
  for (const auto& name : command_names()) EXPECT_EQ(offered({name, "-"}), options_in_help(name));
}

TEST(CommandLine, BashOffersChoicesFilesFoldersAndShippedSuites) {
  const ScratchFolder folder;
  folder.write("floor.toml", "");
  folder.write("flock/x", "");
  const auto here = [&](const std::vector<std::string>& line) { return offered(line, folder.path()); };
  EXPECT_THAT(here({"cat-stat", "--mode", ""}), UnorderedElementsAre("user", "kernel", "both"));
  EXPECT_THAT(here({"cat-run", "--source", "=", "tr"}), UnorderedElementsAre("traced"));
  EXPECT_THAT(here({"cat-run", "--csv", "flo"}), UnorderedElementsAre("flops", "floor.toml", "flock"));
  EXPECT_THAT(here({"cat-run", "-o", "flo"}), UnorderedElementsAre("flock"));
  EXPECT_THAT(here({"cat-run", "--cpu", "flo"}), IsEmpty());
  EXPECT_THAT(here({"cat-fit", "flo"}), UnorderedElementsAre("floor.toml", "flock"));
  EXPECT_THAT(here({"cat-stat", "--", "cat-doc"}), testing::Contains("cat-doctor"));
  EXPECT_THAT(here({"cat-stat", "-e", "cycles", ":", "u", "--", "cat-run", "--sou"}),
              UnorderedElementsAre("--source"));
}

/// A folder in which results/ cannot be made, even by root.
class Destination : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_X86();
    suite_.folder().write("results", "");
  }

  ProgramResult run(const std::string& home, const std::vector<std::string>& options = {}) {
    std::vector<std::string> command{"env",
                                     "-C",
                                     suite_.path(""),
                                     "XDG_DATA_HOME=",
                                     "HOME=" + suite_.path(home),
                                     build_path("bin/cat-run"),
                                     "suite.toml",
                                     "--source=traced",
                                     "--json"};
    command.insert(command.end(), options.begin(), options.end());
    return run_program(command);
  }

  OwnSuite suite_{x86_kernel("one", "nop")};
};

TEST_F(Destination, TheUsersDataFolderStandsInAndIsNamed) {
  const auto result = run("home");
  const std::filesystem::path recording = json_of(result)["recording"].get<std::string>();
  EXPECT_EQ(recording.parent_path(), suite_.path("home/.local/share/catkit/runs/traced"));
  EXPECT_TRUE(exists(recording));
  EXPECT_THAT(result.err, HasSubstr("the files go to " + recording.parent_path().string()));
}

TEST_F(Destination, TheResultsFolderItselfIsTheLastResort) {
  std::filesystem::remove(suite_.path("results"));
  suite_.folder().write("results/traced", "");
  const auto result = run("results/traced");
  const std::filesystem::path recording = json_of(result)["recording"].get<std::string>();
  EXPECT_TRUE(std::filesystem::exists(suite_.path("results") / recording.filename()));
  EXPECT_THAT(result.err, HasSubstr("the files go to results"));
}

TEST_F(Destination, WithNowhereToWriteNothingIsMeasured) {
  // Measuring begins by running the assembler, which would be another error.
  for (const auto& result :
       {run("results", {"--assembler=absent"}), run("home", {"--assembler=absent", "-oresults"})}) {
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, testing::ContainsRegex("cannot write there.*with -o"));
  }
}

}  // namespace catkit::test
