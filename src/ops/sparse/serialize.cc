// Sparse tensors as triples of strings or of variants.

#include <algorithm>

#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

constexpr int64_t kParts = 3;

struct HeldTensor : Object {
  static constexpr auto kKind = "a part of a serialized sparse tensor";

  explicit HeldTensor(Tensor held) : tensor(snapshot(std::move(held))) {}
  std::string describe() const override { return kKind; }

  Tensor tensor;
};

void store(const SparseTensor& sparse, Tensor& triples, int64_t row) {
  int64_t index = row * kParts;
  for (const Tensor& part : {sparse.positions.tensor(), sparse.values, from_ints(sparse.dims)}) {
    if (triples.dtype() == kVariant) {
      triples.data<Handle>()[index++] = std::make_shared<HeldTensor>(part);
    } else {
      proto::TensorProto message;
      to_proto(part, message);
      triples.data<String>()[index++] = serialize(message);
    }
  }
}

Tensor load_part(const Tensor& triples, int64_t index, DType dtype) {
  Tensor part;
  if (triples.dtype() == kVariant) {
    part = object_in<HeldTensor>(row(triples.reshaped({-1}), index)).tensor;
  } else {
    proto::TensorProto message;
    parse_binary(triples.data<String>()[index], message, "TensorProto");
    part = take_from_proto(message);
  }
  require(part.dtype() == dtype, "element {} must hold {}, but holds {}", index, dtype,
          part.dtype());
  return part;
}

SparseTensor load(const Tensor& triples, int64_t row, DType dtype) {
  const Tensor indices = load_part(triples, row * kParts, kInt64);
  const Tensor values = load_part(triples, (row * kParts) + 1, dtype);
  const Tensor dims = load_part(triples, (row * kParts) + 2, kInt64);
  entries_shape(Fact(indices), Fact(values), Fact(dims));
  return SparseTensor::of(indices, values, dims);
}

struct SerializeSparse : Op {
  static constexpr auto signature =
      "SerializeSparse(sparse_indices: int64, sparse_values: T, "
      "sparse_shape: int64) -> (serialized_sparse: out_type); T: type; "
      "out_type: type in [string, variant] = string";

  static Shape shape(const Fact& indices, const Fact& values, const Fact& dims) {
    entries_shape(indices, values, dims);
    return {kParts};
  }
  static void run(Call& c, const Tensor& indices, const Tensor& values, const Tensor& dims) {
    store({Positions(indices), values, to_ints(dims)}, c.output(), 0);
  }
  static Grads gradient() { return {}; }
};

struct SerializeManySparse : Op {
  static constexpr auto signature =
      "SerializeManySparse(sparse_indices: int64, sparse_values: T, "
      "sparse_shape: int64) -> (serialized_sparse: out_type); T: type; "
      "out_type: type in [string, variant] = string";

  static Shape shape(const Fact& indices, const Fact& values, const Fact& dims) {
    const int64_t rank = entries_shape(indices, values, dims)[1];
    require(rank == kUnknown || rank >= 2, "the rank must be 2 or more, but is {}", rank);
    return {dims.as_shape()[0], kParts};
  }
  static void run(Call& c) {
    const SparseTensor batch = SparseTensor::from_inputs(c);
    const Positions& all = batch.positions;
    all.check_inside(batch.dims);
    all.check_ordered();
    Tensor& triples = c.allocate(0, {batch.dims[0], kParts});
    for (int64_t row = 0, end = 0; row < batch.dims[0]; ++row) {
      c.check_interrupt();
      const int64_t begin = end;
      Positions own(all.rank - 1);
      while (end < all.count && all[end][0] == row) own.push_back(all[end++].subspan(1));
      store({own, rows(batch.values, begin, end), Ints(batch.dims.begin() + 1, batch.dims.end())},
            triples, row);
    }
  }
  static Grads gradient() { return {}; }
};

struct DeserializeSparse : Op {
  static constexpr auto signature =
      "DeserializeSparse(serialized_sparse: Tserialized) -> (sparse_indices: int64, "
      "sparse_values: dtype, sparse_shape: int64); dtype: type; Tserialized: type in [string, "
      "variant] = string";

  static Shapes shape(const Fact& triples) {
    merge_dims(with_rank_at_least(triples.shape, 1, "serialized_sparse")[-1], kParts,
               "the last dimension and 3");
    return sparse_shapes(kUnknown);
  }
  // The tensors are stacked along the leading axes, and padded to the largest.
  static void run(Call& c, const Tensor& triples) {
    require(triples.size() > 0, "there are no sparse tensors in shape {}", triples.shape());
    const Shape outer = subshape(triples.shape(), 0, -1);
    const Ints strides = strides_of(outer);
    SparseTensor all{Positions(0), {}, Ints(outer.begin(), outer.end())};
    std::vector<Tensor> values;
    for (int64_t i = 0; i < outer.elements(); ++i) {
      const SparseTensor one = load(triples, i, c.site().dtype(1));
      if (i == 0) all.positions.rank = outer.rank() + one.positions.rank;
      merge_dims(all.positions.rank - outer.rank(), one.positions.rank, "the tensors' ranks");
      all.dims.resize(all.positions.rank);
      Ints position(all.positions.rank);
      for (int axis = 0; axis < outer.rank(); ++axis)
        position[axis] = i / strides[axis] % outer[axis];
      for (int64_t j = 0; j < one.positions.count; ++j) {
        std::ranges::copy(one.positions[j], position.begin() + outer.rank());
        all.positions.push_back(position);
      }
      auto largest = all.dims.begin() + outer.rank();
      std::ranges::transform(one.dims, std::span(largest, all.dims.end()), largest,
                             std::ranges::max);
      values.push_back(one.values);
    }
    all.values = concatenated(values, 0);
    all.output_to(c);
  }
  static Grads gradient() { return {}; }
};

struct DeserializeManySparse : DeserializeSparse {
  static constexpr auto signature =
      "DeserializeManySparse(serialized_sparse: string) -> (sparse_indices: int64, "
      "sparse_values: dtype, sparse_shape: int64); dtype: type";
};

}  // namespace

OpTable sparse_serialize_ops() {
  return table<SerializeSparse, SerializeManySparse, DeserializeSparse, DeserializeManySparse>;
}

}  // namespace tailrace
