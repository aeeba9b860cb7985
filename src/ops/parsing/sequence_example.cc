// SequenceExample messages to tensors: a context, which is like an Example, and lists of features.

#include <algorithm>

#include "ops/parsing/features.h"

namespace tailrace {
namespace {

// The sparse, dense and ragged keys of one of the two maps.
using KeySets = std::array<Keys, 3>;

Ints steps_of(const Column& column) {
  Ints steps;
  const Ints& groups = column.groups();
  for (size_t i = 1; i < groups.size(); ++i) steps.push_back(groups[i] - groups[i - 1]);
  return steps;
}

// Shorter sequences end in zeros or empty strings.
Tensor dense_steps(const Column& column, const Shape& batch, const Shape& step) {
  const int64_t width = step.elements();
  for (int64_t i = 0; i < column.rows(); ++i) {
    require(column.length(i) == width, "a step of the feature list '{}' has {} values for shape {}",
            column.key(), column.length(i), step);
  }
  const Ints steps = steps_of(column);
  const int64_t most = steps.empty() ? 0 : *std::max_element(steps.begin(), steps.end());
  const Tensor values = column.values();
  Tensor result(values.dtype(), batch + Shape{most} + step);
  for (int64_t i = 0; i < std::ssize(steps); ++i) {
    copy_elements(values, column.groups()[i] * width, result, i * most * width, steps[i] * width);
  }
  return result;
}

struct SequenceParser : Op {
  std::array<DTypeList, 3> context_types = {attr<DTypeList>("context_sparse_types"),
                                            attr<DTypeList>("Tcontext_dense"),
                                            attr<DTypeList>("context_ragged_value_types", {})};
  std::array<DTypeList, 3> list_types = {attr<DTypeList>("feature_list_sparse_types"),
                                         attr<DTypeList>("feature_list_dense_types"),
                                         attr<DTypeList>("feature_list_ragged_value_types", {})};
  Shapes context_shapes = attr<Shapes>("context_dense_shapes");
  Shapes step_shapes = attr<Shapes>("feature_list_dense_shapes");

