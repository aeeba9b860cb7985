#pragma once

#include <atomic>
#include <mutex>

#include "graph/call.h"

namespace tailrace {

/// The state of a variable. Both kinds reach a kernel the same way, as a scalar handle: an input
/// that the signature calls `resource` or `Ref(T)`. An op that uses one has kReadsVariable or
/// kWritesVariable, and then the executor holds the lock that these functions need.
///
/// A reference variable is changed in place, and views of it see the change. A resource variable is
/// copied first if anyone else holds its value.
///
/// A variable that is placed on a device keeps its value there. The host then works on a copy, made
/// when it asks for one.
class VariableState : public Object {
 public:
  static constexpr auto kKind = "a variable";

  VariableState(std::string name, DType dtype, Shape declared_shape, bool is_reference);

  std::string describe() const override;
  DType dtype() const { return dtype_; }
  bool is_reference() const { return is_reference_; }
  bool is_initialized() const;

  // The next five throw FAILED_PRECONDITION if it has no value.

  Shape shape() const;
  const Tensor& read() const;
  /// The value, for changing its elements. Call this before taking a copy of read().
  Tensor& update();
  /// The same two, for a variable that has a device().
  const Tensor& read_on_device() const;
  Tensor& update_on_device();

  /// `value` may have any shape and be on either side, but must have the variable's dtype.
  void assign(Tensor value);
  /// Makes it uninitialised again.
  void reset();

  // These need no lock.

  /// How many variables of the process have been given a shape that contradicts their declared one.
  /// Plans count on declared shapes, so they are made anew when it changes.
  static uint64_t reshapings();

  /// For good. Only real numbers move: integers, such as a step count, serve the host best.
  void place_on(DeviceMemory& device);
  DeviceMemory* device() const { return device_.load(std::memory_order_acquire); }

  /// Grows with every change.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }
  /// The declared shape, unless the variable has ever had a value that contradicts it.
  Shape trusted_shape() const { return was_reshaped_ ? Shape::unknown() : declared_shape_; }

 private:
  [[noreturn]] void fail_uninitialized() const;
  void store_on_device(Tensor value) const;

  std::string name_;
  DType dtype_;
  Shape declared_shape_;
  bool is_reference_;
  std::atomic<DeviceMemory*> device_{nullptr};
  // With a device, readers bring either side up to date, under this mutex.
  mutable std::mutex sides_;
  mutable Tensor value_;  // Null if it is out of date.
  mutable Tensor device_value_;
  mutable bool is_current_on_device_ = false;
  std::atomic<bool> was_reshaped_{false};
  std::atomic<uint64_t> version_{0};
};

inline VariableState& variable_in(const Tensor& handle) { return object_in<VariableState>(handle); }

/// What is known of the value of a variable, from the fact of its reference or handle.
inline Shape variable_shape(const Fact& handle) {
  return handle.is_ref ? handle.shape : handle.content().shape;
}

/// An object of an older op that is passed as `Ref(string)`, such as a table or a queue. It travels
/// as a handle too, and this is what it reads as where a graph takes the reference as a tensor.
class NamedObject : public Object {
 public:
  explicit NamedObject(std::string name) : name_(std::move(name)) {}
  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

}  // namespace tailrace
