// clang-format off
#include <cstdio>  // jpeglib.h needs it first.
#include <jpeglib.h>
// clang-format on

#include <algorithm>
#include <csetjmp>
#include <cstring>

#include "base/function_ref.h"
#include "formats/image.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

// Each scan of a progressive file costs a pass over the image. Encoders write about ten.
constexpr int kMostScans = 500;
// Recovery reads a file's last bytes over again, which for some bytes would never end.
constexpr size_t kMostReread = size_t{1} << 24U;

// libjpeg reports an error by a long jump, which this turns into an exception.
class Errors : public jpeg_error_mgr {
 public:
  explicit Errors(const char* action) : action_(action) {
    jpeg_std_error(this);
    output_message = [](j_common_ptr) {};
    error_exit = [](j_common_ptr codec) {
      auto& errors = *static_cast<Errors*>(codec->err);
      errors.format_message(codec, errors.message_.data());
      errors.stop(errors.message_.data());
    };
  }

  // `calls` must hold nothing that has a destructor while it is in libjpeg.
  void guard(FunctionRef<void()> calls) {
    if (setjmp(jump_) != 0) invalid("cannot {} the JPEG image: {}", action_, reason_);
    calls();
  }
  [[noreturn]] void stop(const char* reason) {
    reason_ = reason;
    std::longjmp(jump_, 1);
  }

 private:
  const char* action_;
  const char* reason_ = "";
  std::array<char, JMSG_LENGTH_MAX> message_{};
  std::jmp_buf jump_{};
};

// When the bytes run out, decoding is suspended or, to recover, given an end marker.
struct Source : jpeg_source_mgr {
  Source(std::string_view bytes, bool recover) : jpeg_source_mgr(), recovers(recover) {
    next_input_byte = reinterpret_cast<const JOCTET*>(bytes.data());
    bytes_in_buffer = bytes.size();
    init_source = term_source = [](j_decompress_ptr) {};
    resync_to_restart = jpeg_resync_to_restart;
    skip_input_data = [](j_decompress_ptr info, long count) {
      const size_t skipped = std::min<size_t>(std::max(count, 0L), info->src->bytes_in_buffer);
      info->src->next_input_byte += skipped;
      info->src->bytes_in_buffer -= skipped;
    };
    fill_input_buffer = [](j_decompress_ptr info) -> boolean {
      static constexpr std::array<JOCTET, 2> kEnd = {0xFF, JPEG_EOI};
      auto& source = *static_cast<Source*>(info->src);
      // In mid-block the buffer still shows the block's start. TensorFlow reads on from there.
      if (source.recovers && source.bytes_in_buffer > 0 && source.reread < kMostReread) {
        source.reread += source.bytes_in_buffer;
        return TRUE;
      }
      if (!std::exchange(source.recovers, false)) {
        if (source.may_suspend) return FALSE;
        static_cast<Errors*>(info->err)->stop("it is truncated");
      }
      source.next_input_byte = kEnd.data();
      source.bytes_in_buffer = kEnd.size();
      return TRUE;
    };
  }

  bool recovers;
  bool may_suspend = false;
  size_t reread = 0;
};

struct Decoder {
  Decoder(std::string_view bytes, bool recover) : source(bytes, recover) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&info); }

  void read_header() {
    progress.progress_monitor = [](j_common_ptr codec) {
      if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMostScans) {
        static_cast<Errors*>(codec->err)->stop("it has too many scans");
      }
    };
    info.err = &errors;
    errors.guard([&] {
      jpeg_create_decompress(&info);
      info.src = &source;
      info.progress = &progress;
      jpeg_read_header(&info, TRUE);
    });
  }

  Errors errors{"decode"};
  Source source;
  jpeg_progress_mgr progress{};
  jpeg_decompress_struct info{};
};

// Adobe's programs store the inks inverted.
void cmyk_to_rgb(const uint8_t* in, uint8_t* out, int64_t pixels, bool is_inverted) {
  const int flip = is_inverted ? 0 : 255;
  for (int64_t i = 0; i < pixels; ++i, in += 4) {
    for (int c = 0; c < 3; ++c) *out++ = (in[c] ^ flip) * (in[3] ^ flip) / 255;
  }
}

// Collects the output in a string.
struct Destination : jpeg_destination_mgr {
  Destination() : jpeg_destination_mgr() {
    init_destination = [](j_compress_ptr info) { flush(info, 0); };
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      flush(info, kChunk);
      return TRUE;
    };
    term_destination = [](j_compress_ptr info) {
      flush(info, kChunk - info->dest->free_in_buffer);
    };
  }

  static void flush(j_compress_ptr info, size_t count) {
    auto& self = *static_cast<Destination*>(info->dest);
    self.next_output_byte = self.chunk.data();
    self.free_in_buffer = kChunk;
    try {
      self.bytes.append(reinterpret_cast<const char*>(self.chunk.data()), count);
      return;
    } catch (const std::bad_alloc&) {
      self.bytes = {};
    }
    static_cast<Errors*>(info->err)->stop("out of memory");
  }

  static constexpr size_t kChunk = 4096;
  std::array<JOCTET, kChunk> chunk{};
  std::string bytes;
};

}  // namespace

Shape jpeg_shape(std::string_view bytes) {
  Decoder decoder(bytes, false);
  decoder.read_header();
  return {decoder.info.image_height, decoder.info.image_width, decoder.info.num_components};
}

