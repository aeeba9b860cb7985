// The planner's matrix products and convolutions, with packed weights and an epilogue:
//
//     activation(product + bias + residual)
//
// `packed_from` is the shape that packed weights had, and is unknown if they are not packed. The
// packed layout depends on the CPU, so these ops never stand in a saved graph.

#include "graph/op.h"
#include "ops/nn/activation.h"
#include "ops/nn/convolver.h"
#include "simd/gemm.h"

namespace tailrace {
namespace {

// The elements of an input that may be left out.
const float* elements_of(const Tensor* tensor) {
  return tensor == nullptr ? nullptr : tensor->data<float>();
}

void check_length(const Fact* vector, int64_t channels, std::string_view what) {
  if (vector == nullptr) return;
  const int64_t length = with_rank(vector->shape, 1, what)[0];
  if (length != channels)
    merge_dims(length, channels, fmt::format("the length of {} and the channels", what));
}

simd::Activation activation_in(const Attrs& attrs, const char* type, const char* alpha) {
  return activation_of(attrs.get<std::string>(type), attrs.get<float>(alpha))
      .value_or(simd::Activation{});
}

struct PackedOp : Op {
  Shape packed_from = attr<Shape>("packed_from");
  bool is_packed = packed_from.has_rank();

  void check_packed(const Shape& weights, int rank) const {
    require(packed_from.rank() == rank && packed_from.is_known() && packed_from.elements() > 0,
            "weights of shape {} cannot be packed", packed_from);
    merge(weights, packed_from, "the shapes of the weights now and when the run was planned");
  }

  // For a matrix.
  int64_t depth() const { return packed_from[attr<bool>("transpose_b") ? 1 : 0]; }
  int64_t columns() const { return packed_from[attr<bool>("transpose_b") ? 0 : 1]; }
  Shape packed_matrix_shape() const { return {simd::packed_matrix_size(depth(), columns())}; }

  // For a filter. Groups follow from the image, so they must be stated.
  simd::FilterShape filter_shape() const {
    const int64_t groups = attr<int64_t>("groups");
    require(groups > 0 && packed_from[3] % groups == 0, "there cannot be {} groups", groups);
    return {packed_from[0], packed_from[1], packed_from[2], packed_from[3], groups};
  }
  simd::FilterForm filter_form() const {
    const Ints ones(4, 1);
    return best_filter_form(filter_shape(),
                            attr<Ints>("strides") == ones && attr<Ints>("dilations") == ones);
  }
  Shape packed_filter_shape() const { return {packed_filter_size(filter_shape(), filter_form())}; }
};

struct PackMatrix : PackedOp {
  static constexpr auto signature =
      "_PackMatrix(b: float32, scale: scales * float32) -> (packed: float32); scales: int >= 0; "
      "packed_from: shape; transpose_b: bool";

  Shape shape(const Fact& b, const Fact* scale) const {
    check_packed(b.shape, 2);
    check_length(scale, columns(), "the scale");
    return packed_matrix_shape();
  }
  void run(Call& c, const Tensor& b, const Tensor* scale) const {
    simd::pack_matrix({b.data<float>(), b.dim(1), attr<bool>("transpose_b")}, depth(), columns(),
                      elements_of(scale), c.out<float>());
  }
};

struct PackFilter : PackedOp {
  static constexpr auto signature =
      "_PackFilter(filter: float32, scale: scales * float32) -> (packed: float32); "
      "scales: int >= 0; packed_from: shape; groups: int; strides: list(int); dilations: list(int)";

  Shape shape(const Fact& filter, const Fact* scale) const {
    check_packed(filter.shape, 4);
    check_length(scale, packed_from[3], "the scale");
    return packed_filter_shape();
  }
  void run(Call& c, const Tensor& filter, const Tensor* scale) const {
    pack_filter(filter_shape(), filter_form(), filter.data<float>(), elements_of(scale),
                c.out<float>());
  }
};

struct FusedOp : PackedOp {
  static constexpr int kBias = 2;
  static constexpr int kResidual = 3;
  simd::Activation activation = activation_in(attrs, "activation", "alpha");

  static Shape finished_shape(const Shape& product, const Fact* bias, const Fact* residual) {
    check_length(bias, product[-1], "the bias");
    return residual == nullptr ? product : broadcast(product, residual->shape);
  }

