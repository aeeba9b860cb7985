// The sum of a list of tensors.

#include "base/parallel.h"
#include "ops/math/elementwise.h"
#include "ops/math/variant_arithmetic.h"

namespace tailrace {
namespace {

// The elements summed at a time, so that the running sum stays in the nearest cache.
constexpr int64_t kBlock = 2048;

template <class T>
void add(const T* a, const T* b, T* y, int64_t n) {
  if constexpr (std::is_same_v<T, float>) {
    simd::binary_kernel(simd::BinaryOp::kAdd, simd::Operands::kVectorVector)(a, b, y, n);
  } else {
    for (int64_t i = 0; i < n; ++i) y[i] = a[i] + b[i];
  }
}

// The others are added to the heaviest, in place if nobody else holds it. A loop's gradient adds
// one element to a list in every step, and so stays linear in the number of steps.
void add_variants(Call& c) {
  int heaviest = 0;
  int64_t most = -1;
  for (int i = 0; i < c.inputs().size(); ++i) {
    const int64_t weight =
        c.input(i).item<Handle>() ? object_in<Summable>(c.input(i)).weight() : -1;
    if (weight > most) std::tie(heaviest, most) = std::pair(i, weight);
  }
  Tensor total = c.take_input(heaviest);
  if (most >= 0 && (!Storage::is_exclusive(total) || Storage::is_volatile(total) ||
                    total.item<Handle>().use_count() != 1)) {
    total = handle_tensor(kVariant, object_in<Summable>(total).copy()).reshaped(total.shape());
  }
  for (int i = 0; i < c.inputs().size(); ++i) {
    if (i == heaviest || !c.input(i).item<Handle>()) continue;
    object_in<Summable>(total).add(object_in<Summable>(c.input(i)));
  }
  c.set_output(0, std::move(total));
}

struct AddN : Op {
  static constexpr auto signature =
      "AddN(inputs: N * T) -> (sum: T); N: int >= 1; T: type in [numbers, variant]";
  static constexpr DTypes computes_in = kNumbers | kVariant;

  static Fact shape(Facts inputs) {
    Fact result;
    for (const Fact& input : inputs) {
      result.shape = merge(result.shape, input.shape, "the shapes of the inputs");
      if (!result.contents) result.contents = input.contents;
    }
    return result;
  }
  template <class T>
  static void run(Call& c, Tensors inputs) {
    if (inputs.size() == 1) {
      c.forward(0);
    } else if constexpr (std::is_same_v<T, Handle>) {
      add_variants(c);
    } else {
      bool is_read_again = false;
      for (int i = 2; i < inputs.size(); ++i) is_read_again |= inputs[i].raw() == inputs[0].raw();
      T* total = (is_read_again ? c.output() : c.output_over({0})).data<T>();
      parallel_for(inputs[0].size(), inputs.size() - 1, [&](int64_t begin, int64_t end) {
        for (; begin < end; begin += kBlock) {
          for (int i = 1; i < inputs.size(); ++i) {
            add((i == 1 ? c.in<T>(0) : total) + begin, c.in<T>(i) + begin, total + begin,
                std::min(kBlock, end - begin));
          }
        }
      });
    }
  }
  static Grads gradient(Backprop& b) {
    Grads each(b.num_inputs(), b.dy());
    return each;
  }
};

struct AccumulateNV2 : AddN {
  static constexpr auto signature =
      "AccumulateNV2(inputs: N * T) -> (sum: T); N: int >= 1; T: type in [numbers]; shape: shape";

  Shape shape(Facts inputs) const {
    return merge(AddN::shape(inputs).shape, attr<Shape>("shape"),
                 "the inputs' shape and the declared one");
  }
};

}  // namespace

OpTable add_n_ops() { return table<AddN, AccumulateNV2>; }

}  // namespace tailrace