Tensor decode_jpeg(std::string_view bytes, const JpegDecoding& options) {
  const int ratio = options.ratio;
  require(ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8,
          "ratio must be 1, 2, 4 or 8, not {}", ratio);
  const bool is_accurate = options.dct_method == "INTEGER_ACCURATE";
  require(is_accurate || options.dct_method.empty() || options.dct_method == "INTEGER_FAST",
          "dct_method must be '', 'INTEGER_FAST' or 'INTEGER_ACCURATE', not '{}'",
          options.dct_method);

  Decoder decoder(bytes, options.try_recover_truncated);
  decoder.read_header();
  jpeg_decompress_struct& info = decoder.info;
  const int channels = options.channels == 0 ? std::min(info.num_components, 3) : options.channels;
  require(channels == 1 || channels == 3, "a JPEG decodes to 1 or 3 channels, not {}", channels);
  const bool is_cmyk = info.jpeg_color_space == JCS_CMYK || info.jpeg_color_space == JCS_YCCK;
  const J_COLOR_SPACE color = is_cmyk ? JCS_CMYK : JCS_RGB;
  info.out_color_space = channels == 1 ? JCS_GRAYSCALE : color;
  info.do_fancy_upsampling = options.fancy_upscaling ? TRUE : FALSE;
  info.scale_num = 1;
  info.scale_denom = ratio;
  info.dct_method = is_accurate ? JDCT_ISLOW : JDCT_IFAST;
  decoder.errors.guard([&] { jpeg_calc_output_dimensions(&info); });
  const auto full_height = static_cast<int>(info.output_height);
  const auto full_width = static_cast<int>(info.output_width);
  check_image_size({full_height, full_width, info.num_components});
  check_image_size({full_height, full_width, channels});

  const auto window = options.crop_window.value_or(std::array{0, 0, full_height, full_width});
  const int top = window[0];
  const int left = window[1];
  const int height = window[2];
  const int64_t width = window[3];
  require(top >= 0 && left >= 0 && height > 0 && width > 0 && height <= full_height - top &&
              width <= full_width - left,
          "the crop window [{}] is not inside an image of height {} and width {}", joined(window),
          full_height, full_width);

  Tensor image(kUInt8, {height, width, channels});
  auto* out = image.data<uint8_t>();
  std::vector<uint8_t> line(size_t{4} * full_width);
  int rows_read = 0;
  decoder.errors.guard([&] {
    jpeg_start_decompress(&info);
    // libjpeg moves the window's left edge back to a block boundary.
    auto first_column = static_cast<JDIMENSION>(left);
    if (options.crop_window) {
      auto columns = static_cast<JDIMENSION>(width);
      jpeg_crop_scanline(&info, &first_column, &columns);
      jpeg_skip_scanlines(&info, top);
    }
    decoder.source.may_suspend = true;
    JSAMPROW target = line.data();
    const uint8_t* wanted = target + (size_t{left - first_column} * info.output_components);
    for (; rows_read < height && jpeg_read_scanlines(&info, &target, 1) == 1; ++rows_read) {
      if (is_cmyk) {
        cmyk_to_rgb(wanted, out, width, info.saw_Adobe_marker != 0);
      } else {
        std::memcpy(out, wanted, width * channels);
      }
      out += width * channels;
    }
  });
  require(static_cast<float>(rows_read) / static_cast<float>(height) >=
              std::min(options.acceptable_fraction, 1.0F),
          "cannot decode the JPEG image: it is truncated after {} of {} rows", rows_read, height);
  return image;
}

std::string encode_jpeg(const Tensor& image, const JpegEncoding& options) {
  with_rank(image.shape(), 3, "an image");
  const auto channels = image.dim(2);
  require((channels == 1 || channels == 3) && image.size() > 0 &&
              std::max(image.dim(0), image.dim(1)) <= JPEG_MAX_DIMENSION,
          "a JPEG has 1 or 3 channels and sides from 1 to {}, so not the shape {}",
          JPEG_MAX_DIMENSION, image.shape());
  require(options.quality >= 0 && options.quality <= 100, "quality must be from 0 to 100, not {}",
          options.quality);
  require(options.density_unit == "in" || options.density_unit == "cm",
          "density_unit must be 'in' or 'cm', not '{}'", options.density_unit);
  const std::string xmp = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + options.xmp_metadata;
  const auto* pixels = image.data<uint8_t>();

  Errors errors("encode");
  Destination destination;
  jpeg_compress_struct info{};
  const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(
      &info, jpeg_destroy_compress);
  info.err = &errors;
  errors.guard([&] {
    jpeg_create_compress(&info);
    info.dest = &destination;
    info.image_height = image.dim(0);
    info.image_width = image.dim(1);
    info.input_components = static_cast<int>(channels);
    info.in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info);
    info.optimize_coding = options.optimize_size ? TRUE : FALSE;
    info.density_unit = options.density_unit == "in" ? 1 : 2;
    info.X_density = options.x_density;
    info.Y_density = options.y_density;
    jpeg_set_quality(&info, options.quality, TRUE);
    if (options.progressive) jpeg_simple_progression(&info);
    if (!options.chroma_downsampling) {
      info.comp_info[0].h_samp_factor = info.comp_info[0].v_samp_factor = 1;
    }
    jpeg_start_compress(&info, TRUE);
    if (!options.xmp_metadata.empty()) {
      jpeg_write_marker(&info, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(xmp.data()),
                        xmp.size());
    }
    while (info.next_scanline < info.image_height) {
      auto* line = const_cast<uint8_t*>(pixels + (info.next_scanline * image.dim(1) * channels));
      jpeg_write_scanlines(&info, &line, 1);
    }
    jpeg_finish_compress(&info);
  });
  return std::move(destination.bytes);
}

}  // namespace tailrace
