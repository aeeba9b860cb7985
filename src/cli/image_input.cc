#include "cli/image_input.h"

#include "base/file.h"
#include "cli/files.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

struct ImageLayout {
  int64_t height;
  int64_t width;
  int64_t channels;
  bool channels_first;
  /// The one of the four that the input lacks, if any.
  std::optional<int> dropped_axis;
};

ImageLayout layout_of(const Output& input, int size) {
  const Shape declared = input.shape().has_rank() ? input.shape() : Shape::unknown(4);
  require(declared.rank() == 3 || declared.rank() == 4,
          "the input '{}' has shape {}, which is not that of an image", input.name(), declared);
  const auto is_depth = [](int64_t dim) { return dim == 1 || dim == 3; };
  // Of rank 3 it is one image with channels, or a batch of grey ones without.
  const bool lacks_channels = declared.rank() == 3 && !is_depth(declared[2]) && declared[0] <= 1;
  const Shape image = lacks_channels ? subshape(declared, 1) + Shape{1} : subshape(declared, -3);
  const bool channels_first = is_depth(image[0]) && !is_depth(image[2]);
  const int64_t depth = image[channels_first ? 0 : 2];
  require(is_depth(depth) || depth == kUnknown,
          "the input '{}' has shape {}, but an image has 1 or 3 channels", input.name(), declared);

  ImageLayout layout{size > 0 ? size : image[channels_first ? 1 : 0],
                     size > 0 ? size : image[channels_first ? 2 : 1], depth == 1 ? 1 : 3,
                     channels_first};
  if (declared.rank() == 3) layout.dropped_axis = lacks_channels ? 3 : 0;
  return layout;
}

}  // namespace

bool ImageInput::could_take_images(const Output& input) {
  const Shape shape = input.shape();
  return (kFloats | kHalves | kUInt8).has(input.dtype()) &&
         (!shape.has_rank() || shape.rank() >= 3);
}

bool ImageInput::is_image_name(const std::string& path) {
  const std::string kind = extension_of(path);
  return kind == ".jpg" || kind == ".jpeg" || kind == ".png" || kind == ".gif" || kind == ".bmp";
}

ImageInput::ImageInput(const Output& input, const ImageOptions& options, Unsized unsized,
                       const SessionOptions& session)
    : session_(graph_, session), contents_(graph_.placeholder(kString, {})) {
  const auto apply = [&](const char* op, const Output& x, const Tensor& operand = {},
                         const Attrs& attrs = {}) {
    std::vector<Argument> inputs = {x};
    if (operand) inputs.emplace_back(graph_.constant(operand));
    return graph_.add({.type = op, .inputs = inputs, .attrs = attrs}).output();
  };
  const auto ints = [](const Ints& values) { return from_ints(values, kInt32); };
  if (input.dtype() == kString) {
    has_batch_axis_ = input.shape().rank() != 0;
    prepared_ = has_batch_axis_ ? apply("Reshape", contents_, ints({1})) : contents_;
    return;
  }
  require(options.std != 0, "--std cannot be 0");
  const ImageLayout layout = layout_of(input, options.size);
  const bool is_sized = layout.height != kUnknown && layout.width != kUnknown;
  require(is_sized || unsized == Unsized::kKeepEachOnesOwn,
          "the input '{}' has shape {}, which does not give the image's size; add --size N",
          input.name(), input.shape());
  has_batch_axis_ = layout.dropped_axis != 0;

  Output x = apply("DecodeImage", contents_, {}, {{"channels", 3}, {"expand_animations", false}});
  x = apply("ExpandDims", x, Tensor::scalar(0));
  x = is_sized ? apply("ResizeBilinear", x, ints({layout.height, layout.width}))
               : apply("Cast", x, {}, {{"DstT", kFloat32}});
  if (layout.channels == 1) {
    const Tensor luma_weights = Tensor::of<float>({3}, {0.299F, 0.587F, 0.114F});  // ITU-R BT.601
    x = apply("Sum", apply("Mul", x, luma_weights), ints({3}), {{"keep_dims", true}});
  }
  x = apply("RealDiv", apply("Sub", x, Tensor::scalar(options.mean)), Tensor::scalar(options.std));
  if (layout.channels_first) x = apply("Transpose", x, ints({0, 3, 1, 2}));
  if (kIntegers.has(storage_dtype(input.dtype()))) x = apply("Round", x);
  if (layout.dropped_axis)
    x = apply("Squeeze", x, {}, {{"squeeze_dims", Ints{*layout.dropped_axis}}});
  prepared_ = apply("Cast", x, {}, {{"DstT", input.dtype()}});
}

Tensor ImageInput::prepare(const std::string& path) {
  const Tensor contents = Tensor::scalar(read_file(path));
  try {
    return session_.run({{contents_, contents}}, {prepared_})[0];
  } catch (const Error&) {
    rethrow_within(path);
  }
}

}  // namespace tailrace::cli
