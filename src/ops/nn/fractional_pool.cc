// Pooling over cells of uneven, random sizes: Graham, "Fractional Max-Pooling" (2014).

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/random/philox.h"

namespace tailrace {
namespace {

// These give the `cells` + 1 boundaries that cut up `length`, and move the generator on.
Ints shuffled_boundaries(int64_t length, int64_t cells, Philox& generator) {
  RandomStream random(generator);
  generator = generator.after((cells + 3) / 4);
  Ints sizes(cells, length / cells);
  for (int64_t i = 0; i < length % cells; ++i) ++sizes[i];
  for (int64_t i = 0; i + 1 < cells; ++i)
    std::swap(sizes[i], sizes[i + (random.next32() % (cells - i))]);
  Ints boundaries(cells + 1);
  std::partial_sum(sizes.begin(), sizes.end(), boundaries.begin() + 1);
  return boundaries;
}

Ints evenly_spread_boundaries(int64_t length, int64_t cells, Philox& generator) {
  const int64_t smallest = length / cells;
  const double mean = static_cast<double>(length) / static_cast<double>(cells);
  // The shifts at which neither the first cell nor the last gets an odd size.
  const double largest_shift = std::min(
      (static_cast<double>(smallest + 2) / mean) - 1,
      (static_cast<double>(length + 1 - smallest) / mean) - static_cast<double>(cells - 1));
  const double shift = RandomStream(generator).next_double() * largest_shift;
  generator = generator.after(1);
  Ints boundaries(cells + 1, length);
  boundaries[0] = 0;
  for (int64_t i = 1; i < cells; ++i) {
    boundaries[i] = static_cast<int64_t>(std::ceil(mean * (static_cast<double>(i) + shift))) - 1;
  }
  return boundaries;
}

// The index of the first of the largest elements.
template <class T>
int64_t largest_of(const T* image, const Ints& cell) {
  return *std::ranges::max_element(cell, {}, [&](int64_t index) { return image[index]; });
}

struct FractionalOp : Op {
  static constexpr DTypes computes_in = kFloat64 | kInt64;
  bool overlaps = attr<bool>("overlapping");

  // Calls visit(output index, the indices of its cell in the image), and skips empty cells.
  void for_each_cell(const Shape& image, const Shape& pooled, const Ints& rows, const Ints& columns,
                     FunctionRef<void(int64_t, const Ints&)> visit) const {
    for (const Ints* boundaries : {&rows, &columns}) {
      for (const int64_t at : *boundaries) require(at >= 0, "a cell cannot begin at {}", at);
    }
    const auto end_of = [&](const Ints& boundaries, int64_t i, int64_t limit) {
      return boundaries[i + 1] < limit ? boundaries[i + 1] + (overlaps ? 1 : 0) : limit;
    };
    Ints cell;
    for (int64_t index = 0; index < pooled.elements(); ++index) {
      const int64_t column = index / pooled[3] % pooled[2];
      const int64_t row = index / pooled[3] / pooled[2];
      const int64_t top = row / pooled[1] * image[1];
      cell.clear();
      for (int64_t y = rows[row % pooled[1]]; y < end_of(rows, row % pooled[1], image[1]); ++y) {
        for (int64_t x = columns[column]; x < end_of(columns, column, image[2]); ++x) {
          cell.push_back(((((top + y) * image[2]) + x) * image[3]) + (index % image[3]));
        }
      }
      if (!cell.empty()) visit(index, cell);
    }
  }
};

struct FractionalPool : FractionalOp {
  static constexpr Traits traits = kNeverFolded;
  std::vector<float> ratios = attr<std::vector<float>>("pooling_ratio");

  void check() const {
    require(ratios.size() == 4 && std::ranges::all_of(ratios, [](float r) { return r >= 1; }),
            "pooling_ratio must be four numbers of at least 1, but is [{}]", joined(ratios));
    if (ratios[0] != 1 || ratios[3] != 1) {
      fail(Code::kUnimplemented, "pooling_ratio must be 1 for the batch and the channels");
    }
    require(attr<bool>("deterministic") || (attr<int64_t>("seed") | attr<int64_t>("seed2")) == 0,
            "a pool with seeds must be deterministic");
  }
  Shapes shape(const Fact& value) const {
    Shape pooled = with_rank(value.shape, 4, "the value");
    for (int i = 0; i < 4; ++i) {
      if (pooled[i] == kUnknown) continue;
      const float cells = static_cast<float>(pooled[i]) / ratios[i];
      require(cells >= 1, "a dimension of {} is less than its ratio of {}", pooled[i], ratios[i]);
      if (cells < static_cast<float>(pooled[i])) pooled.set(i, static_cast<int64_t>(cells));
    }
    return {pooled, {add_dims(pooled[1], 1)}, {add_dims(pooled[2], 1)}};
  }