  void check() const {
    const auto count = [&](std::string_view name) -> size_t { return attr<int64_t>(name); };
    const auto length = [&](std::string_view name) { return attr<DTypeList>(name, {}).size(); };
    check_counts("sparse context", {context_types[0].size(), count("Ncontext_sparse")});
    check_counts("dense context", {context_types[1].size(), context_shapes.size()});
    check_counts("ragged context", {context_types[2].size(), length("context_ragged_split_types")});
    check_counts("sparse list", {list_types[0].size(), count("Nfeature_list_sparse")});
    check_counts("dense list",
                 {list_types[1].size(), step_shapes.size(), count("Nfeature_list_dense")});
    check_counts("ragged list", {list_types[2].size(), length("feature_list_ragged_split_types")});
    for (const Shapes* shapes : {&context_shapes, &step_shapes}) {
      for (const Shape& shape : *shapes) {
        require(shape.is_known(), "the shape {} of a dense feature is not wholly known", shape);
      }
    }
  }
  Shapes shapes_for(const Shape& batch) const {
    Shapes shapes =
        feature_shapes(batch, context_types[0].size(), context_shapes, context_types[2].size());
    add_sparse_shapes(shapes, list_types[0].size(), add_dims(batch.rank(), 2));
    for (const Shape& step : step_shapes) shapes.push_back(batch + Shape{kUnknown} + step);
    shapes.insert(shapes.end(), step_shapes.size(), batch);
    for (const int64_t size : {kUnknown, add_dims(batch.elements(), 1), kUnknown}) {
      shapes.insert(shapes.end(), list_types[2].size(), {size});
    }
    return shapes;
  }
  static Columns columns_for(const KeySets& keys, const std::array<DTypeList, 3>& types) {
    return {Columns::of(keys[0], types[0]), Columns::of(keys[1], types[1]),
            Columns::of(keys[2], types[2])};
  }
  // `may_be_missing` names dense feature lists.
  void parse(Call& c, const KeySets& context_keys, const KeySets& list_keys,
             const Keys& may_be_missing, Tensors defaults) const {
    const Tensor& serialized = c.input(0);
    const Shape& batch = serialized.shape();
    Columns context = columns_for(context_keys, context_types);
    Columns lists = columns_for(list_keys, list_types);
    context.read(serialized, Columns::Map::kFeatures, [](size_t /*column*/) {});
    lists.read(serialized, Columns::Map::kFeatureLists, [&](size_t column) {
      const std::string_view key = lists.dense[column].key();
      require(std::count(may_be_missing.begin(), may_be_missing.end(), key) > 0,
              "the feature list '{}' is missing, and is not one that is assumed empty", key);
    });

    OutputWriter out{c};
    add_features(out, context, batch, context_shapes, defaults);
    add_sparse(out, lists.sparse, batch, true);
    for (size_t i = 0; i < step_shapes.size(); ++i) {
      out.add(dense_steps(lists.dense[i], batch, step_shapes[i]));
    }
    if (out.next == c.num_outputs()) return;
    for (const Column& column : lists.dense) out.add(Tensor::of(batch, steps_of(column)));
    for (const Column& column : lists.ragged) out.add(column.values());
    for (const Column& column : lists.ragged) out.add(column.groups());
    for (const Column& column : lists.ragged) out.add(column.splits());
  }
};

struct ParseSingleSequenceExample : SequenceParser {
  static constexpr auto signature =
      "ParseSingleSequenceExample(serialized: string, "
      "feature_list_dense_missing_assumed_empty: string, "
      "context_sparse_keys: Ncontext_sparse * string, "
      "context_dense_keys: Ncontext_dense * string, "
      "feature_list_sparse_keys: Nfeature_list_sparse * string, "
      "feature_list_dense_keys: Nfeature_list_dense * string, "
      "context_dense_defaults: Tcontext_dense, debug_name: string) "
      "-> (context_sparse_indices: Ncontext_sparse * int64, "
      "context_sparse_values: context_sparse_types, "
      "context_sparse_shapes: Ncontext_sparse * int64, context_dense_values: Tcontext_dense, "
      "feature_list_sparse_indices: Nfeature_list_sparse * int64, "
      "feature_list_sparse_values: feature_list_sparse_types, "
      "feature_list_sparse_shapes: Nfeature_list_sparse * int64, "
      "feature_list_dense_values: feature_list_dense_types); Ncontext_sparse: int >= 0 = 0; "
      "Ncontext_dense: int >= 0 = 0; Nfeature_list_sparse: int >= 0 = 0; "
      "Nfeature_list_dense: int >= 0 = 0; "
      "context_sparse_types: list(type) in [float32, int64, string] >= 0 = []; "
      "Tcontext_dense: list(type) in [float32, int64, string] >= 0 = []; "
      "feature_list_dense_types: list(type) in [float32, int64, string] >= 0 = []; "
      "context_dense_shapes: list(shape) >= 0 = []; "
      "feature_list_sparse_types: list(type) in [float32, int64, string] >= 0 = []; "
      "feature_list_dense_shapes: list(shape) >= 0 = []";

  Shapes shape(const Site& site, const Fact& serialized, const Fact& may_be_missing) const {
    for (const int input : {2, 3, 4, 5, 7}) {
      for (const Fact& text : site.argument(input)) with_rank(text.shape, 0, "a key or name");
    }
    with_rank(may_be_missing.shape, 1, "feature_list_dense_missing_assumed_empty");
    return shapes_for(with_rank(serialized.shape, 0, "serialized"));
  }
  void run(Call& c) const {
    const auto keys = [&](int input) { return keys_in(c.argument(input)); };
    parse(c, {keys(2), keys(3)}, {keys(4), keys(5)}, keys(1), c.argument(6));
  }
};

struct ParseSequenceExample : SequenceParser {
  static constexpr auto signature =
      "ParseSequenceExample(serialized: string, debug_name: string, "
      "context_dense_defaults: Tcontext_dense) "
      "-> (context_sparse_indices: Ncontext_sparse * int64, "
      "context_sparse_values: context_sparse_types, "
      "context_sparse_shapes: Ncontext_sparse * int64, context_dense_values: Tcontext_dense, "
      "feature_list_sparse_indices: Nfeature_list_sparse * int64, "
      "feature_list_sparse_values: feature_list_sparse_types, "
      "feature_list_sparse_shapes: Nfeature_list_sparse * int64, "
      "feature_list_dense_values: feature_list_dense_types, "
      "feature_list_dense_lengths: Nfeature_list_dense * int64); "
      "feature_list_dense_missing_assumed_empty: list(string) >= 0; "
      "context_sparse_keys: list(string) >= 0; context_dense_keys: list(string) >= 0; "
      "feature_list_sparse_keys: list(string) >= 0; feature_list_dense_keys: list(string) >= 0; "
      "Ncontext_sparse: int >= 0 = 0; Ncontext_dense: int >= 0 = 0; "
      "Nfeature_list_sparse: int >= 0 = 0; Nfeature_list_dense: int >= 0 = 0; "
      "context_sparse_types: list(type) in [float32, int64, string] >= 0 = []; "
      "Tcontext_dense: list(type) in [float32, int64, string] >= 0 = []; "
      "feature_list_dense_types: list(type) in [float32, int64, string] >= 0 = []; "
      "context_dense_shapes: list(shape) >= 0 = []; "
      "feature_list_sparse_types: list(type) in [float32, int64, string] >= 0 = []; "
      "feature_list_dense_shapes: list(shape) >= 0 = []";

