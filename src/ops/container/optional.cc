// Optionals: a tuple of tensors, or nothing. The gradient of an If keeps a branch's values in them.

#include "graph/op.h"
#include "ops/container/variant.h"

namespace tailrace {
namespace {

class Optional final : public Composite {
 public:
  static constexpr auto kKind = "an optional";

  std::string describe() const override { return kKind; }
  int64_t weight() const override { return std::ssize(components_); }
  std::shared_ptr<Summable> copy() const override { return std::make_shared<Optional>(*this); }
  Handle zeros_like() const override {
    auto result = std::make_shared<Optional>();
    for (const Tensor& component : components_) result->append(zeros_for(component));
    return result;
  }
  void add(const Summable& other) override {
    const std::vector<Tensor>& theirs = same_kind<Optional>(other).components_;
    require(components_.size() == theirs.size(), "cannot add optionals of {} and {} tensors",
            components_.size(), theirs.size());
    for (size_t i = 0; i < theirs.size(); ++i) {
      accumulate(components_[i], theirs[i]);
      components_[i] = keep(components_[i]);
    }
  }

  /// Empty if it has no value.
  const std::vector<Tensor>& components() const { return components_; }
  void append(Tensor component) { components_.push_back(keep(std::move(component))); }

 private:
  std::vector<Tensor> components_;
};

struct OptionalFromValue : Op {
  static constexpr auto signature =
      "OptionalFromValue(components: Toutput_types) -> (optional: variant); "
      "Toutput_types: list(type) >= 1";

  static Fact shape(Facts components) {
    std::vector<Fact> contents;
    for (const Fact& component : components)
      contents.emplace_back(component.shape, component.dtype);
    return Fact::of_handle(std::move(contents));
  }
  static void run(Call& c) {
    auto optional = std::make_shared<Optional>();
    for (int i = 0; i < c.inputs().size(); ++i) optional->append(c.take_input(i));
    c.set_output(0, handle_tensor(kVariant, std::move(optional)));
  }
  Grads gradient(Backprop& b) const {
    Shapes shapes;
    for (int i = 0; i < b.num_inputs(); ++i) shapes.push_back(b.x(i).shape());
    const Values parts =
        multi_op("OptionalGetValue", {b.dy()},
                 {{"output_types", attrs.at("Toutput_types")}, {"output_shapes", shapes}});
    return {parts.begin(), parts.end()};
  }
};

struct OptionalNone : Op {
  static constexpr auto signature = "OptionalNone() -> (optional: variant)";

  static Shape shape() { return {}; }
  static void run(Call& c) { c.set_output(0, new_variant<Optional>()); }
};

struct OptionalHasValue : Op {
  static constexpr auto signature = "OptionalHasValue(optional: variant) -> (has_value: bool)";

  static Shape shape(const Fact& optional) { return with_rank(optional.shape, 0, "optional"); }
  static void run(Call& c, const Tensor& optional) {
    *c.out<bool>() = !object_in<Optional>(optional).components().empty();
  }
  static Grads gradient() { return {}; }
};

struct OptionalGetValue : Op {
  static constexpr auto signature =
      "OptionalGetValue(optional: variant) -> (components: output_types); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";

  void check() const {
    require(attrs.at("output_types").size() == attrs.at("output_shapes").size(),
            "output_types and output_shapes must be equally long");
  }
  Shapes shape(const Fact& optional) const {
    check_scalar(optional, "optional");
    return attr<Shapes>("output_shapes");
  }
  static void run(Call& c, const Tensor& handle) {
    const Optional& optional = object_in<Optional>(handle);
    const std::vector<Tensor>& components = optional.components();
    require(!components.empty(), "the optional has no value");
    require(std::ssize(components) == c.num_outputs(), "the optional holds {} tensors, not {}",
            components.size(), c.num_outputs());
    for (int i = 0; i < c.num_outputs(); ++i) {
      check_dtype(optional, components[i].dtype(), c.site().dtype(i));
      check_shape(optional, components[i].shape(), c.site().shape(i));
      c.set_output(i, components[i]);
    }
  }
  static Grads gradient(Backprop& b) { return {op("OptionalFromValue", {b.dys()})}; }
};

}  // namespace

OpTable optional_ops() {
  return table<OptionalFromValue, OptionalNone, OptionalHasValue, OptionalGetValue>;
}

}  // namespace tailrace
