#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tailrace/tensor.h"

// Image codecs that give TensorFlow's pixels. An image is a tensor [height, width, channels], whose
// 1 to 4 channels are grey, grey and alpha, RGB, or RGBA. Asking for 0 channels gives the file's
// own. Bad contents or options throw INVALID_ARGUMENT.

namespace tailrace {

enum class ImageFormat : std::uint8_t { kUnknown, kJpeg, kPng, kGif, kBmp };

/// By the first bytes alone.
ImageFormat image_format(std::string_view bytes);

struct ImageDecoding {
  int channels = 0;
  /// uint8, uint16, or float32 in [0, 1].
  DType dtype = DType::kUInt8;
  /// Whether a GIF gives [frames, height, width, 3] or only its first frame.
  bool expand_animations = true;
};

/// Any of the formats, as the DecodeImage op does.
Tensor decode_image(std::string_view bytes, const ImageDecoding& options = {});

struct JpegDecoding {
  /// 0, 1 or 3. CMYK and YCCK become RGB.
  int channels = 0;
  /// Shrinks each side by 1, 2, 4 or 8.
  int ratio = 1;
  bool fancy_upscaling = true;
  bool try_recover_truncated = false;
  /// The share of rows that a truncated file must still have. The others are black.
  float acceptable_fraction = 1;
  /// "INTEGER_ACCURATE", or "INTEGER_FAST", which the empty string also means.
  std::string dct_method;
  /// The top, left, height and width of the part to decode, after shrinking.
  std::optional<std::array<int, 4>> crop_window;
};

struct JpegEncoding {
  int quality = 95;
  bool progressive = false;
  bool optimize_size = false;
  bool chroma_downsampling = true;
  /// "in" or "cm".
  std::string density_unit = "in";
  int x_density = 300;
  int y_density = 300;
  std::string xmp_metadata;
};

Tensor decode_jpeg(std::string_view bytes, const JpegDecoding& options = {});
/// From the header alone, so CMYK has 4 channels here.
Shape jpeg_shape(std::string_view bytes);
/// `image` is uint8, with 1 or 3 channels.
std::string encode_jpeg(const Tensor& image, const JpegEncoding& options = {});

/// `dtype` is uint8 or uint16.
Tensor decode_png(std::string_view bytes, int channels = 0, DType dtype = DType::kUInt8);
/// `image` is uint8 or uint16. `compression` is zlib's level, or -1 for its default.
std::string encode_png(const Tensor& image, int compression = -1);

/// uint8 [frames, height, width, 3]. Each frame is drawn over the one before, whatever its disposal
/// mode. A file that breaks off gives its whole frames, if it has any.
Tensor decode_gif(std::string_view bytes, bool first_frame_only = false);

/// Uncompressed, with 8, 24 or 32 bits per pixel. Eight-bit values count as grey levels.
/// `channels` is 0, 3 or 4.
Tensor decode_bmp(std::string_view bytes, int channels = 0);

/// For the decoders: throws if pixels of this shape would pass one of the Limits.
void check_image_size(const Shape& shape);

}  // namespace tailrace
