// Telling equal elements from different ones.

#include <farmhash.h>

#include <cmath>
#include <unordered_map>

#include "ops/array/indexing.h"

namespace tailrace {
namespace {

std::string_view bytes_of_row(const Tensor& tensor, int64_t count, int64_t index) {
  const size_t size = tensor.bytes().size() / count;
  return {static_cast<const char*>(tensor.raw()) + (index * size), size};
}

// The numbers as doubles, without negative zeros, so that equal ones have equal bits.
Tensor comparable(const Tensor& tensor) {
  Tensor wide = tensor.cast(kComplex.has(tensor.dtype()) ? kComplex128 : kFloat64);
  Tensor parts = Tensor::from_bytes(
      kFloat64, {static_cast<int64_t>(wide.bytes().size() / sizeof(double))}, wide.bytes());
  for (double& part : parts.values<double>()) part = part == 0 ? 0 : part;
  return parts;
}

// The position of the first row with each of the numbers that identify_rows gave.
Ints first_positions(const Ints& numbers) {
  Ints positions;
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[i] == std::ssize(positions)) positions.push_back(i);
  }
  return positions;
}

struct Unique : Op {
  static constexpr auto signature =
      "Unique(x: T) -> (y: T, idx: out_idx); T: type; out_idx: type in [int32, int64] = int32";

  static Shapes shape(const Fact& x, const Fact* axis) {
    if (axis != nullptr) {
      const int64_t count = with_rank(axis->shape, 1, "axis")[0];
      require(count <= 1, "there can be one axis at most, but there are {}", count);
      if (count != 0 && (!axis->value || !x.shape.has_rank())) {
        return {Shape::unknown(x.rank()), {kUnknown}, {kUnknown}};
      }
    }
    const int at = axis_of(x.shape, axis != nullptr ? axis->value : Tensor());
    const Shape whole = x.shape.has_rank() ? x.shape : Shape{kUnknown};
    return {with_dim(whole, at, kUnknown), {whole[at]}, {kUnknown}};
  }
  static int axis_of(const Shape& x, const Tensor& axis) {
    if (axis.size() == 1) return normalize_axis(to_int(axis), x.rank());
    with_rank(x, 1, "x");
    return 0;
  }
  static void run(Call& c, const Tensor& x, const Tensor* axis) {
    const int at = axis_of(x.shape(), axis != nullptr ? *axis : Tensor());
    const Tensor slices = at == 0 ? x
                                  : transposed(x.reshaped({product(x.shape(), 0, at), x.dim(at),
                                                           product(x.shape(), at + 1)}),
                                               {1, 0, 2});
    const Ints numbers = identify_rows(slices, x.dim(at));
    const Tensor firsts = from_ints(first_positions(numbers));
    Gathering(x.shape(), firsts.shape(), at, 0)(
        x, firsts, c.allocate(0, with_dim(x.shape(), at, firsts.size())));
    c.set_output(1, from_ints(numbers, c.site().dtype(1)));
    if (c.num_outputs() < 3) return;
    Ints counts(firsts.size());
    for (const int64_t number : numbers) ++counts[number];
    c.set_output(2, from_ints(counts, c.site().dtype(2)));
  }
};

struct UniqueV2 : Unique {
  static constexpr auto signature =
      "UniqueV2(x: T, const axis: Taxis) -> (y: T, idx: out_idx); T: type; "
      "Taxis: type in [int32, int64] = int64; out_idx: type in [int32, int64] = int32";
};

struct UniqueWithCounts : Unique {
  static constexpr auto signature =
      "UniqueWithCounts(x: T) -> (y: T, idx: out_idx, count: out_idx); T: type; "
      "out_idx: type in [int32, int64] = int32";
};

struct UniqueWithCountsV2 : Unique {
  static constexpr auto signature =
      "UniqueWithCountsV2(x: T, const axis: Taxis) -> (y: T, idx: out_idx, count: out_idx); "
      "T: type; Taxis: type in [int32, int64] = int64; out_idx: type in [int32, int64] = int32";
};

struct ListDiff : Op {
  static constexpr auto signature =
      "ListDiff(x: T, y: T) -> (out: T, idx: out_idx); T: type; out_idx: type in [int32, "
      "int64] = int32";

  static Shape shape(const Fact& x, const Fact& y) {
    with_rank(x.shape, 1, "x");
    with_rank(y.shape, 1, "y");
    return {kUnknown};
  }
  static void run(Call& c, const Tensor& x, const Tensor& y) {
    const Ints numbers = identify_rows(concatenated(std::array{y, x}, 0), y.size() + x.size());
    const Ints firsts = first_positions(numbers);
    Ints kept;
    for (int64_t i = 0; i < x.size(); ++i) {
      if (firsts[numbers[y.size() + i]] >= y.size()) kept.push_back(i);
    }
    c.set_output(0, gathered(x, kept));
    c.set_output(1, from_ints(kept, c.site().dtype(1)));
  }
};

struct Fingerprint : Op {
  static constexpr auto signature =
      "Fingerprint(data: T, method: string) -> (fingerprint: uint8); T: type";

  static Shape shape(const Fact& data, const Fact& method) {
    with_rank(method.shape, 0, "method");
    return {with_rank_at_least(data.shape, 1, "data")[0], sizeof(uint64_t)};
  }
  static Tensor fingerprints(const Tensor& data, int64_t count) {
    Tensor prints = uninitialized(kUInt64, {count});
    for (int64_t i = 0; i < count; ++i) {
      const std::string_view bytes =
          data.dtype() == kString ? data.data<String>()[i].view() : bytes_of_row(data, count, i);
      prints.data<uint64_t>()[i] = util::Fingerprint64(bytes.data(), bytes.size());
    }
    return prints;
  }
  static void run(Call& c, const Tensor& data, const Tensor& method) {
    const std::string_view name = method.item<String>();
    require(name == "farmhash64", "the method must be 'farmhash64', but is '{}'", name);
    const bool has_rows_of_strings = data.dtype() == kString && data.rank() > 1;
    const Tensor prints =
        fingerprints(has_rows_of_strings ? fingerprints(data, data.size()) : data, data.dim(0));
    c.set_output(0, Storage::view(prints, kUInt8, c.site().shape()));
  }
};

}  // namespace

Ints identify_rows(const Tensor& tensor, int64_t count) {
  const bool is_text = tensor.dtype() == kString;
  if (is_text && tensor.size() != count) {
    return identify_rows(from_ints(identify_rows(tensor, tensor.size())), count);
  }
  const bool is_inexact = (kFloats | kHalves | kComplex).has(tensor.dtype());
  const Tensor keys = is_inexact ? comparable(tensor) : tensor;
  std::unordered_map<std::string_view, int64_t> seen;
  Ints numbers(count);
  int64_t next = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t width = is_inexact ? keys.size() / count : 0;
    bool has_nan = false;
    for (int64_t j = 0; j < width; ++j) has_nan |= std::isnan(keys.data<double>()[(i * width) + j]);
    const std::string_view key =
        is_text ? keys.data<String>()[i].view() : bytes_of_row(keys, count, i);
    numbers[i] = has_nan ? next : seen.try_emplace(key, next).first->second;
    if (numbers[i] == next) ++next;
  }
  return numbers;
}

OpTable unique_ops() {
  return table<Unique, UniqueV2, UniqueWithCounts, UniqueWithCountsV2, ListDiff, Fingerprint>;
}

}  // namespace tailrace