  // `pool(call, output index, cell)` writes one result.
  Kernel pooling_kernel(const Site& site, void (*pool)(Call&, int64_t, const Ints&)) const {
    // A deterministic pool that has no seeds draws them once.
    const bool keeps_seeds =
        attr<bool>("deterministic") && (attr<int64_t>("seed") | attr<int64_t>("seed2")) == 0;
    const Handle kept =
        keeps_seeds ? site.own_object([&] { return std::make_shared<SeededGenerator>(attrs); })
                    : nullptr;
    return [this, kept, pool](Call& c) {
      Philox generator = kept ? static_cast<SeededGenerator&>(*kept).reserve(0)
                              : Philox::seeded(attr<int64_t>("seed"), attr<int64_t>("seed2"));
      const auto cut = attr<bool>("pseudo_random") ? evenly_spread_boundaries : shuffled_boundaries;
      const Shape& image = c.input(0).shape();
      const Shape& pooled = c.site().shape();
      const Ints rows = cut(image[1], pooled[1], generator);
      const Ints columns = cut(image[2], pooled[2], generator);
      fill_zeros(c.output());
      for_each_cell(image, pooled, rows, columns,
                    [&](int64_t index, const Ints& cell) { pool(c, index, cell); });
      c.set_output(1, from_ints(rows));
      c.set_output(2, from_ints(columns));
    };
  }
};

struct FractionalMaxPool : FractionalPool {
  static constexpr auto signature =
      "FractionalMaxPool(value: T) -> (output: T, row_pooling_sequence: int64, "
      "col_pooling_sequence: int64); pooling_ratio: list(float) >= 4; pseudo_random: bool = false; "
      "overlapping: bool = false; deterministic: bool = false; seed: int = 0; seed2: int = 0; T: "
      "type in [float32, float64, int32, int64]";

  template <class T>
  Kernel kernel(const Site& site) const {
    return pooling_kernel(site, [](Call& c, int64_t index, const Ints& cell) {
      c.out<T>()[index] = c.in<T>(0)[largest_of(c.in<T>(0), cell)];
    });
  }
  Grads gradient(Backprop& b) const {
    return {op("FractionalMaxPoolGrad", {b.x(), b.y(), b.dy(), b.y(1), b.y(2)},
               attrs_named({"overlapping"}))};
  }
};

struct FractionalAvgPool : FractionalPool {
  static constexpr auto signature =
      "FractionalAvgPool(value: T) -> (output: T, row_pooling_sequence: int64, "
      "col_pooling_sequence: int64); pooling_ratio: list(float) >= 4; pseudo_random: bool = false; "
      "overlapping: bool = false; deterministic: bool = false; seed: int = 0; seed2: int = 0; T: "
      "type in [float32, float64, int32, int64]";

  template <class T>
  Kernel kernel(const Site& site) const {
    return pooling_kernel(site, [](Call& c, int64_t index, const Ints& cell) {
      T total = 0;
      for (const int64_t at : cell) total += c.in<T>(0)[at];
      c.out<T>()[index] = total / static_cast<T>(cell.size());
    });
  }
  Grads gradient(Backprop& b) const {
    return {op("FractionalAvgPoolGrad", {shape_of(b.x(), kInt64), b.dy(), b.y(1), b.y(2)},
               attrs_named({"overlapping"}))};
  }
};

Shape checked_image(const Shape& image, const Fact& dy, const Fact& rows, const Fact& columns) {
  Shape checked = with_rank(image, 4, "the input");
  const auto cells = [](const Fact& boundaries) {
    const int64_t count = with_rank(boundaries.shape, 1, "a pooling sequence")[0];
    require(count != 0, "a pooling sequence must not be empty");
    return count == kUnknown ? count : count - 1;
  };
  merge({checked[0], cells(rows), cells(columns), checked[3]}, dy.shape,
        "the pooled shape and that of out_backprop");
  return checked;
}

struct FractionalMaxPoolGrad : FractionalOp {
  static constexpr auto signature =
      "FractionalMaxPoolGrad(orig_input: T, orig_output: T, out_backprop: T, row_pooling_sequence: "
      "int64, col_pooling_sequence: int64) -> (output: T); overlapping: bool = false; T: type in "
      "[float32, float64, int32, int64]";

  static Shape shape(const Fact& input, const Fact& output, const Fact& dy, const Fact& rows,
                     const Fact& columns) {
    merge(output.shape, dy.shape, "the shapes of orig_output and out_backprop");
    return checked_image(input.shape, dy, rows, columns);
  }
  template <class T>
  void run(Call& c, const Tensor& input, const Tensor& /*orig_output*/, const Tensor& dy,
           const Tensor& rows, const Tensor& columns) const {
    fill_zeros(c.output());
    for_each_cell(input.shape(), dy.shape(), to_ints(rows), to_ints(columns),
                  [&](int64_t index, const Ints& cell) {
                    c.out<T>()[largest_of(input.data<T>(), cell)] += dy.data<T>()[index];
                  });
  }
};

struct FractionalAvgPoolGrad : FractionalOp {
  static constexpr auto signature =
      "FractionalAvgPoolGrad(const orig_input_tensor_shape: int64, out_backprop: T, "
      "row_pooling_sequence: int64, col_pooling_sequence: int64) -> (output: T); overlapping: bool "
      "= false; T: type in [float32, float64, int32, int64]";
  static constexpr DTypes computes_in = kFloat64;

  static Shape shape(const Fact& input_shape, const Fact& dy, const Fact& rows,
                     const Fact& columns) {
    return checked_image(input_shape.as_shape(), dy, rows, columns);
  }
  void run(Call& c, const Tensor& /*input_shape*/, const Tensor& dy, const Tensor& rows,
           const Tensor& columns) const {
    fill_zeros(c.output());
    for_each_cell(c.site().shape(), dy.shape(), to_ints(rows), to_ints(columns),
                  [&](int64_t index, const Ints& cell) {
                    const double share =
                        dy.data<double>()[index] / static_cast<double>(cell.size());
                    for (const int64_t at : cell) c.out<double>()[at] += share;
                  });
  }
};

}  // namespace

OpTable fractional_pool_ops() {
  return table<FractionalMaxPool, FractionalAvgPool, FractionalMaxPoolGrad, FractionalAvgPoolGrad>;
}

}  // namespace tailrace
