// Longer strings from shorter ones.

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/string/text.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

struct Join : Op {
  std::string separator = attr<std::string>("separator");

  // Joins part(0) ... part(count - 1).
  template <class F>
  std::string join(int64_t count, const F& part) const {
    std::string text;
    for (int64_t i = 0; i < count; ++i) {
      if (i > 0) text += separator;
      text += std::string_view(part(i));
    }
    return text;
  }
  static Grads gradient() { return {}; }
};

struct StringJoin : Join {
  static constexpr auto signature =
      "StringJoin(inputs: N * string) -> (output: string); N: int >= 0; separator: string = ''";

  static Shape shape(Facts inputs) {
    Shape result = Shape::unknown();
    bool are_scalars = true;
    for (const Fact& input : inputs) {
      if (input.rank() > 0) result = merge(result, input.shape, "the inputs that are not scalars");
      are_scalars = are_scalars && input.rank() == 0;
    }
    return are_scalars ? Shape() : result;
  }
  void run(Call& c, Tensors inputs) const {
    const std::span<String> out = c.output().values<String>();
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = join(inputs.size(), [&](int64_t k) {
        return inputs[k].data<String>()[inputs[k].rank() == 0 ? 0 : i].view();
      });
    }
  }
};

struct ReduceJoin : Join {
  static constexpr auto signature =
      "ReduceJoin(inputs: string, const reduction_indices: int32) -> (output: string); "
      "keep_dims: bool = false; separator: string = ''";
  bool keep_dims = attr<bool>("keep_dims");

  // The axes that stay, and then those that are joined, of which the first named varies fastest.
  static Ints order(const Ints& axes, int rank) {
    Ints result;
    for (int axis = 0; axis < rank; ++axis) result.push_back(axis);
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const auto kept_end = result.end() - (axis - axes.rbegin());
      const auto found = std::find(result.begin(), kept_end, normalize_axis(*axis, rank));
      require(found != kept_end, "the axis {} is named twice", *axis);
      std::rotate(found, found + 1, result.end());
    }
    return result;
  }
  Shape shape(const Fact& input, const Fact& indices) const {
    with_rank_at_most(indices.shape, 1, "reduction_indices");
    const std::optional<Ints> axes = indices.as_ints();
    if (!axes || input.rank() < 0) return Shape::unknown(keep_dims ? input.rank() : kUnknown);
    const Ints permutation = order(*axes, input.rank());
    Shape result = keep_dims ? input.shape : Shape();
    if (keep_dims) {
      for (const int64_t axis : *axes) result.set(static_cast<int>(axis), 1);
    } else {
      for (size_t i = 0; i < permutation.size() - axes->size(); ++i) {
        result.push_back(input.shape[static_cast<int>(permutation[i])]);
      }
    }
    return result;
  }
  void run(Call& c, const Tensor& input, const Tensor& indices) const {
    const Tensor ordered = transposed(input, order(to_ints(indices), input.rank()));
    const String* parts = ordered.data<String>();
    for (String& out : c.output().values<String>()) {
      const int64_t count = input.size() / c.output().size();
      out = join(count, [&](int64_t i) { return parts[i].view(); });
      parts += count;
    }
  }
};

struct UnsortedSegmentJoin : Join {
  static constexpr auto signature =
      "UnsortedSegmentJoin(inputs: string, segment_ids: Tindices, "
      "const num_segments: Tnumsegments) -> (output: string); separator: string = ''; "
      "Tindices: type in [int32, int64]; Tnumsegments: type in [int32, int64] = int32";

