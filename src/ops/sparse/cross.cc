// Feature crosses: every combination of one feature from each column, joined or hashed.

#include <farmhash.h>
#include <highwayhash/c_bindings.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "ops/sparse/ragged_tensor.h"
#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

// The features of each row of a batch, which are strings or int64s.
struct Column {
  static Column dense(const Tensor& matrix) {
    with_rank(matrix.shape(), 2, "a dense column");
    return {RaggedTensor::uniform_splits(matrix.shape())[0], matrix, true};
  }
  static Column sparse(const Tensor& indices, const Tensor& values, const Tensor& dims) {
    merge_dims(entries_shape(Fact(indices), Fact(values), Fact(dims))[1], 2,
               "a column's rank and 2");
    const SparseTensor given = SparseTensor::of(indices, values, dims);
    const Positions rows = given.positions.projected({0});
    rows.check_inside(given.dims);
    Ints ends(add_dims(given.dims[0], 1));
    for (const int64_t row : rows.flat) ++ends[row + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    return {ends, gathered(values, rows.order())};
  }
  static Column ragged(const Tensor& values, const Tensor& splits) {
    return {read_splits(splits, with_rank(values.shape(), 1, "a ragged column's values")[0]),
            values};
  }

  bool is_text() const { return values.dtype() == kString; }
  std::string text(int64_t feature) const {
    return is_text() ? std::string(values.data<String>()[feature].view())
                     : std::to_string(values.data<int64_t>()[feature]);
  }
  uint64_t number(int64_t feature) const {
    if (!is_text()) return values.data<int64_t>()[feature];
    const std::string_view bytes = values.data<String>()[feature];
    return util::Fingerprint64(bytes.data(), bytes.size());
  }

  Ints ends;
  Tensor values;
  bool is_dense = false;
};

// TensorFlow's way to combine two fingerprints, which is a round of MurmurHash64A.
uint64_t chained(uint64_t first, uint64_t second) {
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto mixed = [](uint64_t x) { return x ^ (x >> 47U); };
  const uint64_t both =
      (first ^ kMultiplier ^ (mixed(second * kMultiplier) * kMultiplier)) * kMultiplier;
  return mixed(mixed(both) * kMultiplier);
}

class Crosses {
 public:
  Crosses(const Call& c, std::vector<Column> columns) : call_(&c), columns_(std::move(columns)) {
    const size_t splits = columns_.empty() ? 1 : columns_[0].ends.size();
    for (const Column& column : columns_) {
      require(column.ends.size() == splits, "the columns have {} and {} rows", splits - 1,
              column.ends.size() - 1);
    }
    for (size_t row = 0; row + 1 < splits; ++row) {
      int64_t count = 1;
      for (const Column& column : columns_)
        count = checked_mul(count, column.ends[row + 1] - column.ends[row]);
      ends_.push_back(checked_add(ends_.back(), count));
    }
  }

  const Ints& ends() const { return ends_; }

  Tensor joined_by(std::string_view separator) const {
    Tensor result = uninitialized(kString, {ends_.back()});
    for_each([&](int64_t cross, const Ints& features) {
      std::string text = columns_[0].text(features[0]);
      for (size_t i = 1; i < columns_.size(); ++i)
        text.append(separator).append(columns_[i].text(features[i]));
      result.data<String>()[cross] = text;
    });
    return result;
  }

  // Without a key, the chain starts at the first feature's hash.
  Tensor hashed(std::optional<uint64_t> key, int64_t buckets,
                FunctionRef<uint64_t(const Column&, int64_t)> hash_of) const {
    const uint64_t modulus = buckets > 0 ? buckets : std::numeric_limits<int64_t>::max();
    Tensor result = uninitialized(kInt64, {ends_.back()});
    for_each([&](int64_t cross, const Ints& features) {
      uint64_t hash = key.value_or(0);
      for (size_t i = 0; i < columns_.size(); ++i) {
        const uint64_t own = hash_of(columns_[i], features[i]);
        hash = i == 0 && !key ? own : chained(hash, own);
      }
      result.data<int64_t>()[cross] = static_cast<int64_t>(hash % modulus);
    });
    return result;
  }

