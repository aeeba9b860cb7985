#include "formats/checkpoint.h"

#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/errors.h"
#include "support/identical.h"
#include "support/temporary_folder.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

using Names = std::vector<std::string>;
using Tensors = std::vector<SavedTensor>;

Tensor table() {
  Tensor values(kFloat32, {200, 3});
  for (int i = 0; i < values.size(); ++i) values.data<float>()[i] = static_cast<float>(i % 7);
  return values;
}

Tensor words() {
  return Tensor::vector<String>({"", std::string("a\0b", 3), std::string(200, 'x')});
}

// What make_fixtures.py saves in each shard.
Tensors shard(int index) {
  if (index == 0) {
    return {{"table", rows(table(), 0, 70), parse_slice_spec("200 3 0,70:-")}, {"words", words()}};
  }
  return {{"table", rows(table(), 70, 200), parse_slice_spec("200 3 70,130:-")},
          {"step", Tensor::scalar<int64_t>(-5)}};
}

void expect_both_shards(const std::string& path) {
  const Checkpoint checkpoint(path);
  EXPECT_EQ(checkpoint.entries().size(), 3U);
  EXPECT_TRUE(same(checkpoint.read("table"), table()));
  EXPECT_TRUE(same(checkpoint.read("table", parse_slice_spec("200 3 60,20:1,2")),
                   sliced(table(), {60, 1}, {20, 2})));
  EXPECT_TRUE(same(checkpoint.read("words", parse_slice_spec("3 0,3")), words()));
  EXPECT_EQ(checkpoint.read("step").item<int64_t>(), -5);
  EXPECT_TRUE(fails(Code::kNotFound, "'other'", [&] { checkpoint.read("other"); }));
}

TEST(Checkpoint, ReadsWhatTensorFlowWrote) {
  expect_both_shards("data/formats/v2");
  expect_both_shards("data/formats/v1-*-of-00002");
  EXPECT_TRUE(fails(Code::kInvalidArgument, "210 of the 600",
                    [] { Checkpoint("data/formats/v1-00000-of-00002").read("table"); }));
  EXPECT_TRUE(fails(Code::kDataLoss, "prefix", [] { Checkpoint("data/formats/v2.index"); }));
  EXPECT_TRUE(fails(Code::kNotFound, "absent", [] { Checkpoint("data/formats/absent"); }));
}

TEST(Checkpoint, WritesWhatTensorFlowWould) {
  const TemporaryFolder folder;
  const Names parts{folder / "temp/0", folder / "temp/1"};
  for (int i = 0; i < 2; ++i) write_checkpoint(parts[i], shard(i));
  merge_checkpoints(parts, folder / "v2");
  EXPECT_EQ(folder.names(),
            (Names{"v2.data-00000-of-00002", "v2.data-00001-of-00002", "v2.index"}));
  for (const std::string& name : folder.names()) {
    EXPECT_EQ(read_file(folder / name), read_file("data/formats/" + name)) << name;
  }
  merge_checkpoints(Names{folder / "./v2"}, folder / "v2");
  expect_both_shards(folder / "v2");

  for (int i = 0; i < 2; ++i) write_v1_checkpoint(folder / fmt::format("v1-{}", i), shard(i));
  expect_both_shards(folder / "v1-?");
}

TEST(Checkpoint, RefusesBadSlicesAndDuplicates) {
  for (const char* text : {"4", "4 1,4", "4 4 -", "4 x", "4 -1,2", "-4 -"}) {
    EXPECT_TRUE(fails(Code::kInvalidArgument, text, [&] { parse_slice_spec(text); }));
  }
  const TemporaryFolder folder;
  EXPECT_TRUE(fails(Code::kInvalidArgument, "twice", [&] {
    write_checkpoint(folder / "c", Tensors{{"a", words()}, {"a", words()}});
  }));
}

TEST(Checkpoint, NoticesAnyFlippedBit) {
  const TemporaryFolder folder;
  const Tensor numbers = Tensor::vector<int32_t>({1, 2});
  write_checkpoint(folder / "c", Tensors{{"a", numbers}, {"b", Tensor::scalar("text")}});
  for (const std::string& name : folder.names()) {
    const std::string bytes = read_file(folder / name);
    // An index ends with blocks and padding that nothing needs.
    for (size_t i = 0; i < std::min<size_t>(bytes.size(), 60); i += 3) {
      std::string damaged = bytes;
      damaged[i] ^= 16;
      write_file(folder / name, damaged);
      EXPECT_TRUE(fails(Code::kDataLoss, name, [&] {
        const Checkpoint checkpoint(folder / "c");
        checkpoint.read("a");
        checkpoint.read("b");
      }));
    }
    write_file(folder / name, bytes);
  }
}

void save_version(const std::string& prefix, int32_t version, int shards) {
  const Tensors tensors{{"a", Tensor::scalar(version)}, {"b", Tensor::scalar(version)}};
  if (shards == 1) return write_checkpoint(prefix, tensors);
  const Names parts{prefix + "_temp/0", prefix + "_temp/1"};
  for (int i = 0; i < 2; ++i) write_checkpoint(parts[i], {&tensors[i], 1});
  merge_checkpoints(parts, prefix);
}

int32_t saved_version(const std::string& prefix) {
  const Checkpoint checkpoint(prefix);
  EXPECT_TRUE(same(checkpoint.read("a"), checkpoint.read("b")));
  return checkpoint.read("a").item<int32_t>();
}

// Stops a child that saves at each of its system calls, which shows all that a crash could leave.
TEST(Checkpoint, IsWholeAtEveryMomentOfASave) {
  const TemporaryFolder folder;
  const std::string prefix = folder / "c";
  save_version(prefix, 0, 1);
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) _exit(1);
    raise(SIGSTOP);
    int32_t version = 0;
    for (const int shards : {1, 2, 2, 1}) save_version(prefix, ++version, shards);
    _exit(0);
  }
  int status = 0;
  std::vector<int32_t> seen{0};
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    int32_t version = -1;
    EXPECT_NO_THROW(version = saved_version(prefix));
    if (version != seen.back()) seen.push_back(version);
    ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == 1) GTEST_SKIP() << "tracing is not permitted";
  EXPECT_EQ(seen, (std::vector{0, 1, 2, 3, 4}));
  EXPECT_EQ(folder.names(), (Names{"c.data-00000-of-00001", "c.index"}));
}

TEST(Checkpoint, SurvivesASaveThatRunsOutOfRoom) {
  const TemporaryFolder folder;
  save_version(folder / "c", 1, 1);
  const Names before = folder.names();
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t room : {6, 20}) {  // Too little for the data, and for the index.
    const rlimit tight{room, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
    const auto result =
        fails(Code::kResourceExhausted, "c.", [&] { save_version(folder / "c", 2, 1); });
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_TRUE(result);
    EXPECT_EQ(saved_version(folder / "c"), 1);
    EXPECT_EQ(folder.names(), before);
  }
  std::signal(SIGXFSZ, handler);
}

}  // namespace
}  // namespace tailrace
