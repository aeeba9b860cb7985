#include <gif_lib.h>

#include <algorithm>

#include "formats/image.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

struct Frame {
  int64_t left = 0;
  int64_t top = 0;
  int64_t width = 0;
  int64_t height = 0;
  int transparent = NO_TRANSPARENT_COLOR;
  std::vector<GifColorType> palette;
  std::vector<GifPixelType> indices;
};

int take_bytes(GifFileType* file, GifByteType* into, int count) {
  auto& rest = *static_cast<std::string_view*>(file->UserData);
  const size_t taken = rest.copy(reinterpret_cast<char*>(into), count);
  rest.remove_prefix(taken);
  return static_cast<int>(taken);
}

[[noreturn]] void fail_gif(int error) {
  const char* reason = error == D_GIF_ERR_READ_FAILED ? "it is truncated" : GifErrorString(error);
  invalid("cannot decode the GIF image: {}", reason != nullptr ? reason : "it has no frames");
}

// Reads extensions up to the next frame's pixels. False at the end of the file or at an error.
bool read_frame_header(GifFileType* file, Frame& frame) {
  GifRecordType type = UNDEFINED_RECORD_TYPE;
  while (DGifGetRecordType(file, &type) == GIF_OK && type == EXTENSION_RECORD_TYPE) {
    int code = 0;
    GifByteType* block = nullptr;
    if (DGifGetExtension(file, &code, &block) != GIF_OK) return false;
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      frame.transparent = control.TransparentColor;
    }
    while (block != nullptr) {
      if (DGifGetExtensionNext(file, &block) != GIF_OK) return false;
    }
    type = UNDEFINED_RECORD_TYPE;
  }
  if (type != IMAGE_DESC_RECORD_TYPE || DGifGetImageDesc(file) != GIF_OK) return false;
  const GifImageDesc& place = file->Image;
  frame.left = place.Left;
  frame.top = place.Top;
  frame.width = place.Width;
  frame.height = place.Height;
  const ColorMapObject* colors = place.ColorMap != nullptr ? place.ColorMap : file->SColorMap;
  require(colors != nullptr, "a frame of the GIF image has no palette");
  frame.palette.assign(colors->Colors, colors->Colors + colors->ColorCount);
  return frame.width > 0 && frame.height > 0;
}

bool read_pixels(GifFileType* file, Frame& frame) {
  frame.indices.resize(frame.width * frame.height);
  const auto read_rows = [&](int first, int step) {
    for (int64_t y = first; y < frame.height; y += step) {
      GifPixelType* line = &frame.indices[y * frame.width];
      if (DGifGetLine(file, line, static_cast<int>(frame.width)) != GIF_OK) return false;
    }
    return true;
  };
  if (!file->Image.Interlace) return read_rows(0, 1);
  return read_rows(0, 8) && read_rows(4, 8) && read_rows(2, 4) && read_rows(1, 2);
}

void draw(const Frame& frame, Tensor& canvas) {
  const int64_t height = std::min(frame.height, canvas.dim(0) - frame.top);
  const int64_t width = std::min(frame.width, canvas.dim(1) - frame.left);
  for (int64_t y = 0; y < height && width > 0; ++y) {
    uint8_t* out = canvas.data<uint8_t>() + (3 * (((frame.top + y) * canvas.dim(1)) + frame.left));
    for (int64_t x = 0; x < width; ++x, out += 3) {
      const int index = frame.indices[(y * frame.width) + x];
      if (index == frame.transparent) continue;
      require(index < std::ssize(frame.palette), "the GIF image uses colour {} of a palette of {}",
              index, frame.palette.size());
      out[0] = frame.palette[index].Red;
      out[1] = frame.palette[index].Green;
      out[2] = frame.palette[index].Blue;
    }
  }
}

}  // namespace

Tensor decode_gif(std::string_view bytes, bool first_frame_only) {
  int error = 0;
  const std::unique_ptr<GifFileType, void (*)(GifFileType*)> file(
      DGifOpen(&bytes, take_bytes, &error),
      [](GifFileType* open) { DGifCloseFile(open, nullptr); });
  if (!file) fail_gif(error);

  // As in TensorFlow, the canvas has the size of the largest frame, whatever the header says.
  std::vector<Frame> frames;
  int64_t height = 0;
  int64_t width = 0;
  while (frames.empty() || !first_frame_only) {
    Frame frame;
    if (!read_frame_header(file.get(), frame)) break;
    check_image_size(
        {std::ssize(frames) + 1, std::max(height, frame.height), std::max(width, frame.width), 3});
    if (!read_pixels(file.get(), frame)) break;
    height = std::max(height, frame.height);
    width = std::max(width, frame.width);
    frames.push_back(std::move(frame));
  }
  if (frames.empty()) fail_gif(file->Error);

  Tensor images(kUInt8, {std::ssize(frames), height, width, 3});
  for (int64_t i = 0; i < std::ssize(frames); ++i) {
    Tensor canvas = row(images, i);
    if (i > 0) copy_elements(row(images, i - 1), 0, canvas, 0, canvas.size());
    draw(frames[i], canvas);
  }
  return images;
}

}  // namespace tailrace
