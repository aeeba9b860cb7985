// The CTC loss and its gradient, by the forward-backward algorithm of Graves et al. (2006).

#include <algorithm>

#include "base/parallel.h"
#include "ops/nn/ctc.h"

namespace tailrace {
namespace {

// The states that an alignment passes through: the labels, with a blank around each.
class Lattice {
 public:
  Lattice(const Ints& labels, int64_t blank, bool merges)
      : states_((2 * labels.size()) + 1, blank), merges_(merges) {
    for (size_t i = 0; i < labels.size(); ++i) states_[(2 * i) + 1] = labels[i];
  }

  // Returns the loss. `gradient` is laid out like the sequence's log probabilities, and holds the
  // probabilities, from which this takes each class's share of the alignments.
  double align(const CtcSequence& sequence, double* gradient) const {
    const int64_t count = std::ssize(states_);
    // Of all alignments of the steps up to t, and of those after t, that are in a state at t.
    Tensor table = uninitialized(kFloat64, {sequence.steps, count});
    double* up_to = table.data<double>();
    for (int64_t t = 0; t < sequence.steps; ++t) {
      for (int64_t to = 0; to < count; ++to) {
        double sum = t == 0 && to < 2 ? 0 : kLogOfZero;
        for (int64_t from = std::max<int64_t>(to - 2, 0); t > 0 && from <= to; ++from) {
          if (can_move(from, to)) sum = log_sum(sum, up_to[((t - 1) * count) + from]);
        }
        up_to[(t * count) + to] = sum + sequence.at(t)[states_[to]];
      }
    }
    std::vector<double> after(count, kLogOfZero);
    double total = kLogOfZero;
    for (int64_t last = std::max<int64_t>(count - 2, 0); last < count; ++last) {
      after[last] = 0;
      total = log_sum(total, up_to[((sequence.steps - 1) * count) + last]);
    }
    for (int64_t t = sequence.steps - 1; t >= 0 && total != kLogOfZero; --t) {
      for (int64_t from = 0; from < count; ++from) {
        gradient[(t * sequence.stride) + states_[from]] -=
            std::exp(up_to[(t * count) + from] + after[from] - total);
        double sum = kLogOfZero;
        for (int64_t to = from; to < std::min(from + 3, count); ++to) {
          if (can_move(from, to)) sum = log_sum(sum, after[to] + sequence.at(t)[states_[to]]);
        }
        after[from] = sum;
      }
    }
    return -total;
  }

 private:
  bool can_move(int64_t from, int64_t to) const {
    const bool is_blank = to % 2 == 0;
    if (to == from) return merges_ || is_blank;
    return to == from + 1 || (!is_blank && !(merges_ && states_[from] == states_[to]));
  }

  Ints states_;
  bool merges_;
};

// The labels of each member of the batch, from a sparse tensor.
std::vector<Ints> labels_by_row(const Tensor& indices, const Tensor& values, int64_t batch) {
  std::vector<Ints> rows(batch);
  std::pair<int64_t, int64_t> previous{0, -1};
  for (int64_t i = 0; i < values.size(); ++i) {
    const std::pair place{indices.data<int64_t>()[2 * i], indices.data<int64_t>()[(2 * i) + 1]};
    require(place > previous && place.first < batch && place.second >= 0,
            "the label index [{}, {}] is out of order, or outside a batch of {}", place.first,
            place.second, batch);
    rows[place.first].push_back(values.data<int32_t>()[i]);
    previous = place;
  }
  return rows;
}

struct CTCLoss : Op {
  static constexpr auto signature =
      "CTCLoss(inputs: T, labels_indices: int64, labels_values: int32, sequence_length: int32) -> "
      "(loss: T, gradient: T); preprocess_collapse_repeated: bool = false; ctc_merge_repeated: "
      "bool = true; ignore_longer_outputs_than_inputs: bool = false; T: type in [float32, float64] "
      "= float32";
  static constexpr DTypes computes_in = kFloat64;
  // The second version, which has no type attribute, puts the blank first.
  bool blank_is_last = attrs.find("T") != nullptr;
  bool collapses = attr<bool>("preprocess_collapse_repeated");
  bool merges = attr<bool>("ctc_merge_repeated");
  bool skips_long_labels = attr<bool>("ignore_longer_outputs_than_inputs");

