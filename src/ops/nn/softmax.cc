// Softmax over the last axis, and the cross entropies that are computed with it.

#include <algorithm>
#include <cmath>

#include "graph/op.h"
#include "ops/formulas.h"
#include "simd/elementwise.h"
#include "simd/normalize.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

// These may work in place.
void log_softmax(const float* x, float* y, int64_t rows, int64_t columns) {
  simd::log_softmax(x, y, rows, columns);
}
void log_softmax(const double* x, double* y, int64_t rows, int64_t columns) {
  for (int64_t r = 0; r < rows; ++r, x += columns, y += columns) {
    const double largest = *std::max_element(x, x + columns);
    double total = 0;
    for (int64_t i = 0; i < columns; ++i) total += std::exp(x[i] - largest);
    const double logarithm = std::log(total);
    for (int64_t i = 0; i < columns; ++i) y[i] = x[i] - largest - logarithm;
  }
}

void exponentiate(float* x, int64_t count) { simd::unary(simd::UnaryOp::kExp, x, x, count); }
void exponentiate(double* x, int64_t count) {
  for (int64_t i = 0; i < count; ++i) x[i] = std::exp(x[i]);
}

void softmax(const float* x, float* y, int64_t rows, int64_t columns) {
  simd::softmax(x, y, rows, columns);
}
void softmax(const double* x, double* y, int64_t rows, int64_t columns) {
  log_softmax(x, y, rows, columns);
  exponentiate(y, rows * columns);
}

// The gradient of a softmax whose result is `y`.
Value through_softmax(Value y, Value dy) { return (dy - sum(dy * y, -1, true)) * y; }

struct Softmax : Op {
  static constexpr auto signature = "Softmax(logits: T) -> (softmax: T); T: type in [floats]";
  static constexpr DTypes computes_in = kFloats;

  static Shape shape(const Fact& logits) { return with_rank_at_least(logits.shape, 1, "logits"); }
  template <class T>
  static void run(Call& c, const Tensor& logits) {
    T* y = c.output_over({0}).data<T>();
    const int64_t columns = logits.dim(-1);
    if (logits.size() > 0) softmax(logits.data<T>(), y, logits.size() / columns, columns);
  }
  static Grads gradient(Backprop& b) { return {through_softmax(b.y(), b.dy())}; }
};

struct LogSoftmax : Softmax {
  static constexpr auto signature = "LogSoftmax(logits: T) -> (logsoftmax: T); T: type in [floats]";

  template <class T>
  static void run(Call& c, const Tensor& logits) {
    T* y = c.output_over({0}).data<T>();
    const int64_t columns = logits.dim(-1);
    if (logits.size() > 0) log_softmax(logits.data<T>(), y, logits.size() / columns, columns);
  }
  static Grads gradient(Backprop& b) {
    return {b.dy() - (sum(b.dy(), -1, true) * op("Exp", {b.y()}))};
  }
};

struct CrossEntropy : Op {
  static constexpr DTypes computes_in = kFloats;

  static Value loss_weights(Backprop& b) { return op("ExpandDims", {b.dy(0), -1}); }
  static Value features_gradient(Backprop& b) {
    const Value of_loss = loss_weights(b) * b.y(1);
    if (!b.incoming(1)) return of_loss;
    return of_loss + through_softmax(op("Softmax", {b.x(0)}), b.dy(1));
  }
};

struct SoftmaxCrossEntropyWithLogits : CrossEntropy {
  static constexpr auto signature =
      "SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> (loss: T, backprop: T); "
      "T: type in [floats]";

  static Shapes shape(const Fact& features, const Fact& labels) {
    const auto ranked = [](const Shape& shape) {
      return shape.has_rank() ? shape : Shape::unknown(2);
    };
    const Shape both = with_rank(broadcast(ranked(features.shape), ranked(labels.shape)), 2,
                                 "the broadcast of the features and the labels");
    return {{both[0]}, both};
  }
  template <class T>
  static void run(Call& c, const Tensor& features, const Tensor& labels) {
    const Shape& shape = c.site().shape(1);
    fill_zeros(c.output(0));
    T* loss = c.out<T>(0);
    T* backprop = c.out<T>(1);
    const int64_t classes = shape[1];
    const int64_t size = c.output(1).size();
    if (size == 0) return;
    const Tensor logits = features.size() == size ? features : broadcast_to(features, shape);
    const Tensor targets = labels.size() == size ? labels : broadcast_to(labels, shape);
    const T* target = targets.data<T>();
    log_softmax(logits.data<T>(), backprop, shape[0], classes);
    for (int64_t row = 0, i = 0; row < shape[0]; ++row) {
      double total = 0;
      for (; i < (row + 1) * classes; ++i) total -= target[i] * backprop[i];
      loss[row] = static_cast<T>(total);
    }
    exponentiate(backprop, size);
    for (int64_t i = 0; i < size; ++i) backprop[i] -= target[i];
  }
  static Grads gradient(Backprop& b) {
    Grads grads{unbroadcast(features_gradient(b), b.x(0))};
    if (b.wants(1)) {
      const Value logits = op("BroadcastTo", {b.x(0), shape_of(b.y(1))});
      grads.emplace_back(unbroadcast(loss_weights(b) * -op("LogSoftmax", {logits}), b.x(1)));
    }
    return grads;
  }
};

struct SparseSoftmaxCrossEntropyWithLogits : CrossEntropy {
  static constexpr auto signature =
      "SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels) -> (loss: T, backprop: "
      "T); T: type in [floats]; Tlabels: type in [int32, int64] = int64";

  static Shapes shape(const Fact& features, const Fact& labels) {
    const Shape logits = with_rank(features.shape, 2, "the features");
    const int64_t batch = merge_dims(logits[0], with_rank(labels.shape, 1, "the labels")[0],
                                     "the numbers of rows and of labels");
    require(logits[1] != 0, "there must be at least one class");
    return {{batch}, {batch, logits[1]}};
  }
  template <class T>
  static void run(Call& c, const Tensor& features, const Tensor& labels) {
    const int64_t classes = features.dim(1);
    const auto place = [&](int64_t row) {
      const int64_t label =
          labels.dtype() == kInt32 ? labels.data<int32_t>()[row] : labels.data<int64_t>()[row];
      require(label >= 0 && label < classes, "the label {} is outside [0, {})", label, classes);
      return (row * classes) + label;
    };
    T* loss = c.out<T>(0);
    T* backprop = c.output_over({0}, 1).data<T>();
    log_softmax(features.data<T>(), backprop, labels.size(), classes);
    for (int64_t row = 0; row < labels.size(); ++row) loss[row] = 0 - backprop[place(row)];
    exponentiate(backprop, features.size());
    for (int64_t row = 0; row < labels.size(); ++row) backprop[place(row)] -= 1;
  }
  static Grads gradient(Backprop& b) { return {features_gradient(b)}; }
};

}  // namespace

OpTable softmax_ops() {
  return table<Softmax, LogSoftmax, SoftmaxCrossEntropyWithLogits,
               SparseSoftmaxCrossEntropyWithLogits>;
}

}  // namespace tailrace
