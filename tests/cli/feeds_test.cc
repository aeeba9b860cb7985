#include "cli/command.h"
#include "formats/npy.h"
#include "formats/wav.h"
#include "support/sketch.h"

namespace tailrace {
namespace {

struct Feeding : Cli {
  // What a model that gives back its input makes of these flags.
  std::string echo(DType dtype, const Shape& shape, const std::string& flags) const {
    Sketch g;
    g.graph.add({"Identity", "y", {g.graph.placeholder(dtype, shape, "x")}});
    write_file(folder / "echo.pb", g.graph.to_graph_def());
    const Outcome outcome = tailrace("run $T/echo.pb --json " + flags);
    return outcome.exit_code == 0 ? outcome.out.substr(6, outcome.out.size() - 8) : outcome.err;
  }
  std::string echo_file(DType dtype, const Shape& shape, const std::string& name,
                        std::string_view contents) const {
    write_file(folder / name, contents);
    return echo(dtype, shape, "--feed x=$T/" + name);
  }

  const std::string mark = "\xEF\xBB\xBF";
};

TEST_F(Feeding, TakesTextHoweverItWasSaved) {
  const Shape matrix = Shape::unknown(2);
  for (const std::string& text :
       {std::string("1,2\n3,4\n"), mark + "1; 2\r\n\r\n3; 4", std::string(" 1  2\r+3  4\r")}) {
    EXPECT_EQ(echo_file(DType::kInt32, matrix, "x.csv", text), "[[1, 2], [3, 4]]");
  }
  EXPECT_EQ(echo_file(DType::kInt32, matrix, "x.json", mark + "[[1,\r\n2.0]]"), "[[1, 2]]");
  EXPECT_EQ(echo_file(DType::kString, {kUnknown}, "x.txt", mark + "a\r\n\r\nb"),
            R"(["a", "", "b"])");
  EXPECT_EQ(echo_file(DType::kString, {}, "x.txt", mark + "a\r\nb\r\n"), R"("a\nb")");
  EXPECT_TRUE(has(echo_file(DType::kFloat32, matrix, "x.csv", "1;2\n1,5;2"), {"line 2: '1,5'"}));
  EXPECT_TRUE(has(echo_file(DType::kInt32, matrix, "x.csv", "1,\n2,"), {"is missing"}));
  EXPECT_TRUE(has(echo_file(DType::kString, {}, "x.txt", "a\ncaf\xE9"), {"line 2 is not UTF-8"}));
  EXPECT_TRUE(has(echo_file(DType::kInt8, {}, "x.json", "300"), {"'300' is not a value of int8"}));
  EXPECT_TRUE(has(echo_file(DType::kInt8, {}, "x.json", "[1,"), {"x.json", "line 1"}));
}

TEST_F(Feeding, JsonLosesNothing) {
  const auto comes_back = [&](DType dtype, const std::string& text) {
    EXPECT_EQ(echo_file(dtype, Shape::unknown(), "x.json", text), text);
  };
  comes_back(DType::kString, R"(["é\"\u0000", {"b64": "//4="}])");
  comes_back(DType::kFloat32, R"([0.1, -0.0, "NaN", "-Infinity"])");
  comes_back(DType::kUInt64, "18446744073709551615");
  comes_back(DType::kComplex64, "[[1.0, 2.0]]");
  comes_back(DType::kBool, "[true, false]");
}

TEST_F(Feeding, TakesArraysSoundAndBytes) {
  EXPECT_EQ(echo_file(DType::kFloat32, {kUnknown, 2}, "x.npy",
                      encode_npy(Tensor::of<double>({2}, {1, 2}))),
            "[[1.0, 2.0]]");
  EXPECT_TRUE(has(echo_file(DType::kUInt8, {}, "x.npy", encode_npy(Tensor::scalar(int64_t{-1}))),
                  {"fit uint8"}));
  write_file(folder / "all.npz", encode_npz({{"x", Tensor::scalar(7)}}));
  EXPECT_EQ(echo(DType::kInt32, {}, "--feeds $T/all.npz"), "7");
  const std::string sound = encode_wav({Tensor::of<float>({2, 1}, {0.5, -0.25}), 8000});
  EXPECT_EQ(echo_file(DType::kFloat32, Shape::unknown(2), "x.wav", sound), "[[0.5, -0.25]]");
  write_file(folder / "raw", "a\r\n");
  EXPECT_EQ(echo(DType::kString, {kUnknown}, "--bytes x=$T/raw"), R"(["a\r\n"])");
  EXPECT_EQ(echo(DType::kString, {}, "--text x=[a].txt"), R"("[a].txt")");
  EXPECT_TRUE(has(echo(DType::kInt32, {}, "--feeds $T/all.npz --feed x=1"), {"fed twice"}));
}

TEST_F(Feeding, MakesExamplesOfObjects) {
  Sketch g;
  g.graph.add({"ParseSingleExample",
               "age",
               {g.graph.placeholder(DType::kString, {}, "x"),
                std::vector{g.graph.constant(Tensor(DType::kFloat32, {0}))}},
               {{"num_sparse", 0},
                {"sparse_keys", std::vector<std::string>()},
                {"sparse_types", std::vector<DType>()},
                {"dense_keys", std::vector<std::string>{"age"}},
                {"dense_shapes", std::vector<Shape>{{1}}}}});
  write_file(folder / "model.pb", g.graph.to_graph_def());
  EXPECT_TRUE(has(output_of("inspect $T/model.pb"), {"tf.train.Example of:"}));
  EXPECT_EQ(output_of(R"(run $T/model.pb --feed 'x={"age": 30}' --json)"), "{\"age\": [30.0]}\n");
  expect_failure(R"(run $T/model.pb --feed 'x={"ag": 30}')", "no feature 'ag'; it reads age", 4);
}

}  // namespace
}  // namespace tailrace
