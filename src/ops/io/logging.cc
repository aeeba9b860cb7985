// Ops with which a graph reports on itself. Printing here is the model's doing, not the library's.

#include <chrono>
#include <cstdio>

#include "graph/op.h"
#include "ops/string/summarize.h"

namespace tailrace {
namespace {

void print_to(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

std::string bracketed(Tensors tensors, int64_t limit, std::string_view separator) {
  std::vector<std::string> items;
  for (const Tensor& tensor : tensors) items.push_back("[" + summarize_start(tensor, limit) + "]");
  return joined(items, separator);
}

struct Assert : Op {
  static constexpr auto signature =
      "stateful Assert(condition: bool, data: T) -> (); T: list(type) >= 1; summarize: int = 3";

  void run(Call& /*c*/, const Tensor& condition, Tensors data) const {
    require(condition.rank() == 0, "the condition must be a scalar, but has shape {}",
            condition.shape());
    if (condition.item<bool>()) return;
    invalid("assertion failed: {}", bracketed(data, attr<int64_t>("summarize"), " "));
  }
};

struct Print : Op {
  static constexpr auto signature =
      "stateful Print(input: T, data: U) -> (output: T); T: type; U: list(type) >= 0; "
      "message: string = ''; first_n: int = -1; summarize: int = 3";
  int64_t first_n = attr<int64_t>("first_n");

  struct Counter : Object {
    std::string describe() const override { return "a count of prints"; }
    std::atomic<int64_t> calls{0};
  };

  bool is_due(const Site& site) const {
    if (first_n < 0) return true;
    const Handle counter = site.own_object([] { return std::make_shared<Counter>(); });
    return dynamic_cast<Counter&>(*counter).calls++ < first_n;
  }
  static Shape shape(const Fact& input) { return input.shape; }
  void run(Call& c, const Tensor& input, Tensors data) const {
    if (is_due(c.site())) {
      print_to(stderr, attr<std::string>("message") +
                           bracketed(data, attr<int64_t>("summarize"), "") + "\n");
    }
    c.set_output(0, input);
  }
  static Grads gradient(Backprop& b) { return {b.incoming(0)}; }
};

struct PrintV2 : Op {
  static constexpr auto signature =
      "stateful PrintV2(input: string) -> (); output_stream: string = 'stderr'; "
      "end: string = '\\n'";
  static constexpr auto limits = "An output_stream that names a file is not supported.";
  std::string stream = attr<std::string>("output_stream");

  static Shapes shape(const Fact& input) {
    with_rank(input.shape, 0, "input");
    return {};
  }
  void run(Call& /*c*/, const Tensor& input) const {
    if (stream.starts_with("file://")) {
      fail(Code::kUnimplemented, "printing to the file '{}' is not supported", stream);
    }
    require(stream == "stdout" || stream == "stderr" || stream == "log(info)" ||
                stream == "log(warning)" || stream == "log(error)",
            "output_stream must be stdout, stderr or log(info|warning|error), not '{}'", stream);
    print_to(stream == "stdout" ? stdout : stderr,
             input.item<String>().str() + attr<std::string>("end"));
  }
};

struct Timestamp : Op {
  static constexpr auto signature = "stateful Timestamp() -> (ts: float64)";

  static Shape shape() { return {}; }
  static void run(Call& c) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    *c.out<double>() = std::chrono::duration<double>(now).count();
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable logging_ops() { return table<Assert, Print, PrintV2, Timestamp>; }

}  // namespace tailrace
