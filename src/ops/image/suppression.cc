// Non-maximum suppression: picking boxes by score, and dropping those that overlap a pick.

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "graph/op.h"

namespace tailrace {
namespace {

// Of boxes that are given by any two opposite corners.
float intersection_over_union(const float* a, const float* b) {
  float area_a = 1;
  float area_b = 1;
  float shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low_a, high_a] = std::minmax(a[axis], a[axis + 2]);
    const auto [low_b, high_b] = std::minmax(b[axis], b[axis + 2]);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
    shared *= std::max(std::min(high_a, high_b) - std::max(low_a, low_b), 0.0F);
  }
  return area_a <= 0 || area_b <= 0 ? 0 : shared / (area_a + area_b - shared);
}

struct Candidate {
  int32_t index;
  float score;
  size_t compared = 0;  // How many picks have lowered its score.

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

struct Selection {
  int64_t most;
  float overlap_threshold;
  float score_threshold = -std::numeric_limits<float>::infinity();
  // If positive, an overlap lowers a box's score instead of dropping it.
  float sigma = 0;

  void check() const {
    require(overlap_threshold >= 0 && overlap_threshold <= 1, "iou_threshold {} is not in [0, 1]",
            overlap_threshold);
    require(sigma >= 0, "soft_nms_sigma {} is negative", sigma);
  }
  std::vector<Candidate> pick(const Call& c, const float* scores, int64_t count, int64_t stride,
                              FunctionRef<float(int64_t, int64_t)> overlap) const {
    std::vector<Candidate> heap;
    for (int64_t i = 0; i < count; ++i) {
      const float score = scores[i * stride];
      if (score > score_threshold) heap.push_back({static_cast<int32_t>(i), score});
    }
    std::make_heap(heap.begin(), heap.end());
    std::vector<Candidate> picks;
    while (std::ssize(picks) < most && !heap.empty()) {
      std::pop_heap(heap.begin(), heap.end());
      Candidate next = heap.back();
      heap.pop_back();
      const float before = next.score;
      for (size_t k = picks.size(); k > next.compared && next.score > score_threshold; --k) {
        const float share = overlap(next.index, picks[k - 1].index);
        if (sigma > 0) {
          next.score *= std::exp(-0.5F / sigma * share * share);
        } else if (!(share <= overlap_threshold)) {
          next.score = score_threshold;
        }
      }
      next.compared = picks.size();
      if (next.score == before) {
        c.check_interrupt();
        picks.push_back(next);
      } else if (next.score > score_threshold) {
        heap.push_back(next);
        std::push_heap(heap.begin(), heap.end());
      }
    }
    return picks;
  }
};

// The inputs after the first two are scalars.
struct Suppression : Op {
  bool pads = attr<bool>("pad_to_max_output_size", false);

  static void check_scalars(const Site& site) {
    for (const Fact& input : site.inputs().slice(2, site.inputs().size())) {
      with_rank(input.shape, 0, "a size or threshold");
    }
  }
  static float number(const Call& c, int input) {
    return static_cast<float>(to_double(c.input(input)));
  }
  Selection selection(const Call& c) const {
    const int count = c.inputs().size();
    Selection result{to_int(c.input(2)), count > 3 ? number(c, 3) : attr<float>("iou_threshold")};
    require(result.most >= 0, "max_output_size {} is negative", result.most);
    if (count > 4) result.score_threshold = number(c, 4);
    if (count > 5) result.sigma = number(c, 5);
    return result;
  }
  void give(Call& c, std::vector<Candidate> picks) const {
    if (c.num_outputs() > 1)
      *c.out<int32_t>(c.num_outputs() - 1) = static_cast<int32_t>(picks.size());
    const Shape shape = {pads ? to_int(c.input(2)) : std::ssize(picks)};
    Tensor indices(kInt32, shape);
    Tensor scores(kFloat32, shape);
    for (size_t i = 0; i < picks.size(); ++i) {
      indices.data<int32_t>()[i] = picks[i].index;
      scores.data<float>()[i] = picks[i].score;
    }
    c.set_output(0, std::move(indices));
    if (c.num_outputs() > 2) c.set_output(1, scores.cast(c.site().dtype(1)));
  }
  static Grads gradient() { return {}; }
};

struct NonMaxSuppression : Suppression {
  static constexpr auto signature =
      "NonMaxSuppression(boxes: float32, scores: float32, max_output_size: int32) "
      "-> (selected_indices: int32); iou_threshold: float = 0.5";

