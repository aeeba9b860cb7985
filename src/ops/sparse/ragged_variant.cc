// Ragged tensors as the elements of variant tensors, which is how loops carry them.

#include "ops/formulas.h"
#include "ops/math/variant_arithmetic.h"
#include "ops/sparse/ragged_tensor.h"

namespace tailrace {
namespace {

struct RaggedVariant : Summable {
  static constexpr auto kKind = "a ragged tensor";

  explicit RaggedVariant(RaggedTensor held) : ragged(std::move(held)) {
    ragged.values = snapshot(ragged.values);
  }
  static Handle of(RaggedTensor held) { return std::make_shared<RaggedVariant>(std::move(held)); }

  std::string describe() const override { return kKind; }
  int64_t weight() const override { return 1; }
  std::shared_ptr<Summable> copy() const override { return std::make_shared<RaggedVariant>(*this); }
  void add(const Summable& other) override {
    const auto* that = dynamic_cast<const RaggedVariant*>(&other);
    require(that != nullptr && that->ragged.splits == ragged.splits &&
                that->ragged.values.shape() == ragged.values.shape(),
            "a ragged tensor can be added only to one with the same rows");
    ragged.values = evaluate("AddV2", {ragged.values, that->ragged.values});
  }
  Handle zeros_like() const override {
    return of({ragged.splits, Tensor(ragged.values.dtype(), ragged.values.shape())});
  }

  RaggedTensor ragged;
};

const RaggedTensor& ragged_in(const Handle& element, DType dtype) {
  const auto* found = dynamic_cast<const RaggedVariant*>(element.get());
  if (found == nullptr) fail_wrong_object(element, RaggedVariant::kKind);
  require(found->ragged.values.dtype() == dtype, "the ragged tensor holds {}, not {}",
          found->ragged.values.dtype(), dtype);
  return found->ragged;
}

struct RaggedTensorToVariant : Op {
  static constexpr auto signature =
      "RaggedTensorToVariant(rt_nested_splits: RAGGED_RANK * Tsplits, "
      "rt_dense_values: Tvalues) -> (encoded_ragged: variant); RAGGED_RANK: int >= 0; "
      "Tvalues: type; Tsplits: type in [int32, int64] = int64; batched_input: bool";
  bool is_batched = attr<bool>("batched_input");

  Shape shape(Facts splits, const Fact& values) const {
    for (const Fact& level : splits) with_rank(level.shape, 1, "row splits");
    if (is_batched || !splits.empty()) with_rank_at_least(values.shape, 1, "the values");
    if (!is_batched) return {};
    return {splits.empty() ? values.shape[0] : std::max(splits[0].shape[0] - 1, kUnknown)};
  }
  void run(Call& c, Tensors splits, const Tensor& values) const {
    const RaggedTensor whole = RaggedTensor::of(splits, values);
    int64_t row = 0;
    for (Handle& element : c.output().values<Handle>()) {
      element = RaggedVariant::of(is_batched ? whole.picked({row++}).unwrapped() : whole);
    }
  }
  static Grads gradient(Backprop& b) {
    const int levels = b.num_inputs() - 1;
    const Value values = b.x(levels);
    Grads grads(levels);
    grads.emplace_back(op("RaggedTensorToVariantGradient",
                          {b.dy(), levels > 0 ? b.x(0) : constant(0, kInt64), shape_of(values)},
                          {{"Tvalues", values.dtype()}}));
    return grads;
  }
};

struct RaggedTensorFromVariant : Op {
  static constexpr auto signature =
      "RaggedTensorFromVariant(encoded_ragged: variant) -> (output_nested_splits: "
      "output_ragged_rank * Tsplits, "
      "output_dense_values: Tvalues); input_ragged_rank: int >= -1; "
      "output_ragged_rank: int >= 0; Tvalues: type; Tsplits: type in [int32, int64] = int64";
  int64_t input_rank = attr<int64_t>("input_ragged_rank");
  int64_t output_rank = attr<int64_t>("output_ragged_rank");

