// WAV files to and from samples.

#include "formats/wav.h"

#include "graph/op.h"

namespace tailrace {
namespace {

struct DecodeWav : Op {
  static constexpr auto signature =
      "DecodeWav(contents: string) -> (audio: float32, sample_rate: int32); "
      "desired_channels: int = -1; desired_samples: int = -1";
  int64_t channels = attr<int64_t>("desired_channels");
  int64_t frames = attr<int64_t>("desired_samples");

  Shapes shape(const Fact& contents) const {
    with_rank(contents.shape, 0, "contents");
    return {{frames, channels}, {}};
  }
  void run(Call& c, const Tensor& contents) const {
    Audio audio = decode_wav(contents.item<String>(), channels, frames);
    c.set_output(0, std::move(audio.samples));
    *c.out<int32_t>(1) = audio.sample_rate;
  }
};

struct EncodeWav : Op {
  static constexpr auto signature =
      "EncodeWav(audio: float32, sample_rate: int32) -> (contents: string)";

  static Shape shape(const Fact& audio, const Fact& sample_rate) {
    with_rank(audio.shape, 2, "audio");
    return with_rank(sample_rate.shape, 0, "sample_rate");
  }
  static void run(Call& c, const Tensor& audio, const Tensor& sample_rate) {
    *c.out<String>() = encode_wav({audio, sample_rate.item<int32_t>()});
  }
};

}  // namespace

OpTable wav_ops() { return table<DecodeWav, EncodeWav>; }

}  // namespace tailrace
