#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "ops/state/variable.h"

namespace tailrace {

/// Rows of keys and values in the order of their insertion, with an index. Not thread-safe.
class TableRows {
 public:
  /// The widths are the numbers of elements in a key and in a value.
  TableRows(DType key_dtype, int64_t key_width, DType value_dtype, int64_t value_width);

  int64_t size() const { return std::ssize(index_); }
  /// Views of the rows, [size, width], that the next change spoils.
  Tensor keys() const { return rows(keys_, 0, size()); }
  Tensor values() const { return rows(values_, 0, size()); }

  // `i` counts the keys, or the values, in a tensor of any shape.

  /// Bytes that are equal for equal keys. They lie in `keys` or in `buffer`.
  std::string_view key_bytes(const Tensor& keys, int64_t i, std::string& buffer) const;
  /// The key's row, or -1.
  int64_t find(const Tensor& keys, int64_t i) const;
  void put(const Tensor& keys, const Tensor& values, int64_t i);
  /// The last row takes the place of the one that goes.
  void erase(const Tensor& keys, int64_t i);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  int64_t key_width_;
  int64_t value_width_;
  Tensor keys_;
  Tensor values_;
  std::unordered_map<std::string, int64_t, Hash, std::equal_to<>> index_;
};

/// A lookup table of any of the three kinds. Thread-safe. Every function checks its arguments.
class Table : public NamedObject {
 public:
  static constexpr auto kKind = "a lookup table";

  enum class Kind : uint8_t {
    kStatic,  ///< Filled once.
    kMutable,
    kDense,  ///< Mutable, and exported as the buckets of an open-addressing table.
  };
  struct Type {
    Kind kind;
    DType key_dtype;
    DType value_dtype;
    Shape key_shape;
    Shape value_shape;

    bool operator==(const Type&) const = default;
  };
  /// For a dense table: the keys that mark buckets without an entry, and how the buckets grow.
  struct Buckets {
    Tensor empty_key;
    Tensor deleted_key;  ///< May be null.
    int64_t count = 0;
    float max_load = 0;
  };

  Table(std::string name, Type type, Buckets buckets);

  std::string describe() const override;
  const Type& type() const { return type_; }
  void check_dtypes(DType key_dtype, DType value_dtype) const;

  bool is_initialized() const;
  int64_t size() const;
  /// `otherwise` is one value, or one for each key.
  Tensor find(const Tensor& keys, const Tensor& otherwise) const;
  void insert(const Tensor& keys, const Tensor& values);
  void remove(const Tensor& keys);
  /// Replaces the contents. A static table can be given its own again, but no others.
  void import(const Tensor& keys, const Tensor& values);
  /// The keys and the values.
  std::pair<Tensor, Tensor> contents() const;

 private:
  TableRows no_rows() const;
  /// The shape of `keys` without that of one key.
  Shape batch_shape(const Tensor& keys) const;
  int64_t count_entries(const Tensor& keys, const Tensor& values) const;
  bool is_marker(const Tensor& keys, int64_t i) const { return markers_.find(keys, i) >= 0; }
  void refuse_markers(const Tensor& keys) const;
  void check_mutable() const;
  void make_room(int64_t entries);
  std::pair<Tensor, Tensor> as_buckets() const;

  const Type type_;
  TableRows markers_;
  mutable std::shared_mutex mutex_;  // Guards what follows.
  Buckets buckets_;
  TableRows rows_;
  bool is_initialized_;
};

}  // namespace tailrace