  Shapes shape() const {
    Shapes shapes(output_rank, Shape{kUnknown});
    shapes.push_back(Shape::unknown());
    return shapes;
  }
  void run(Call& c, const Tensor& encoded) const {
    const DType dtype = c.site().dtype(c.num_outputs() - 1);
    const int64_t levels =
        input_rank >= 0 ? input_rank : std::max<int64_t>(output_rank - encoded.rank(), 0);
    const bool is_dense = output_rank == 0 && levels == 0 && encoded.rank() <= 1;
    require(is_dense || output_rank == levels + encoded.rank(),
            "elements of ragged rank {} in shape {} do not make ragged rank {}", levels,
            encoded.shape(), output_rank);

    RaggedTensor all{std::vector<Ints>(levels + 1, Ints{0})};
    std::vector<Tensor> values;
    for (const Handle& element : encoded.values<Handle>()) {
      const RaggedTensor& one = ragged_in(element, dtype);
      merge_dims(std::ssize(one.splits), levels, "an element's ragged rank and the expected one");
      if (encoded.rank() == 0) return one.output_to(c);
      values.push_back(one.values);
      if (is_dense) continue;
      all.splits[0].push_back(all.splits[0].back() + one.rows());
      for (int64_t i = 0; i < levels; ++i) {
        Ints& ends = all.splits[i + 1];
        const int64_t before = ends.back();
        for (const int64_t end : std::span(one.splits[i]).subspan(1)) ends.push_back(before + end);
      }
    }
    if (is_dense) {
      c.set_output(0, stacked(values, dtype, values.empty() ? Shape() : values[0].shape()));
      return;
    }
    all.values = values.empty() ? Tensor(dtype, {0}) : concatenated(values, 0);
    const std::vector<Ints> outer = RaggedTensor::uniform_splits(encoded.shape());
    all.splits.insert(all.splits.begin(), outer.begin(), outer.end());
    all.output_to(c);
  }
  Grads gradient(Backprop& b) const {
    int64_t outer = b.x().shape().rank();
    if (outer < 0 && input_rank >= 0) outer = output_rank - input_rank;
    if (outer != 0 && outer != 1) {
      fail(Code::kUnimplemented, "its gradient needs a scalar or a vector of variants");
    }
    Values splits;
    for (int i = 0; i < output_rank; ++i) splits.push_back(b.y(i));
    Attrs settings = attrs_named({"Tsplits"});
    settings.set("batched_input", outer == 1);
    return {op("RaggedTensorToVariant", {splits, b.dy(b.num_outputs() - 1)}, settings)};
  }
};

struct RaggedTensorToVariantGradient : Op {
  static constexpr auto signature =
      "RaggedTensorToVariantGradient(encoded_ragged_grad: variant, row_splits: Tsplits, "
      "const dense_values_shape: int32) -> (dense_values_grad: Tvalues); Tvalues: type; "
      "Tsplits: type in [int32, int64] = int64";

  static Shape shape(const Fact& /*grad*/, const Fact& /*splits*/, const Fact& dims) {
    return dims.as_shape();
  }
  // An empty element stands for a row of zeros.
  static void run(Call& c, const Tensor& grad, const Tensor& row_splits) {
    Tensor& result = c.output();
    fill_zeros(result);
    if (grad.rank() == 0 && grad.item<Handle>() == nullptr) return;
    const Ints ends = to_ints(row_splits);
    int64_t done = 0;
    for (int64_t i = 0; i < grad.size(); ++i) {
      const Handle& element = grad.data<Handle>()[i];
      const Tensor values = element ? ragged_in(element, result.dtype()).values : Tensor();
      const int64_t rows = i + 1 < std::ssize(ends) ? ends[i + 1] - ends[i] : 1;
      const int64_t count = values ? values.size() : mul_dims(rows, product(result.shape(), 1));
      require(count >= 0 && count <= result.size() - done,
              "the gradient does not fit values of shape {}", result.shape());
      if (values) copy_elements(values, 0, result, done, count);
      done += count;
    }
    require(done == result.size(), "the gradient does not fill values of shape {}", result.shape());
  }
};

}  // namespace

OpTable ragged_variant_ops() {
  return table<RaggedTensorToVariant, RaggedTensorFromVariant, RaggedTensorToVariantGradient>;
}

}  // namespace tailrace
