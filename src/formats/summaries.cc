// The summaries of events.h.

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/events.h"
#include "formats/image.h"
#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "formats/wav.h"
#include "tailrace/summary.pb.h"

namespace tailrace {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

proto::Summary::Value& add_value(proto::Summary& summary, std::string_view tag) {
  proto::Summary::Value& value = *summary.add_value();
  value.set_tag(std::string(tag));
  return value;
}

std::string item_tag(std::string_view tag, std::string_view kind, int64_t index, int64_t most) {
  return most > 1 ? fmt::format("{}/{}/{}", tag, kind, index) : fmt::format("{}/{}", tag, kind);
}

// TensorFlow's: growing by a tenth from 1e-12 to 1e20, on both sides of zero.
std::vector<double> bucket_limits() {
  std::vector<double> positive = {1e-12};
  while (positive.back() * 1.1 < 1e20) positive.push_back(positive.back() * 1.1);
  positive.push_back(kLargest);
  std::vector<double> limits(positive.rbegin(), positive.rend());
  for (double& limit : limits) limit = -limit;
  limits.push_back(0);
  limits.insert(limits.end(), positive.begin(), positive.end());
  return limits;
}

Tensor to_bytes(const Tensor& image, const Tensor& bad_color) {
  if (image.dtype() == kUInt8) return image;
  const int64_t channels = image.dim(2);
  require(bad_color.dtype() == kUInt8 && bad_color.rank() == 1 && bad_color.size() >= channels,
          "bad_color must be a uint8 vector of at least {} values, but is {}", channels, bad_color);
  const Tensor floats = image.cast(kFloat32);
  const auto* in = floats.data<float>();
  const auto is_good = [&](int64_t i) {
    const float* pixel = in + (i - (i % channels));
    return std::all_of(pixel, pixel + channels, [](float x) { return std::isfinite(x); });
  };
  float least = 0;
  float most = 0;
  for (int64_t i = 0; i < image.size(); ++i) {
    if (!is_good(i)) continue;
    least = std::min(least, in[i]);
    most = std::max(most, std::abs(in[i]));
  }
  const float scale = most < 1e-6F ? 0 : (least < 0 ? 127.0F : 255.0F) / most;
  const float zero = least < 0 ? 128 : 0;
  Tensor result(kUInt8, image.shape());
  for (int64_t i = 0; i < image.size(); ++i) {
    result.data<uint8_t>()[i] = is_good(i) ? static_cast<uint8_t>((in[i] * scale) + zero)
                                           : bad_color.data<uint8_t>()[i % channels];
  }
  return result;
}

}  // namespace

std::string scalar_summary(std::string_view tag, float value) {
  proto::Summary summary;
  add_value(summary, tag).set_simple_value(value);
  return serialize(summary);
}

std::string histogram_summary(std::string_view tag, const Tensor& values) {
  static const std::vector<double> kLimits = bucket_limits();
  std::vector<double> counts(kLimits.size());
  proto::Summary summary;
  proto::HistogramProto& histogram = *add_value(summary, tag).mutable_histo();
  histogram.set_min(kLargest);
  histogram.set_max(-kLargest);
  histogram.set_num(static_cast<double>(values.size()));
  const Tensor doubles = values.cast(kFloat64);
  for (const double value : doubles.values<double>()) {
    require(std::isfinite(value), "the histogram '{}' is given the value {}", tag, value);
    ++counts[std::upper_bound(kLimits.begin(), kLimits.end() - 1, value) - kLimits.begin()];
    histogram.set_min(std::min(histogram.min(), value));
    histogram.set_max(std::max(histogram.max(), value));
    histogram.set_sum(histogram.sum() + value);
    histogram.set_sum_squares(histogram.sum_squares() + (value * value));
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    // A run of empty buckets becomes one.
    if (counts[i] == 0 && i + 1 < counts.size() && counts[i + 1] == 0) continue;
    histogram.add_bucket_limit(kLimits[i]);
    histogram.add_bucket(counts[i]);
  }
  return serialize(summary);
}

std::string image_summary(std::string_view tag, const Tensor& images, int64_t most,
                          const Tensor& bad_color) {
  require(images.rank() == 4 && product(images.shape(), 1) > 0 && images.dim(3) <= 4 &&
              images.dim(3) != 2,
          "images must have shape [batch, height, width, 1, 3 or 4], not {}", images.shape());
  const Tensor color = bad_color ? bad_color : Tensor::of<uint8_t>({4}, {255, 0, 0, 255});
  proto::Summary summary;
  for (int64_t i = 0; i < std::min(most, images.dim(0)); ++i) {
    auto& image = *add_value(summary, item_tag(tag, "image", i, most)).mutable_image();
    image.set_height(static_cast<int32_t>(images.dim(1)));
    image.set_width(static_cast<int32_t>(images.dim(2)));
    image.set_colorspace(static_cast<int32_t>(images.dim(3)));
    image.set_encoded_image_string(encode_png(to_bytes(row(images, i), color)));
  }
  return serialize(summary);
}

std::string audio_summary(std::string_view tag, const Tensor& clips, float sample_rate,
                          int64_t most) {
  require(clips.rank() == 2 || clips.rank() == 3,
          "audio must have shape [batch, frames] or [batch, frames, channels], not {}",
          clips.shape());
  require(sample_rate > 0 && sample_rate < 0x1p31F, "the sample rate cannot be {}", sample_rate);
  const Shape each = {clips.dim(1), product(clips.shape(), 2)};
  const auto whole_rate = static_cast<int32_t>(std::max(std::rint(sample_rate), 1.0F));
  proto::Summary summary;
  for (int64_t i = 0; i < std::min(most, clips.dim(0)); ++i) {
    auto& audio = *add_value(summary, item_tag(tag, "audio", i, most)).mutable_audio();
    audio.set_sample_rate(sample_rate);
    audio.set_length_frames(each[0]);
    audio.set_num_channels(each[1]);
    audio.set_content_type("audio/wav");
    audio.set_encoded_audio_string(encode_wav({row(clips, i).reshaped(each), whole_rate}));
  }
  return serialize(summary);
}

std::string tensor_summary(std::string_view tag, const Tensor& tensor, std::string_view metadata) {
  proto::Summary summary;
  proto::Summary::Value& value = add_value(summary, tag);
  to_proto(tensor, *value.mutable_tensor());
  value.set_metadata(std::string(metadata));
  return serialize(summary);
}

std::string node_summary(std::string_view node_name, const Tensor& tensor) {
  proto::Summary summary;
  proto::Summary::Value& value = *summary.add_value();
  to_proto(tensor, *value.mutable_tensor());
  value.set_node_name(std::string(node_name));
  return serialize(summary);
}

std::string merge_summaries(std::span<const std::string_view> summaries) {
  std::set<std::string> tags;
  std::string merged;
  for (const std::string_view bytes : summaries) {
    proto::Summary summary;
    parse_binary(bytes, summary, "Summary");
    for (const proto::Summary::Value& value : summary.value()) {
      require(value.tag().empty() || tags.insert(value.tag()).second,
              "two summaries have the tag '{}'", value.tag());
    }
    // Messages in a row read as one, with their lists joined.
    merged += bytes;
  }
  return merged;
}

}  // namespace tailrace
