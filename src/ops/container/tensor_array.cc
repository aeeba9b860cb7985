#include "ops/container/tensor_array.h"

#include "ops/container/variant.h"

namespace tailrace {
namespace {

constexpr auto kContainer = "_tensor_arrays";

TensorArrayState& array_of(Call& c) {
  const Tensor& handle = c.input(0);
  if (handle.dtype() != kString) return object_behind<TensorArrayState>(handle);
  require(handle.size() == 2, "a tensor array's handle is two strings, not {}", handle);
  const std::string_view name = handle.data<String>()[1];
  auto* array = dynamic_cast<TensorArrayState*>(c.run_store().find(kContainer, name).get());
  if (array == nullptr) fail(Code::kNotFound, "this run has no tensor array '{}'", name);
  return *array;
}

}  // namespace

TensorArrayState::TensorArrayState(std::string name, Options options, int64_t size)
    : NamedObject(std::move(name)), options_(std::move(options)) {
  require(size >= 0, "a tensor array cannot have {} elements", size);
  items_.resize(size);
}

std::string TensorArrayState::describe() const {
  return fmt::format("the tensor array '{}'", name());
}

void TensorArrayState::refine(const Shape& element_shape) {
  check_shape(*this, options_.element_shape, element_shape);
  options_.element_shape = merge(options_.element_shape, element_shape);
}

void TensorArrayState::fit(int64_t size) {
  if (options_.grows && size > items_.size()) items_.resize(size);
  if (size != items_.size()) invalid("{} has {} elements, not {}", describe(), items_.size(), size);
}

void TensorArrayState::check_index(int64_t index) const {
  if (index < 0 || index >= size()) {
    invalid("{} has {} elements, so there is no element {}", describe(), size(), index);
  }
}

void TensorArrayState::write(int64_t index, Tensor value) {
  if (options_.grows && index >= size()) items_.resize(index + 1);
  check_index(index);
  expect(value.dtype());
  check_shape(*this, options_.element_shape, value.shape());
  if (options_.has_identical_shapes) options_.element_shape = value.shape();
  Item& item = items_.touch(index);
  if (item.was_read) invalid("element {} of {} has already been read", index, describe());
  if (item.shape.has_rank()) {
    if (!options_.adds_writes) {
      invalid("element {} of {} has already been written", index, describe());
    }
    check_shape(*this, item.shape, value.shape());
  }
  item.shape = value.shape();
  if (item.value) {
    accumulate(item.value, value);
    has_added_writes_ = true;
  } else {
    item.value = snapshot(std::move(value));
  }
}

Tensor TensorArrayState::read(int64_t index) {
  check_index(index);
  Item& item = items_.touch(index);
  if (item.was_read && options_.clears_after_read) {
    invalid("element {} of {} was cleared when it was read; set clear_after_read to false", index,
            describe());
  }
  if (!item.value) {
    const Shape& shape = item.shape.has_rank() ? item.shape : options_.element_shape;
    if (!shape.is_known()) {
      invalid("element {} of {} has not been written, and its shape {} is not fully known", index,
              describe(), shape);
    }
    item.value = Tensor(options_.dtype, shape);
  }
  item.was_read = true;
  return options_.clears_after_read ? std::move(item.value) : item.value;
}

void TensorArrayState::close() {
  items_ = {};
  is_closed_ = true;
}

Handle TensorArrayState::gradients(const std::string& source, const Shape& leading) {
  for (const auto& [known_source, array] : gradients_) {
    if (known_source == source) return array;
  }
  if (has_added_writes_) {
    invalid("{} has no gradient, since several writes to one element were added up", describe());
  }
  // Each level is freed by recursion, and its name is longer than the last one's.
  constexpr size_t kLongestName = 10'000;
  require(name().size() < kLongestName, "gradients of a tensor array nest too deep");
  options_.grows = false;
  auto array = std::make_shared<TensorArrayState>(
      fmt::format("{}@{}", name(), source),
      Options{.dtype = options_.dtype,
              .element_shape = leading + options_.element_shape,
              .has_identical_shapes = options_.has_identical_shapes,
              .adds_writes = true},
      size());
  int64_t index = items_.first_stored();
  for (const Item& item : items_.stored())
    array->items_.touch(index++).shape = leading + item.shape;
  gradients_.emplace_back(source, array);
  return array;
}

OpenArray::OpenArray(Call& c) : array_(array_of(c)), lock_(array_.mutex_) {
  if (array_.is_closed_) invalid("{} has been closed", array_.describe());
}

// Later ops may know an older version's array by its name alone, so the run's store keeps it.
void give_array(Call& c, const Handle& array) {
  const Fact& handle = c.site().output(0);
  if (handle.dtype == kResource) {
    c.set_output(0, paired_handle(array));
    return;
  }
  const std::string& name = dynamic_cast<const NamedObject&>(*array).name();
  c.run_store().find_or_create(kContainer, name, [&] { return array; });
  c.set_output(0, handle.is_ref ? handle_tensor(kResource, array)
                                : Tensor::of<String>({2}, {kContainer, name}));
}

}  // namespace tailrace
