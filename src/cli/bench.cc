#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <random>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/literal.h"
#include "runtime/trace.h"

namespace tailrace::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMostTimedRuns = 1'000'000;
constexpr size_t kMostTracedRuns = 100;
/// The shares of --seconds that go into warming up, and into traced runs.
constexpr double kWarmingShare = 0.1;
constexpr double kTracingShare = 0.3;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} us", seconds * 1e6);
}

// Zero is a valid index, label and token, which a random integer need not be.
Tensor made_up(DType dtype, const Shape& shape) {
  if (!(kFloats | kHalves).has(dtype)) return {dtype, shape};
  Tensor tensor(kFloat32, shape);
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): timings should repeat.
  for (float& x : tensor.values<float>()) x = std::uniform_real_distribution<float>()(random);
  return tensor.cast(dtype);
}

// What --feed gives, and made-up values for what --shape names and for the signature's other
// inputs.
NamedTensors inputs_for(const Model& model, const ModelChoice& choice,
                        const BenchOptions& options) {
  NamedTensors inputs = read_feeds(model, choice, options.call.feeds);
  const auto make_up = [&](const std::string& name, DType dtype, const Shape& shape) {
    require(inputs.emplace(name, made_up(dtype, shape)).second, "'{}' is fed twice", name);
    fmt::print("Made up {}: {}{}\n", name, dtype, shape);
  };
  for (const std::string& flag : options.shapes) {
    const size_t equals = flag.find('=');
    require(equals != std::string::npos, "--shape takes NAME=D0,D1,..., not '{}'", flag);
    const std::string name = flag.substr(0, equals);
    const Tensor dims = parse_literal("[" + flag.substr(equals + 1) + "]", kInt64);
    make_up(name, model.input(name, choice.signature).dtype(), Shape(to_ints(dims)));
  }
  for (const auto& [name, input] : model.signature(choice.signature).inputs) {
    const auto is_given = [&, &wanted = input](const auto& given) {
      return model.input(given.first, choice.signature) == wanted;
    };
    if (input.operation.type() == "PlaceholderWithDefault" || input.operation.type() == "Const" ||
        std::ranges::any_of(inputs, is_given)) {
      continue;
    }
    Shape shape;
    for (const int64_t dim : input.shape()) shape.push_back(dim == kUnknown ? 1 : dim);
    make_up(name, input.dtype(), shape);
  }
  return inputs;
}

void print_latencies(FunctionRef<void()> run, double seconds) {
  for (const auto start = Clock::now(); seconds_since(start) < seconds * kWarmingShare;) run();
  std::vector<double> times;
  for (const auto start = Clock::now();
       times.empty() || (seconds_since(start) < seconds && times.size() < kMostTimedRuns);) {
    const auto before = Clock::now();
    run();
    times.push_back(seconds_since(before));
  }
  std::sort(times.begin(), times.end());
  const auto at = [&](size_t percent) { return duration(times[times.size() * percent / 100]); };
  fmt::print("{} runs: least {}, median {}, 90% {}, 99% {}\n", times.size(), at(0), at(50), at(90),
             at(99));
}