  // `multiply(c, output, epilogue)` gives the product, which has this shape.
  template <class Multiply>
  Kernel with_epilogue(const Site& site, const Shape& product, Multiply multiply) const {
    if (site.shape().elements() == 0) return [](Call& c) { c.output(); };
    const int bias = site.argument(kBias).empty() ? -1 : kBias;
    const int residual = site.argument(kResidual).empty() ? -1 : site.inputs().size() - 1;
    const Shape& added = residual < 0 ? product : site.input(residual).shape;
    const int64_t size = product.elements();
    const bool is_row =
        added.rank() > 0 && added[-1] == product[-1] && added.elements() == added[-1];
    if (site.shape().elements() != size || (added.elements() != size && !is_row)) {
      return [=, this](Call& c) {
        Tensor sums = uninitialized(kFloat32, product);
        multiply(c, sums, {.bias = bias < 0 ? nullptr : c.in<float>(bias)});
        Tensor total = evaluate("AddV2", {std::move(sums), c.input(residual)});
        activate(activation, total.data<float>(), 1, total.size(), total.size());
        c.set_output(0, std::move(total));
      };
    }
    return [=, this, stride = added.elements() == size ? product[-1] : 0](Call& c) {
      const simd::Epilogue epilogue{.bias = bias < 0 ? nullptr : c.in<float>(bias),
                                    .residual = residual < 0 ? nullptr : c.in<float>(residual),
                                    .residual_stride = stride,
                                    .activation = activation};
      const bool overwrites = residual >= 0 && epilogue.residual != c.in<float>(0) &&
                              epilogue.residual != c.in<float>(1) &&
                              epilogue.residual != epilogue.bias;
      multiply(c, overwrites ? c.output_over({residual}) : c.output(), epilogue);
    };
  }
};

// With `is_batch`, the first operand may have leading dimensions.
struct FusedMatMul : FusedOp {
  static constexpr auto signature =
      "_FusedProduct(a: float32, b: float32, bias: biases * float32, residual: residuals * "
      "float32) -> (y: float32); biases: int >= 0; residuals: int >= 0; packed_from: shape; "
      "activation: string; alpha: float; transpose_a: bool; transpose_b: bool; is_batch: bool";
  bool transposes_a = attr<bool>("transpose_a");
  bool transposes_b = attr<bool>("transpose_b");

  Shape product_shape(const Fact& a, const Fact& b) const {
    if (is_packed) {
      check_packed(packed_from, 2);
      merge(b.shape, packed_matrix_shape(), "the sizes of the packed weights");
    }
    const Shape right = with_rank(is_packed ? packed_from : b.shape, 2, "b");
    const Shape left = attr<bool>("is_batch") && !transposes_a ? with_rank_at_least(a.shape, 2, "a")
                                                               : with_rank(a.shape, 2, "a");
    merge_dims(left[transposes_a ? 0 : -1], right[transposes_b ? 1 : 0],
               "the matrices' inner dimensions");
    const int64_t n = right[transposes_b ? 0 : 1];
    if (!left.has_rank()) return Shape::unknown();
    return transposes_a ? Shape{left[1], n} : with_dim(left, -1, n);
  }
  Shape shape(const Fact& a, const Fact& b, const Fact* bias, const Fact* residual) const {
    return finished_shape(product_shape(a, b), bias, residual);
  }
  Kernel kernel(const Site& site, const Fact& a, const Fact& b) const {
    const Shape result = product_shape(a, b);
    const simd::GemmShape size{product(result, 0, -1), result[-1], a.shape[transposes_a ? 0 : -1]};
    return with_epilogue(
        site, result, [this, size](Call& c, Tensor& output, const simd::Epilogue& epilogue) {
          const simd::Matrix left{c.in<float>(0), transposes_a ? size.m : size.k, transposes_a};
          const simd::OutputMatrix into{output.data<float>(), size.n};
          if (is_packed) {
            gemm_packed(size, left, c.in<float>(1), into, epilogue);
          } else {
            gemm(size, left, {c.in<float>(1), transposes_b ? size.k : size.n, transposes_b}, into,
                 epilogue);
          }
        });
  }
};

struct FusedConvolution : FusedOp {
  static constexpr auto signature =
      "_FusedConvolution(input: float32, filter: float32, bias: biases * float32, residual: "
      "residuals * float32) -> (y: float32); biases: int >= 0; residuals: int >= 0; "
      "packed_from: shape; activation: string; alpha: float; strides: list(int); padding: string; "
      "explicit_paddings: list(int); dilations: list(int); groups: int; is_depthwise: bool";
  ConvolutionRule rule{Sliding(attrs, 2), attr<bool>("is_depthwise")};

