#include "gpu/rows.h"

#include <algorithm>
#include <numeric>

namespace tailrace::gpu {

Tensor gathered(const Tensor& params, const Tensor& indices, int axis, int batch_dims) {
  const Shape& shape = params.shape();
  Tensor result = device().allocate(
      params.dtype(),
      subshape(shape, 0, axis) + subshape(indices.shape(), batch_dims) + subshape(shape, axis + 1));
  // A row moves in the widest words that it divides into.
  const auto bytes = product(shape, axis + 1) * static_cast<int64_t>(size_of(params.dtype()));
  const int64_t word = std::gcd(bytes, 16);
  const int64_t count = std::ssize(result.bytes()) / word;
  Program::named(fmt::format("gather<Lanes<UInt8, {}>, {}>", word, type_name(indices.dtype())))(
      Grid::of(count), {address_of(params), address_of(indices), address_of(result), count,
                        product(shape, batch_dims, axis), shape[axis],
                        product(indices.shape(), batch_dims), bytes / word});
  return result;
}

Scattering::Scattering(const Ints& rows) {
  using Move = std::array<int64_t, 2>;
  Tensor table = uninitialized(kInt64, {std::ssize(rows), 2});
  const std::span moves(static_cast<Move*>(table.raw()), rows.size());
  for (int64_t i = 0; i < std::ssize(rows); ++i) moves[i] = {rows[i], i};
  std::ranges::sort(moves);
  const auto row_of = [](const Move& move) { return move[0]; };
  repeats_a_row_ = std::ranges::adjacent_find(moves, {}, row_of) != moves.end();
  moves_ = device().copy_of(table);
}

void Scattering::operator()(const Tensor& updates, int sign, Tensor& target) const {
  const int64_t count = moves_.dim(0);
  Program::named(fmt::format("scatter<{}, {}>", type_name(target.dtype()), sign))(
      Grid::of(updates.size()),
      {address_of(updates), address_of(moves_), address_of(target), count, updates.size() / count});
}

}  // namespace tailrace::gpu
