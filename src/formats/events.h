#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "tailrace/tensor.h"

// Summaries, and the event files that take them to TensorBoard. A summary is a serialized Summary
// message. Values that cannot be summarised throw INVALID_ARGUMENT.

namespace tailrace {

std::string scalar_summary(std::string_view tag, float value);
/// `values` are real and finite.
std::string histogram_summary(std::string_view tag, const Tensor& values);

/// The first `most` of [batch, height, width, 1, 3 or 4 channels], tagged "TAG/image/N", or
/// "TAG/image" if `most` is 1. A float image is scaled to fill the range of a byte, about a grey
/// zero if it has negative values. Its pixels that are not finite get the uint8 `bad_color`, by
/// default red.
std::string image_summary(std::string_view tag, const Tensor& images, std::int64_t most = 3,
                          const Tensor& bad_color = {});

/// The first `most` of float32 [batch, frames] or [batch, frames, channels], tagged like images.
std::string audio_summary(std::string_view tag, const Tensor& clips, float sample_rate,
                          std::int64_t most = 3);

/// `metadata` is a serialized SummaryMetadata, which names the plugin that shows the tensor.
std::string tensor_summary(std::string_view tag, const Tensor& tensor, std::string_view metadata);
/// The older form, which has a node's name in place of a tag.
std::string node_summary(std::string_view node_name, const Tensor& tensor);

/// Throws if a tag occurs twice.
std::string merge_summaries(std::span<const std::string_view> summaries);

/// Writes a new event file, which TensorBoard can follow as it grows. Thread-safe.
class EventWriter {
 public:
  /// Makes the folder if need be, and in it a file with a new name that ends in `suffix`.
  explicit EventWriter(const std::string& folder, std::string_view suffix = "");
  /// Flushes, but cannot report a failure: call flush() to learn of one.
  ~EventWriter();

  const std::string& path() const { return path_; }

  /// Events reach the file at flush(), or with one that is added once they fill a megabyte or the
  /// last write is some seconds past.
  void add_graph(std::string_view graph_def, std::int64_t step = 0);
  void add_summary(std::string_view summary, std::int64_t step);
  /// A serialized Event of any kind.
  void add_event(std::string_view event);
  void flush();

 private:
  void write_pending();

  std::string path_;
  std::mutex mutex_;  // Guards what follows.
  std::string pending_;
  double written_at_;
};

}  // namespace tailrace
