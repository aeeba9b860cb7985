// Uniform and normal numbers, from every kind of generator.

#include "base/arithmetic.h"
#include "base/parallel.h"
#include "ops/random/blocks.h"
#include "ops/random/source.h"
#include "tensor/convert.h"

namespace tailrace {
namespace {

constexpr int64_t kUniformCycles = 50;
constexpr int64_t kNormalCycles = 200;

// Fills `result` with groups of draws, each from its own stretch of `stride` blocks.
template <class T>
void fill_groups(Tensor& result, Philox generator, uint64_t stride, int64_t cycles_each,
                 const auto& draw) {
  constexpr auto kGroup = static_cast<int64_t>(Draws<T>().size());
  T* values = static_cast<T*>(result.raw());
  const int64_t size = result.size();
  parallel_for(ceil_div(size, kGroup), cycles_each, [&](int64_t begin, int64_t end) {
    for (int64_t group = begin; group < end; ++group) {
      Philox own = generator.after(group * stride);
      const Draws<T> draws = draw(own);
      const int64_t count = std::min(kGroup, size - (group * kGroup));
      for (int64_t i = 0; i < count; ++i) values[(group * kGroup) + i] = draws[i];
    }
  });
}

Philox take_for_output(Call& c, const RandomSource& source) {
  return source.take(c, c.output().size() * kBlocksPerResult);
}

struct RandomUniform : Sampler<RandomUniform> {
  static constexpr auto signature =
      "stateful RandomUniform(const shape: T) -> (output: dtype); seed: int = 0; seed2: int = 0; "
      "dtype: type in [floats]; T: type in [int32, int64]";

  static void draw(Call& c, const RandomSource& source) {
    const Philox generator = take_for_output(c, source);
    const DType dtype = c.site().dtype();
    if (!kHalves.has(dtype)) {
      dispatch<kFloats>(dtype, [&]<class T>() {
        fill_groups<T>(c.output(), generator, 1, kUniformCycles,
                       [](Philox& own) { return uniform_draws<T>(own); });
      });
      return;
    }
    // Only as many bits as the type holds, since rounding could give 1.
    const uint32_t levels = dtype == kFloat16 ? 1024 : 128;
    Tensor wide = uninitialized(kFloat32, c.site().shape());
    RandomStream stream(generator);
    for (float& value : wide.values<float>())
      value = static_cast<float>(stream.next32() % levels) / static_cast<float>(levels);
    convert(wide, c.output());
  }
};

struct RandomStandardNormal : Sampler<RandomStandardNormal> {
  static constexpr auto signature =
      "stateful RandomStandardNormal(const shape: T) -> (output: dtype); seed: int = 0; "
      "seed2: int = 0; dtype: type in [floats]; T: type in [int32, int64]";
  static constexpr DTypes computes_in = kFloats;
  static constexpr auto type_attr = "dtype";

  static void draw(Call& c, const RandomSource& source) {
    dispatch<kFloats>(c.site().dtype(), [&]<class T>() {
      fill_groups<T>(c.output(), take_for_output(c, source), 1, kNormalCycles, normal_draws<T>);
    });
  }
};

struct TruncatedNormal : Sampler<TruncatedNormal> {
  static constexpr auto signature =
      "stateful TruncatedNormal(const shape: T) -> (output: dtype); seed: int = 0; "
      "seed2: int = 0; dtype: type in [floats]; T: type in [int32, int64]";
  static constexpr DTypes computes_in = kFloats;
  static constexpr auto type_attr = "dtype";

