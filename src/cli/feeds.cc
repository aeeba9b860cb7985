#include <algorithm>

#include "base/file.h"
#include "cli/call.h"
#include "cli/files.h"
#include "cli/image_input.h"
#include "cli/json_feed.h"
#include "cli/literal.h"
#include "formats/npy.h"
#include "formats/text.h"
#include "formats/wav.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

// NumPy makes float64 and int64 unless it is told otherwise, and has no bfloat16 or quantized
// types.
Tensor converted(const Tensor& array, DType dtype) {
  const DTypes reals = kFloats | kHalves | kFloat8s;
  const DType given = array.dtype();
  if (reals.has(dtype) && (reals | kIntegers).has(given)) return array.cast(dtype);
  if (kComplex.has(dtype) && kComplex.has(given)) return array.cast(dtype);
  if (!(kIntegers | kQuantized).has(dtype) || !kIntegers.has(given)) return array;
  Tensor result = array.cast(dtype);
  require(identical(result.cast(kFloat64), array.cast(kFloat64)), "its values do not all fit {}",
          dtype);
  return result;
}

// One example is a batch of one.
Tensor batched(const Tensor& value, const Shape& wanted) {
  const Shape shape = Shape{1} + value.shape();
  return wanted.has_rank() && compatible(shape, wanted) ? value.reshaped(shape) : value;
}

// A matrix of one column or row, in the first of its forms that suits.
Tensor fitted(const Tensor& matrix, const Shape& wanted) {
  if (matrix.dim(0) != 1 && matrix.dim(1) != 1) return matrix;
  std::vector<Shape> forms = {matrix.shape(), {matrix.size()}, {1, matrix.size()}};
  if (matrix.size() == 1) forms.emplace_back();
  const auto found =
      std::ranges::find_if(forms, [&](const Shape& form) { return compatible(form, wanted); });
  return found == forms.end() ? matrix : matrix.reshaped(*found);
}

Tensor from_text(std::string_view contents, const Output& input) {
  std::vector<std::string> lines = lines_of(contents);
  if (input.dtype() != kString) return fitted(parse_table(lines, input.dtype()), input.shape());
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (input.shape().rank() == 0) return Tensor::scalar(joined(lines, "\n"));
  const Tensor strings = Tensor::vector(std::vector<String>(lines.begin(), lines.end()));
  return input.shape().rank() == 2 ? fitted(strings.reshaped({strings.size(), 1}), input.shape())
                                   : strings;
}

Tensor from_wav(std::string_view contents, const Output& input) {
  const Tensor samples = decode_wav(contents).samples;
  require((kFloats | kHalves).has(input.dtype()), "a WAV file gives floats, not {}", input.dtype());
  // Where neither dimension is stated, the first is that of a batch.
  const bool is_batch = input.shape() == Shape::unknown(2) && samples.dim(1) == 1;
  return (is_batch ? samples.reshaped({1, samples.size()}) : fitted(samples, input.shape()))
      .cast(input.dtype());
}

Tensor from_npz(std::string_view contents, const std::string& name) {
  const NamedArrays arrays = decode_npz(contents);
  std::vector<std::string> names;
  for (const auto& [key, array] : arrays) {
    if (key == name || arrays.size() == 1) return array;
    names.push_back("'" + key + "'");
  }
  fail(Code::kNotFound, "it has no array '{}', only {}", name, joined(names));
}

class FeedReader {
 public:
  FeedReader(const Model& model, const ModelChoice& choice, const ImageOptions& image)
      : model_(model), choice_(choice), image_(image) {}

  void add(const std::string& name, const Tensor& value) {
    const Output input = input_named(name);
    const Tensor fed = batched(converted(value, input.dtype()), input.shape());
    require(feeds.emplace(name, fed).second, "'{}' is fed twice", name);
  }

