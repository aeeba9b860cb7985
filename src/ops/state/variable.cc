#include "ops/state/variable.h"

namespace tailrace {
namespace {

std::atomic<uint64_t> reshaped_variables{0};

}  // namespace

uint64_t VariableState::reshapings() { return reshaped_variables; }

VariableState::VariableState(std::string name, DType dtype, Shape declared_shape, bool is_reference)
    : name_(std::move(name)),
      dtype_(dtype),
      declared_shape_(std::move(declared_shape)),
      is_reference_(is_reference) {}

std::string VariableState::describe() const { return fmt::format("the variable '{}'", name_); }

const Tensor& VariableState::read() const {
  if (!value_) {
    fail(Code::kFailedPrecondition,
         "attempt to use uninitialized value {}; run the variable's initializer, or restore it "
         "from a checkpoint",
         name_);
  }
  return value_;
}

Tensor& VariableState::update() {
  read();
  if (!is_reference_ && !Storage::is_exclusive(value_)) value_ = value_.clone();
  ++version_;
  return value_;
}

void VariableState::assign(Tensor value) {
  if (value.dtype() != dtype_) {
    invalid("{} holds {}, and cannot be assigned {}", describe(), dtype_, value.dtype());
  }
  if (!was_reshaped_ && !compatible(value.shape(), declared_shape_)) {
    was_reshaped_ = true;
    ++reshaped_variables;
  }
  if (is_reference_ && value_ && value_.size() == value.size()) {
    copy_elements(value, 0, value_, 0, value.size());
    Storage::set_shape(value_, value.shape());
  } else {
    // Whoever else holds the value, such as the caller who fed it, may change it later.
    const bool is_ours = Storage::is_exclusive(value) && !Storage::is_volatile(value);
    value_ = is_ours ? std::move(value) : value.clone();
    if (is_reference_) Storage::mark_volatile(value_);
  }
  ++version_;
}

void VariableState::reset() {
  value_ = {};
  ++version_;
}

}  // namespace tailrace
