#pragma once

#include <string>
#include <vector>

#include "compile/plan.h"

namespace tailrace {

/// Those of a product or convolution by its definition; 0 for any other op. The shapes are known.
double multiply_adds(const BoundOp& op, const Shapes& inputs, const Shape& output);

/// While it lives, the runs of the thread that made it record each kernel that they execute.
class Trace {
 public:
  /// Later kernels are not recorded, so that a long loop cannot use up the memory.
  static constexpr size_t kMostEvents = 1'000'000;

  struct Event {
    std::string node;
    std::string op;
    Shapes inputs;
    /// In nanoseconds, the first since the epoch.
    int64_t start = 0;
    int64_t duration = 0;
    /// Those of a product or convolution by its definition, two for each multiply-add; else 0.
    double flops = 0;
  };

  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// The calling thread's, or null.
  static Trace* current();
  /// Whether a serialized RunOptions message asks for a trace.
  static bool is_requested_by(std::string_view run_options);

  /// Calls `run`, which gives the step's `outputs`.
  void record(const Step& step, std::span<Tensor* const> inputs, const Tensor* outputs,
              FunctionRef<void()> run);

  const std::vector<Event>& events() const { return events_; }
  /// A serialized RunMetadata message.
  std::string run_metadata(std::string_view device) const;

 private:
  Trace* outer_;
  std::vector<Event> events_;
};

}  // namespace tailrace
