#include "catkit/base/error.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

TEST(File, ANewFileNeverReplacesAnEarlierOne) {
  const ScratchFolder folder;
  const auto first = write_new_file(folder.path() / "a/run.json", "one");
  const auto second = write_new_file(folder.path() / "a/run.json", "two");
  EXPECT_EQ(second.filename(), "run-2.json");
  EXPECT_EQ(read_file(first), "one");
  EXPECT_EQ(read_file(second), "two");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path() / "a"), {}), 2);
}

TEST(File, WritingThroughALinkKeepsTheLink) {
  const ScratchFolder folder;
  const auto target = folder.write("table.toml", "old");
  std::filesystem::create_symlink(target, folder.path() / "link");
  write_file(folder.path() / "link", "new");
  EXPECT_EQ(read_file(target), "new");
}

TEST(File, RefusesInputPastItsLimit) { EXPECT_THROW(read_file("/dev/zero", mebibyte), InputError); }

}  // namespace catkit::test