  static Shapes shape(const Fact& inputs, const Fact& indices, const Fact& values,
                      const Fact& lengths) {
    merge(indices.shape, {with_rank(values.shape, 1, "labels_values")[0], 2},
          "the shape of labels_indices and that which the values need");
    const Shape logits = logits_shape(inputs, lengths);
    require(logits[1] != 0, "the batch must not be empty");
    return {{logits[1]}, logits};
  }

  Ints checked(Ints labels, int64_t classes) const {
    if (collapses) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    // A sequence may be padded at its end with values from the blank up.
    while (blank_is_last && !labels.empty() && labels.back() >= classes - 1) labels.pop_back();
    const int64_t lowest = blank_is_last ? 0 : 1;
    for (const int64_t label : labels) {
      require(label >= lowest && label < lowest + classes - 1, "the label {} is outside [{}, {})",
              label, lowest, lowest + classes - 1);
    }
    return labels;
  }

  void run(Call& c, const Tensor& inputs, const Tensor& indices, const Tensor& values,
           const Tensor& lengths) const {
    const Tensor scores = evaluate("LogSoftmax", {inputs.cast(kFloat64)});
    const int64_t classes = scores.dim(2);
    const std::vector<Ints> rows = labels_by_row(indices, values, lengths.size());
    Tensor loss(kFloat64, lengths.shape());
    Tensor gradient(kFloat64, scores.shape());
    parallel_tasks(lengths.size(), [&](int64_t index) {
      c.check_interrupt();
      require(lengths.data<int32_t>()[index] <= scores.dim(0),
              "sequence {} is longer than the inputs' {} steps", index, scores.dim(0));
      const CtcSequence sequence(scores, lengths, index);
      const Ints labels = checked(rows[index], classes);
      const bool is_too_long = std::ssize(rows[index]) > sequence.steps;
      require(skips_long_labels || !is_too_long,
              "sequence {} has {} labels but only {} steps; ignore_longer_outputs_than_inputs "
              "skips such sequences",
              index, rows[index].size(), sequence.steps);
      if (is_too_long || sequence.steps == 0) return;
      double* slopes = gradient.data<double>() + (index * classes);
      for (int64_t t = 0; t < sequence.steps; ++t) {
        for (int64_t i = 0; i < classes; ++i) {
          slopes[(t * sequence.stride) + i] = std::exp(sequence.at(t)[i]);
        }
      }
      loss.data<double>()[index] =
          Lattice(labels, blank_is_last ? classes - 1 : 0, merges).align(sequence, slopes);
    });
    c.set_output(0, loss.cast(inputs.dtype()));
    c.set_output(1, gradient.cast(inputs.dtype()));
  }
  static Grads gradient(Backprop& b) {
    const Value slopes =
        op("PreventGradient", {b.y(1)}, {{"message", "the CTC loss has no second derivative"}});
    return {op("ExpandDims", {b.dy(0), -1}) * slopes};
  }
};

struct CTCLossV2 : CTCLoss {
  static constexpr auto signature =
      "CTCLossV2(inputs: float32, labels_indices: int64, labels_values: int32, sequence_length: "
      "int32) -> (loss: float32, gradient: float32); preprocess_collapse_repeated: bool = false; "
      "ctc_merge_repeated: bool = true; ignore_longer_outputs_than_inputs: bool = false";
  static constexpr DTypes computes_in = {};
};

}  // namespace

OpTable ctc_loss_ops() { return table<CTCLoss, CTCLossV2>; }

}  // namespace tailrace
