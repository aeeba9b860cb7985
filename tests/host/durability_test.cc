// Nothing that was saved is lost: to a crash, a full disk, a damaged byte or a later release.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "formats/bytes.h"
#include "formats/checkpoint.h"
#include "formats/checksum.h"
#include "host/process.h"
#include "support/errors.h"
#include "support/identical.h"
#include "support/temporary_folder.h"
#include "tailrace/saving.h"

namespace {

enum class Mishap : std::uint8_t { kNone, kKill, kFullDisk };
Mishap mishap = Mishap::kNone;
int calls_left = 0;

// The library's calls that change the disk come here first. From the chosen one on, all fail.
template <class Result, class... Args>
Result unless_mishap(const char* name, bool needs_room, Args... args) {
  if (mishap != Mishap::kNone && calls_left-- <= 0) {
    if (mishap == Mishap::kKill) raise(SIGKILL);
    errno = ENOSPC;
    if (needs_room) return -1;
  }
  return reinterpret_cast<Result (*)(Args...)>(dlsym(RTLD_NEXT, name))(args...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
ssize_t write(int file, const void* bytes, size_t count) {
  // The last write to succeed is a partial one.
  if (mishap != Mishap::kNone && calls_left == 1) count = (count + 1) / 2;
  return unless_mishap<ssize_t>("write", true, file, bytes, count);
}
int fsync(int file) { return unless_mishap<int>("fsync", true, file); }
int mkdir(const char* path, mode_t mode) noexcept {
  return unless_mishap<int>("mkdir", true, path, mode);
}
int rename(const char* from, const char* to) noexcept {
  return unless_mishap<int>("rename", true, from, to);
}
int renameat2(int here, const char* from, int there, const char* to, unsigned flags) noexcept {
  return unless_mishap<int>("renameat2", true, here, from, there, to, flags);
}
int linkat(int here, const char* from, int there, const char* to, int flags) noexcept {
  return unless_mishap<int>("linkat", true, here, from, there, to, flags);
}
int remove(const char* path) noexcept { return unless_mishap<int>("remove", false, path); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace tailrace {
namespace {

namespace fs = std::filesystem;

// Two variables whose values are a version number.
struct Versioned {
  void become(float version) {
    for (const Variable& variable : {a, b}) variable.load(session, Tensor::scalar(version));
  }
  void export_to(const std::string& folder) {
    export_saved_model(session, folder, {{"sum", {{}, {{"sum", sum}}}}});
  }
  float version_in_checkpoint(const std::string& checkpoint) {
    become(0);
    Saver().restore(session, checkpoint);
    return session.run({}, {sum})[0].item<float>() / 2;
  }
  static float version_in_model(const std::string& folder) {
    return Model::load(folder).run({}).at("sum").item<float>() / 2;
  }

  Graph graph;
  GraphScope scope{graph};
  Variable a{0.0, "a"};
  Variable b{0.0, "b", {.use_resource = true}};
  Output sum = build("AddV2", {a, b}, {}, "sum").output();
  Session session{graph, {.threads = 1}};
};

struct Interrupted : Versioned, testing::TestWithParam<Mishap> {
  // Stops the saving of version 2 at each of its calls in turn.
  void expect_a_whole_version(const std::function<void(const std::string&, int)>& save,
                              const std::function<float(const std::string&)>& version_in) {
    constexpr std::string_view kUndisturbed = "undisturbed";
    for (int calls = 0;; ++calls) {
      const TemporaryFolder folder;
      const auto save_version = [&](int version) {
        become(static_cast<float>(version));
        save(folder / "saved", version);
      };
      save_version(1);
      const Ending ending = in_child([&] {
        calls_left = calls;
        mishap = GetParam();
        std::optional<Error> error;
        try {
          save_version(2);
        } catch (const Error& thrown) {
          error = thrown;
        }
        mishap = Mishap::kNone;
        EXPECT_EQ(error ? error->code() : Code::kResourceExhausted, Code::kResourceExhausted);
        EXPECT_TRUE(error || version_in(folder / "saved") == 2);
        if (calls_left >= 0) std::cout << kUndisturbed;
      });
      ASSERT_TRUE(ending.succeeded || ending.was_killed) << calls << ending.output;
      const float version = version_in(folder / "saved");
      ASSERT_TRUE(version == 1 || version == 2) << version << " after " << calls << " calls";
      save_version(3);
      ASSERT_EQ(version_in(folder / "saved"), 3);
      if (ending.output == kUndisturbed) {
        EXPECT_GT(calls, 10);
        RecordProperty("calls", calls);
        return;
      }
    }
  }
};

TEST_P(Interrupted, ACheckpointThatIsWrittenOver) {
  expect_a_whole_version([&](const std::string& prefix, int) { Saver().save(session, prefix); },
                         [&](const std::string& prefix) { return version_in_checkpoint(prefix); });
}

TEST_P(Interrupted, TheNextCheckpointOfASeries) {
  expect_a_whole_version(
      [&](const std::string& folder, int step) {
        Saver(SaverOptions{.max_to_keep = 1}).save(session, folder + "/model", step);
      },
      [&](const std::string& folder) {
        return version_in_checkpoint(latest_checkpoint(folder).value_or("none"));
      });
}

TEST_P(Interrupted, ShardsThatAreMerged) {
  expect_a_whole_version(
      [&](const std::string& prefix, int) {
        const std::vector<std::string> shards{prefix + "_temp/a", prefix + "_temp/b"};
        write_checkpoint(shards[0], std::array{SavedTensor{"a", a.eval(session)}});
        write_checkpoint(shards[1], std::array{SavedTensor{"b", b.eval(session)}});
        merge_checkpoints(shards, prefix);
      },
      [&](const std::string& prefix) { return version_in_checkpoint(prefix); });
}

TEST_P(Interrupted, ASavedModel) {
  expect_a_whole_version([&](const std::string& folder, int) { export_to(folder); },
                         version_in_model);
}

INSTANTIATE_TEST_SUITE_P(, Interrupted, testing::Values(Mishap::kKill, Mishap::kFullDisk),
                         [](const auto& mode) {
                           return mode.param == Mishap::kKill ? "Kill" : "FullDisk";
                         });

TEST(Damage, AFlippedByteIsNoticedOrChangesNothing) {
  const TemporaryFolder folder;
  const std::vector<SavedTensor> tensors{
      {"numbers", Tensor::of<float>({3}, {1, 2, 3})},
      {"flags", Tensor::of<bool>({2}, {true, false})},
      {"words", Tensor::of<String>({2}, {"one", "a text that is stored apart"})}};
  write_checkpoint(folder / "v2", tensors);
  write_v1_checkpoint(folder / "v1", tensors);
  for (const std::string& name : folder.names()) {
    const std::string good = read_file(folder / name);
    const auto put = [&](const std::string& bytes) {
      fs::remove(folder / name);
      std::ofstream(folder / name) << bytes;
    };
    for (size_t at = 0; at < 3 * good.size(); ++at) {
      std::string bad = good;
      bad[at / 3] = static_cast<char>(bad[at / 3] ^ "\x01\x80\xFF"[at % 3]);
      put(bad);
      try {
        const Checkpoint checkpoint(folder / name.substr(0, 2));
        for (const SavedTensor& each : tensors)
          EXPECT_TRUE(same(checkpoint.read(each.name), each.value));
      } catch (const Error&) {
        EXPECT_TRUE(fails(Code::kDataLoss, name, [] { throw; })) << "at byte " << at / 3;
      }
    }
    put(good);
  }
}

TEST(Damage, AnIndexCannotAskForMoreThanItsFileHolds) {
  std::string place(1, '\0');
  append_varint(place, uint64_t{1} << 40U);
  std::string table{'\0', '\1', static_cast<char>(place.size()), 'z'};
  table += place + std::string("\0\0\0\0\1\0\0\0\0", 9);
  std::string footer{'\0', '\0', '\0', static_cast<char>(table.size() - 1)};
  append_number(table, masked(crc32c(table)));
  footer.resize(40);
  const TemporaryFolder folder;
  write_file(folder / "c.index", table + footer + "\x57\xFB\x80\x8B\x24\x75\x47\xDB");
  EXPECT_TRUE(fails(Code::kDataLoss, "outside the file", [&] { Checkpoint(folder / "c"); }));
}

struct Kept : Versioned, testing::Test {};

// Run for a release, with --gtest_also_run_disabled_tests, and name the new folder after it.
TEST_F(Kept, DISABLED_WritesTheFilesOfThisRelease) {
  const std::string folder = "data/kept/new/";
  become(21);
  Saver().save(session, folder + "model", 1);
  export_meta_graph(graph, folder + "model-1.meta");
  export_to(folder + "saved_model");
  write_file(folder + "frozen.pb", freeze(session, {sum}).to_graph_def());
}

TEST_F(Kept, EveryReleasesFilesAreRead) {
  const std::vector<std::string> releases = matching_paths("data/kept/*/");
  EXPECT_FALSE(releases.empty());
  for (const std::string& folder : releases) {
    EXPECT_EQ(version_in_checkpoint(latest_checkpoint(folder).value_or("none")), 21);
    EXPECT_EQ(version_in_model(folder + "saved_model"), 21);
    for (const char* file : {"model-1.meta", "frozen.pb"}) {
      EXPECT_EQ(Model::load(folder + file).run({}, {"sum"}).at("sum").item<float>(), 42);
    }
  }
}

}  // namespace
}  // namespace tailrace
