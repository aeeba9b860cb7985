#pragma once

#include "cli/commands.h"

namespace tailrace::cli {

/// Turns image files into what a model's input takes, by a small graph of its own that decodes,
/// resizes and normalises. The input may be grey or RGB, with its channels first or last, with or
/// without a batch axis, or it may take the encoded file as a string.
class ImageInput {
 public:
  static bool could_take_images(const Output& input);

  /// Whether the name ends as that of a JPEG, PNG, GIF or BMP file does.
  static bool is_image_name(const std::string& path);

  /// What happens if neither the input's shape nor the options give the size.
  enum class Unsized : std::uint8_t { kThrow, kKeepEachOnesOwn };

  ImageInput(const Output& input, const ImageOptions& options, Unsized unsized,
             const SessionOptions& session);

  /// Whether what prepare() gives has a first axis along which several can be joined.
  bool has_batch_axis() const { return has_batch_axis_; }

  /// An error names the file.
  Tensor prepare(const std::string& path);

 private:
  Graph graph_;
  Session session_;
  Output contents_;
  Output prepared_;
  bool has_batch_axis_ = false;
};

}  // namespace tailrace::cli
