#pragma once

#include <optional>

#include "graph/op.h"

// Reading the features of serialized Example and SequenceExample messages into tensors. The
// messages are read in place, since building their maps would take most of a small model's run.
// Malformed bytes throw INVALID_ARGUMENT.

namespace tailrace {

using Keys = std::vector<std::string_view>;
using DTypeList = std::vector<DType>;

/// The values that one key has in a run of Feature messages, a row for each.
class Column {
 public:
  Column(std::string_view key, DType dtype) : key_(key), dtype_(dtype) {}

  /// Adds a row. The column points into `feature`, which is empty for a missing one.
  void add(std::string_view feature);
  /// Adds a group: a row for each step of a FeatureList.
  void add_list(std::string_view feature_list);

  std::string_view key() const { return key_; }
  int64_t rows() const { return std::ssize(has_list_); }
  int64_t length(int64_t row) const { return splits_[row + 1] - splits_[row]; }
  int64_t longest() const;
  /// Whether the row's feature has a list, though perhaps an empty one.
  bool has_list(int64_t row) const { return has_list_[row]; }
  /// Where the rows begin and end among the values, and the groups among the rows.
  const Ints& splits() const { return splits_; }
  const Ints& groups() const { return groups_; }
  Tensor values() const;

 private:
  void add_values(std::string_view list);

  std::string_view key_;
  DType dtype_;
  std::vector<float> floats_;
  Ints ints_;
  std::vector<std::string_view> strings_;
  Ints splits_ = {0};
  Ints groups_ = {0};
  std::vector<bool> has_list_;
};

/// The columns wanted from one map of features, in the three forms that ops give them.
struct Columns {
  /// The field of the message that holds the map.
  enum class Map : uint8_t { kFeatures = 1, kFeatureLists = 2 };

  /// Throws unless there is a dtype for each key.
  static std::vector<Column> of(const Keys& keys, const DTypeList& dtypes);
  /// Adds a row, or a group, to every column for each message. `missing` hears of each dense column
  /// whose key a message lacks.
  void read(const Tensor& serialized, Map map, FunctionRef<void(size_t column)> missing);

  std::vector<Column> sparse;
  std::vector<Column> dense;
  std::vector<Column> ragged;
};

/// Gives a Call its outputs in order.
struct OutputWriter {
  void add(Tensor tensor) { call.set_output(next++, std::move(tensor)); }
  /// Of the dtype that the output has.
  void add(const Ints& values) { add(from_ints(values, call.site().dtype(next))); }

  Call& call;
  int next = 0;
};

/// The keys in string tensors of any shape, or in an attribute.
Keys keys_in(Tensors tensors);
Keys keys_in(const std::vector<std::string>& strings);

// In the rest, `batch` is the shape of the messages: [] for one, or [count].

/// The indices, then the values, then the shapes of sparse columns, which have groups or not.
void add_sparse(OutputWriter& out, const std::vector<Column>& columns, const Shape& batch,
                bool is_grouped);
/// What is known beforehand of those outputs, for tensors of a rank that may be unknown.
void add_sparse_shapes(Shapes& shapes, size_t count, int64_t rank);

/// The outputs that come from a map of features: sparse, dense, ragged values and row splits. A
/// dense shape whose first dimension is unknown stands for a sequence, which is padded.
void add_features(OutputWriter& out, const Columns& columns, const Shape& batch,
                  const Shapes& dense_shapes, Tensors defaults);
Shapes feature_shapes(const Shape& batch, size_t sparse, const Shapes& dense_shapes, size_t ragged);

/// Throws unless the lists that describe one kind of feature have the same length.
void check_counts(std::string_view what, std::initializer_list<size_t> counts);

}  // namespace tailrace