// `ends` has the number of events after each run. A row's time is its median over the runs.
void print_table(const std::vector<Trace::Event>& events, const std::vector<size_t>& ends,
                 bool by_node) {
  struct Row {
    double seconds() const { return times[times.size() / 2]; }

    std::string label;
    std::vector<double> times;
    double flops = 0;
    double steps = 0;
  };
  std::vector<Row> rows;
  std::map<std::string, size_t> row_of;
  const auto runs = static_cast<double>(ends.size());
  for (size_t i = 0, run = 0; i < events.size(); ++i) {
    const Trace::Event& event = events[i];
    while (i >= ends[run]) ++run;
    const std::string label =
        by_node ? fmt::format("{} {} {}", event.op, event.node, joined(event.inputs, " "))
                : event.op;
    const auto [place, is_new] = row_of.try_emplace(label, rows.size());
    if (is_new) rows.push_back({label, std::vector<double>(ends.size())});
    Row& row = rows[place->second];
    row.times[run] += static_cast<double>(event.duration) * 1e-9;
    row.flops += event.flops / runs;
    row.steps += 1 / runs;
  }
  double seconds = 0;
  double flops = 0;
  for (Row& row : rows) {
    std::sort(row.times.begin(), row.times.end());
    seconds += row.seconds();
    flops += row.flops;
  }
  if (!by_node) std::ranges::stable_sort(rows, std::greater(), &Row::seconds);
  fmt::print("\n{:>10} {:>6} {:>6} {:>8}  Op\n", "Time", "Share", "Steps", "GFLOP/s");
  for (const Row& row : rows) {
    const double rate = row.seconds() > 0 ? row.flops / row.seconds() * 1e-9 : 0;
    fmt::print("{:>10} {:>5.1f}% {:>6.0f} {:>8}  {}\n", duration(row.seconds()),
               100 * row.seconds() / seconds, row.steps,
               rate > 0 ? fmt::format("{:.1f}", rate) : "", row.label);
  }
  fmt::print("\n{:.4g} GFLOP in products and convolutions\n", flops * 1e-9);
}

std::string chrome_trace(std::span<const Trace::Event> events) {
  auto list = nlohmann::json::array();
  for (const Trace::Event& event : events) {
    list.push_back({{"name", event.op},
                    {"ph", "X"},
                    {"pid", 0},
                    {"tid", 0},
                    {"ts", static_cast<double>(event.start - events[0].start) * 1e-3},
                    {"dur", static_cast<double>(event.duration) * 1e-3},
                    {"args", {{"node", event.node}, {"inputs", joined(event.inputs, " ")}}}});
  }
  return nlohmann::json{{"traceEvents", list}}.dump(-1, ' ', false,
                                                    nlohmann::json::error_handler_t::replace);
}

}  // namespace

int bench(const ModelChoice& choice, const BenchOptions& options) {
  require(options.trace.empty() || !is_same_file(options.trace, choice.path),
          "--trace would overwrite the model");
  const auto start = Clock::now();
  const Model model = Model::load(choice.path, choice.options);
  const double loading = seconds_since(start);
  const NamedTensors inputs = inputs_for(model, choice, options);
  const RunCommandOptions& call = options.call;
  for (const std::string& init : call.init) {
    model.run(inputs, {}, {.signature = choice.signature, .targets = {init}});
  }
  const auto first = Clock::now();
  const NamedTensors results =
      model.run(inputs, call.fetches, {.signature = choice.signature, .targets = call.targets});
  fmt::print("Loading: {}. First run: {}.\n", duration(loading), duration(seconds_since(first)));

  // Names are looked up once, so that only the runs are timed.
  Feeds feeds;
  for (const auto& [name, x] : inputs) feeds.emplace_back(model.input(name, choice.signature), x);
  std::vector<Output> fetches;
  for (const auto& [name, y] : results) fetches.push_back(model.output(name, choice.signature));
  std::vector<Operation> targets;
  for (const std::string& name : call.targets) targets.push_back(model.graph().operation(name));
  Session session = model.session();
  const auto run = [&] { session.run(feeds, fetches, targets); };
  print_latencies(run, options.seconds);

  Trace trace;  // NOLINT(misc-const-correctness): the runs write to it.
  std::vector<size_t> ends;
  const auto tracing = Clock::now();
  do {
    run();
    ends.push_back(trace.events().size());
  } while (ends.size() < kMostTracedRuns &&
           seconds_since(tracing) < options.seconds * kTracingShare &&
           2 * trace.events().size() < Trace::kMostEvents);
  print_table(trace.events(), ends, options.by_node);
  if (!options.trace.empty()) {
    write_file(options.trace, chrome_trace(std::span(trace.events()).first(ends[0])));
  }
  return 0;
}

}  // namespace tailrace::cli
