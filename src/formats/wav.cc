#include "formats/wav.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "formats/bytes.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

constexpr uint16_t kPcm = 1;
constexpr uint16_t kExtensible = 0xFFFE;
constexpr uint16_t kBits = 16;
constexpr float kFullScale = 32768;

struct Format {
  int64_t channels = 0;
  int32_t sample_rate = 0;
};

Format parse_format(std::string_view chunk) {
  ByteReader reader{chunk, "the WAV format chunk"};
  auto encoding = reader.number<uint16_t>();
  const Format format{reader.number<uint16_t>(), reader.number<int32_t>()};
  reader.take(6);  // Bytes per second and per frame, which follow from the rest.
  const auto bits = reader.number<uint16_t>();
  if (encoding == kExtensible) {
    reader.take(8);
    encoding = reader.number<uint16_t>();
  }
  require(encoding == kPcm && bits == kBits,
          "a WAV file must hold 16-bit PCM, but this one has {} bits in encoding {}", bits,
          encoding);
  require(format.channels > 0 && format.sample_rate >= 0,
          "the WAV file claims {} channels at {} Hz", format.channels, format.sample_rate);
  return format;
}

}  // namespace

Audio decode_wav(std::string_view bytes, int64_t channels, int64_t frames) {
  require(channels >= -1 && frames >= -1, "cannot decode {} channels of {} samples", channels,
          frames);
  require(bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WAVE",
          "the contents are not a WAV file");
  ByteReader reader{bytes.substr(12), "the WAV file"};
  Format format;
  std::string_view data;
  while (true) {
    const std::string_view name = reader.take(4);
    const auto size = reader.number<uint32_t>();
    // A program that writes to a pipe cannot go back to fill in the size.
    const bool is_open_ended = size == std::numeric_limits<uint32_t>::max();
    data = reader.take(is_open_ended ? reader.rest.size() : size);
    if (name == "data") break;
    if (name == "fmt ") format = parse_format(data);
    if (size % 2 == 1 && reader.rest.starts_with('\0')) reader.take(1);
  }
  require(format.channels > 0, "the WAV file has no format chunk before its samples");

  const int64_t stored_frames = std::ssize(data) / (2 * format.channels);
  if (channels == -1) channels = format.channels;
  if (frames == -1) frames = stored_frames;
  Tensor samples(kFloat32, {frames, channels});
  auto* out = samples.data<float>();
  for (int64_t i = 0; i < std::min(frames, stored_frames); ++i) {
    for (int64_t c = 0; c < channels; ++c) {
      int16_t sample = 0;
      std::memcpy(&sample, &data[2 * ((i * format.channels) + std::min(c, format.channels - 1))],
                  2);
      *out++ = static_cast<float>(sample) / kFullScale;
    }
  }
  return {std::move(samples), format.sample_rate};
}

std::string encode_wav(const Audio& audio) {
  with_rank(audio.samples.shape(), 2, "audio");
  const int64_t channels = audio.samples.dim(1);
  require(channels > 0 && channels <= std::numeric_limits<int16_t>::max() && audio.sample_rate > 0,
          "a WAV file cannot have {} channels at {} Hz", channels, audio.sample_rate);
  constexpr int64_t kHeaderSize = 44;
  const int64_t size = kHeaderSize + (2 * audio.samples.size());
  require(size <= std::numeric_limits<uint32_t>::max(),
          "audio of shape {} is past the 4 GB that a WAV file can hold", audio.samples.shape());
  std::string bytes = "RIFF";
  bytes.reserve(size);
  append_number<uint32_t>(bytes, size - 8);
  bytes += "WAVEfmt ";
  append_number<uint32_t>(bytes, 16);
  append_number(bytes, kPcm);
  append_number<uint16_t>(bytes, channels);
  append_number(bytes, audio.sample_rate);
  append_number<uint32_t>(bytes, 2 * channels * audio.sample_rate);
  append_number<uint16_t>(bytes, 2 * channels);
  append_number(bytes, kBits);
  bytes += "data";
  append_number<uint32_t>(bytes, size - kHeaderSize);
  for (const float sample : audio.samples.values<float>()) {
    const float level = std::clamp(std::round(sample * kFullScale), -kFullScale, kFullScale - 1);
    append_number(bytes, static_cast<int16_t>(std::isnan(level) ? 0 : level));
  }
  return bytes;
}

}  // namespace tailrace