  Shapes shape(const Site& site, const Fact& boxes, const Fact& scores, const Fact& most) const {
    merge(boxes.shape, {with_rank(scores.shape, 1, "scores")[0], 4},
          "the shapes of boxes and of a box for each score");
    check_scalars(site);
    const int64_t padded = pads ? most.as_int().value_or(kUnknown) : kUnknown;
    Shapes shapes(site.num_outputs(), {padded});
    if (shapes.size() > 1) shapes.back() = {};
    return shapes;
  }
  void run(Call& c, const Tensor& given_boxes, const Tensor& given_scores) const {
    const Tensor boxes = given_boxes.cast(kFloat32);
    const Tensor scores = given_scores.cast(kFloat32);
    const Selection rule = selection(c);
    rule.check();
    const auto* corners = boxes.data<float>();
    give(c, rule.pick(c, scores.data<float>(), scores.size(), 1, [&](int64_t i, int64_t j) {
      return intersection_over_union(corners + (4 * i), corners + (4 * j));
    }));
  }
};

struct NonMaxSuppressionV2 : NonMaxSuppression {
  static constexpr auto signature =
      "NonMaxSuppressionV2(boxes: T, scores: T, max_output_size: int32, "
      "iou_threshold: T_threshold) -> (selected_indices: int32); "
      "T: type in [float16, float32] = float32; T_threshold: type in [float16, float32] = float32";
};

struct NonMaxSuppressionV3 : NonMaxSuppression {
  static constexpr auto signature =
      "NonMaxSuppressionV3(boxes: T, scores: T, max_output_size: int32, "
      "iou_threshold: T_threshold, score_threshold: T_threshold) -> (selected_indices: int32); "
      "T: type in [float16, float32] = float32; T_threshold: type in [float16, float32] = float32";
};

struct NonMaxSuppressionV4 : NonMaxSuppression {
  static constexpr auto signature =
      "NonMaxSuppressionV4(boxes: T, scores: T, const max_output_size: int32, "
      "iou_threshold: T_threshold, score_threshold: T_threshold) -> (selected_indices: int32, "
      "valid_outputs: int32); T: type in [float16, float32] = float32; "
      "T_threshold: type in [float16, float32] = float32; pad_to_max_output_size: bool = false";
};

struct NonMaxSuppressionV5 : NonMaxSuppression {
  static constexpr auto signature =
      "NonMaxSuppressionV5(boxes: T, scores: T, const max_output_size: int32, iou_threshold: T, "
      "score_threshold: T, soft_nms_sigma: T) -> (selected_indices: int32, selected_scores: T, "
      "valid_outputs: int32); T: type in [float16, float32] = float32; "
      "pad_to_max_output_size: bool = false";
};

struct NonMaxSuppressionWithOverlaps : Suppression {
  static constexpr auto signature =
      "NonMaxSuppressionWithOverlaps(overlaps: float32, scores: float32, max_output_size: int32, "
      "overlap_threshold: float32, score_threshold: float32) -> (selected_indices: int32)";

  static Shape shape(const Site& site, const Fact& overlaps, const Fact& scores) {
    const int64_t count = with_rank(scores.shape, 1, "scores")[0];
    merge(overlaps.shape, {count, count}, "the shapes of overlaps and of all pairs of scores");
    check_scalars(site);
    return {kUnknown};
  }
  void run(Call& c, const Tensor& overlaps, const Tensor& scores) const {
    const int64_t count = scores.size();
    give(c, selection(c).pick(c, scores.data<float>(), count, 1, [&](int64_t i, int64_t j) {
      return overlaps.data<float>()[(i * count) + j];
    }));
  }
};

// Suppresses within each class of each image, and keeps the best over all classes.
struct CombinedNonMaxSuppression : Suppression {
  static constexpr auto signature =
      "CombinedNonMaxSuppression(boxes: float32, scores: float32, "
      "const max_output_size_per_class: int32, const max_total_size: int32, "
      "iou_threshold: float32, score_threshold: float32) -> (nmsed_boxes: float32, "
      "nmsed_scores: float32, nmsed_classes: float32, valid_detections: int32); "
      "pad_per_class: bool = false; clip_boxes: bool = true";