  void check() const {
    require(!rule.sliding.layout.channels_first && !(is_packed && rule.is_depthwise) &&
                attr<Ints>("dilations").size() == 4,
            "the planner makes no such convolution");
  }
  const Shape& weights_shape(const Fact& filter) const {
    if (!is_packed) return filter.shape;
    check_packed(packed_from, 4);
    merge(filter.shape, packed_filter_shape(), "the sizes of the packed filter");
    return packed_from;
  }
  Shape shape(const Fact& input, const Fact& filter, const Fact* bias, const Fact* residual) const {
    return finished_shape(rule.output_shape(input.shape, weights_shape(filter)), bias, residual);
  }
  Kernel kernel(const Site& site, const Fact& input, const Fact& filter) const {
    const Convolution convolution = rule.convolution(input.shape, weights_shape(filter));
    const Shape result = rule.output_shape(input.shape, weights_shape(filter));
    const simd::FilterForm form = is_packed ? filter_form() : simd::FilterForm::kDirect;
    require(!is_packed || convolution.groups == attr<int64_t>("groups"),
            "the input's channels have changed since the run was planned");
    return with_epilogue(site, result,
                         [=, this](Call& c, Tensor& y, const simd::Epilogue& epilogue) {
                           if (!is_packed) {
                             convolve(c, convolution, c.input(0), c.input(1), y, epilogue);
                           } else {
                             simd::convolve(convolution.window.planar(), convolution.filter_shape(),
                                            form, c.in<float>(0), c.in<float>(1),
                                            {y.data<float>(), convolution.outputs}, epilogue);
                           }
                         });
  }
};

// A fused 1x1 convolution, whose attributes begin with `first_`, and then a depthwise one.
struct ExpandedDepthwise : Op {
  static constexpr auto signature =
      "_ExpandedDepthwise(input: float32, first_filter: float32, filter: float32, first_bias: "
      "first_biases * float32, bias: biases * float32) -> (y: float32); first_biases: int >= 0; "
      "biases: int >= 0; first_packed_from: shape; first_activation: string; first_alpha: float; "
      "activation: string; alpha: float; strides: list(int); padding: string; "
      "explicit_paddings: list(int); dilations: list(int)";
  ConvolutionRule rule{Sliding(attrs, 2), true};
  Shape first = with_rank(attr<Shape>("first_packed_from"), 4, "the first filter");
  simd::Activation first_activation = activation_in(attrs, "first_activation", "first_alpha");
  simd::Activation activation = activation_in(attrs, "activation", "alpha");

  Shape shape(const Fact& input, const Fact& first_filter, const Fact& filter,
              const Fact* first_bias, const Fact* bias) const {
    require(first[2] > 0 && first[3] > 0, "weights of shape {} cannot be packed", first);
    merge(first_filter.shape, {simd::packed_matrix_size(first[2], first[3])},
          "the sizes of the packed filter");
    merge_dims(with_rank(input.shape, 4, "the input")[3], first[2],
               "the input's and the filter's channels");
    merge_dims(with_rank(filter.shape, 4, "the filter")[3], 1, "the multiplier and one");
    check_length(first_bias, first[3], "the bias");
    check_length(bias, first[3], "the bias");
    return rule.output_shape(with_dim(input.shape, -1, first[3]), filter.shape);
  }
  Kernel kernel(const Site& site, const Fact& input, const Fact& /*first_filter*/,
                const Fact& filter) const {
    if (site.shape().elements() == 0) return [](Call& c) { c.output(); };
    return [this, window = rule.sliding.window(input.shape, filter.shape).planar()](Call& c) {
      const auto bias = [&](int index) {
        return c.argument(index).empty() ? nullptr : c.argument(index)[0].data<float>();
      };
      simd::convolve_expanded(
          {first[2], first[3], c.in<float>(1), {.bias = bias(3), .activation = first_activation}},
          window, c.in<float>(0), c.in<float>(2), {c.out<float>(), first[3]},
          {.bias = bias(4), .activation = activation});
    };
  }
};

}  // namespace

OpTable fused_ops() {
  return table<PackMatrix, PackFilter, FusedMatMul, FusedConvolution, ExpandedDepthwise>;
}

}  // namespace tailrace