  template <class T>
  static Draws<T> within_two_deviations(Philox& generator) {
    Draws<T> kept;
    for (size_t count = 0; count < kept.size();) {
      for (const T x : normal_draws<T>(generator)) {
        if (std::abs(x) < 2 && count < kept.size()) kept[count++] = x;
      }
    }
    return kept;
  }
  static void draw(Call& c, const RandomSource& source) {
    dispatch<kFloats>(c.site().dtype(), [&]<class T>() {
      const uint64_t stride = Draws<T>().size() * kBlocksPerResult / Philox::Block().size();
      fill_groups<T>(c.output(), take_for_output(c, source), stride, kNormalCycles,
                     within_two_deviations<T>);
    });
  }
};

// Integers in [least, least + range), where a range of 0 is that of the whole type.
void fill_integers(Tensor& result, Philox generator, uint64_t least, uint64_t range) {
  const DType bits = size_of(result.dtype()) == 4 ? kUInt32 : kUInt64;
  require((kIndices | kUInt32 | kUInt64).has(result.dtype()), "cannot draw integers of {}",
          result.dtype());
  dispatch<kUInt32 | kUInt64>(bits, [&]<class T>() {
    fill_groups<T>(result, generator, 1, kUniformCycles, [&](Philox& own) {
      auto draws = std::bit_cast<Draws<T>>(own.next());
      for (T& x : draws) x = range == 0 ? x : static_cast<T>(least + (x % static_cast<T>(range)));
      return draws;
    });
  });
}

struct RandomUniformInt : Sampler<RandomUniformInt> {
  static constexpr auto signature =
      "stateful RandomUniformInt(const shape: T, minval: Tout, maxval: Tout) -> (output: Tout); "
      "seed: int = 0; seed2: int = 0; Tout: type in [int32, int64]; T: type in [int32, int64]";

  static Shape shape(const Site& site) {
    for (const char* name : {"minval", "maxval"})
      with_rank(site.input(input_named(site, name)).shape, 0, name);
    return Sampler::shape(site);
  }
  static void draw(Call& c, const RandomSource& source) {
    if (c.output().size() == 0) return;
    const Tensor& least = c.input(c.inputs().size() - 2);
    const Tensor& limit = c.input(c.inputs().size() - 1);
    const auto bits = [](const Tensor& x) { return x.cast(kUInt64).item<uint64_t>(); };
    require(
        kUnsigned.has(least.dtype()) ? bits(least) < bits(limit) : to_int(least) < to_int(limit),
        "minval must be less than maxval, but they are {} and {}", least, limit);
    fill_integers(c.output(), take_for_output(c, source), bits(least), bits(limit) - bits(least));
  }
};

struct StatelessRandomUniformFullInt : Sampler<StatelessRandomUniformFullInt> {
  static constexpr auto signature =
      "StatelessRandomUniformFullInt(const shape: T, seed: Tseed) -> (output: dtype); "
      "dtype: type in [int32, int64, uint32, uint64] = uint64; "
      "T: type in [int32, int64] = int32; Tseed: type in [int32, int64, uint32, uint64] = int64";

