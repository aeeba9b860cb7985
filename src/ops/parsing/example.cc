// Example messages to tensors. The versions differ in where their keys come from.

#include "ops/parsing/features.h"

namespace tailrace {
namespace {

struct ExampleParser : Op {
  DTypeList sparse_types = attr<DTypeList>("sparse_types");
  DTypeList dense_types = attr<DTypeList>("Tdense");
  DTypeList ragged_types = attr<DTypeList>("ragged_value_types", {});
  Shapes dense_shapes = attr<Shapes>("dense_shapes");

  void check() const {
    const size_t sparse = attr<int64_t>("num_sparse", attr<int64_t>("Nsparse", 0));
    check_counts("sparse", {sparse, sparse_types.size()});
    check_counts("dense", {dense_types.size(), dense_shapes.size()});
    check_counts("ragged", {ragged_types.size(), attr<DTypeList>("ragged_split_types", {}).size()});
  }
  Shapes shapes_for(const Shape& batch) const {
    return feature_shapes(batch, sparse_types.size(), dense_shapes, ragged_types.size());
  }
  static void check_names(const Tensor& serialized, const Tensor& names) {
    require(names.size() == 0 || names.shape() == serialized.shape(),
            "names has shape {}, but serialized has shape {}", names.shape(), serialized.shape());
  }
  void parse(Call& c, const Keys& sparse, const Keys& dense, const Keys& ragged,
             Tensors defaults) const {
    Columns columns{Columns::of(sparse, sparse_types), Columns::of(dense, dense_types),
                    Columns::of(ragged, ragged_types)};
    columns.read(c.input(0), Columns::Map::kFeatures, [](size_t /*column*/) {});
    OutputWriter out{c};
    add_features(out, columns, c.input(0).shape(), dense_shapes, defaults);
  }
};

struct ParseExample : ExampleParser {
  static constexpr auto signature =
      "ParseExample(serialized: string, names: string, sparse_keys: Nsparse * string, "
      "dense_keys: Ndense * string, dense_defaults: Tdense) -> (sparse_indices: Nsparse * int64, "
      "sparse_values: sparse_types, sparse_shapes: Nsparse * int64, dense_values: Tdense); "
      "Nsparse: int >= 0; Ndense: int >= 0; "
      "sparse_types: list(type) in [float32, int64, string] >= 0; "
      "Tdense: list(type) in [float32, int64, string] >= 0; dense_shapes: list(shape) >= 0";

  Shapes shape(const Fact& serialized, const Fact& names) const {
    with_rank(names.shape, 1, "names");
    return shapes_for(with_rank(serialized.shape, 1, "serialized"));
  }
  void run(Call& c, const Tensor& serialized, const Tensor& names, Tensors sparse, Tensors dense,
           Tensors defaults) const {
    check_names(serialized, names);
    parse(c, keys_in(sparse), keys_in(dense), {}, defaults);
  }
};

struct ParseExampleV2 : ExampleParser {
  static constexpr auto signature =
      "ParseExampleV2(serialized: string, names: string, sparse_keys: string, dense_keys: string, "
      "ragged_keys: string, dense_defaults: Tdense) -> (sparse_indices: num_sparse * int64, "
      "sparse_values: sparse_types, sparse_shapes: num_sparse * int64, dense_values: Tdense, "
      "ragged_values: ragged_value_types, ragged_row_splits: ragged_split_types); "
      "Tdense: list(type) in [float32, int64, string] >= 0; num_sparse: int >= 0; "
      "sparse_types: list(type) in [float32, int64, string] >= 0; "
      "ragged_value_types: list(type) in [float32, int64, string] >= 0; "
      "ragged_split_types: list(type) in [int32, int64] >= 0; dense_shapes: list(shape) >= 0";

  Shapes shape(const Fact& serialized) const {
    return shapes_for(with_rank_at_most(serialized.shape, 1, "serialized"));
  }
  void run(Call& c, const Tensor& serialized, const Tensor& names, Tensors sparse, Tensors dense,
           Tensors ragged, Tensors defaults) const {
    check_names(serialized, names);
    parse(c, keys_in(sparse), keys_in(dense), keys_in(ragged), defaults);
  }
};

struct ParseSingleExample : ExampleParser {
  static constexpr auto signature =
      "ParseSingleExample(serialized: string, dense_defaults: Tdense) "
      "-> (sparse_indices: num_sparse * int64, sparse_values: sparse_types, "
      "sparse_shapes: num_sparse * int64, dense_values: Tdense); num_sparse: int >= 0; "
      "sparse_keys: list(string) >= 0; dense_keys: list(string) >= 0; "
      "sparse_types: list(type) in [float32, int64, string] >= 0; "
      "Tdense: list(type) in [float32, int64, string] >= 0; dense_shapes: list(shape) >= 0";

  Shapes shape(const Fact& serialized) const {
    return shapes_for(with_rank(serialized.shape, 0, "serialized"));
  }
  void run(Call& c, const Tensor& /*serialized*/, Tensors defaults) const {
    parse(c, keys_in(attr<std::vector<std::string>>("sparse_keys")),
          keys_in(attr<std::vector<std::string>>("dense_keys")), {}, defaults);
  }
};

}  // namespace

OpTable example_ops() { return table<ParseExample, ParseExampleV2, ParseSingleExample>; }

}  // namespace tailrace
