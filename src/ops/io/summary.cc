// The ops that give a serialized Summary, for an event file.

#include "formats/events.h"
#include "graph/op.h"

namespace tailrace {
namespace {

struct Summary : Op {
  static Shape shape() { return {}; }
  static std::string_view text_in(const Tensor& scalar) {
    with_rank(scalar.shape(), 0, "a tag or metadata");
    return scalar.item<String>();
  }
  static Grads gradient() { return {}; }
};

struct ScalarSummary : Summary {
  static constexpr auto signature =
      "ScalarSummary(tags: string, values: T) -> (summary: string); T: type in [reals]";

  static void run(Call& c, const Tensor& tags, const Tensor& values) {
    merge(tags.shape(), values.shape(), "the shapes of tags and values");
    const Tensor floats = values.cast(kFloat32);
    std::string summary;
    for (int64_t i = 0; i < tags.size(); ++i) {
      summary += scalar_summary(tags.data<String>()[i], floats.data<float>()[i]);
    }
    *c.out<String>() = summary;
  }
};

struct HistogramSummary : Summary {
  static constexpr auto signature =
      "HistogramSummary(tag: string, values: T) -> (summary: string); T: type in [reals] = float32";

  static void run(Call& c, const Tensor& tag, const Tensor& values) {
    *c.out<String>() = histogram_summary(text_in(tag), values);
  }
};

struct ImageSummary : Summary {
  static constexpr auto signature =
      "ImageSummary(tag: string, tensor: T) -> (summary: string); max_images: int >= 1 = 3; "
      "T: type in [uint8, float32, float16, float64] = float32; "
      "bad_color: tensor = {dtype: DT_UINT8 tensor_shape { dim { size: 4 } } int_val: 255 int_val: "
      "0 int_val: 0 int_val: 255}"
      "";

  void run(Call& c, const Tensor& tag, const Tensor& images) const {
    *c.out<String>() =
        image_summary(text_in(tag), images, attr<int64_t>("max_images"), attr<Tensor>("bad_color"));
  }
};

struct AudioSummary : Summary {
  static constexpr auto signature =
      "AudioSummary(tag: string, tensor: float32) -> (summary: string); sample_rate: float; "
      "max_outputs: int >= 1 = 3";

  void run(Call& c, const Tensor& tag, const Tensor& clips, const Tensor* rate) const {
    *c.out<String>() = audio_summary(
        text_in(tag), clips, rate != nullptr ? rate->item<float>() : attr<float>("sample_rate"),
        attr<int64_t>("max_outputs"));
  }
};

struct AudioSummaryV2 : AudioSummary {
  static constexpr auto signature =
      "AudioSummaryV2(tag: string, tensor: float32, sample_rate: float32) -> (summary: string); "
      "max_outputs: int >= 1 = 3";
};

struct TensorSummary : Summary {
  static constexpr auto signature =
      "TensorSummary(tensor: T) -> (summary: string); T: type; description: string = ''; "
      "labels: list(string) = []; display_name: string = ''";
  // Its result holds the node's name, which a constant computed ahead of the run would lack.
  static constexpr Traits traits = kNeverFolded;

  static void run(Call& c, const Tensor& tensor) {
    *c.out<String>() = node_summary(c.site().node_name(), tensor);
  }
};

struct TensorSummaryV2 : Summary {
  static constexpr auto signature =
      "TensorSummaryV2(tag: string, tensor: T, serialized_summary_metadata: string) "
      "-> (summary: string); T: type";

  static void run(Call& c, const Tensor& tag, const Tensor& tensor, const Tensor& metadata) {
    *c.out<String>() = tensor_summary(text_in(tag), tensor, text_in(metadata));
  }
};

struct MergeSummary : Summary {
  static constexpr auto signature =
      "MergeSummary(inputs: N * string) -> (summary: string); N: int >= 1";

  static void run(Call& c, Tensors inputs) {
    std::vector<std::string_view> summaries;
    for (const Tensor& input : inputs) {
      for (const String& summary : input.values<String>()) summaries.push_back(summary);
    }
    *c.out<String>() = merge_summaries(summaries);
  }
};

}  // namespace

OpTable summary_ops() {
  return table<ScalarSummary, HistogramSummary, ImageSummary, AudioSummary, AudioSummaryV2,
               TensorSummary, TensorSummaryV2, MergeSummary>;
}

}  // namespace tailrace
