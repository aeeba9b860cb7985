// The convolutions at sizes and in variants that TensorFlow's CPU kernels do not cover. Each is
// linear, so its gradients are right if <conv(x, w), dy> = <x, dx> = <w, dw>.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/thread_pool.h"
#include "graph/op.h"

namespace tailrace {
namespace {

class RandomConvolution {
 public:
  explicit RandomConvolution(unsigned seed) : random_(seed) {
    // Large ones take Winograd's form, and several blocks of patches.
    const bool is_large = seed % 20 == 0;
    const int64_t kind = is_large ? 0 : between(0, 3);
    const bool is_depthwise = kind == 2;
    const int spatial = kind == 3 ? 3 : 2;
    const bool is_first = between(0, 3) == 0;
    const int64_t groups = kind == 1 ? between(2, 3) : 1;
    const int64_t inputs = is_large ? 17 : between(1, 10);
    Shape image{between(1, 2)};
    Shape taps;
    Ints strides{1};
    Ints dilations{1};
    Ints pads{0, 0};
    const auto add_channels = [&] {
      image.push_back(inputs * groups);
      strides.push_back(1);
      dilations.push_back(1);
      pads.insert(pads.end(), 2, 0);
    };
    if (is_first) add_channels();
    for (int i = 0; i < spatial; ++i) {
      taps.push_back(is_large ? 3 : between(1, 3));
      strides.push_back(is_large ? 1 : between(1, 4));
      dilations.push_back(is_large ? 1 : between(1, 2));
      image.push_back(is_large ? 34 : between(5, 8));
      pads.insert(pads.end(), {between(0, 4), between(0, 4)});
    }
    if (!is_first) add_channels();

    const char* paddings[] = {"SAME", "VALID", "EXPLICIT"};
    const int64_t padding = between(0, spatial == 2 ? 2 : 1);
    const char* formats[] = {"NHWC", "NCHW", "NDHWC", "NCDHW"};
    attrs_ = {{"strides", strides},
              {"dilations", dilations},
              {"padding", paddings[padding]},
              {"data_format", formats[(2 * (spatial - 2)) + (is_first ? 1 : 0)]}};
    if (padding == 2) attrs_.set("explicit_paddings", pads);
    type_ = is_depthwise ? "DepthwiseConv2dNative" : fmt::format("Conv{}D", spatial);
    version_ = spatial == 3 ? "V2" : "";
    x = values(image);
    w = values(taps + Shape{inputs, is_large ? 19 : between(1, is_depthwise ? 2 : 5) * groups});
    dy = values(evaluate(type_, {x, w}, attrs_).shape());
  }

  // The convolution and its two gradients.
  std::vector<Tensor> results(DType dtype) const {
    const auto sizes = [](const Tensor& t) { return from_ints(t.shape().dims(), kInt32); };
    return {evaluate(type_, {x.cast(dtype), w.cast(dtype)}, attrs_),
            evaluate(type_ + "BackpropInput" + version_, {sizes(x), w.cast(dtype), dy.cast(dtype)},
                     attrs_),
            evaluate(type_ + "BackpropFilter" + version_, {x.cast(dtype), sizes(w), dy.cast(dtype)},
                     attrs_)};
  }

  Tensor x;
  Tensor w;
  Tensor dy;

 private:
  int64_t between(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }
  // Small integers, whose sums are exact.
  Tensor values(const Shape& shape) {
    Tensor tensor(kFloat64, shape);
    for (double& value : tensor.values<double>()) value = static_cast<double>(between(-3, 3));
    return tensor;
  }

  std::mt19937 random_;
  std::string type_;
  std::string version_;
  Attrs attrs_;
};

double dot(const Tensor& a, const Tensor& b) {
  double sum = 0;
  for (int64_t i = 0; i < a.size(); ++i) sum += a.data<double>()[i] * b.data<double>()[i];
  return sum;
}

TEST(Convolution, GradientsAreItsAdjoints) {
  ThreadPool pool(3);
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const RandomConvolution convolution(seed);
    const std::vector<Tensor> exact = convolution.results(kFloat64);
    EXPECT_EQ(dot(exact[0], convolution.dy), dot(exact[1], convolution.x));
    EXPECT_EQ(dot(exact[0], convolution.dy), dot(exact[2], convolution.w));

    const std::vector<Tensor> alone = convolution.results(kFloat32);
    const ThreadPool::Scope threads(&pool);
    const std::vector<Tensor> shared = convolution.results(kFloat32);
    for (size_t i = 0; i < exact.size(); ++i) {
      EXPECT_TRUE(identical(alone[i], shared[i]));
      const Tensor error = evaluate("Sub", {alone[i].cast(kFloat64), exact[i]});
      EXPECT_LE(std::sqrt(dot(error, error)), 1e-5 * std::sqrt(dot(exact[i], exact[i])));
    }
  }
}

// The first is cut into partial sums, and the second's filter is too large for that.
TEST(Convolution, ManyPatchesGiveTheSameFilterGradientOnAnyThreads) {
  ThreadPool pool(3);
  const Attrs attrs{{"strides", Ints(4, 1)}, {"padding", "SAME"}};
  const auto values = [](const Shape& shape) {
    return evaluate("StatelessRandomNormal",
                    {from_ints(shape.dims()), from_ints(Ints{shape[3], 1})});
  };
  for (const auto& [image, outputs] :
       {std::pair{Shape{5, 30, 27, 17}, 21}, {Shape{2, 15, 16, 180}, 170}}) {
    const Tensor x = values(image);
    const Tensor dy = values(with_dim(image, 3, outputs));
    const auto gradient = [&,
                           sizes = from_ints(Ints{3, 3, image[3], outputs}, kInt32)](DType dtype) {
      return evaluate("Conv2DBackpropFilter", {x.cast(dtype), sizes, dy.cast(dtype)}, attrs);
    };
    const Tensor alone = gradient(kFloat32);
    const ThreadPool::Scope threads(&pool);
    EXPECT_TRUE(identical(alone, gradient(kFloat32)));
    const Tensor exact = gradient(kFloat64);
    const Tensor error = evaluate("Sub", {alone.cast(kFloat64), exact});
    EXPECT_LE(std::sqrt(dot(error, error)), 1e-5 * std::sqrt(dot(exact, exact)));
  }
}

TEST(Window, AnAttributeThatTheOpLacksIsIgnored) {
  const Attrs attrs{{"ksizes", Ints{1, 2, 2, 1}},
                    {"strides", Ints(4, 1)},
                    {"rates", Ints(4, 1)},
                    {"padding", "VALID"},
                    {"data_format", "NCHW"}};
  const Tensor patches = evaluate("ExtractImagePatches", {Tensor(kFloat32, {1, 2, 3, 5})}, attrs);
  EXPECT_EQ(patches.shape(), (Shape{1, 1, 2, 20}));
}

}  // namespace
}  // namespace tailrace
