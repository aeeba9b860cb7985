#include "ops/lookup/table.h"

#include <mutex>

#include "base/arithmetic.h"
#include "formats/bytes.h"
#include "ops/string/text.h"

namespace tailrace {
namespace {

void double_rows(Tensor& matrix) {
  Tensor larger(matrix.dtype(), {(2 * matrix.dim(0)) + 1, matrix.dim(1)});
  copy_elements(matrix, 0, larger, 0, matrix.size());
  matrix = std::move(larger);
}

// TensorFlow reads a dense table's buckets as they are, so a key must lie where it would look.
uint64_t bucket_hash(const Tensor& key) {
  uint64_t hash = 0;
  for (int64_t i = 0; i < key.size(); ++i) {
    const uint64_t part = key.dtype() == kString ? murmur_hash(key.data<String>()[i])
                                                 : static_cast<uint64_t>(to_int(row(key, i)));
    if (key.size() == 1) return part;
    hash ^= part + 0x9E37'79B9'7F4A'7800 + (hash << 10U) + (hash >> 4U);
  }
  return hash;
}

}  // namespace

TableRows::TableRows(DType key_dtype, int64_t key_width, DType value_dtype, int64_t value_width)
    : key_width_(key_width),
      value_width_(value_width),
      keys_(key_dtype, {0, key_width}),
      values_(value_dtype, {0, value_width}) {}

std::string_view TableRows::key_bytes(const Tensor& keys, int64_t i, std::string& buffer) const {
  if (keys.dtype() != kString) {
    const size_t size = size_of(keys.dtype()) * key_width_;
    return {static_cast<const char*>(keys.raw()) + (i * size), size};
  }
  if (key_width_ == 1) return keys.data<String>()[i];
  for (const String& part : keys.values<String>().subspan(i * key_width_, key_width_)) {
    append_varint(buffer, part.size());
    buffer += part.view();
  }
  return buffer;
}

int64_t TableRows::find(const Tensor& keys, int64_t i) const {
  std::string buffer;
  const auto found = index_.find(key_bytes(keys, i, buffer));
  return found == index_.end() ? -1 : found->second;
}

void TableRows::put(const Tensor& keys, const Tensor& values, int64_t i) {
  if (size() == keys_.dim(0)) double_rows(keys_);
  if (size() == values_.dim(0)) double_rows(values_);
  std::string buffer;
  const int64_t at =
      index_.try_emplace(std::string(key_bytes(keys, i, buffer)), size()).first->second;
  copy_elements(keys, i * key_width_, keys_, at * key_width_, key_width_);
  copy_elements(values, i * value_width_, values_, at * value_width_, value_width_);
}

void TableRows::erase(const Tensor& keys, int64_t i) {
  std::string buffer;
  const auto found = index_.find(key_bytes(keys, i, buffer));
  if (found == index_.end()) return;
  const int64_t at = found->second;
  index_.erase(found);
  if (at == size()) return;
  copy_elements(keys_, size() * key_width_, keys_, at * key_width_, key_width_);
  copy_elements(values_, size() * value_width_, values_, at * value_width_, value_width_);
  buffer.clear();
  index_.find(key_bytes(keys_, at, buffer))->second = at;
}

Table::Table(std::string name, Type type, Buckets buckets)
    : NamedObject(std::move(name)),
      type_(std::move(type)),
      markers_(type_.key_dtype, type_.key_shape.elements(), type_.key_dtype, 0),
      buckets_(std::move(buckets)),
      rows_(no_rows()),
      is_initialized_(type_.kind != Kind::kStatic) {
  if (type_.kind != Kind::kDense) return;
  require(buckets_.empty_key.size() > 0, "empty_key has no elements");
  markers_.put(buckets_.empty_key, buckets_.empty_key, 0);
  if (!buckets_.deleted_key) return;
  require(!is_marker(buckets_.deleted_key, 0), "empty_key and deleted_key must differ");
  markers_.put(buckets_.deleted_key, buckets_.deleted_key, 0);
}

std::string Table::describe() const { return fmt::format("the table '{}'", name()); }

TableRows Table::no_rows() const {
  return {type_.key_dtype, type_.key_shape.elements(), type_.value_dtype,
          type_.value_shape.elements()};
}

void Table::check_dtypes(DType key_dtype, DType value_dtype) const {
  if (key_dtype == type_.key_dtype && value_dtype == type_.value_dtype) return;
  invalid("{} maps {} to {}, not {} to {}", describe(), type_.key_dtype, type_.value_dtype,
          key_dtype, value_dtype);
}

Shape Table::batch_shape(const Tensor& keys) const {
  const int rank = keys.rank() - type_.key_shape.rank();
  require(rank >= 0 && subshape(keys.shape(), rank) == type_.key_shape,
          "the keys' shape {} must end in {}", keys.shape(), type_.key_shape);
  return subshape(keys.shape(), 0, rank);
}

int64_t Table::count_entries(const Tensor& keys, const Tensor& values) const {
  const Shape batch = batch_shape(keys);
  require(values.shape() == batch + type_.value_shape,
          "keys of shape {} need values of shape {}, not {}", keys.shape(),
          batch + type_.value_shape, values.shape());
  return batch.elements();
}

void Table::refuse_markers(const Tensor& keys) const {
  if (type_.kind != Kind::kDense) return;
  for (int64_t i = 0, count = batch_shape(keys).elements(); i < count; ++i) {
    require(!is_marker(keys, i), "key {} is the table's empty_key or deleted_key", i);
  }
}

void Table::check_mutable() const {
  if (type_.kind == Kind::kStatic) fail(Code::kUnimplemented, "{} is not mutable", describe());
}

void Table::make_room(int64_t entries) {
  while (type_.kind == Kind::kDense &&
         static_cast<float>(entries) > static_cast<float>(buckets_.count) * buckets_.max_load) {
    buckets_.count = checked_mul(buckets_.count, 2);
  }
}

bool Table::is_initialized() const {
  const std::shared_lock lock(mutex_);
  return is_initialized_;
}

int64_t Table::size() const {
  const std::shared_lock lock(mutex_);
  return rows_.size();
}

Tensor Table::find(const Tensor& keys, const Tensor& otherwise) const {
  check_dtypes(keys.dtype(), otherwise.dtype());
  const Shape batch = batch_shape(keys);
  Tensor result = uninitialized(type_.value_dtype, batch + type_.value_shape);
  require(otherwise.shape() == type_.value_shape || otherwise.shape() == result.shape(),
          "the default value must have shape {} or {}, not {}", type_.value_shape, result.shape(),
          otherwise.shape());
  refuse_markers(keys);
  const int64_t width = type_.value_shape.elements();
  // A static table takes the first default for all keys.
  const int64_t step = otherwise.size() == width || type_.kind == Kind::kStatic ? 0 : width;

  const std::shared_lock lock(mutex_);
  if (!is_initialized_) {
    fail(Code::kFailedPrecondition, "{} is not initialized: run its initializer first", describe());
  }
  const Tensor values = rows_.values();
  for (int64_t i = 0, count = batch.elements(); i < count; ++i) {
    const int64_t at = rows_.find(keys, i);
    copy_elements(at < 0 ? otherwise : values, at < 0 ? i * step : at * width, result, i * width,
                  width);
  }
  return result;
}

void Table::insert(const Tensor& keys, const Tensor& values) {
  check_dtypes(keys.dtype(), values.dtype());
  const int64_t count = count_entries(keys, values);
  check_mutable();
  refuse_markers(keys);
  const std::unique_lock lock(mutex_);
  make_room(rows_.size() + count);
  for (int64_t i = 0; i < count; ++i) rows_.put(keys, values, i);
}

void Table::remove(const Tensor& keys) {
  check_dtypes(keys.dtype(), type_.value_dtype);
  const int64_t count = batch_shape(keys).elements();
  check_mutable();
  refuse_markers(keys);
  const std::unique_lock lock(mutex_);
  for (int64_t i = 0; i < count; ++i) rows_.erase(keys, i);
}

void Table::import(const Tensor& keys, const Tensor& values) {
  check_dtypes(keys.dtype(), values.dtype());
  const bool is_dense = type_.kind == Kind::kDense;
  const int64_t count = is_dense
                            ? count_entries(keys.reshaped(Shape{keys.dim(0)} + type_.key_shape),
                                            values.reshaped(Shape{keys.dim(0)} + type_.value_shape))
                            : count_entries(keys, values);
  TableRows fresh = no_rows();
  const Tensor flat_keys = keys.reshaped({keys.size()});
  const Tensor flat_values = values.reshaped({values.size()});
  for (int64_t i = 0; i < count; ++i) {
    const int64_t at = type_.kind == Kind::kStatic ? fresh.find(keys, i) : -1;
    if (at >= 0 && !identical(row(fresh.values(), at), rows(flat_values, i, i + 1))) {
      fail(Code::kFailedPrecondition, "{} is given two values for the key {}", describe(),
           row(flat_keys, i));
    }
    if (!is_dense || !is_marker(keys, i)) fresh.put(keys, values, i);
  }

  const std::unique_lock lock(mutex_);
  if (type_.kind == Kind::kStatic && is_initialized_) {
    if (fresh.size() == rows_.size()) return;
    fail(Code::kFailedPrecondition, "{} is already initialized, with other data", describe());
  }
  if (is_dense) buckets_.count = static_cast<int64_t>(std::bit_ceil<uint64_t>(count));
  rows_ = std::move(fresh);
  is_initialized_ = true;
}

std::pair<Tensor, Tensor> Table::contents() const {
  const std::shared_lock lock(mutex_);
  if (!is_initialized_) fail(Code::kAborted, "{} is not initialized", describe());
  if (type_.kind == Kind::kDense) return as_buckets();
  return {rows_.keys().clone().reshaped({rows_.size()}),
          rows_.values().clone().reshaped(Shape{rows_.size()} + type_.value_shape)};
}

std::pair<Tensor, Tensor> Table::as_buckets() const {
  const Tensor keys = rows_.keys();
  const Tensor values = rows_.values();
  const int64_t key_width = keys.dim(1);
  const int64_t value_width = values.dim(1);
  Tensor key_buckets(keys.dtype(), {buckets_.count, key_width});
  Tensor value_buckets(values.dtype(), {buckets_.count, value_width});
  for (int64_t at = 0; at < buckets_.count; ++at) {
    copy_elements(buckets_.empty_key, 0, key_buckets, at * key_width, key_width);
  }
  std::vector<bool> is_taken(buckets_.count);
  for (int64_t i = 0; i < rows_.size(); ++i) {
    auto at = static_cast<int64_t>(bucket_hash(row(keys, i)) % buckets_.count);
    for (int64_t probe = 1; is_taken[at]; ++probe) at = (at + probe) % buckets_.count;
    is_taken[at] = true;
    copy_elements(keys, i * key_width, key_buckets, at * key_width, key_width);
    copy_elements(values, i * value_width, value_buckets, at * value_width, value_width);
  }
  return {key_buckets, value_buckets};
}

}  // namespace tailrace
