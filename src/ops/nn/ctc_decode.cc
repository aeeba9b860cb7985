// From CTC logits to the likeliest sequences of labels.

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "ops/nn/ctc.h"

namespace tailrace {
namespace {

// The prefix beam search. The blank is the last class.
class BeamSearch {
 public:
  explicit BeamSearch(int64_t width) : width_(width) {}

  void step(const double* scores, int64_t classes) {
    const Ints old_beam = ranked();
    for (const int64_t index : old_beam) prefixes_[index].before = prefixes_[index].now;
    for (const int64_t index : old_beam) {
      Prefix& prefix = prefixes_[index];
      if (prefix.parent >= 0) {
        const Prefix& parent = prefixes_[prefix.parent];
        const double arriving = parent.is_in_beam ? parent.leading_to(prefix.label) : kLogOfZero;
        prefix.now.on_label = log_sum(prefix.before.on_label, arriving) + scores[prefix.label];
      }
      prefix.now.on_blank = prefix.before.total + scores[classes - 1];
      prefix.now.total = log_sum(prefix.now.on_blank, prefix.now.on_label);
      if (std::isnan(prefix.now.total)) prefix.now = {};
    }
    std::ranges::make_heap(beam_, Likelier{prefixes_});
    for (const int64_t index : old_beam) {
      if (!is_good_enough(prefixes_[index].before.total)) continue;
      for (int64_t label = 0; label < classes - 1; ++label) extend(index, label, scores[label]);
    }
  }

  // The prefixes in the beam, the likeliest first.
  Ints ranked() const {
    Ints order = beam_;
    std::ranges::stable_sort(order, Likelier{prefixes_});
    return order;
  }
  double log_probability(int64_t index) const { return prefixes_[index].now.total; }
  Ints labels(int64_t index) const {
    Ints path;
    for (; index > 0; index = prefixes_[index].parent) path.push_back(prefixes_[index].label);
    return {path.rbegin(), path.rend()};
  }

 private:
  // The log probabilities of the alignments that spell a prefix, by what they end on.
  struct Mass {
    double on_blank = kLogOfZero;
    double on_label = kLogOfZero;
    double total = kLogOfZero;
  };
  struct Prefix {
    // A label can only be doubled across a blank.
    double leading_to(int64_t next) const { return next == label ? before.on_blank : before.total; }

    int64_t parent = -1;
    int64_t label = -1;
    bool is_in_beam = false;
    Mass now = {};
    Mass before = {};
    std::map<int64_t, int64_t> children = {};
  };
  struct Likelier {
    bool operator()(int64_t a, int64_t b) const { return all[a].now.total > all[b].now.total; }
    const std::vector<Prefix>& all;
  };

  bool is_good_enough(double total) const {
    return total > (std::ssize(beam_) < width_ ? kLogOfZero : prefixes_[beam_[0]].now.total);
  }

  void extend(int64_t parent, int64_t label, double score) {
    const double total = prefixes_[parent].leading_to(label) + score;
    std::map<int64_t, int64_t>& children = prefixes_[parent].children;
    const auto known = children.find(label);
    if (known != children.end() && prefixes_[known->second].is_in_beam) return;
    if (!is_good_enough(total)) {
      // As in TensorFlow, one that has just been pushed out, and fails again, is not extended.
      if (known != children.end()) prefixes_[known->second].before = {};
      return;
    }
    const int64_t child = children.try_emplace(label, std::ssize(prefixes_)).first->second;
    if (child == std::ssize(prefixes_)) prefixes_.push_back({parent, label});
    if (std::ssize(beam_) == width_) {
      std::ranges::pop_heap(beam_, Likelier{prefixes_});
      prefixes_[beam_.back()].is_in_beam = false;
      beam_.pop_back();
    }
    prefixes_[child].is_in_beam = true;
    prefixes_[child].now = {.on_label = total, .total = total};
    beam_.push_back(child);
    std::ranges::push_heap(beam_, Likelier{prefixes_});
  }

  int64_t width_;
  std::vector<Prefix> prefixes_{{.is_in_beam = true, .now = {.on_blank = 0, .total = 0}}};
  Ints beam_{0};  // A heap with the least likely on top.
};

// The outputs are a sparse tensor for each path, grouped by part, and then the scores.
struct Decoder : Op {
  static constexpr DTypes computes_in = kFloat64;
  int paths = static_cast<int>(attr<int64_t>("top_paths", 1));
  bool merges = attr<bool>("merge_repeated");

