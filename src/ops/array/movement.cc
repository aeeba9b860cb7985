#include "ops/array/movement.h"

#include "ops/formulas.h"

namespace tailrace {

void read_ints(const Tensor& tensor, Ints& into) {
  into.resize(tensor.size());
  const auto read = [&]<class T>() { std::copy_n(tensor.data<T>(), tensor.size(), into.data()); };
  if (tensor.dtype() == kInt32) {
    read.operator()<int32_t>();
  } else if (tensor.dtype() == kInt64) {
    read.operator()<int64_t>();
  } else {
    into = to_ints(tensor);
  }
}

std::optional<Ints> known_ints(const Fact& fact) {
  std::optional<Ints> ints = fact.as_partial_ints();
  if (!ints) return ints;
  for (int64_t& element : *ints) {
    element = !fact.value && element == kUnknownValue ? kGap : std::max(element, kGap + 1);
  }
  return ints;
}

bool Region::is_contiguous() const {
  int64_t expected = 1;
  for (int i = box.rank() - 1; i >= 0; --i) {
    if (box[i] != 1 && layout.strides[i] != expected) return false;
    expected *= box[i];
  }
  return true;
}

void RegionReader::operator()(Call& c, const Tensor& from, const Region& region, const Shape& shape,
                              int output) {
  const int64_t size = shape.elements();
  // Only a view of a whole reference variable is meant to see later writes to it.
  const bool may_alias = size == from.size() || !Storage::is_volatile(from);
  if (size > 0 && may_alias && region.is_contiguous()) {
    const size_t offset = region.layout.offset * size_of(from.dtype());
    c.set_output(output, Storage::view(from, from.dtype(), shape, offset));
    return;
  }
  if (!copy_ || region.box != planned_.box || region.layout.strides != planned_.layout.strides) {
    copy_.emplace(from.dtype(), region.box.dims(), region.layout, Layout::dense(region.box));
    planned_ = region;
  }
  (*copy_)(from, c.allocate(output, shape), region.layout.offset - planned_.layout.offset);
}

Kernel region_kernel(Region region) {
  return [region = std::move(region), read = RegionReader()](Call& c) mutable {
    read(c, c.input(0), region, c.site().shape());
  };
}

Kernel copying_kernel(std::vector<StridedCopy> copies) {
  return [copies = std::move(copies)](Call& c) {
    Tensor& output = c.output();
    for (const StridedCopy& copy : copies) copy(c.input(0), output);
  };
}

Tensor& output_from_first_input(Call& c) {
  const Tensor& input = c.input(0);
  // Another input may be the same tensor, and has yet to be read.
  bool is_repeated = false;
  for (int i = 1; i < c.inputs().size(); ++i) is_repeated |= &c.input(i) == &input;
  Tensor& output = is_repeated ? c.output() : c.output_over({0});
  if (output.raw() != input.raw()) copy_elements(input, 0, output, 0, input.size());
  return output;
}

Value pack(const Values& scalars) { return op("Pack", {scalars}); }

Value part_of(Value vector, Value begin, Value end) {
  return op("StridedSlice", {vector, pack({begin}), pack({end}), Ints{1}});
}

Value rest_of(Value vector, Value begin) {
  return op("StridedSlice", {vector, pack({begin}), Ints{0}, Ints{1}}, {{"end_mask", 1}});
}

Value column_of(Value matrix, int column) {
  return op("StridedSlice",
            {cast(matrix, kInt32), Ints{0, column}, Ints{0, column + 1}, Ints{1, 1}},
            {{"end_mask", 1}, {"shrink_axis_mask", 2}});
}

}  // namespace tailrace
