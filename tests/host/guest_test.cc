// What a process that hosts the library may count on, other than memory.

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <gtest/gtest.h>

#include <cfenv>
#include <clocale>
#include <thread>

#include "base/usable_cpus.h"
#include "host/process.h"
#include "support/errors.h"
#include "support/identical.h"
#include "support/sketch.h"
#include "support/temporary_folder.h"
#include "tailrace/eager.h"
#include "tailrace/model.h"
#include "tailrace/train.h"

namespace tailrace {
namespace {

// A product that is large enough for several threads, and whose every element is 128.
struct Product {
  explicit Product(int threads) : session(graph, {.threads = threads}) {}
  bool is_right() {
    Tensor ones(kFloat32, {128, 128});
    fill(ones, Tensor::scalar(1.F));
    return std::ranges::count(floats(session.run({{x, ones}}, {y})[0]), 128) == ones.size();
  }

  Graph graph;
  Output x = graph.placeholder(kFloat32);
  Output y = build("MatMul", {x, x}).output();
  Session session;
};

void use_a_model(int threads = 0) {
  const Model model = Model::load("data/models/programs", {.session = {.threads = threads}});
  const NamedTensors steps = model.run({{"x", Tensor::scalar(27.F)}}, {}, {"collatz_steps"});
  EXPECT_EQ(steps.at("output_0").item<float>(), 111);
  model.session().close();
}

TEST(Guest, PrintsNothing) {
  const Ending ending = in_child([] {
    clearenv();
    use_a_model();
    EXPECT_THROW(Graph().import_graph_def("\n\3\n\1\xFF\n"), Error);
    EXPECT_THROW(Model::load("data/formats/v2.index"), Error);
  });
  EXPECT_TRUE(ending.succeeded);
  EXPECT_EQ(ending.output, "");
}

TEST(Guest, StartsNoThreadWhenToldToUseOne) {
  const Ending ending = in_child([] {
    const size_t before = other_threads().size();
    // Both intra_op_parallelism_threads and inter_op_parallelism_threads.
    Product alone(SessionOptions::from_config_proto("\x10\x01\x28\x01").threads);
    EXPECT_TRUE(alone.is_right());
    use_a_model(1);
    EXPECT_EQ(other_threads().size(), before);
    Product helped(3);
    EXPECT_TRUE(helped.is_right());
    EXPECT_GE(other_threads().size(), before + 2);
  });
  EXPECT_TRUE(ending.succeeded) << ending.output;
}

TEST(Guest, KeepsToTheQuotaOfItsCgroup) {
  const auto cpus = [](const std::map<std::string, std::string>& files) {
    const TemporaryFolder root;
    for (const auto& [name, contents] : files) write_file(root / name, contents);
    return cpus_within_quota(64, root / "");
  };
  const std::string groups = "proc/self/cgroup";
  EXPECT_EQ(cpus({}), 64);
  EXPECT_EQ(cpus({{groups, "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}), 64);
  EXPECT_EQ(cpus({{groups, "0::/\n"}, {"sys/fs/cgroup/cpu.max", "200000 100000\n"}}), 2);
  EXPECT_EQ(cpus({{groups, "0::/\n"}, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(cpus({{groups, "0::/pod/box\n"},
                  {"sys/fs/cgroup/pod/cpu.max", "200000 100000\n"},
                  {"sys/fs/cgroup/pod/box/cpu.max", "800000 100000\n"}}),
            2);
  // A container sees its own v1 group at the top of the mount, whatever its path on the host.
  for (const std::string group : {"cpu,cpuacct/docker/box/", "cpu,cpuacct/"}) {
    EXPECT_EQ(cpus({{groups, "5:cpuset:/other\n4:cpu,cpuacct:/docker/box\n"},
                    {"sys/fs/cgroup/" + group + "cpu.cfs_quota_us", "200000\n"},
                    {"sys/fs/cgroup/" + group + "cpu.cfs_period_us", "100000\n"}}),
              2);
  }
}

// ThreadSanitizer cannot follow threads that start after a fork, so this is not in Concurrency.
TEST(Guest, WorksAfterAFork) {
  Product inherited(4);
  {
    std::vector<std::jthread> callers(3);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] { EXPECT_TRUE(inherited.is_right()); });
    }
  }
  const Ending ending = in_child([&] {
    EXPECT_TRUE(inherited.is_right());
    EXPECT_TRUE(Product(4).is_right());
    inherited.session.close();
    EXPECT_TRUE(Product(2).is_right());
  });
  EXPECT_TRUE(ending.succeeded) << ending.output;
  EXPECT_TRUE(inherited.is_right());
}

TEST(Guest, TrainsToTheSameBitsOnAnyNumberOfThreads) {
  const Graph graph;
  const GraphScope scope(graph);
  set_random_seed(graph, 7);
  const auto noise = [](const Shape& shape, int seed) {
    return build("RandomStandardNormal", {shape}, {{"dtype", kFloat32}, {"seed", seed}}).output();
  };
  const Variable filter = get_variable("filter", Shape{3, 3, 4, 8});
  const Variable weights = get_variable("weights", Shape{512, 16});
  Output x = build("Conv2D", {noise({8, 8, 8, 4}, 1), filter},
                   {{"strides", Ints{1, 1, 1, 1}}, {"padding", "SAME"}})
                 .output();
  x = build("Reshape", {build("Tanh", {x}).output(), {8, 512}}).output();
  x = build("MatMul", {x, weights}).output() - noise({8, 16}, 2);
  const Operation step = train::Optimizer::adam().minimize(build("Mean", {x * x, {0, 1}}).output());
  const Operation start = global_variables_initializer(graph);
  const auto trained = [&](int threads) {
    Session session(graph, {.threads = threads});
    session.run({}, {}, {start});
    for (int i = 0; i < (kIsSanitized ? 3 : 100); ++i) session.run({}, {}, {step});
    return std::pair(filter.eval(session), weights.eval(session));
  };
  const auto alone = trained(1);
  for (const int threads : {2, 8}) {
    const auto helped = trained(threads);
    EXPECT_TRUE(same(helped.first, alone.first)) << threads;
    EXPECT_TRUE(same(helped.second, alone.second)) << threads;
  }
}

TEST(Guest, SleepsWhenIdle) {
  Product product(4);
  EXPECT_TRUE(product.is_right());
  // A thread that spins is not sleeping, and one that polls adds to its count of switches.
  const auto states = [] {
    std::string all;
    for (const std::string& thread : other_threads()) {
      const std::string status = read_file(thread + "/status");
      all += status.substr(status.find("State:"), 8) + status.substr(status.find("voluntary"));
    }
    return all;
  };
  bool is_still = false;
  for (int look = 0; look < 300 && !is_still; ++look) {
    const std::string before = states();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    is_still = before.find("State:\tR") == std::string::npos && states() == before;
  }
  EXPECT_TRUE(is_still) << states();
}

TEST(Guest, NeitherHeedsNorChangesTheFloatingPointMode) {
  Sketch s;
  const Output x = s.input();
  const Output sum = s("AddV2", {x, s.number(1)});
  Session session(s.graph);
  std::fesetround(FE_UPWARD);
  const float result = fetch(session, sum, {{x, Tensor::scalar(1e-10F)}});
  EXPECT_THROW(fetch(session, sum), Error);
  const volatile float tiny = std::numeric_limits<float>::min();
  const volatile float rounded_up = 1 + (tiny / 2);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_GT(rounded_up, 1);
  EXPECT_EQ(result, 1);
}

TEST(Guest, LeavesTheHostItsOwnCopyOfTensorFlowsMessages) {
  google::protobuf::FileDescriptorProto file;
  file.set_name("tensorflow/core/framework/graph.proto");
  file.set_package("tensorflow");
  file.add_message_type()->set_name("GraphDef");
  // As the host's generated code would. Protobuf aborts if a name is taken.
  static const std::string kBytes = file.SerializeAsString();
  using google::protobuf::DescriptorPool;
  DescriptorPool::InternalAddGeneratedFile(kBytes.data(), static_cast<int>(kBytes.size()));
  use_a_model();
  EXPECT_NE(DescriptorPool::generated_pool()->FindMessageTypeByName("tensorflow.GraphDef"),
            nullptr);
}

// Few machines have such a locale installed, so this one is compiled on the spot.
void enter_decimal_comma_locale(const TemporaryFolder& folder) {
  write_file(folder / "map",
             "<code_set_name> ASCII\nCHARMAP\n<U002C> \\x2c\n<U002E> \\x2e\nEND CHARMAP\n");
  write_file(folder / "source",
             "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
  const std::string command = fmt::format(
      "cd '{}' && localedef -c -f ./map -i ./source ./comma >/dev/null 2>&1", folder / "");
  // NOLINTNEXTLINE(cert-env33-c): its status counts the categories that are left out.
  ASSERT_NE(std::system(command.c_str()), -1);
  setenv("LOCPATH", (folder / "").c_str(), 1);
  std::locale::global(std::locale(std::locale::classic(), "comma", std::locale::numeric));
  ASSERT_NE(std::setlocale(LC_NUMERIC, "comma"), nullptr);
  ASSERT_EQ(std::to_string(0.5), "0,500000");
}

TEST(Guest, WorksInADecimalCommaLocale) {
  const TemporaryFolder folder;
  const Ending ending = in_child([&] {
    enter_decimal_comma_locale(folder);
    Context context;
    const auto run = [&](const char* op, const std::vector<TensorHandle>& inputs,
                         const Attrs& attrs = {}) {
      return context.execute(op, inputs, attrs)[0].resolve();
    };
    const Tensor number = Tensor::scalar(1234.5F);
    const Tensor text = Tensor::scalar("1234.5");
    EXPECT_TRUE(same(run("StringToNumber", {text}), number));
    EXPECT_TRUE(same(run("DecodeCSV", {text, Tensor(kFloat32, {0})}), number));
    EXPECT_TRUE(same(run("AsString", {number}, {{"precision", 1}}), text));
    EXPECT_TRUE(same(run("StringFormat", {number}), text));
    EXPECT_TRUE(same(run("LeakyRelu", {Tensor::scalar(-1.F)}), Tensor::scalar(-0.2F)));
    EXPECT_NE(to_string(number).find("1234.5"), std::string::npos);

    Graph graph;
    graph.import_graph_def(R"(node { name: "c" op: "Const"
      attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "_note" value { f: 2.25 } }
      attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 1234.5 } } } })");
    EXPECT_TRUE(same(Session(graph).run({}, {graph.output("c")})[0], number));
    EXPECT_NE(graph.to_graph_def_text().find("2.25"), std::string::npos);
  });
  EXPECT_TRUE(ending.succeeded) << ending.output;
}

// A limit on memory takes runs another way through the Session.
struct Concurrency : testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, Concurrency, testing::Values(0, 1 << 30));

TEST_P(Concurrency, ThreadsRunAssignExtendAndCloseAtOnce) {
  constexpr int kSize = 20'000;
  constexpr int kRounds = 30;
  const Graph graph;
  const GraphScope scope(graph);
  const Variable reference(Tensor(kFloat32, {kSize}));
  const Variable resource(Tensor(kFloat32, {kSize}), "", {.use_resource = true});
  Tensor ones(kFloat32, {kSize});
  fill(ones, Tensor::scalar(1.F));
  const Operation bump =
      group({reference.assign_add(ones).operation, resource.assign_add(ones).operation});
  const std::vector<Output> reads{reference * 2.0, resource * 2.0};
  Session session(graph, {.threads = 3, .limits = {.memory_bytes = GetParam()}});
  session.run({}, {}, {global_variables_initializer(graph)});

  const std::vector<std::function<void(int)>> jobs{
      [&](int) { session.run({}, {}, {bump}); },
      [&](int) {
        for (const Tensor& value : session.run({}, reads)) {
          EXPECT_EQ(std::ranges::count(floats(value), floats(value)[0]), kSize);
        }
      },
      [&](int i) {
        const GraphScope own_scope(graph);
        EXPECT_EQ(session.run({}, {to_output(i) + 1})[0].item<int32_t>(), i + 1);
      }};
  // All go on until the Session is closed, which is when each has done its rounds.
  std::atomic<int> unfinished{6};
  std::vector<std::jthread> threads;
  for (size_t t = 0; t < 6; ++t) {
    threads.emplace_back([&, t] {
      int round = 0;
      EXPECT_TRUE(fails(Code::kCancelled, "", [&] {
        for (;; ++round) {
          if (round == kRounds) --unfinished;
          if (round >= kRounds) std::this_thread::sleep_for(std::chrono::microseconds(100));
          jobs[t % jobs.size()](round);
        }
      }));
      if (round < kRounds) --unfinished;
    });
  }
  while (unfinished > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_GE(floats(reference.eval(session))[0], 2 * kRounds);
  const std::jthread other_closer([&] { session.close(); });
  session.close();
}

}  // namespace
}  // namespace tailrace
