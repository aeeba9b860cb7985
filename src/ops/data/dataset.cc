#include "ops/data/dataset.h"

#include "graph/host.h"

namespace tailrace::data {
namespace {

// Cursors call one another, and datasets are freed, by recursion.
constexpr int kDeepest = 2000;

thread_local const Pull* innermost_pull = nullptr;

struct Pass : Object {
  std::string describe() const override { return "a pass over a dataset"; }
};

int depth_of(const Tensor& tensor) {
  int depth = 0;
  if (tensor.dtype() != kVariant) return depth;
  for (const Handle& handle : tensor.values<Handle>()) {
    const auto* dataset = dynamic_cast<const Dataset*>(handle.get());
    if (dataset != nullptr) depth = std::max(depth, dataset->depth + 1);
  }
  require(depth <= kDeepest, "datasets are built on one another more than {} deep", kDeepest);
  return depth;
}

void check_component(const Spec& spec, size_t index, DType dtype, const Shape& shape) {
  require(dtype == spec.dtypes[index] && compatible(shape, spec.shapes[index]),
          "component {} of the dataset is {}{}, but {}{} is expected", index, dtype, shape,
          spec.dtypes[index], spec.shapes[index]);
}

void check_width(const Spec& spec, size_t width) {
  require(width == spec.dtypes.size(), "the dataset has {} components, but {} are expected", width,
          spec.dtypes.size());
}

}  // namespace

Pull::Pull(const RunContext& context, Handle pass)
    : context_(context), pass_(std::move(pass)), outer_(std::exchange(innermost_pull, this)) {}

Pull::~Pull() { innermost_pull = outer_; }

Handle Pull::new_pass() { return std::make_shared<Pass>(); }

const Pull* Pull::current() { return innermost_pull; }

Element Pull::call(const FunctionName& function, const Element& arguments,
                   const Element& captured) const {
  if (context_.host == nullptr) fail(Code::kFailedPrecondition, "a function needs a Session");
  std::vector<const Tensor*> all;
  all.reserve(arguments.size() + captured.size());
  for (const Tensor& tensor : arguments) all.push_back(&tensor);
  for (const Tensor& tensor : captured) all.push_back(&tensor);
  return context_.host->call(function, Tensors(all.data(), static_cast<int>(all.size())), pass_,
                             context_);
}

bool Cursor::next(const Pull& pull, Element& element) {
  pull.check_interrupt();
  if (step_ && step_(pull, element)) return true;
  step_ = {};
  return false;
}

Spec Spec::of(const Attrs& attrs) {
  const Attr* dtypes = attrs.find("output_types");
  Spec spec{(dtypes != nullptr ? *dtypes : attrs.at("Toutput_types")).as<std::vector<DType>>(),
            attrs.get<Shapes>("output_shapes")};
  require(spec.dtypes.size() == spec.shapes.size(), "{} shapes are given for {} components",
          spec.shapes.size(), spec.dtypes.size());
  return spec;
}

void Spec::check(const Element& element) const {
  check_width(*this, element.size());
  for (size_t i = 0; i < element.size(); ++i)
    check_component(*this, i, element[i].dtype(), element[i].shape());
}

void Spec::check(const Spec& other) const {
  check_width(*this, other.dtypes.size());
  for (size_t i = 0; i < dtypes.size(); ++i)
    check_component(*this, i, other.dtypes[i], other.shapes[i]);
}

DatasetRef dataset_in(const Tensor& handle) {
  return {handle.item<Handle>(), &object_in<Dataset>(handle)};
}

Element kept(Tensors tensors) {
  Element element;
  for (const Tensor& tensor : tensors) element.push_back(snapshot(tensor));
  return element;
}

const Tensor& only_scalar(const Element& element, DType dtype, std::string_view what) {
  require(element.size() == 1 && element[0].dtype() == dtype && element[0].rank() == 0,
          "{} must give one scalar of dtype {}", what, dtype);
  return element[0];
}

int64_t count_in(const Tensor& scalar, std::string_view name) {
  with_rank(scalar.shape(), 0, name);
  return to_int(scalar);
}

int64_t positive_in(const Tensor& scalar, std::string_view name) {
  const int64_t count = count_in(scalar, name);
  require(count > 0, "{} must be greater than zero, but is {}", name, count);
  return count;
}

bool Closure::test(const Pull& pull, const Element& arguments) const {
  return only_scalar((*this)(pull, arguments), kBool, function.name).item<bool>();
}

int64_t Closure::number(const Pull& pull, const Element& arguments) const {
  return only_scalar((*this)(pull, arguments), kInt64, function.name).item<int64_t>();
}

DatasetRef Closure::dataset(const Pull& pull, const Element& arguments) const {
  return dataset_in(only_scalar((*this)(pull, arguments), kVariant, function.name));
}

Closure DatasetOp::closure(std::string_view name, Tensors captured) const {
  return {attr<FunctionName>(name), kept(captured)};
}

Dataset& DatasetOp::give(Call& c, int64_t cardinality, Action<Cursor> begin) const {
  return give(c, Spec::of(attrs), cardinality, std::move(begin));
}

Dataset& DatasetOp::give(Call& c, Spec spec, int64_t cardinality, Action<Cursor> begin) {
  const auto dataset = std::make_shared<Dataset>();
  dataset->spec = std::move(spec);
  dataset->cardinality = cardinality;
  dataset->begin = std::move(begin);
  for (const Tensor& input : c.inputs()) dataset->depth = std::max(dataset->depth, depth_of(input));
  c.set_output(0, handle_tensor(kVariant, dataset));
  return *dataset;
}

Cursor cursor_over(std::shared_ptr<const std::vector<Element>> elements) {
  return [all = std::move(elements), index = size_t{0}](const Pull&, Element& element) mutable {
    if (index == all->size()) return false;
    element = (*all)[index++];
    return true;
  };
}

Tensor dataset_of(Spec spec, std::vector<Element> elements) {
  const auto dataset = std::make_shared<Dataset>();
  dataset->spec = std::move(spec);
  dataset->cardinality = std::ssize(elements);
  for (const Element& element : elements) {
    for (const Tensor& part : element) dataset->depth = std::max(dataset->depth, depth_of(part));
  }
  dataset->begin = [all = std::make_shared<const std::vector<Element>>(std::move(elements))] {
    return cursor_over(all);
  };
  return handle_tensor(kVariant, dataset);
}

}  // namespace tailrace::data