  // As the attributes of SparseCross and RaggedCross say.
  Tensor values_for(const Op& op) const {
    if (!op.attr<bool>("hashed_output")) return joined_by("_X_");
    return hashed(op.attr<int64_t>("hash_key"), op.attr<int64_t>("num_buckets"),
                  [](const Column& column, int64_t feature) { return column.number(feature); });
  }

  SparseTensor as_sparse(Tensor values) const {
    SparseTensor result{Positions(2), std::move(values), {std::ssize(ends_) - 1, 0}};
    for (int64_t row = 0; row < result.dims[0]; ++row) {
      const int64_t count = ends_[row + 1] - ends_[row];
      for (int64_t i = 0; i < count; ++i) result.positions.push_back(std::array{row, i});
      result.dims[1] = std::max(result.dims[1], count);
    }
    return result;
  }

 private:
  // The last column's feature changes fastest.
  void for_each(FunctionRef<void(int64_t, const Ints&)> visit) const {
    constexpr int64_t kBetweenChecks = 4096;
    Ints features(columns_.size());
    for (size_t row = 0; row + 1 < ends_.size(); ++row) {
      for (int64_t cross = ends_[row]; cross < ends_[row + 1]; ++cross) {
        if (cross % kBetweenChecks == 0) call_->check_interrupt();
        int64_t rest = cross - ends_[row];
        for (size_t i = columns_.size(); i-- > 0;) {
          const Ints& ends = columns_[i].ends;
          features[i] = ends[row] + (rest % (ends[row + 1] - ends[row]));
          rest /= ends[row + 1] - ends[row];
        }
        visit(cross, features);
      }
    }
  }

  const Call* call_;
  std::vector<Column> columns_;
  Ints ends_{0};
};

// The columns that the signature's inputs from number `first` on give: sparse ones, and then dense.
std::vector<Column> sparse_and_dense_columns(const Call& c, int first) {
  const Tensors indices = c.argument(first);
  const Tensors values = c.argument(first + 1);
  merge_dims(indices.size(), values.size(), "the numbers of sparse indices and values");
  std::vector<Column> columns;
  columns.reserve(indices.size());
  for (int i = 0; i < indices.size(); ++i) {
    columns.push_back(Column::sparse(indices[i], values[i], c.argument(first + 2)[i]));
  }
  for (const Tensor& matrix : c.argument(first + 3)) columns.push_back(Column::dense(matrix));
  return columns;
}

void check_output_type(const Op& op, std::string_view name) {
  const DType wanted = op.attr<bool>("hashed_output") ? kInt64 : kString;
  require(op.attr<DType>(name) == wanted, "{} must be {} for this hashed_output", name, wanted);
}

struct SparseCrossing : Op {
  static Shapes shape() { return sparse_shapes(2); }
  static Grads gradient() { return {}; }
};

struct SparseCross : SparseCrossing {
  static constexpr auto signature =
      "SparseCross(indices: N * int64, values: sparse_types, shapes: N * int64, "
      "dense_inputs: dense_types) -> (output_indices: int64, output_values: out_type, "
      "output_shape: int64); N: int >= 0; hashed_output: bool; num_buckets: int >= 0; "
      "hash_key: int; sparse_types: list(type) in [int64, string] >= 0; "
      "dense_types: list(type) in [int64, string] >= 0; out_type: type in [int64, string]; "
      "internal_type: type in [int64, string]";

  void check() const { check_output_type(*this, "out_type"); }
  void run(Call& c) const {
    const Crosses crosses(c, sparse_and_dense_columns(c, 0));
    crosses.as_sparse(crosses.values_for(*this)).output_to(c);
  }
};

struct SparseCrossV2 : SparseCrossing {
  static constexpr auto signature =
      "SparseCrossV2(indices: N * int64, values: sparse_types, shapes: N * int64, "
      "dense_inputs: dense_types, sep: string) -> (output_indices: int64, output_values: string, "
      "output_shape: int64); N: int >= 0; sparse_types: list(type) in [int64, string] >= 0; "
      "dense_types: list(type) in [int64, string] >= 0";