  static Shape shape(const Fact& input, const Fact& ids, const Fact& segments) {
    with_rank(segments.shape, 0, "num_segments");
    const std::optional<int64_t> count = segments.as_int();
    require(count.value_or(0) >= 0, "num_segments is {}", count.value_or(0));
    if (input.rank() < 0 || ids.rank() < 0) return Shape::unknown();
    with_rank_at_least(input.shape, ids.rank(), "inputs");
    merge(subshape(input.shape, 0, ids.rank()), ids.shape,
          "segment_ids and the inputs' first axes");
    return Shape{count.value_or(kUnknown)} + subshape(input.shape, ids.rank());
  }
  void run(Call& c, const Tensor& input, const Tensor& ids) const {
    Tensor& result = c.output();
    const int64_t width = product(result.shape(), 1);
    std::vector<std::string> texts(result.size());
    const String* part = input.data<String>();
    for (const int64_t id : to_ints(ids)) {
      require(id >= 0 && id < result.dim(0), "the segment {} is not in [0, {})", id, result.dim(0));
      for (int64_t i = id * width; i < (id + 1) * width; ++i) {
        // As in TensorFlow, empty strings at the start of a segment get no separator.
        if (!texts[i].empty()) texts[i] += separator;
        texts[i] += part++->view();
      }
    }
    std::copy(texts.begin(), texts.end(), result.data<String>());
  }
};

struct StringNGrams : Join {
  static constexpr auto signature =
      "StringNGrams(data: string, data_splits: Tsplits) -> (ngrams: string, "
      "ngrams_splits: Tsplits); separator: string; ngram_widths: list(int) >= 0; "
      "left_pad: string; right_pad: string; pad_width: int; preserve_short_sequences: bool; "
      "Tsplits: type in [int32, int64] = int64";
  Ints widths = attr<Ints>("ngram_widths");
  int64_t pad_width = attr<int64_t>("pad_width");
  bool preserves = attr<bool>("preserve_short_sequences");
  std::string left_pad = attr<std::string>("left_pad");
  std::string right_pad = attr<std::string>("right_pad");

  void check() const {
    for (const int64_t width : widths) {
      require(width > 0 && width <= INT32_MAX, "an n-gram cannot have width {}", width);
    }
    require(pad_width <= INT32_MAX, "pad_width cannot be {}", pad_width);
  }
  static Shapes shape(const Fact& data, const Fact& splits) {
    with_rank(data.shape, 1, "data");
    return {{kUnknown}, with_rank(splits.shape, 1, "data_splits")};
  }
  void add_grams(Call& c, std::span<const String> words, int64_t width,
                 std::vector<String>& grams) const {
    const int64_t count = std::ssize(words);
    const int64_t pad = pad_width < 0 ? width - 1 : std::min(pad_width, width - 1);
    for (int64_t start = -pad; start + width <= count + pad; ++start) {
      c.check_interrupt();
      grams.emplace_back(join(width, [&](int64_t i) -> std::string_view {
        if (start + i < 0) return left_pad;
        return start + i < count ? words[start + i].view() : right_pad;
      }));
    }
  }
  void run(Call& c, const Tensor& data, const Tensor& data_splits) const {
    const Ints splits = to_ints(data_splits);
    require(splits.empty() || (splits[0] == 0 && splits.back() == data.size() &&
                               std::is_sorted(splits.begin(), splits.end())),
            "data_splits must rise from 0 to {}, but is {}", data.size(), data_splits);
    std::vector<String> grams;
    Ints ends(splits.size());
    for (size_t i = 1; i < splits.size() && data.size() > 0; ++i) {
      const auto words = data.values<String>().subspan(splits[i - 1], splits[i] - splits[i - 1]);
      for (const int64_t width : widths) add_grams(c, words, width, grams);
      if (preserves && !words.empty() && std::ssize(grams) == ends[i - 1]) {
        require(pad_width >= 0, "preserving a short sequence needs a pad_width of 0 or more");
        add_grams(c, words, std::ssize(words) + (2 * pad_width), grams);
      }
      ends[i] = std::ssize(grams);
    }
    std::move(grams.begin(), grams.end(), c.allocate(0, {std::ssize(grams)}).data<String>());
    c.set_output(1, from_ints(ends, data_splits.dtype()));
  }
};

}  // namespace

OpTable string_join_ops() {
  return table<StringJoin, ReduceJoin, UnsortedSegmentJoin, StringNGrams>;
}

}  // namespace tailrace