  Shapes shape(const Fact& serialized, const Fact& names) const {
    with_rank(names.shape, 1, "debug_name");
    return shapes_for(with_rank(serialized.shape, 1, "serialized"));
  }
  void run(Call& c) const {
    const auto keys = [&](std::string_view name) {
      return keys_in(attr<std::vector<std::string>>(name));
    };
    parse(c, {keys("context_sparse_keys"), keys("context_dense_keys")},
          {keys("feature_list_sparse_keys"), keys("feature_list_dense_keys")},
          keys("feature_list_dense_missing_assumed_empty"), c.argument(2));
  }
};

struct ParseSequenceExampleV2 : SequenceParser {
  static constexpr auto signature =
      "ParseSequenceExampleV2(serialized: string, debug_name: string, "
      "context_sparse_keys: string, context_dense_keys: string, context_ragged_keys: string, "
      "feature_list_sparse_keys: string, feature_list_dense_keys: string, "
      "feature_list_ragged_keys: string, feature_list_dense_missing_assumed_empty: bool, "
      "context_dense_defaults: Tcontext_dense) "
      "-> (context_sparse_indices: Ncontext_sparse * int64, "
      "context_sparse_values: context_sparse_types, "
      "context_sparse_shapes: Ncontext_sparse * int64, context_dense_values: Tcontext_dense, "
      "context_ragged_values: context_ragged_value_types, "
      "context_ragged_row_splits: context_ragged_split_types, "
      "feature_list_sparse_indices: Nfeature_list_sparse * int64, "
      "feature_list_sparse_values: feature_list_sparse_types, "
      "feature_list_sparse_shapes: Nfeature_list_sparse * int64, "
      "feature_list_dense_values: feature_list_dense_types, "
      "feature_list_dense_lengths: Nfeature_list_dense * int64, "
      "feature_list_ragged_values: feature_list_ragged_value_types, "
      "feature_list_ragged_outer_splits: feature_list_ragged_split_types, "
      "feature_list_ragged_inner_splits: feature_list_ragged_split_types); "
      "Ncontext_sparse: int >= 0 = 0; "
      "Tcontext_dense: list(type) in [float32, int64, string] >= 0 = []; "
      "context_sparse_types: list(type) in [float32, int64, string] >= 0 = []; "
      "context_ragged_value_types: list(type) in [float32, int64, string] >= 0 = []; "
      "context_ragged_split_types: list(type) in [int32, int64] >= 0 = []; "
      "context_dense_shapes: list(shape) >= 0 = []; Nfeature_list_sparse: int >= 0 = 0; "
      "Nfeature_list_dense: int >= 0 = 0; "
      "feature_list_dense_types: list(type) in [float32, int64, string] >= 0 = []; "
      "feature_list_sparse_types: list(type) in [float32, int64, string] >= 0 = []; "
      "feature_list_ragged_value_types: list(type) in [float32, int64, string] >= 0 = []; "
      "feature_list_ragged_split_types: list(type) in [int32, int64] >= 0 = []; "
      "feature_list_dense_shapes: list(shape) >= 0 = []";

  Shapes shape(const Fact& serialized) const {
    return shapes_for(with_rank_at_most(serialized.shape, 1, "serialized"));
  }
  void run(Call& c) const {
    const auto keys = [&](int input) { return keys_in(c.argument(input)); };
    const Keys dense = keys(6);
    const std::span<const bool> is_optional = c.input(8).values<bool>();
    require(is_optional.size() == dense.size(),
            "feature_list_dense_missing_assumed_empty has {} flags for {} keys", is_optional.size(),
            dense.size());
    Keys may_be_missing;
    for (size_t i = 0; i < dense.size(); ++i) {
      if (is_optional[i]) may_be_missing.push_back(dense[i]);
    }
    parse(c, {keys(2), keys(3), keys(4)}, {keys(5), dense, keys(7)}, may_be_missing, c.argument(9));
  }
};

}  // namespace

OpTable sequence_example_ops() {
  return table<ParseSingleSequenceExample, ParseSequenceExample, ParseSequenceExampleV2>;
}

}  // namespace tailrace