  static void run(Call& c) {
    const Crosses crosses(c, sparse_and_dense_columns(c, 0));
    crosses.as_sparse(crosses.joined_by(c.argument(4)[0].item<String>())).output_to(c);
  }
};

struct SparseCrossHashed : SparseCrossing {
  static constexpr auto signature =
      "SparseCrossHashed(indices: N * int64, values: sparse_types, shapes: N * int64, "
      "dense_inputs: dense_types, num_buckets: int64, strong_hash: bool, "
      "salt: int64) -> (output_indices: int64, output_values: int64, output_shape: int64); "
      "N: int >= 0; sparse_types: list(type) in [int64, string] >= 0; "
      "dense_types: list(type) in [int64, string] >= 0";

  static void run(Call& c) {
    const bool is_strong = c.argument(5)[0].item<bool>();
    const Ints salt = to_ints(c.argument(6)[0]);
    require(salt.size() == 2, "the salt must have 2 elements, but has {}", salt.size());
    const std::array key{static_cast<uint64_t>(salt[0]), static_cast<uint64_t>(salt[1])};
    const auto hash_of = [&](const Column& column, int64_t feature) -> uint64_t {
      if (!is_strong && (column.is_text() || column.is_dense)) return column.number(feature);
      // TensorFlow hashes only the low four bytes of an integer.
      const std::string_view bytes =
          column.is_text()
              ? column.values.data<String>()[feature].view()
              : std::string_view(
                    reinterpret_cast<const char*>(column.values.data<int64_t>() + feature), 4);
      return is_strong ? SipHashC(key.data(), bytes.data(), bytes.size())
                       : util::Fingerprint64(bytes.data(), bytes.size());
    };
    const Crosses crosses(c, sparse_and_dense_columns(c, 0));
    crosses.as_sparse(crosses.hashed(std::nullopt, to_int(c.argument(4)[0]), hash_of)).output_to(c);
  }
};

struct RaggedCross : Op {
  static constexpr auto signature =
      "RaggedCross(ragged_values: ragged_values_types, ragged_row_splits: ragged_splits_types, "
      "sparse_indices: Nsparse * int64, sparse_values: sparse_values_types, "
      "sparse_shape: Nsparse * int64, "
      "dense_inputs: dense_types) -> (output_values: out_values_type, "
      "output_row_splits: out_row_splits_type); Nsparse: int >= 0; input_order: string; "
      "hashed_output: bool; num_buckets: int >= 0; hash_key: int; "
      "ragged_values_types: list(type) in [int64, string] >= 0; "
      "ragged_splits_types: list(type) in [int32, int64] >= 0; "
      "sparse_values_types: list(type) in [int64, string] >= 0; "
      "dense_types: list(type) in [int64, string] >= 0; out_values_type: type in [int64, "
      "string]; out_row_splits_type: type in [int32, int64]";

  void check() const { check_output_type(*this, "out_values_type"); }
  static Shape shape() { return {kUnknown}; }
  void run(Call& c, Tensors values, Tensors splits, Tensors sparse_indices) const {
    merge_dims(values.size(), splits.size(), "the numbers of ragged values and splits");
    const std::vector<Column> others = sparse_and_dense_columns(c, 2);
    const auto& order = attr<std::string>("input_order");
    require(
        order.size() == values.size() + others.size() &&
            std::ranges::count(order, 'R') == values.size() &&
            std::ranges::count(order, 'S') == sparse_indices.size() &&
            order.find_first_not_of("RSD") == std::string::npos,
        "input_order must have an R, S or D for each ragged, sparse and dense input, but is '{}'",
        order);
    std::vector<Column> columns;
    int ragged = 0;
    int sparse = 0;
    int dense = sparse_indices.size();
    for (const char kind : order) {
      if (kind == 'R') {
        columns.push_back(Column::ragged(values[ragged], splits[ragged]));
        ++ragged;
      } else {
        columns.push_back(others[kind == 'S' ? sparse++ : dense++]);
      }
    }
    const Crosses crosses(c, std::move(columns));
    c.set_output(0, crosses.values_for(*this));
    c.set_output(1, from_ints(crosses.ends(), c.site().dtype(1)));
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable cross_ops() { return table<SparseCross, SparseCrossV2, SparseCrossHashed, RaggedCross>; }

}  // namespace tailrace
