#include "ops/training/optimizer.h"

#include "base/parallel.h"
#include "graph/bound_op.h"
#include "graph/registry.h"
#include "ops/array/indexing.h"
#include "tensor/convert.h"

namespace tailrace {
namespace {

// Threads take whole blocks, so that none shares a cache line with another.
constexpr int64_t kBlock = 256;

// The part that each input plays. The variables come first.
struct Roles {
  explicit Roles(const Site& site) : parameters(&site.op().type()->signature().inputs) {
    int index = 0;
    for (const Parameter& parameter : *parameters) {
      if (parameter.is_ref || parameter.dtype == kResource) {
        ++variables;
      } else if (parameter.name == "grad" || parameter.name == "delta") {
        gradient = index;
      } else if (parameter.name == "indices") {
        indices = index;
      } else {
        scalars.push_back(index);
      }
      ++index;
    }
  }

  bool is_sparse() const { return indices > 0; }

  const std::vector<Parameter>* parameters;
  int variables = 0;
  int gradient = 0;
  int indices = 0;
  std::vector<int> scalars;
};

// What the gradient says of the variables' shape.
Shape shape_for(const Roles& roles, const Shape& gradient) {
  return roles.is_sparse() ? with_dim(gradient, 0, kUnknown) : gradient;
}

class Update {
 public:
  Update(const Site& site, const Formula& formula, bool flag)
      : roles_(site), formula_(formula), flag_(flag), dtype_(site.input(roles_.gradient).dtype) {
    const bool is_real = (kFloats | kHalves).has(dtype_);
    if (!is_real && (!kComplex.has(dtype_) || formula.complexes == nullptr)) {
      fail(Code::kUnimplemented, "it is not implemented for {}", dtype_);
    }
    shape_ = shape_for(roles_, site.input(roles_.gradient).shape);
  }

  void operator()(Call& c) {
    const Shape& shape = variable_of(c.input(0), dtype_).read().shape();
    for (int i = 0; i < roles_.variables; ++i) {
      const VariableState& variable = variable_of(c.input(i), dtype_);
      if (variable.read().shape() != shape || !compatible(shape, shape_)) {
        invalid("{} has shape {}, but the update is for shape {}", variable.describe(),
                variable.read().shape(), i == 0 ? shape_ : shape);
      }
    }
    if (roles_.is_sparse()) read_rows(c.input(roles_.indices), shape[0], rows_);
    if (dtype_ == kFloat64) {
      apply(c, formula_.doubles);
    } else if (kComplex.has(dtype_)) {
      apply(c, formula_.complexes);
    } else {
      apply(c, formula_.floats);
    }
    VariableUpdate::pass_on_reference(c);
  }

 private:
  template <class T>
  void read_settings(const Call& c, Settings<T>& settings) const {
    settings.flag = flag_;
    for (const int index : roles_.scalars) {
      const Tensor& scalar = c.input(index);
      T& value = settings.values[settings.count++];
      if constexpr (is_complex<T>) {
        value = scalar.cast(kComplex128).item<T>();
      } else {
        value = static_cast<T>(to_double(scalar));
      }
    }
  }

  template <class T>
  void apply(const Call& c, Formula::Function<T> function) const {
    Settings<double> checked;
    read_settings(c, checked);
    formula_.check(checked);

    Step<T> whole;
    read_settings(c, whole);
    // Narrower dtypes are updated in a wide copy.
    const Tensor gradient = c.input(roles_.gradient).cast(dtype_of<T>);
    std::array<Tensor*, Step<T>::kMostVariables> values{};
    std::array<Tensor, Step<T>::kMostVariables> wide;
    for (int i = 0; i < roles_.variables; ++i) {
      values[i] = &variable_in(c.input(i)).update();
      if (dtype_ != dtype_of<T>) wide[i] = values[i]->cast(dtype_of<T>);
      whole.variables[i] = (wide[i] ? wide[i] : *values[i]).template data<T>();
    }
    const auto run = [&](int64_t from, int64_t to, int64_t size) {
      Step<T> part = whole;
      for (int i = 0; i < roles_.variables; ++i) part.variables[i] += to;
      part.gradient = gradient.data<T>() + from;
      part.size = size;
      function(part);
    };
    if (roles_.is_sparse()) {
      const int64_t width = product(shape_, 1);
      for (int64_t i = 0; i < std::ssize(rows_); ++i) run(i * width, rows_[i] * width, width);
    } else {
      const int64_t size = gradient.size();
      parallel_for((size + kBlock - 1) / kBlock, kBlock * roles_.variables / 2,
                   [&](int64_t begin, int64_t end) {
                     const int64_t first = begin * kBlock;
                     run(first, first, std::min(end * kBlock, size) - first);
                   });
    }
    for (int i = 0; i < roles_.variables; ++i) {
      if (wide[i]) convert(wide[i], *values[i]);
    }
  }

  Roles roles_;
  Formula formula_;
  bool flag_;
  DType dtype_;
  Shape shape_;
  Ints rows_;
};

}  // namespace

Shape Optimizer::shape(const Site& site) {
  const Roles roles(site);
  for (const int index : roles.scalars) {
    with_rank(site.input(index).shape, 0, (*roles.parameters)[index].name);
  }
  const Shape& gradient = site.input(roles.gradient).shape;
  if (roles.is_sparse()) {
    merge_dims(with_rank(site.input(roles.indices).shape, 1, "indices")[0],
               with_rank_at_least(gradient, 1, "grad")[0], "the numbers of indices and of rows");
  }
  Shape result = shape_for(roles, gradient);
  for (int i = 0; i < roles.variables; ++i) {
    result = merge(variable_shape(site.input(i)), result,
                   "the shapes of the variable, its slots and the gradient");
  }
  return result;
}

Kernel Optimizer::kernel_for(const Site& site, const Formula& formula) const {
  return Update(site, formula, attr<bool>(formula.flag, false));
}

}  // namespace tailrace
