#include "runtime/trace.h"

#include <chrono>

#include "formats/message.h"
#include "ops/linalg/equation.h"
#include "tailrace/config.pb.h"
#include "tailrace/trace.pb.h"

namespace tailrace {
namespace {

thread_local Trace* current_trace = nullptr;

template <class Clock>
int64_t nanoseconds_now() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

// The wall clock as it was when first read, advancing steadily.
int64_t now() {
  using Steady = std::chrono::steady_clock;
  static const int64_t kOffset =
      nanoseconds_now<std::chrono::system_clock>() - nanoseconds_now<Steady>();
  return kOffset + nanoseconds_now<Steady>();
}

double count(const Shape& shape, int end = Shape::kMaxRank) {
  return static_cast<double>(product(shape, 0, end));
}

}  // namespace

double multiply_adds(const BoundOp& op, const Shapes& inputs, const Shape& output) {
  const std::string& type = op.name();
  const Attrs& attrs = op.attrs();
  const auto flag = [&](const char* name) { return attrs.get_or<bool>(name, false); };
  const auto convolution = [&](const Shape& filter, const Shape& result) {
    const bool is_depthwise = type.starts_with("Depthwise") || flag("is_depthwise");
    return count(result) * count(filter, is_depthwise ? -2 : -1);
  };
  if (type.ends_with("MatMul") || type.starts_with("BatchMatMul") || type == "_FusedProduct") {
    const bool is_transposed = flag("transpose_a") || flag("adj_x");
    return count(output) * static_cast<double>(inputs[0][is_transposed ? -2 : -1]);
  }
  if (type == "Einsum" && inputs.size() == 2) {
    double all = 1;
    for (const auto& [label, size] :
         Equation(attrs.get<std::string>("equation"), 2).sizes(inputs)) {
      all *= static_cast<double>(size);
    }
    return all;
  }
  if (type == "Conv2D" || type == "Conv3D" || type == "DepthwiseConv2dNative" ||
      type == "_FusedConvolution") {
    const auto packed = attrs.get_or<Shape>("packed_from", Shape::unknown());
    return convolution(packed.has_rank() ? packed : inputs[1], output);
  }
  if (type == "_ExpandedDepthwise") {
    const auto channels = static_cast<double>(output[-1]);
    return (count(inputs[0]) * channels) + (count(output) * count(inputs[2], 2));
  }
  if (type == "_Attention") {
    const auto dim = [&](int input, const char* axes) {
      return static_cast<double>(inputs[input][static_cast<int>(attrs.get<Ints>(axes).back())]);
    };
    return count(output, -1) * dim(1, "k_axes") * (dim(0, "q_axes") + dim(2, "v_axes"));
  }
  if (type.find("BackpropInput") != std::string::npos) return convolution(inputs[1], inputs[2]);
  if (type.find("BackpropFilter") != std::string::npos) return convolution(output, inputs[2]);
  return 0;
}

Trace::Trace() : outer_(std::exchange(current_trace, this)) {}

Trace::~Trace() { current_trace = outer_; }

Trace* Trace::current() { return current_trace; }

bool Trace::is_requested_by(std::string_view run_options) {
  if (run_options.empty()) return false;
  proto::RunOptions message;
  parse_binary(run_options, message, "RunOptions");
  return message.trace_level() > 0;
}

void Trace::record(const Step& step, std::span<Tensor* const> inputs, const Tensor* outputs,
                   FunctionRef<void()> run) {
  if (events_.size() >= kMostEvents) {
    run();
    return;
  }
  Event event{step.name, step.op->name()};
  for (const Tensor* input : inputs) event.inputs.push_back(input->shape());
  event.start = now();
  run();
  event.duration = now() - event.start;
  if (step.num_outputs > 0 && outputs[0]) {
    event.flops = 2 * multiply_adds(*step.op, event.inputs, outputs[0].shape());
  }
  events_.push_back(std::move(event));
}

std::string Trace::run_metadata(std::string_view device) const {
  constexpr int64_t kPerMicrosecond = 1000;
  proto::RunMetadata message;
  proto::DeviceStepStats& all = *message.mutable_step_stats()->add_dev_stats();
  all.set_device(std::string(device));
  for (const Event& event : events_) {
    proto::NodeExecStats& stats = *all.add_node_stats();
    stats.set_node_name(event.node);
    // TensorFlow's timeline takes the op from this label, and looks up what is in the brackets.
    stats.set_timeline_label(fmt::format("{} = {}()", event.node, event.op));
    stats.set_all_start_nanos(event.start);
    stats.set_op_end_rel_nanos(event.duration);
    stats.set_all_end_rel_nanos(event.duration);
    stats.set_all_start_micros(event.start / kPerMicrosecond);
    stats.set_op_end_rel_micros(event.duration / kPerMicrosecond);
    stats.set_all_end_rel_micros(event.duration / kPerMicrosecond);
  }
  return serialize(message);
}

}  // namespace tailrace
