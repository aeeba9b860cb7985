#pragma once

#include "cli/commands.h"

namespace tailrace::cli {

/// Turns image files into what a model's input takes, by a small graph of its own that decodes,
/// resizes and normalises. The input may be grey or RGB, with its channels first or last, with or
/// without a batch axis, or it may take the encoded file as a string.
class ImageInput {
 public:
  static bool could_take_images(const Output& input);

  /// Throws if neither the input's shape nor the options give the size.
  ImageInput(const Output& input, const LabelOptions& options, const SessionOptions& session);

  /// An error names the file.
  Tensor prepare(const std::string& path);

 private:
  Graph graph_;
  Session session_;
  Output contents_;
  Output prepared_;
};

}  // namespace tailrace::cli