  void add_bundle(const std::string& path) {
    const std::string contents = read_file(path);
    try {
      if (is_npz(contents)) {
        for (const auto& [name, array] : decode_npz(contents)) add(name, array);
        return;
      }
      const auto target = [&](const std::string& name) { return target_for(name); };
      for (const auto& [name, value] : parse_json_members(contents, target)) add(name, value);
    } catch (const Error&) {
      rethrow_within(path);
    }
  }

  // The end of a value tells a file from a literal, so that no file changes what a literal means.
  Tensor value_for(const std::string& name, const std::string& value) const {
    const Output input = input_named(name);
    const std::string kind = extension_of(value);
    const bool is_audio = kind == ".wav";
    if (ImageInput::is_image_name(value) || is_audio) {
      if (input.dtype() == kString) return Tensor::scalar(read_file(value));
      if (!is_audio) {
        return ImageInput(input, image_, ImageInput::Unsized::kKeepEachOnesOwn,
                          choice_.options.session)
            .prepare(value);
      }
    }
    const bool is_text = kind == ".txt" || kind == ".csv" || kind == ".tsv";
    if (!is_audio && !is_text && kind != ".npy" && kind != ".npz" && kind != ".json") {
      return literal(name, value);
    }
    const std::string contents = read_file(value);
    try {
      if (is_audio) return from_wav(contents, input);
      if (is_text) return from_text(contents, input);
      if (kind == ".json") return parse_json(contents, target_for(name));
      return kind == ".npy" ? decode_npy(contents) : from_npz(contents, name);
    } catch (const Error&) {
      rethrow_within(value);
    }
  }

  NamedTensors feeds;

 private:
  Output input_named(const std::string& name) const {
    return model_.input(name, choice_.signature);
  }

  Tensor literal(const std::string& name, const std::string& value) const {
    const DType dtype = input_named(name).dtype();
    const size_t start = value.find_first_not_of("[ ");
    const bool has_object = start != std::string::npos && value[start] == '{';
    if (dtype == kString && has_object && (start > 0 || !features_of(name).empty())) {
      return parse_json(value, target_for(name));
    }
    try {
      return parse_literal(value, dtype);
    } catch (const Error&) {
      if (!is_file(value)) throw;
      invalid("the file '{}' is not .npy, .npz, .json, .txt, .csv, .tsv, .wav or a picture", value);
    }
  }

  // Whichever signature parses this input tells what it wants.
  ExampleFeatures features_of(const std::string& name) const {
    const Output input = input_named(name);
    ExampleFeatures features;
    for (const auto& [key, signature] : model_.signatures()) {
      const Signature call{{{name, input}}, signature.outputs};
      features.merge(survey(model_.graph(), call).features[name]);
    }
    return features;
  }

  JsonTarget target_for(const std::string& name) const {
    return {input_named(name).dtype(), [this, name] { return features_of(name); }};
  }

  const Model& model_;
  const ModelChoice& choice_;
  const ImageOptions& image_;
};

}  // namespace

NamedTensors read_feeds(const Model& model, const ModelChoice& choice, const FeedOptions& feeds) {
  FeedReader reader(model, choice, feeds.image);
  for (const std::string& path : feeds.bundles) reader.add_bundle(path);
  for (const std::string& flag : feeds.values) {
    const auto [name, value] = split_flag(flag, "--feed takes NAME=VALUE");
    try {
      reader.add(name, reader.value_for(name, value));
    } catch (const Error&) {
      rethrow_within(fmt::format("--feed {}", name));
    }
  }
  for (const std::string& flag : feeds.texts) {
    const auto [name, text] = split_flag(flag, "--text takes NAME=TEXT");
    reader.add(name, Tensor::scalar(text));
  }
  for (const std::string& flag : feeds.contents) {
    const auto [name, path] = split_flag(flag, "--bytes takes NAME=FILE");
    reader.add(name, Tensor::scalar(read_file(path)));
  }
  return reader.feeds;
}

}  // namespace tailrace::cli
