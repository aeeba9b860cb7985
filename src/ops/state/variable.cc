#include "ops/state/variable.h"

#include "tensor/device_memory.h"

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

void VariableState::fail_uninitialized() const {
  fail(Code::kFailedPrecondition,
       "attempt to use uninitialized value {}; run the variable's initializer, or restore it from "
       "a checkpoint",
       name_);
}

bool VariableState::is_initialized() const {
  if (device() == nullptr) return static_cast<bool>(value_);
  const std::lock_guard lock(sides_);
  return value_ || is_current_on_device_;
}

Shape VariableState::shape() const {
  if (device() != nullptr) {
    const std::lock_guard lock(sides_);
    if (is_current_on_device_) return device_value_.shape();
  }
  return read().shape();
}

const Tensor& VariableState::read() const {
  if (device() != nullptr) [[unlikely]] {
    const std::lock_guard lock(sides_);
    if (!value_ && is_current_on_device_) {
      value_ = on_host(device_value_);
      if (is_reference_) Storage::mark_volatile(value_);
    }
  }
  if (!value_) fail_uninitialized();
  return value_;
}

Tensor& VariableState::update() {
  read();
  if (!is_reference_ && !Storage::is_exclusive(value_)) value_ = value_.clone();
  is_current_on_device_ = false;
  ++version_;
  return value_;
}

const Tensor& VariableState::read_on_device() const {
  const std::lock_guard lock(sides_);
  if (!is_current_on_device_) {
    if (!value_) fail_uninitialized();
    store_on_device(value_);
  }
  return device_value_;
}

Tensor& VariableState::update_on_device() {
  read_on_device();
  if (!is_reference_ && !Storage::is_exclusive(device_value_))
    device_value_ = device_value_.clone();
  value_ = {};
  ++version_;
  return device_value_;
}

// In place wherever that is allowed, since work is replayed only while its addresses stay the same.
void VariableState::store_on_device(Tensor value) const {
  if (device_value_ && device_value_.size() == value.size() &&
      (is_reference_ || Storage::is_exclusive(device_value_))) {
    if (value.raw() != device_value_.raw()) device()->copy(value, device_value_);
    Storage::set_shape(device_value_, value.shape());
  } else {
    const bool is_ours =
        is_on_device(value) && Storage::is_exclusive(value) && !Storage::is_volatile(value);
    device_value_ = is_ours ? std::move(value) : device()->copy_of(value);
    if (is_reference_) Storage::mark_volatile(device_value_);
  }
  is_current_on_device_ = true;
}

void VariableState::place_on(DeviceMemory& device) {
  if ((kFloats | kHalves).has(dtype_)) device_.store(&device, std::memory_order_release);
}

void VariableState::assign(Tensor value) {
  if (value.dtype() != dtype_) {
    invalid("{} holds {}, and cannot be assigned {}", describe(), dtype_, value.dtype());
  }
  if (!was_reshaped_ && !compatible(value.shape(), declared_shape_)) {
    was_reshaped_ = true;
    ++reshaped_variables;
  }
  if (device() != nullptr) {
    store_on_device(std::move(value));
    value_ = {};
    ++version_;
    return;
  }
  if (is_on_device(value)) value = on_host(value);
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
  device_value_ = {};
  is_current_on_device_ = false;
  ++version_;
}

}  // namespace tailrace
