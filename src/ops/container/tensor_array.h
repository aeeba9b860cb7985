#pragma once

#include <mutex>

#include "ops/container/elements.h"
#include "ops/container/slots.h"
#include "ops/state/variable.h"

namespace tailrace {

/// The state behind the TensorArray ops. Each element is written once, except in the array that
/// collects another's gradients, where writes add up. Use one through an OpenArray, which locks it.
class TensorArrayState final : public NamedObject {
 public:
  static constexpr auto kKind = "a tensor array";

  struct Options {
    DType dtype = kInvalid;
    Shape element_shape;
    bool grows = false;
    bool clears_after_read = true;
    bool has_identical_shapes = false;
    bool adds_writes = false;
  };

  TensorArrayState(std::string name, Options options, int64_t size);

  std::string describe() const override;
  int64_t size() const { return items_.size(); }
  const Shape& element_shape() const { return options_.element_shape; }
  void expect(DType dtype) const { check_dtype(*this, options_.dtype, dtype); }

  /// Tells it more of its elements' shape.
  void refine(const Shape& element_shape);
  /// Throws unless it has, or may grow to, this size.
  void fit(int64_t size);
  void write(int64_t index, Tensor value);
  /// Zeros for an element that has not been written, if its shape is known.
  Tensor read(int64_t index);
  void close();

  /// The array for the gradients of one backward pass, made on first use, after which this one
  /// stops growing. Its elements have the shapes of ours, after `leading` dimensions.
  Handle gradients(const std::string& source, const Shape& leading);

 private:
  friend class OpenArray;

  struct Item {
    Tensor value;
    /// Once known it stays, for the zeros of an element that gets no gradient.
    Shape shape = Shape::unknown();
    bool was_read = false;
  };

  void check_index(int64_t index) const;

  std::mutex mutex_;
  Options options_;
  Slots<Item> items_;
  bool is_closed_ = false;
  bool has_added_writes_ = false;
  std::vector<std::pair<std::string, Handle>> gradients_;
};

/// The array that a kernel's input 0 leads to, which is a resource, a reference or a pair of
/// strings.
class OpenArray {
 public:
  explicit OpenArray(Call& c);
  TensorArrayState* operator->() const { return &array_; }
  TensorArrayState& operator*() const { return array_; }

 private:
  TensorArrayState& array_;
  std::lock_guard<std::mutex> lock_;
};

/// Gives `array` as output 0, in the form that the op's version has.
void give_array(Call& c, const Handle& array);

}  // namespace tailrace
