#include "formats/image.h"

#include <algorithm>
#include <cstdlib>

#include "base/allowance.h"
#include "formats/bytes.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

template <class From, class To>
Tensor scaled(const Tensor& image, To factor) {
  Tensor result = uninitialized(dtype_of<To>, image.shape());
  const From* values = image.data<From>();
  std::transform(values, values + image.size(), result.data<To>(),
                 [factor](From value) { return static_cast<To>(value * factor); });
  return result;
}

Tensor with_dtype(Tensor image, DType dtype) {
  if (image.dtype() == dtype) return image;
  if (image.dtype() == kUInt16) return scaled<uint16_t>(image, 1.0F / 65535);
  return dtype == kUInt16 ? scaled<uint8_t>(image, uint16_t{256})
                          : scaled<uint8_t>(image, 1.0F / 255);
}

Tensor decode_any(std::string_view bytes, const ImageDecoding& options) {
  switch (image_format(bytes)) {
    case ImageFormat::kJpeg:
      return decode_jpeg(bytes, {.channels = options.channels});
    case ImageFormat::kPng:
      return decode_png(bytes, options.channels, options.dtype == kUInt8 ? kUInt8 : kUInt16);
    case ImageFormat::kGif:
      require(options.channels == 0 || options.channels == 3, "a GIF decodes to 3 channels, not {}",
              options.channels);
      return options.expand_animations ? decode_gif(bytes) : row(decode_gif(bytes, true), 0);
    case ImageFormat::kBmp:
      return decode_bmp(bytes, options.channels);
    case ImageFormat::kUnknown:
      break;
  }
  invalid("the {} bytes that start with {:?} are not a JPEG, PNG, GIF or BMP image", bytes.size(),
          bytes.substr(0, 12));
}

}  // namespace

ImageFormat image_format(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xD8\xFF")) return ImageFormat::kJpeg;
  if (bytes.starts_with("\x89PNG\r\n\x1A\n")) return ImageFormat::kPng;
  if (bytes.starts_with("GIF8")) return ImageFormat::kGif;
  return bytes.starts_with("BM") ? ImageFormat::kBmp : ImageFormat::kUnknown;
}

void check_image_size(const Shape& shape) {
  const int64_t limit = Allowance::current_limits().image_values;
  require(shape.elements() < limit,
          "an image of shape {} is too large: the limit image_values is {}", shape, limit);
  check_affordable(shape.elements());
}

Tensor decode_image(std::string_view bytes, const ImageDecoding& options) {
  require((kUInt8 | kUInt16 | kFloat32).has(options.dtype),
          "an image decodes to uint8, uint16 or float32, not {}", options.dtype);
  return with_dtype(decode_any(bytes, options), options.dtype);
}

Tensor decode_bmp(std::string_view bytes, int channels) {
  require(image_format(bytes) == ImageFormat::kBmp, "the contents are not a BMP image");
  ByteReader header{bytes, "the BMP header"};
  header.take(10);
  const auto start = header.number<uint32_t>();
  const auto info_size = header.number<uint32_t>();
  const int64_t width = header.number<int32_t>();
  const int64_t signed_height = header.number<int32_t>();  // Negative if the top row is first.
  header.take(2);
  const int bits = header.number<uint16_t>();
  const auto compression = header.number<uint32_t>();
  constexpr uint32_t kBitFields = 3;
  require(info_size >= 40 && (compression == 0 || compression == kBitFields),
          "compressed and OS/2 BMP images are not supported");
  require(bits == 8 || bits == 24 || bits == 32,
          "a BMP image must have 8, 24 or 32 bits per pixel, not {}", bits);
  const int stored = bits / 8;
  require(channels == 0 || channels == 3 || channels == 4,
          "channels must be 0, 3 or 4 for a BMP image, not {}", channels);
  if (channels == 0) channels = stored;
  const int64_t height = std::abs(signed_height);
  require(width > 0 && height > 0, "the BMP image has size {} x {}", width, height);
  check_image_size({height, width, channels});

  const int64_t stride = ((width * stored) + 3) / 4 * 4;
  ByteReader body{bytes, "the BMP image"};
  body.take(start);
  const char* pixels = body.take(((height - 1) * stride) + (width * stored)).data();
  Tensor image = uninitialized(kUInt8, {height, width, channels});
  auto* out = image.data<uint8_t>();
  for (int64_t y = 0; y < height; ++y) {
    const char* in = pixels + ((signed_height < 0 ? y : height - 1 - y) * stride);
    for (int64_t x = 0; x < width; ++x, in += stored) {
      for (int c = 0; c < std::min(channels, 3); ++c) *out++ = in[stored == 1 ? 0 : 2 - c];
      if (channels == 4) *out++ = stored == 4 ? static_cast<uint8_t>(in[3]) : 255;
    }
  }
  return image;
}

}  // namespace tailrace