  Shapes shape(const Site& site, const Fact& boxes, const Fact& scores, const Fact& per_class,
               const Fact& total) const {
    const Shape table = with_rank(scores.shape, 3, "scores");
    const Shape all = merge(boxes.shape, {table[0], table[1], kUnknown, 4},
                            "the shapes of boxes and of those that the scores call for");
    if (all[2] != 1) merge_dims(all[2], table[2], "the numbers of classes");
    check_scalars(site);
    require(per_class.as_int().value_or(1) > 0 && total.as_int().value_or(1) > 0,
            "max_output_size_per_class and max_total_size must be positive");
    int64_t size = total.as_int().value_or(kUnknown);
    // An unknown is less than any size, and so wins.
    if (attr<bool>("pad_per_class")) {
      size = std::min(size, mul_dims(per_class.as_int().value_or(kUnknown), table[2]));
    }
    return {{all[0], size, 4}, {all[0], size}, {all[0], size}, {all[0]}};
  }
  void run(Call& c, const Tensor& boxes, const Tensor& scores) const {
    const Selection rule{to_int(c.input(2)), number(c, 4), number(c, 5)};
    rule.check();
    for (int i = 0; i < 4; ++i) fill_zeros(c.output(i));
    if (scores.size() == 0) return;
    const int64_t count = scores.dim(1);
    const int64_t classes = scores.dim(2);
    const int64_t variants = boxes.dim(2);
    const auto box = [&](int64_t image, int64_t label, int64_t index) {
      return boxes.data<float>() +
             (4 * ((((image * count) + index) * variants) + (label % variants)));
    };
    std::vector<std::vector<Candidate>> picks(scores.dim(0) * classes);
    parallel_for(std::ssize(picks), 20 * count, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t image = task / classes;
        const int64_t label = task % classes;
        const float* first = box(image, label, 0);
        picks[task] = rule.pick(c, scores.data<float>() + (image * count * classes) + label, count,
                                classes, [&](int64_t i, int64_t j) {
                                  return intersection_over_union(first + (4 * variants * i),
                                                                 first + (4 * variants * j));
                                });
      }
    });

    const bool clips = attr<bool>("clip_boxes");
    const int64_t size = c.site().shape(1)[1];
    for (int64_t image = 0; image < scores.dim(0); ++image) {
      std::vector<std::pair<int64_t, Candidate>> found;
      for (int64_t label = 0; label < classes; ++label) {
        for (const Candidate& pick : picks[(image * classes) + label])
          found.emplace_back(label, pick);
      }
      std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) {
        return a.second.score > b.second.score;
      });
      found.resize(std::min(size, std::ssize(found)));
      c.out<int32_t>(3)[image] = static_cast<int32_t>(found.size());
      int64_t at = image * size;
      for (const auto& [label, pick] : found) {
        const float* corners = box(image, label, pick.index);
        std::transform(corners, corners + 4, c.out<float>(0) + (4 * at),
                       [clips](float x) { return clips ? std::clamp(x, 0.0F, 1.0F) : x; });
        c.out<float>(1)[at] = pick.score;
        c.out<float>(2)[at++] = static_cast<float>(label);
      }
    }
  }
};

}  // namespace

OpTable suppression_ops() {
  return table<NonMaxSuppression, NonMaxSuppressionV2, NonMaxSuppressionV3, NonMaxSuppressionV4,
               NonMaxSuppressionV5, NonMaxSuppressionWithOverlaps, CombinedNonMaxSuppression>;
}

}  // namespace tailrace
