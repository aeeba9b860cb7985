#include <algorithm>

#include "cli/command.h"
#include "formats/image.h"
#include "formats/npy.h"
#include "support/sketch.h"

namespace tailrace {
namespace {

TEST_F(Cli, LabelsTheDemosPictures) {
  for (const std::string name : {"bag", "dress", "sneaker", "trouser"}) {
    const Outcome outcome =
        tailrace("label $DEMO/fashion.pb $DEMO/" + name + ".png --labels $DEMO/labels.txt --top 1");
    EXPECT_TRUE(outcome.out.ends_with("  " + name + "\n")) << outcome.out;
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(outcome.exit_code, 0);
  }
}

TEST_F(Cli, BenchMakesUpInputsAndShowsWhereTheTimeGoes) {
  const std::string command = "bench $DEMO/fashion.pb --seconds 0.01 ";
  const Outcome fused = tailrace(command + "--shape image=3,28,28,1 --trace $T/trace.json");
  EXPECT_EQ(fused.exit_code, 0) << fused.err;
  for (const char* text : {"float32[3,28,28,1]", "median", "GFLOP/s", "_FusedProduct"}) {
    EXPECT_NE(fused.out.find(text), std::string::npos) << text << " is not in " << fused.out;
  }
  EXPECT_NE(read_file(folder / "trace.json").find(R"("name":"Softmax")"), std::string::npos);
  const Outcome plain = tailrace(command + "--no-rewrites --by-node");
  EXPECT_NE(plain.out.find("[1,28,28,1]"), std::string::npos) << plain.out;
  EXPECT_EQ(plain.out.find("_Fused"), std::string::npos) << plain.out;
  expect_failure(command + "--shape image=5", "the input 'image' takes", 4);
}

TEST_F(Cli, ReadsLabelsHoweverTheyWereSaved) {
  const std::string arguments = "label $DEMO/fashion.pb $DEMO/bag.png --top 10 --labels ";
  const std::string clean = tailrace(arguments + "$DEMO/labels.txt").out;
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : read_file("../examples/demo/labels.txt")) {
    windows += c == '\n' ? "\r\n" : std::string(1, c);
  }
  write_file(folder / "labels.txt", windows.substr(0, windows.size() - 2));
  EXPECT_EQ(tailrace(arguments + "$T/labels.txt").out, clean);
}

TEST_F(Cli, LabelsAnyKindOfPictureAndGoesOnAfterABadOne) {
  const std::string grey = read_file("../examples/demo/bag.png");
  write_file(folder / "rgba.png", encode_png(decode_png(grey, 4)));
  write_file(folder / "progressive.jpg", encode_jpeg(decode_png(grey, 3), {.progressive = true}));
  write_file(folder / "cut.png", grey.substr(0, 60));
  const Outcome outcome =
      tailrace("label $DEMO/fashion.pb $T/rgba.png $T/cut.png $T/progressive.jpg --top 1");
  EXPECT_NE(outcome.out.find("class 8"), outcome.out.rfind("class 8")) << outcome.out;
  EXPECT_NE(outcome.err.find("cut.png"), std::string::npos);
  EXPECT_EQ(outcome.exit_code, 6);
}

TEST_F(Cli, AsksForWhatItCannotGuess) {
  Sketch g;
  const Output means =
      g("Mean", {g.input("pixels"), g.graph.constant(Tensor::of<int32_t>({2}, {1, 2}))});
  g("Neg", {means});
  g("Square", {means});
  write_file(folder / "model.pb", g.graph.to_graph_def());
  const std::string arguments = "label $T/model.pb $DEMO/bag.png";
  expect_failure(arguments, "--output; the candidates are:\n  Neg", 4);
  expect_failure(arguments + " --output Neg", "add --size N", 4);
  expect_failure(arguments + " --output Sqare --size 8", "did you mean 'Square'", 3);
  EXPECT_NE(tailrace(arguments + " --output Neg --size 8").out.find("0.3333  class 2"),
            std::string::npos);
}

TEST_F(Cli, LabelsFoldersInBatches) {
  const std::string bag = read_file("../examples/demo/bag.png");
  write_file(folder / "in/a.PNG", bag);
  write_file(folder / "in/b.png", "not a picture");
  write_file(folder / "in/more/c.png", read_file("../examples/demo/dress.png"));
  write_file(folder / "in/.hidden/d.png", bag);
  write_file(folder / "in/notes.txt", "");
  write_file(folder / "labels.txt", "0\n1\n2\na \"b\", c\n4\n5\n6\n7\n=SUM(A1)\n9");
  const std::string command = "label $DEMO/fashion.pb $T/in --labels $T/labels.txt --top 1 ";
  const Outcome csv = tailrace(command + "--csv");
  EXPECT_EQ(csv.exit_code, 6);
  EXPECT_EQ(std::ranges::count(csv.out, '\n'), 3) << csv.out;
  EXPECT_TRUE(has(csv.out, {"file,rank,class,label,probability\n", "a.PNG,1,8,'=SUM(A1),",
                            R"(c.png,1,3,"a ""b"", c",)"}));
  EXPECT_TRUE(has(csv.err, {"b.png"}));
  EXPECT_EQ(tailrace(command + "--batch 1").out, tailrace(command).out);
  EXPECT_TRUE(has(tailrace(command + "--json").out, {R"("label": "a \"b\", c")", R"("error": )"}));
}

TEST_F(Cli, KeepsToItsConventions) {
  for (const std::string command : {"", "inspect", "run", "label", "draw", "freeze", "bench"}) {
    EXPECT_TRUE(has(output_of(command + " --help"), {"Examples:\n  tailrace " + command}));
  }
  EXPECT_TRUE(output_of("--version").starts_with("tailrace "));
  expect_failure("", "Usage", 2);
  expect_failure("run $DEMO/fashion.pb --feed image", "NAME=VALUE", 2);
  expect_failure("run $T/absent.pb", "absent.pb", 3);
  expect_failure("run $DEMO/bag.png", "an image, not a model", 4);
  EXPECT_EQ(output_of("inspect $DEMO/fashion.pb").find('\x1b'), std::string::npos);
}

TEST_F(Cli, RunsWithLiteralsAndArrays) {
  EXPECT_EQ(tailrace("run data/models/linear.meta --feed 'x=[[3, 4], [0, 0]]'").out,
            "y: float32[2,1]\n[[11.5],\n [ 0.5]]\n");
  EXPECT_EQ(tailrace(R"(run data/models/programs --signature look_up --feed 'words=["one"]')").out,
            "ids: int64[1]\n[1]\n");

  write_file(folder / "x.npy", encode_npy(Tensor::of<float>({1, 2}, {1, 1})));
  EXPECT_EQ(
      tailrace("run data/models/linear.meta --feed x=$T/x.npy --fetch y:0 -o $T/y.npz").exit_code,
      0);
  const NamedArrays arrays = decode_npz(read_file(folder / "y.npz"));
  EXPECT_EQ(arrays.at(0).first, "y:0");
  EXPECT_EQ(arrays.at(0).second.item<float>(), 3.5);

  expect_failure("run data/models/linear.meta --feed 'x=[[1], [2, 3]]'", "[1] and [2]", 4);
  expect_failure("run data/models/linear.meta --feed x=one", "'one' is not a value of float32", 4);
  expect_failure("run data/models/linear.meta --feed x=1", "takes float32[?,2]", 4);
  EXPECT_EQ(tailrace("run").exit_code, 2);
}

TEST_F(Cli, RunsAnInitOpFirst) {
  Sketch g;
  const Output v = g.variable("v");
  g("Assign", {v, g.number(2)});
  g("AssignAdd", {v, g.number(1)});
  write_file(folder / "model.pb", g.graph.to_graph_def());
  expect_failure("run $T/model.pb --fetch v", "uninitialized value v;", 1);
  EXPECT_EQ(tailrace("run $T/model.pb --init Assign --target AssignAdd --fetch v").out,
            "v: float32[]\n3\n");
}

}  // namespace
}  // namespace tailrace