  static void draw(Call& c, const RandomSource& source) {
    fill_integers(c.output(), take_for_output(c, source), 0, 0);
  }
};

// Each of these differs from its base in the source of its generator alone.

struct StatelessRandomUniform : RandomUniform {
  static constexpr auto signature =
      "StatelessRandomUniform(const shape: T, seed: Tseed) -> (output: dtype); "
      "dtype: type in [floats] = float32; T: type in [int32, int64] = int32; "
      "Tseed: type in [int32, int64] = int64";
};

struct StatelessRandomUniformV2 : RandomUniform {
  static constexpr auto signature =
      "StatelessRandomUniformV2(const shape: Tshape, key: uint64, counter: uint64, "
      "alg: int32) -> (output: dtype); dtype: type in [floats] = float32; "
      "Tshape: type in [int32, int64] = int32";
};

struct StatefulUniform : RandomUniform {
  static constexpr auto signature =
      "stateful StatefulUniform(resource: resource, algorithm: int64, "
      "const shape: shape_dtype) -> (output: dtype); dtype: type = float32; "
      "shape_dtype: type = int64";
  static constexpr Traits traits = kWritesVariable;
};

struct StatelessRandomNormal : RandomStandardNormal {
  static constexpr auto signature =
      "StatelessRandomNormal(const shape: T, seed: Tseed) -> (output: dtype); "
      "dtype: type in [floats] = float32; T: type in [int32, int64] = int32; "
      "Tseed: type in [int32, int64] = int64";
};

struct StatelessRandomNormalV2 : RandomStandardNormal {
  static constexpr auto signature =
      "StatelessRandomNormalV2(const shape: Tshape, key: uint64, counter: uint64, alg: int32) -> "
      "(output: dtype); dtype: type in [floats] = float32; Tshape: type in [int32, int64] = int32";
};

struct StatefulStandardNormal : RandomStandardNormal {
  static constexpr auto signature =
      "stateful StatefulStandardNormal(resource: resource, const shape: shape_dtype) -> "
      "(output: dtype); dtype: type = float32; shape_dtype: type = int64";
  static constexpr Traits traits = kWritesVariable;
};

struct StatefulStandardNormalV2 : RandomStandardNormal {
  static constexpr auto signature =
      "stateful StatefulStandardNormalV2(resource: resource, algorithm: int64, "
      "const shape: shape_dtype) -> (output: dtype); dtype: type = float32; "
      "shape_dtype: type = int64";
  static constexpr Traits traits = kWritesVariable;
};

struct StatelessTruncatedNormal : TruncatedNormal {
  static constexpr auto signature =
      "StatelessTruncatedNormal(const shape: T, seed: Tseed) -> (output: dtype); "
      "dtype: type in [floats] = float32; T: type in [int32, int64] = int32; "
      "Tseed: type in [int32, int64] = int64";
};

struct StatelessTruncatedNormalV2 : TruncatedNormal {
  static constexpr auto signature =
      "StatelessTruncatedNormalV2(const shape: Tshape, key: uint64, counter: uint64, "
      "alg: int32) -> (output: dtype); dtype: type in [floats] = float32; "
      "Tshape: type in [int32, int64] = int32";
};

struct StatefulTruncatedNormal : TruncatedNormal {
  static constexpr auto signature =
      "stateful StatefulTruncatedNormal(resource: resource, algorithm: int64, "
      "const shape: shape_dtype) -> (output: dtype); dtype: type = float32; "
      "shape_dtype: type = int64";
  static constexpr Traits traits = kWritesVariable;
};

struct StatelessRandomUniformInt : RandomUniformInt {
  static constexpr auto signature =
      "StatelessRandomUniformInt(const shape: T, seed: Tseed, minval: dtype, maxval: dtype) -> "
      "(output: dtype); dtype: type in [int32, int64]; T: type in [int32, int64]; "
      "Tseed: type in [int32, int64] = int64";
};

struct StatelessRandomUniformIntV2 : RandomUniformInt {
  static constexpr auto signature =
      "StatelessRandomUniformIntV2(const shape: Tshape, key: uint64, counter: uint64, "
      "alg: int32, minval: dtype, maxval: dtype) -> (output: dtype); "
      "dtype: type in [int32, int64, uint32, uint64]; Tshape: type in [int32, int64] = int32";
};

struct StatefulUniformInt : RandomUniformInt {
  static constexpr auto signature =
      "stateful StatefulUniformInt(resource: resource, algorithm: int64, "
      "const shape: shape_dtype, minval: dtype, maxval: dtype) -> (output: dtype); "
      "dtype: type = int64; shape_dtype: type = int64";
  static constexpr Traits traits = kWritesVariable;
};

struct StatelessRandomUniformFullIntV2 : StatelessRandomUniformFullInt {
  static constexpr auto signature =
      "StatelessRandomUniformFullIntV2(const shape: Tshape, key: uint64, counter: uint64, "
      "alg: int32) -> (output: dtype); dtype: type in [int32, int64, uint32, uint64] = uint64; "
      "Tshape: type in [int32, int64] = int32";
};

struct StatefulUniformFullInt : StatelessRandomUniformFullInt {
  static constexpr auto signature =
      "stateful StatefulUniformFullInt(resource: resource, algorithm: int64, "
      "const shape: shape_dtype) -> (output: dtype); dtype: type = uint64; "
      "shape_dtype: type = int64";
  static constexpr Traits traits = kWritesVariable;
};

struct NonDeterministicInts : StatelessRandomUniformFullInt {
  static constexpr auto signature =
      "stateful NonDeterministicInts(const shape: shape_dtype) -> (output: dtype); "
      "dtype: type = int64; shape_dtype: type = int64";
};

}  // namespace

OpTable uniform_and_normal_ops() {
  return table<RandomUniform, RandomStandardNormal, TruncatedNormal, RandomUniformInt,
               StatelessRandomUniformFullInt, StatelessRandomUniform, StatelessRandomUniformV2,
               StatefulUniform, StatelessRandomNormal, StatelessRandomNormalV2,
               StatefulStandardNormal, StatefulStandardNormalV2, StatelessTruncatedNormal,
               StatelessTruncatedNormalV2, StatefulTruncatedNormal, StatelessRandomUniformInt,
               StatelessRandomUniformIntV2, StatefulUniformInt, StatelessRandomUniformFullIntV2,
               StatefulUniformFullInt, NonDeterministicInts>;
}

}  // namespace tailrace
