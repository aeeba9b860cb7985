// Ops that take the last axis of a tensor as a set or as a sequence.

#include <algorithm>
#include <cctype>
#include <numeric>

#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

void require_rows(int64_t rank) {
  require(rank == kUnknown || rank >= 2, "the rank must be 2 or more, but is {}", rank);
}

SparseTensor every_element_of(const Tensor& dense) {
  Tensor everywhere = uninitialized(kBool, dense.shape());
  fill(everywhere, Tensor::scalar(true));
  return {Positions(evaluate("Where", {everywhere})), dense.reshaped({dense.size()}),
          Ints(dense.shape().begin(), dense.shape().end())};
}

// For each integer or string, a number that sorts and compares as it does.
Ints sort_keys(const Tensor& values) {
  if (values.dtype() != kString) return to_ints(values);
  std::vector<std::string_view> sorted(values.data<String>(),
                                       values.data<String>() + values.size());
  std::ranges::sort(sorted);
  Ints keys;
  for (const std::string_view text : values.values<String>()) {
    keys.push_back(std::ranges::lower_bound(sorted, text) - sorted.begin());
  }
  return keys;
}

// The positions with the values' keys as last coordinates, so that equal members coincide.
Positions members_of(Positions positions, const Tensor& values) {
  const Ints keys = sort_keys(values);
  for (int64_t i = 0; i < positions.count; ++i)
    positions.flat[((i + 1) * positions.rank) - 1] = keys[i];
  return positions;
}

Positions both_of(Positions a, const Positions& b) {
  for (int64_t i = 0; i < b.count; ++i) a.push_back(b[i]);
  return a;
}

struct SetOp : Op {
  SparseTensor sparse_input(const Call& c, int first) const {
    SparseTensor set = SparseTensor::from_inputs(c, first);
    set.positions.check_inside(set.dims);
    if (attr<bool>("validate_indices")) set.positions.check_ordered();
    return set;
  }
  static Grads gradient() { return {}; }
};

struct SetSize : SetOp {
  static constexpr auto signature =
      "SetSize(set_indices: int64, set_values: T, set_shape: int64) -> (size: int32); "
      "validate_indices: bool = true; T: type in [int8, int16, int32, int64, uint8, uint16, "
      "string]";

  static Shape shape(const Fact& indices, const Fact& values, const Fact& dims) {
    require_rows(entries_shape(indices, values, dims)[1]);
    return subshape(dims.as_shape(), 0, -1);
  }
  void run(Call& c) const {
    const SparseTensor set = sparse_input(c, 0);
    Tensor& sizes = c.allocate(0, subshape(Shape(set.dims), 0, -1));
    fill_zeros(sizes);
    const Groups members(members_of(set.positions, set.values));
    Ints rows;
    read_coordinates(set.positions.picked(members.firsts).without_last_axis().tensor(),
                     sizes.shape(), false, rows);
    for (const int64_t row : rows) ++sizes.data<int32_t>()[row];
  }
};

// Of 2, 4 or 6 inputs: each operand is one dense tensor or three for a sparse one.
struct SetOperation : SetOp {
  static constexpr unsigned kInA = 1;
  static constexpr unsigned kInB = 2;

  // Bit n is set if a member stays whose kInA and kInB flags add up to n.
  unsigned kept = [&] {
    std::string name = attr<std::string>("set_operation");
    for (char& letter : name)
      letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
    if (name == "a-b") return 0b0010U;
    if (name == "b-a") return 0b0100U;
    if (name == "intersection") return 0b1000U;
    require(name == "union", "'{}' is none of a-b, b-a, intersection and union", name);
    return 0b1110U;
  }();

  static Shapes shape(const Site& site) {
    const Facts in = site.inputs();
    const int64_t a = in.size() == 6 ? entries_shape(in[0], in[1], in[2])[1] : in[0].rank();
    const int last = in.size() - 1;
    const int64_t b =
        last > 1 ? entries_shape(in[last - 2], in[last - 1], in[last])[1] : in[1].rank();
    const int64_t rank = merge_dims(a, b, "the ranks");
    require_rows(rank);
    return sparse_shapes(rank);
  }
  void run(Call& c) const {
    const int inputs = c.inputs().size();
    const SparseTensor a = inputs == 6 ? sparse_input(c, 0) : every_element_of(c.input(0));
    const SparseTensor b = inputs > 2 ? sparse_input(c, inputs - 3) : every_element_of(c.input(1));
    merge(subshape(Shape(a.dims), 0, -1), subshape(Shape(b.dims), 0, -1), "the shapes of the sets");
    const SparseTensor all{both_of(a.positions, b.positions),
                           concatenated(std::array{a.values, b.values}, 0), a.dims};
    const Groups members(members_of(all.positions, all.values));
    std::vector<unsigned> flags(members.firsts.size());
    for (int64_t i = 0; i < all.positions.count; ++i) {
      flags[members.group_of[i]] |= i < a.positions.count ? kInA : kInB;
    }
    Ints entries;
    for (size_t i = 0; i < flags.size(); ++i) {
      if (((kept >> flags[i]) & 1U) != 0) entries.push_back(members.firsts[i]);
    }

    SparseTensor result = all.picked(entries);
    const Groups sets(result.positions.without_last_axis());
    result.dims.back() = 0;
    for (int64_t i = 0; i < result.positions.count; ++i) {
      const int64_t column = i - sets.firsts[sets.group_of[i]];
      result.positions.flat[((i + 1) * result.positions.rank) - 1] = column;
      result.dims.back() = std::max(result.dims.back(), column + 1);
    }
    result.output_to(c);
  }
};

