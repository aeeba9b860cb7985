#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>

#include "base/function_ref.h"
#include "formats/image.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

// Owns libpng's state, and turns its long jumps into exceptions.
class Codec {
 public:
  enum Direction : uint8_t { kDecode, kEncode };

  explicit Codec(Direction direction) : direction_(direction) {
    const auto create = direction == kDecode ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    if (png == nullptr) throw std::bad_alloc();
    info = png_create_info_struct(png);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    if (direction_ == kDecode) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  // `calls` must hold nothing that has a destructor while it is in libpng.
  void guard(FunctionRef<void()> calls) {
    if (info == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png)) != 0) {
      invalid("cannot {} the PNG image: {}", direction_ == kDecode ? "decode" : "encode",
              reason_.data());
    }
    calls();
  }

  png_structp png;
  png_infop info;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto& reason = static_cast<Codec*>(png_get_error_ptr(png))->reason_;
    std::string_view(message).copy(reason.data(), reason.size() - 1);
    png_longjmp(png, 1);
  }

  Direction direction_;
  std::array<char, 128> reason_{};
};

void take_bytes(png_structp png, png_bytep into, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it is truncated");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(into), count));
}

void append_bytes(png_structp png, png_bytep from, size_t count) {
  auto& bytes = *static_cast<std::string*>(png_get_io_ptr(png));
  try {
    bytes.append(reinterpret_cast<const char*>(from), count);
    return;
  } catch (const std::bad_alloc&) {
    bytes = {};
  }
  png_error(png, "out of memory");
}

// Asks libpng for `channels` channels, or the file's own, and for 8 bits unless `keep_16_bits`.
void request_layout(png_structp png, png_infop info, int channels, bool keep_16_bits) {
  const unsigned type = png_get_color_type(png, info);
  const unsigned bits = png_get_bit_depth(png, info);
  const bool has_palette = type == PNG_COLOR_TYPE_PALETTE;
  const bool has_color = (type & PNG_COLOR_MASK_COLOR) != 0;
  const bool has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0;
  const bool has_transparency = png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  if (channels == 0 && has_palette) channels = has_transparency ? 4 : 3;
  if (channels == 0) channels = png_get_channels(png, info);

  if (channels % 2 == 1) {
    if (has_alpha || has_transparency) png_set_strip_alpha(png);
  } else if (has_transparency && !has_alpha) {
    png_set_tRNS_to_alpha(png);
  } else if (!has_alpha) {
    // As in TensorFlow, this is the file's largest value even where that is less than 255.
    png_set_add_alpha(png, (1U << bits) - 1, PNG_FILLER_AFTER);
  }
  if (bits == 16) (keep_16_bits ? png_set_swap : png_set_strip_16)(png);
  png_set_packing(png);
  if (has_palette) png_set_palette_to_rgb(png);
  if (!has_color && bits < 8) png_set_expand_gray_1_2_4_to_8(png);
  if (channels < 3 && has_color) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels >= 3 && !has_color) png_set_gray_to_rgb(png);
}

}  // namespace

Tensor decode_png(std::string_view bytes, int channels, DType dtype) {
  require(channels >= 0 && channels <= 4, "a PNG decodes to 1 to 4 channels, not {}", channels);
  require(dtype == kUInt8 || dtype == kUInt16, "a PNG decodes to uint8 or uint16, not {}", dtype);
  Codec codec(Codec::kDecode);
  png_structp png = codec.png;
  png_infop info = codec.info;
  int passes = 0;
  codec.guard([&] {
    png_set_read_fn(png, &bytes, take_bytes);
    png_read_info(png, info);
    request_layout(png, info, channels, dtype == kUInt16);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });

  const int64_t height = png_get_image_height(png, info);
  const Shape shape{height, png_get_image_width(png, info), png_get_channels(png, info)};
  check_image_size(shape);
  Tensor image(png_get_bit_depth(png, info) == 16 ? kUInt16 : kUInt8, shape);
  const size_t stride = png_get_rowbytes(png, info);
  require(stride * height == image.bytes().size() && (channels == 0 || shape[2] == channels),
          "this PNG image cannot be decoded to {} channels", channels);
  codec.guard([&] {
    for (int64_t i = 0; i < passes * height; ++i) {
      png_read_row(png, static_cast<png_bytep>(image.raw()) + (i % height * stride), nullptr);
    }
    png_read_end(png, nullptr);
  });
  if (image.dtype() == dtype) return image;
  image = image.cast(kUInt16);
  for (uint16_t& value : image.values<uint16_t>()) value *= 0x101;
  return image;
}

std::string encode_png(const Tensor& image, int compression) {
  with_rank(image.shape(), 3, "an image");
  require(image.dtype() == kUInt8 || image.dtype() == kUInt16,
          "a PNG holds uint8 or uint16, not {}", image.dtype());
  require(image.size() > 0 && image.dim(2) <= 4 &&
              std::max(image.dim(0), image.dim(1)) <= PNG_USER_WIDTH_MAX,
          "a PNG has 1 to 4 channels and sides from 1 to {}, so not the shape {}",
          PNG_USER_WIDTH_MAX, image.shape());
  require(compression >= -1 && compression <= 9, "compression must be from -1 to 9, not {}",
          compression);
  constexpr std::array kTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                 PNG_COLOR_TYPE_RGB_ALPHA};
  const size_t stride = image.bytes().size() / image.dim(0);
  std::string bytes;
  Codec codec(Codec::kEncode);
  png_structp png = codec.png;
  codec.guard([&] {
    png_set_write_fn(png, &bytes, append_bytes, [](png_structp) {});
    png_set_compression_level(png, compression);
    png_set_compression_mem_level(png, MAX_MEM_LEVEL);
    png_set_IHDR(png, codec.info, image.dim(1), image.dim(0), image.dtype() == kUInt8 ? 8 : 16,
                 kTypes[image.dim(2) - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, codec.info);
    png_set_swap(png);
    for (int64_t y = 0; y < image.dim(0); ++y) {
      png_write_row(png, static_cast<png_const_bytep>(image.raw()) + (y * stride));
    }
    png_write_end(png, nullptr);
  });
  return bytes;
}

}  // namespace tailrace
