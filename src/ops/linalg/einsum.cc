// Einsum, as one batch of matrix products. An operand or result is copied only if its axes are in
// an order that the product cannot take as it is.

#include <algorithm>

#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/linalg/equation.h"
#include "ops/linalg/multiply.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

using Labels = Equation::Labels;

template <class Sequence>
bool has(const Sequence& labels, typename Sequence::value_type label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

// The distinct labels that `keep` accepts, in their order.
template <class Sequence, class Keep>
Sequence those_of(const Sequence& labels, const Keep& keep) {
  Sequence kept;
  for (const auto label : labels) {
    if (!has(kept, label) && keep(label)) kept.push_back(label);
  }
  return kept;
}

Labels chain(std::initializer_list<Labels> parts) {
  Labels all;
  for (const Labels& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// A tensor's axes of more than one element. So an axis that is broadcast is simply absent.
struct Axes {
  Axes(const std::string& subscripts, const Shape& shape) {
    const Labels all = Equation::labels(subscripts, shape.rank());
    const Ints dense = strides_of(shape);
    for (int i = 0; i < shape.rank(); ++i) {
      if (shape[i] == 1) continue;
      labels.push_back(all[i]);
      strides[all[i]] += dense[i];  // A repeated label walks along a diagonal.
    }
  }

  Layout layout(const Labels& order) const {
    Layout in_order;
    for (const int64_t label : order) in_order.strides.push_back(strides.at(label));
    return in_order;
  }

  Labels labels;
  Equation::Sizes strides;
};

Shape box_of(const Labels& labels, const Equation::Sizes& sizes) {
  Shape box;
  for (const int64_t label : labels) box.push_back(sizes.at(label));
  return box;
}

// Makes an operand a batch of [rows, columns] matrices, summed over the labels that it alone has.
class Matrices {
 public:
  Matrices(DType dtype, const Axes& axes, const Equation::Sizes& sizes, const Labels& batch,
           const Labels& rows, const Labels& columns) {
    const Labels kept = chain({batch, rows, columns});
    const Labels summed = those_of(axes.labels, [&](int64_t label) { return !has(kept, label); });
    size_ = box_of(kept, sizes).elements();
    terms_ = box_of(summed, sizes).elements();
    matrix_size_ = size_ / box_of(batch, sizes).elements();
    const Labels order = chain({kept, summed});
    transposed_ = axes.labels != order && axes.labels == chain({batch, columns, rows});
    stride_ = box_of(transposed_ ? rows : columns, sizes).elements();
    if (transposed_ || axes.labels == order) return;
    const Shape box = box_of(order, sizes);
    copy_.emplace(dtype, box.dims(), axes.layout(order), Layout::dense(box));
  }

  // The elements that `factor` needs in its scratch tensor.
  int64_t scratch_size() const { return (copy_ ? size_ * terms_ : 0) + (terms_ > 1 ? size_ : 0); }

  template <class T>
  Factor<T> factor(const Tensor& input, Tensor& scratch) const {
    if (copy_) (*copy_)(input, scratch);
    const T* data = copy_ ? scratch.data<T>() : input.data<T>();
    if (terms_ > 1) {
      T* sums = scratch.data<T>() + (scratch_size() - size_);
      const std::vector<T> ones(terms_, T{1});
      multiply<T>({size_, 1, terms_}, {data, terms_}, {ones.data(), 1}, {sums, 1});
      data = sums;
    }
    return {data, stride_, transposed_, matrix_size_};
  }

 private:
  std::optional<StridedCopy> copy_;
  int64_t size_;
  int64_t terms_;
  int64_t matrix_size_;
  int64_t stride_;
  bool transposed_;
};

// `second` is the position of `b` among the inputs, or -1 for a scalar 1.
Kernel contraction(DType dtype, const Equation::Sizes& sizes, const Axes& a, const Axes& b,
                   const Axes& result, int first, int second) {
  const auto in = [&](const Labels& order, bool in_a, bool in_b, bool in_result) {
    return those_of(order, [&](int64_t label) {
      return has(a.labels, label) == in_a && has(b.labels, label) == in_b &&
             has(result.labels, label) == in_result;
    });
  };
  const Labels batch = in(result.labels, true, true, true);
  const Labels rows = in(a.labels, true, false, true);
  const Labels columns = in(b.labels, false, true, true);
  const Labels inner = in(a.labels, true, true, false);
  const Labels order = chain({batch, rows, columns});
  if (second > first && order != result.labels && chain({batch, columns, rows}) == result.labels) {
    return contraction(dtype, sizes, b, a, result, second, first);
  }

  const auto count = [&](const Labels& labels) { return box_of(labels, sizes).elements(); };
  const Shape box = box_of(order, sizes);
  std::optional<StridedCopy> place;
  if (order != result.labels)
    place.emplace(dtype, box.dims(), Layout::dense(box), result.layout(order));
  return [=, size = simd::GemmShape{count(rows), count(columns), count(inner), count(batch)},
          left = Matrices(dtype, a, sizes, batch, rows, inner),
          right = Matrices(dtype, b, sizes, batch, inner, columns)](Call& c) {
    Tensor& output = c.output();
    Call::Scratch left_copy = c.scratch(dtype, left.scratch_size());
    Call::Scratch right_copy = c.scratch(dtype, right.scratch_size());
    Call::Scratch product = c.scratch(dtype, place ? box.elements() : 0);
    dispatch<kProductTypes>(dtype, [&]<class T>() {
      const Factor<T> x = left.factor<T>(c.input(first), left_copy.tensor);
      T* into = (place ? product.tensor : output).template data<T>();
      if (second < 0) {
        std::copy_n(x.data, box.elements(), into);
      } else {
        multiply<T>(size, x, right.factor<T>(c.input(second), right_copy.tensor), {into, size.n});
      }
    });
    if (box.elements() < output.size()) fill_zeros(output);
    if (place) (*place)(product.tensor, output);
  };
}

Value einsum(const Values& operands, const std::vector<std::string>& inputs,
             const std::string& output) {
  if (operands.size() == 1 && inputs[0] == output &&
      those_of(output, [](char) { return true; }) == output) {
    return operands[0];
  }
  return op("Einsum", {operands}, {{"equation", Equation::spelled(inputs, output)}});
}

// Gives the axes of the ellipsis labels of their own, so that they can be summed over.
void spell_out_ellipsis(Equation& equation, int output_rank) {
  std::string labels;
  const size_t count = output_rank + 1 - equation.output.size();
  for (char label = 'A'; label <= 'Z' && labels.size() < count; ++label) {
    if (!has(equation.inputs.front(), label) && !has(equation.inputs.back(), label))
      labels += label;
  }
  for (std::string* subscripts :
       {&equation.inputs.front(), &equation.inputs.back(), &equation.output}) {
    const size_t at = subscripts->find(Equation::kEllipsis);
    if (labels.size() == count && at != std::string::npos) subscripts->replace(at, 1, labels);
  }
}

Value operand_gradient(Backprop& b, Equation equation, int index) {
  constexpr char kEllipsis = Equation::kEllipsis;
  const std::string own = equation.inputs[index];
  if (!has(own, kEllipsis) && has(equation.output, kEllipsis) && b.y().shape().has_rank()) {
    spell_out_ellipsis(equation, b.y().shape().rank());
  }
  Values sources{b.dy()};
  std::vector<std::string> subscripts{equation.output};
  if (b.num_inputs() == 2) {
    sources.push_back(conj(b.x(1 - index)));
    subscripts.push_back(equation.inputs[1 - index]);
  }
  // With the ellipsis first, broadcasting follows the usual rule.
  const bool broadcasts = has(equation.output, kEllipsis);
  const std::string lead(broadcasts ? 1 : 0, kEllipsis);
  const std::string distinct = lead + those_of(own, [](char label) { return label != kEllipsis; });
  const std::string reached = those_of(distinct, [&](char label) {
    return has(subscripts.front(), label) || has(subscripts.back(), label);
  });
  Value gradient = einsum(sources, subscripts, reached);
  if (reached != distinct || broadcasts) {
    const Value model = einsum({b.x(index)}, {own}, distinct);
    if (reached != distinct) {
      gradient = einsum({gradient, ones_like(model)}, {reached, distinct}, distinct);
    }
    if (broadcasts) gradient = unbroadcast(gradient, model);
  }
  return einsum({gradient}, {distinct}, own);
}

struct Einsum : Op {
  static constexpr auto signature =
      "Einsum(inputs: N * T) -> (output: T); equation: string; N: int >= 1; T: type";
  static constexpr DTypes computes_in = kProductTypes;
  Equation equation{attr<std::string>("equation"), attr<int64_t>("N")};

  static Shapes shapes_of(Facts inputs) {
    Shapes shapes;
    for (const Fact& input : inputs) shapes.push_back(input.shape);
    return shapes;
  }
  Shape shape(Facts inputs) const { return equation.output_shape(shapes_of(inputs)); }
  Kernel kernel(const Site& site, Facts inputs) const {
    const Shapes shapes = shapes_of(inputs);
    if (shapes.front().elements() == 0 || shapes.back().elements() == 0) {
      return [](Call& c) { fill_zeros(c.output()); };
    }
    const bool is_pair = shapes.size() == 2;
    return contraction(site.dtype(), equation.sizes(shapes), {equation.inputs[0], shapes[0]},
                       is_pair ? Axes(equation.inputs[1], shapes[1]) : Axes("", {}),
                       {equation.output, site.shape()}, 0, is_pair ? 1 : -1);
  }
  Grads gradient(Backprop& b) const {
    Grads grads(b.num_inputs());
    for (int i = 0; i < b.num_inputs(); ++i) {
      if (b.wants(i)) grads[i] = operand_gradient(b, equation, i);
    }
    return grads;
  }
};

}  // namespace

OpTable einsum_ops() { return table<Einsum>; }

}  // namespace tailrace