  Shapes shape(const Fact& inputs, const Fact& lengths) const {
    Shapes shapes(paths, {kUnknown, 2});
    shapes.insert(shapes.end(), paths, {kUnknown});
    shapes.insert(shapes.end(), paths, {2});
    shapes.push_back({logits_shape(inputs, lengths)[1], paths});
    return shapes;
  }
  void give_path(Call& c, int path, const std::vector<Ints>& rows) const {
    Ints indices;
    Ints values;
    int64_t longest = 0;
    for (int64_t row = 0; row < std::ssize(rows); ++row) {
      for (int64_t i = 0; i < std::ssize(rows[row]); ++i) indices.insert(indices.end(), {row, i});
      values.insert(values.end(), rows[row].begin(), rows[row].end());
      longest = std::max<int64_t>(longest, std::ssize(rows[row]));
    }
    c.set_output(path, Tensor::of({std::ssize(values), 2}, indices));
    c.set_output(paths + path, from_ints(values));
    c.set_output((2 * paths) + path, from_ints(Ints{std::ssize(rows), longest}));
  }
  static Grads gradient() { return {}; }
};

struct CTCGreedyDecoder : Decoder {
  static constexpr auto signature =
      "CTCGreedyDecoder(inputs: T, sequence_length: int32) -> (decoded_indices: int64, "
      "decoded_values: int64, decoded_shape: int64, log_probability: T); merge_repeated: bool = "
      "false; blank_index: int = -1; T: type in [float32, float64] = float32";

  void run(Call& c, const Tensor& inputs, const Tensor& lengths) const {
    const int64_t classes = inputs.dim(2);
    const int64_t given = attr<int64_t>("blank_index");
    require(given >= -classes && given < classes, "blank_index {} is not one of the {} classes",
            given, classes);
    const int64_t blank = given < 0 ? given + classes : given;
    fill_zeros(c.output(3));
    std::vector<Ints> rows(lengths.size());
    for (int64_t index = 0; index < lengths.size(); ++index) {
      const CtcSequence sequence(inputs, lengths, index);
      for (int64_t t = 0, previous = blank; t < sequence.steps; ++t) {
        const double* best = std::max_element(sequence.at(t), sequence.at(t) + classes);
        const int64_t label = best - sequence.at(t);
        c.out<double>(3)[index] -= *best;
        if (label != blank && !(merges && label == previous)) rows[index].push_back(label);
        previous = label;
      }
    }
    give_path(c, 0, rows);
  }
};

struct CTCBeamSearchDecoder : Decoder {
  static constexpr auto signature =
      "CTCBeamSearchDecoder(inputs: T, sequence_length: int32) -> (decoded_indices: top_paths * "
      "int64, decoded_values: top_paths * int64, decoded_shape: top_paths * int64, "
      "log_probability: T); beam_width: int >= 1; top_paths: int >= 1; merge_repeated: bool = "
      "true; T: type in [float32, float64] = float32";

  void run(Call& c, const Tensor& inputs, const Tensor& lengths) const {
    const Tensor scores = evaluate("LogSoftmax", {inputs});
    double* log_probabilities = c.out<double>(3 * paths);
    std::vector<std::vector<Ints>> rows(paths, std::vector<Ints>(lengths.size()));
    parallel_tasks(lengths.size(), [&](int64_t index) {
      const CtcSequence sequence(scores, lengths, index);
      BeamSearch search(attr<int64_t>("beam_width"));
      for (int64_t t = 0; t < sequence.steps; ++t) {
        c.check_interrupt();
        search.step(sequence.at(t), sequence.classes);
      }
      const Ints best = search.ranked();
      require(std::ssize(best) >= paths, "top_paths is {}, but the beam of sequence {} holds {}",
              paths, index, best.size());
      for (int path = 0; path < paths; ++path) {
        Ints& labels = rows[path][index] = search.labels(best[path]);
        if (merges) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
        log_probabilities[(index * paths) + path] = search.log_probability(best[path]);
      }
    });
    for (int path = 0; path < paths; ++path) give_path(c, path, rows[path]);
  }
};

}  // namespace

OpTable ctc_decode_ops() { return table<CTCGreedyDecoder, CTCBeamSearchDecoder>; }

}  // namespace tailrace