struct DenseToDenseSetOperation : SetOperation {
  static constexpr auto signature =
      "DenseToDenseSetOperation(set1: T, set2: T) -> (result_indices: int64, result_values: T, "
      "result_shape: int64); set_operation: string; validate_indices: bool = true; "
      "T: type in [int8, int16, int32, int64, uint8, uint16, string]";
};

struct DenseToSparseSetOperation : SetOperation {
  static constexpr auto signature =
      "DenseToSparseSetOperation(set1: T, set2_indices: int64, set2_values: T, "
      "set2_shape: int64) -> (result_indices: int64, result_values: T, result_shape: int64); "
      "set_operation: string; validate_indices: bool = true; T: type in [int8, int16, int32, "
      "int64, uint8, uint16, string]";
};

struct SparseToSparseSetOperation : SetOperation {
  static constexpr auto signature =
      "SparseToSparseSetOperation(set1_indices: int64, set1_values: T, set1_shape: int64, "
      "set2_indices: int64, set2_values: T, set2_shape: int64) -> (result_indices: int64, "
      "result_values: T, result_shape: int64); set_operation: string; "
      "validate_indices: bool = true; T: type in [int8, int16, int32, int64, uint8, uint16, "
      "string]";
};

struct EditDistance : Op {
  static constexpr auto signature =
      "EditDistance(hypothesis_indices: int64, hypothesis_values: T, "
      "const hypothesis_shape: int64, truth_indices: int64, truth_values: T, "
      "const truth_shape: int64) -> (output: float32); normalize: bool = true; T: type";

  static Shape shape(const Site& site) {
    const Facts in = site.inputs();
    require_rows(merge_dims(entries_shape(in[0], in[1], in[2])[1],
                            entries_shape(in[3], in[4], in[5])[1], "the ranks"));
    const Shape a = in[2].as_shape();
    const Shape b = in[5].as_shape();
    Shape result = Shape::unknown(std::max(a.rank(), b.rank()));
    for (int i = 0; i < result.rank(); ++i) {
      if (a[i] != kUnknown && b[i] != kUnknown) result.set(i, std::max(a[i], b[i]));
    }
    return subshape(result, 0, -1);
  }
  static int64_t levenshtein(const Call& c, const Ints& a, const Ints& b) {
    Ints costs(b.size() + 1);
    std::iota(costs.begin(), costs.end(), 0);
    for (const int64_t symbol : a) {
      c.check_interrupt();
      int64_t diagonal = costs[0]++;
      for (size_t j = 0; j < b.size(); ++j) {
        const int64_t best =
            std::min({diagonal + (symbol == b[j] ? 0 : 1), costs[j] + 1, costs[j + 1] + 1});
        diagonal = std::exchange(costs[j + 1], best);
      }
    }
    return costs.back();
  }
  void run(Call& c) const {
    const SparseTensor guess = SparseTensor::from_inputs(c, 0);
    const SparseTensor truth = SparseTensor::from_inputs(c, 3);
    const Positions owners = both_of(guess.positions, truth.positions).without_last_axis();
    const Ints symbols =
        identify_rows(concatenated(std::array{guess.values, truth.values}, 0), owners.count);
    const Groups groups(owners);
    std::vector<std::array<Ints, 2>> pairs(groups.firsts.size());
    for (int64_t i = 0; i < owners.count; ++i) {
      pairs[groups.group_of[i]][i < guess.positions.count ? 0 : 1].push_back(symbols[i]);
    }
    Tensor& distances = c.output();
    fill_zeros(distances);
    Ints rows;
    read_coordinates(owners.picked(groups.firsts).tensor(), distances.shape(), false, rows);
    const bool normalizes = attr<bool>("normalize");
    for (size_t i = 0; i < pairs.size(); ++i) {
      const auto& [a, b] = pairs[i];
      distances.data<float>()[rows[i]] =
          static_cast<float>(levenshtein(c, a, b)) / static_cast<float>(normalizes ? b.size() : 1);
    }
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable set_ops() {
  return table<SetSize, DenseToDenseSetOperation, DenseToSparseSetOperation,
               SparseToSparseSetOperation, EditDistance>;
}

}  // namespace tailrace
