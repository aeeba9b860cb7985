#pragma once

#include "graph/op.h"

// A dataset is a recipe for a sequence, and a cursor is one pass over it. Elements are computed
// when they are asked for, on the thread that asks.

namespace tailrace::data {

using Element = std::vector<Tensor>;

/// An owned callable that can be moved but not copied.
template <class Result, class... Args>
class Action {
 public:
  Action() = default;
  template <std::invocable<Args...> F>
    requires(!std::is_same_v<F, Action>)
  Action(F target)
      : target_(new F(std::move(target)), [](void* self) { delete static_cast<F*>(self); }),
        call_(
            [](void* self, Args... args) -> Result { return (*static_cast<F*>(self))(args...); }) {}

  explicit operator bool() const { return target_ != nullptr; }
  Result operator()(Args... args) const { return call_(target_.get(), args...); }

 private:
  std::unique_ptr<void, void (*)(void*)> target_{nullptr, nullptr};
  Result (*call_)(void*, Args...) = nullptr;
};

/// The step on whose behalf cursors work. It stays on the stack of the thread that made it.
class Pull {
 public:
  /// `pass` stands for the outermost cursor; see Host::call.
  Pull(const RunContext& context, Handle pass);
  explicit Pull(const RunContext& context) : Pull(context, new_pass()) {}
  Pull(const Pull&) = delete;
  Pull& operator=(const Pull&) = delete;
  ~Pull();

  static Handle new_pass();
  /// The innermost one of this thread, or null. For a cursor that calls a function as it goes away.
  static const Pull* current();

  void check_interrupt() const { context_.check_interrupt(); }
  Element call(const FunctionName& function, const Element& arguments,
               const Element& captured) const;

 private:
  const RunContext& context_;
  Handle pass_;
  const Pull* outer_;
};

/// For one thread at a time. After an error it goes on with the next element.
class Cursor {
 public:
  /// A cursor that is at its end.
  Cursor() = default;
  template <std::invocable<const Pull&, Element&> F>
  Cursor(F step) : step_(std::move(step)) {}

  /// Replaces `element` by the next one. From the end on it returns false, and holds nothing.
  bool next(const Pull& pull, Element& element);
  /// Whether it has yet to find its end.
  bool is_open() const { return static_cast<bool>(step_); }

 private:
  Action<bool, const Pull&, Element&> step_;
};

/// Cardinalities that are not counts.
inline constexpr int64_t kEndless = -1;
inline constexpr int64_t kUncounted = -2;

/// The dtypes and shapes of an element's components.
struct Spec {
  /// From the attributes `output_types`, or `Toutput_types`, and `output_shapes`.
  static Spec of(const Attrs& attrs);
  /// These throw INVALID_ARGUMENT for what does not fit.
  void check(const Element& element) const;
  void check(const Spec& other) const;

  std::vector<DType> dtypes;
  Shapes shapes;
};

/// Thread-safe.
struct Dataset final : Object {
  static constexpr auto kKind = "a dataset";

  std::string describe() const override { return kKind; }

  Spec spec;
  int64_t cardinality = kUncounted;
  /// Calls no function and opens no file.
  Action<Cursor> begin;
  /// How many datasets it is built on, one inside the other.
  int depth = 0;
  bool is_shuffle = false;
};
using DatasetRef = std::shared_ptr<const Dataset>;

DatasetRef dataset_in(const Tensor& handle);
/// `tensors`, safe to keep beyond the step.
Element kept(Tensors tensors);
/// The only component, which must be a scalar of that dtype.
const Tensor& only_scalar(const Element& element, DType dtype, std::string_view what);
/// The value of a scalar int64 input.
int64_t count_in(const Tensor& scalar, std::string_view name);
int64_t positive_in(const Tensor& scalar, std::string_view name);

/// A function of the library, with the values that it captured.
struct Closure {
  Element operator()(const Pull& pull, const Element& arguments) const {
    return pull.call(function, arguments, captured);
  }
  /// For a function that returns one such thing.
  bool test(const Pull& pull, const Element& arguments) const;
  int64_t number(const Pull& pull, const Element& arguments) const;
  DatasetRef dataset(const Pull& pull, const Element& arguments) const;

  FunctionName function;
  Element captured;
};

/// The base of the ops that make a dataset.
struct DatasetOp : Op {
  // A dataset may have state, such as a cache, which each run of its node begins anew.
  static constexpr Traits traits = kNeverFolded;

  static Shape shape() { return {}; }
  static Grads gradient() { return {}; }

  Closure closure(std::string_view name, Tensors captured) const;
  /// Makes the kernel's output.
  Dataset& give(Call& c, int64_t cardinality, Action<Cursor> begin) const;
  static Dataset& give(Call& c, Spec spec, int64_t cardinality, Action<Cursor> begin);
};

// Cursors that several ops share.

Cursor cursor_over(std::shared_ptr<const std::vector<Element>> elements);
/// A variant tensor that holds a dataset of these elements.
Tensor dataset_of(Spec spec, std::vector<Element> elements);
/// Unless `keeps_count`, the function may end the sequence by raising OUT_OF_RANGE.
Cursor mapped(Cursor input, Closure function, bool keeps_count);
/// Without end if `count` is negative.
Cursor repeated(DatasetRef input, int64_t count);
int64_t repeated_cardinality(int64_t cardinality, int64_t count);
/// Each component of the elements, of which there is at least one, along a new first axis.
Element stacked(const std::vector<Element>& elements);

}  // namespace tailrace::data
