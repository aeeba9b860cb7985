// --limit and --no-files. tests/host/limits_test.cc has what each limit bounds.

#include "cli/command.h"
#include "tailrace/saving.h"

namespace tailrace {
namespace {

struct Restricted : Cli {
  Restricted() {
    Graph graph;
    const GraphScope scope(graph);
    const Output x = graph.placeholder(DType::kFloat32, {}, "x");
    build("Sum", {build("Fill", {{1024, 1024}, x}).output(), {0, 1}}, {}, "greedy");
    build("ReadFile", {folder / "secret"}, {}, "nosy");
    build("WriteFile", {folder / "planted", "a"}, {}, "planter");
    write_file(folder / "secret", "swordfish");
    write_file(folder / "model.pb", graph.to_graph_def());
  }
};

TEST_F(Restricted, NoFilesStopsTheGraphButNotTheCommand) {
  EXPECT_TRUE(has(output_of("run $T/model.pb --fetch nosy"), {"swordfish"}));
  for (const std::string command : {"run", "bench"}) {
    expect_failure(command + " $T/model.pb --no-files --fetch nosy", "allows no files", 1);
  }
  expect_failure("run $T/model.pb --no-files --target planter", "allows no files", 1);
  expect_failure("run $T/model.pb --no-files --init planter --feed x=1 --fetch greedy",
                 "allows no files", 1);
  EXPECT_FALSE(std::filesystem::exists(folder / "planted"));

  output_of(R"(run data/models/programs --no-files --signature look_up --feed 'words=["one"]')"
            " -o $T/ids.npz");
  EXPECT_TRUE(std::filesystem::exists(folder / "ids.npz"));
}

TEST_F(Restricted, EachLimitThatIsGivenHolds) {
  const std::string run = "run $T/model.pb --feed x=1 --fetch greedy ";
  EXPECT_EQ(output_of(run + "--limit memory_bytes=9000000 --limit rank=2"), output_of(run));
  expect_failure(run + "--limit memory_bytes=1000000 --limit rank=2", "memory_bytes is 1000000", 1);
  expect_failure(run + "--limit memory_bytes=9000000 --limit rank=1", "the limit rank is 1", 4);
  expect_failure("label $DEMO/fashion.pb $DEMO/bag.png --limit image_values=100",
                 "the limit image_values is 100", 6);
}

TEST_F(Restricted, ABadLimitIsABadFlag) {
  const std::string run = "run $T/model.pb --feed x=1 --fetch greedy --limit ";
  expect_failure(run + "ram=1", "there are memory_bytes", 2);
  expect_failure(run + "rank=255", "at most 254", 2);
  expect_failure(run + "memory_bytes=-1", "cannot be -1", 2);
  for (const char* value : {"rank", "rank=", "memory_bytes=1GB"}) {
    expect_failure(run + value, "--limit", 2);
  }
}

}  // namespace
}  // namespace tailrace
