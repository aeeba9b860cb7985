#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tailrace/tensor.h"

// WAV files of 16-bit PCM. Anything else, and bad contents, throw INVALID_ARGUMENT.

namespace tailrace {

struct Audio {
  /// float32 [frames, channels], in [-1, 1].
  Tensor samples;
  std::int32_t sample_rate = 0;
};

/// Where `channels` or `frames` is not -1, the result is cut to it, or extended by repeating the
/// last channel and adding silence, as the DecodeWav op does.
Audio decode_wav(std::string_view bytes, std::int64_t channels = -1, std::int64_t frames = -1);

/// Samples beyond [-1, 1] are clipped.
std::string encode_wav(const Audio& audio);

}  // namespace tailrace
