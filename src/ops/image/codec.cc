// Decoding and encoding image files. Models count on DecodeJpeg, DecodePng and DecodeGif each
// taking the formats of the other two.

#include <algorithm>

#include "formats/image.h"
#include "graph/op.h"

namespace tailrace {
namespace {

// Values beyond an int's range stay out of every valid range.
int small(int64_t value) {
  return static_cast<int>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

struct Codec : Op {
  static Grads gradient() { return {}; }
};

struct Decoder : Codec {
  int channels = small(attr<int64_t>("channels", 0));

  void check() const {
    require(channels == 0 || channels == 1 || channels == 3 || channels == 4,
            "channels must be 0, 1, 3 or 4, not {}", channels);
  }
  Shape shape(const Fact& contents) const {
    with_rank(contents.shape, 0, "contents");
    return {kUnknown, kUnknown, channels == 0 ? kUnknown : channels};
  }
  static void refuse_bmp(std::string_view bytes) {
    require(image_format(bytes) != ImageFormat::kBmp,
            "the contents are a BMP image: use DecodeBmp or DecodeImage");
  }
  Tensor decode_still(std::string_view bytes, DType dtype) const {
    refuse_bmp(bytes);
    Tensor image = decode_image(bytes, {channels, dtype});
    if (image.rank() == 3) return image;
    require(image.dim(0) == 1, "the contents are a GIF of {} frames: use DecodeGif or DecodeImage",
            image.dim(0));
    return row(image, 0);
  }
};

struct DecodePng : Decoder {
  static constexpr auto signature =
      "DecodePng(contents: string) -> (image: dtype); channels: int = 0; "
      "dtype: type in [uint8, uint16] = uint8";

  void run(Call& c, const Tensor& contents) const {
    c.set_output(0, decode_still(contents.item<String>(), c.site().dtype()));
  }
};

struct DecodeJpeg : Decoder {
  static constexpr auto signature =
      "DecodeJpeg(contents: string) -> (image: uint8); channels: int = 0; ratio: int = 1; "
      "fancy_upscaling: bool = true; try_recover_truncated: bool = false; "
      "acceptable_fraction: float = 1; dct_method: string = ''";

  JpegDecoding options() const {
    return {.channels = channels,
            .ratio = small(attr<int64_t>("ratio")),
            .fancy_upscaling = attr<bool>("fancy_upscaling"),
            .try_recover_truncated = attr<bool>("try_recover_truncated"),
            .acceptable_fraction = attr<float>("acceptable_fraction"),
            .dct_method = attr<std::string>("dct_method")};
  }
  void run(Call& c, const Tensor& contents) const {
    const std::string_view bytes = contents.item<String>();
    c.set_output(0, image_format(bytes) == ImageFormat::kJpeg ? decode_jpeg(bytes, options())
                                                              : decode_still(bytes, kUInt8));
  }
};

struct DecodeAndCropJpeg : DecodeJpeg {
  static constexpr auto signature =
      "DecodeAndCropJpeg(contents: string, const crop_window: int32) -> (image: uint8); "
      "channels: int = 0; ratio: int = 1; fancy_upscaling: bool = true; "
      "try_recover_truncated: bool = false; acceptable_fraction: float = 1; "
      "dct_method: string = ''";

  Shape shape(const Fact& contents, const Fact& window) const {
    merge(window.shape, {4}, "the shapes of crop_window and of [y, x, height, width]");
    Shape whole = Decoder::shape(contents);
    const std::optional<Ints> box = window.as_ints();
    if (!box) return whole;
    require((*box)[2] > 0 && (*box)[3] > 0, "the crop window [{}] is empty", joined(*box));
    return {(*box)[2], (*box)[3], whole[2]};
  }
  void run(Call& c, const Tensor& contents, const Tensor& window) const {
    JpegDecoding cropping = options();
    std::copy_n(window.data<int32_t>(), 4, cropping.crop_window.emplace().begin());
    c.set_output(0, decode_jpeg(contents.item<String>(), cropping));
  }
};

struct DecodeGif : Decoder {
  static constexpr auto signature = "DecodeGif(contents: string) -> (image: uint8)";

  static Shape shape(const Fact& contents) {
    with_rank(contents.shape, 0, "contents");
    return {kUnknown, kUnknown, kUnknown, 3};
  }
  static void run(Call& c, const Tensor& contents) {
    refuse_bmp(contents.item<String>());
    const Tensor image = decode_image(contents.item<String>(), {.channels = 3});
    c.set_output(0, image.rank() == 4 ? image : image.reshaped(Shape{1} + image.shape()));
  }
};

struct DecodeBmp : Decoder {
  static constexpr auto signature =
      "DecodeBmp(contents: string) -> (image: uint8); channels: int = 0";

  void run(Call& c, const Tensor& contents) const {
    c.set_output(0, decode_bmp(contents.item<String>(), channels));
  }
};

struct DecodeImage : Decoder {
  static constexpr auto signature =
      "DecodeImage(contents: string) -> (image: dtype); channels: int = 0; "
      "dtype: type in [uint8, uint16, float32] = uint8; expand_animations: bool = true";
  bool expands = attr<bool>("expand_animations");

  Shape shape(const Fact& contents) const {
    Shape still = Decoder::shape(contents);
    return expands ? Shape::unknown() : still;
  }
  void run(Call& c, const Tensor& contents) const {
    c.set_output(0, decode_image(contents.item<String>(), {channels, c.site().dtype(), expands}));
  }
};

struct ExtractJpegShape : Codec {
  static constexpr auto signature =
      "ExtractJpegShape(contents: string) -> (image_shape: output_type); "
      "output_type: type in [int32, int64] = int32";

  static Shape shape(const Fact& contents) {
    with_rank(contents.shape, 0, "contents");
    return {3};
  }
  static void run(Call& c, const Tensor& contents) {
    c.set_output(0, from_ints(jpeg_shape(contents.item<String>()).dims(), c.site().dtype()));
  }
};

struct EncodeJpeg : Codec {
  static constexpr auto signature =
      "EncodeJpeg(image: uint8) -> (contents: string); "
      "format: string in ['', 'grayscale', 'rgb'] = ''; quality: int = 95; "
      "progressive: bool = false; optimize_size: bool = false; chroma_downsampling: bool = true; "
      "density_unit: string in ['in', 'cm'] = 'in'; x_density: int = 300; y_density: int = 300; "
      "xmp_metadata: string = ''";

  static Shape shape(const Fact& image) {
    with_rank(image.shape, 3, "image");
    return {};
  }
  void run(Call& c, const Tensor& image) const {
    const auto& format = attr<std::string>("format");
    require(format.empty() || image.dim(2) == (format == "rgb" ? 3 : 1),
            "the format '{}' does not suit an image of shape {}", format, image.shape());
    *c.out<String>() = encode_jpeg(image, {.quality = small(attr<int64_t>("quality")),
                                           .progressive = attr<bool>("progressive"),
                                           .optimize_size = attr<bool>("optimize_size"),
                                           .chroma_downsampling = attr<bool>("chroma_downsampling"),
                                           .density_unit = attr<std::string>("density_unit"),
                                           .x_density = small(attr<int64_t>("x_density")),
                                           .y_density = small(attr<int64_t>("y_density")),
                                           .xmp_metadata = attr<std::string>("xmp_metadata")});
  }
};

struct EncodeJpegVariableQuality : EncodeJpeg {
  static constexpr auto signature =
      "EncodeJpegVariableQuality(images: uint8, quality: int32) -> (contents: string)";

  static void run(Call& c, const Tensor& image, const Tensor& quality) {
    with_rank(quality.shape(), 0, "quality");
    *c.out<String>() = encode_jpeg(image, {.quality = quality.item<int32_t>()});
  }
};

struct EncodePng : Codec {
  static constexpr auto signature =
      "EncodePng(image: T) -> (contents: string); compression: int = -1; "
      "T: type in [uint8, uint16] = uint8";

  static Shape shape(const Fact& image) {
    return subshape(with_rank_at_least(image.shape, 3, "image"), 0, -3);
  }
  void run(Call& c, const Tensor& image) const {
    require(image.size() > 0, "the image of shape {} is empty", image.shape());
    const Tensor batch = image.reshaped(Shape{kUnknown} + subshape(image.shape(), -3));
    for (int64_t i = 0; i < batch.dim(0); ++i) {
      c.out<String>()[i] = encode_png(row(batch, i), small(attr<int64_t>("compression")));
    }
  }
};

}  // namespace

OpTable image_codec_ops() {
  return table<DecodePng, DecodeJpeg, DecodeAndCropJpeg, DecodeGif, DecodeBmp, DecodeImage,
               ExtractJpegShape, EncodeJpeg, EncodeJpegVariableQuality, EncodePng>;
}

}  // namespace tailrace
