#include "base/file.h"

#include <unistd.h>

#include "base/error.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace tailrace {
namespace {

using Names = std::vector<std::string>;

TEST(File, AppearsOnlyWhenCommitted) {
  const TemporaryFolder folder;
  write_file(folder / "a", "old");
  AtomicFile(folder / "a").append("abandoned");
  EXPECT_EQ(folder.names(), Names{"a"});
  AtomicFile file(folder / "a");
  file.append("new");
  EXPECT_EQ(read_file(folder / "a"), "old");
  file.commit();
  EXPECT_EQ(read_file(folder / "a"), "new");
}

TEST(File, MakesFoldersAndKeepsLinksAndPermissions) {
  const TemporaryFolder folder;
  write_file(folder / "x/y/a", "old");
  ASSERT_EQ(chmod((folder / "x/y/a").c_str(), 0600), 0);
  ASSERT_EQ(symlink("x/y/a", (folder / "link").c_str()), 0);
  write_file(folder / "link", "new");
  EXPECT_EQ(read_file(folder / "x/y/a"), "new");
  struct stat status{};
  ASSERT_EQ(stat((folder / "x/y/a").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777U, 0600U);
}

TEST(File, PassesThroughAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  write_file(fmt::format("/dev/fd/{}", ends[1]), "piped");
  close(ends[1]);
  EXPECT_EQ(read_file(fmt::format("/dev/fd/{}", ends[0])), "piped");
  close(ends[0]);
}

TEST(File, DuplicatesOverAnExistingFile) {
  const TemporaryFolder folder;
  write_file(folder / "a", "new");
  write_file(folder / "b", "old");
  duplicate_file(folder / "a", folder / "b");
  duplicate_file(folder / "a", folder / "b");
  EXPECT_EQ(read_file(folder / "b"), "new");
  EXPECT_EQ(folder.names(), (Names{"a", "b"}));
}

TEST(File, ErrorsNameTheFile) {
  const TemporaryFolder folder;
  write_file(folder / "short", "abc");
  std::array<std::byte, 3> into{};
  EXPECT_TRUE(fails(Code::kDataLoss, "short", [&] { InputFile(folder / "short").read(1, into); }));
  EXPECT_TRUE(fails(Code::kNotFound, "absent", [&] { read_file(folder / "absent"); }));
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "tailrace-", [&] { read_file(folder / ""); }));
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "tailrace-", [&] { write_file(folder / "", ""); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "NUL", [&] { read_file(folder / "short" + '\0'); }));
}

}  // namespace
}  // namespace tailrace
