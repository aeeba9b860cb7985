#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/files.h"
#include "cli/image_input.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "formats/text.h"
#include "tensor/strided_copy.h"

namespace tailrace::cli {
namespace {

namespace fs = std::filesystem;

// Line i names class i, so blank lines count.
std::vector<std::string> read_labels(const std::string& path) {
  std::vector<std::string> labels = read_lines(path);
  require(!labels.empty(), "the labels file '{}' is empty", path);
  for (std::string& label : labels) label = std::string(trimmed(label));
  return labels;
}

// A folder stands for the pictures in it and below it. Hidden files are thumbnails and the like.
std::vector<std::string> pictures_in(const std::vector<std::string>& paths) {
  std::vector<std::string> pictures;
  for (const std::string& path : paths) {
    std::error_code unreadable;
    if (!fs::is_directory(path, unreadable)) {
      pictures.push_back(path);
      continue;
    }
    const auto first = std::ssize(pictures);
    for (fs::recursive_directory_iterator entry(path), end; entry != end; ++entry) {
      if (entry->path().filename().native().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (ImageInput::is_image_name(entry->path()) && !entry->is_directory(unreadable)) {
        pictures.push_back(entry->path());
      }
    }
    if (std::ssize(pictures) == first) {
      fail(Code::kNotFound, "the folder '{}' has no JPEG, PNG, GIF or BMP files", path);
    }
    std::sort(pictures.begin() + first, pictures.end());
  }
  return pictures;
}

// The only tensor, or else the only one that suits.
std::string choose(const std::map<std::string, Output>& tensors, std::string_view flag,
                   bool (*suits)(const Output&)) {
  std::vector<std::string> suitable;
  std::vector<std::string> candidates;
  for (const auto& [name, tensor] : tensors) {
    if (suits(tensor) || tensors.size() == 1) suitable.push_back(name);
    candidates.push_back(fmt::format("\n  {}  {}{}", name, tensor.dtype(), tensor.shape()));
  }
  require(suitable.size() == 1, "name the model's {0} with --{0}{1}{2}", flag,
          candidates.empty() ? "" : "; the candidates are:", joined(candidates, ""));
  return suitable[0];
}

bool could_be_scores(const Output& tensor) {
  const Shape shape = tensor.shape();
  return (kFloats | kHalves).has(tensor.dtype()) && shape.rank() != 0 && shape[-1] != 1;
}

// Scores outside [0, 1] are logits.
std::vector<double> probabilities_from(const Tensor& scores) {
  require(scores.size() > 0 &&
              (scores.rank() == 0 || scores.size() == scores.dim(-1) || scores.rank() == 2),
          "the output has shape {}, which is not one score for each class", scores.shape());
  const Tensor wide = scores.cast(kFloat64);
  const auto first_row = wide.values<double>().first(scores.rank() == 0 ? 1 : scores.dim(-1));
  std::vector<double> values(first_row.begin(), first_row.end());
  require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }),
          "the model's scores are not all finite; check --mean and --std");
  const auto [lowest, highest] = std::ranges::minmax(values);
  double total = storage_dtype(scores.dtype()) == kUInt8 ? 255 : 1;
  if (lowest < 0 || highest > total) {
    for (double& value : values) value = std::exp(value - highest);
    total = std::reduce(values.begin(), values.end());
  }
  for (double& value : values) value /= total;
  return values;
}

// A picture on its way through. It ends with probabilities or an error.
struct Picture {
  std::string path;
  Tensor pixels = {};
  std::vector<double> probabilities = {};
  std::string error = {};
};

class Classifier {
 public:
  Classifier(const ModelChoice& choice, const LabelOptions& options)
      : model_(Model::load(choice.path, choice.options)),
        signature_(choice.signature),
        input_(options.input.empty() ? choose(model_.signature(signature_).inputs, "input",
                                              ImageInput::could_take_images)
                                     : options.input),
        output_(options.output.empty()
                    ? choose(model_.signature(signature_).outputs, "output", could_be_scores)
                    : options.output),
        preparation_(model_.input(input_, signature_), options.image, ImageInput::Unsized::kThrow,
                     choice.options.session) {
    const Shape shape = model_.input(input_, signature_).shape();
    if (!preparation_.has_batch_axis()) return;
    is_batch_fixed_ = shape.has_rank() && shape[0] > 0;
    batch_ = is_batch_fixed_ ? shape[0] : options.batch;
  }

  size_t batch() const { return batch_; }

  void classify(std::vector<Picture>& pictures) {
    std::vector<Picture*> good;
    for (Picture& picture : pictures) {
      try {
        picture.pixels = preparation_.prepare(picture.path);
        good.push_back(&picture);
      } catch (const Error& error) {
        picture.error = error.what();
      }
    }
    if (good.size() > 1 && classify_together(good)) return;
    for (Picture* picture : good) classify_alone(*picture);
  }

 private:
  // Each picture's share of the scores. Empty if they cannot be told apart.
  std::vector<Tensor> scores_of(const std::vector<Picture*>& pictures) const {
    std::vector<Tensor> parts;
    for (const Picture* picture : pictures) parts.push_back(picture->pixels);
    if (is_batch_fixed_) parts.resize(batch_, pictures[0]->pixels);
    const Tensor batch = parts.size() == 1 ? parts[0] : concatenated(parts, 0);
    const Tensor all =
        model_.run({{input_, batch}}, {output_}, {.signature = signature_}).at(output_);
    if (parts.size() == 1) return {all};
    const int64_t count = std::ssize(parts);
    std::vector<Tensor> shares;
    if (all.rank() < 2 || all.dim(0) % count != 0) return shares;
    for (int64_t i = 0, each = all.dim(0) / count; i < count; ++i) {
      shares.push_back(rows(all, i * each, (i + 1) * each));
    }
    return shares;
  }

  // A model may state no batch size and yet take only one picture, or refuse one of the files.
  bool classify_together(const std::vector<Picture*>& pictures) const {
    try {
      const std::vector<Tensor> scores = scores_of(pictures);
      if (scores.empty()) return false;
      for (size_t i = 0; i < pictures.size(); ++i)
        pictures[i]->probabilities = probabilities_from(scores[i]);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  void classify_alone(Picture& picture) const {
    std::vector<Tensor> scores;
    try {
      scores = scores_of({&picture});
    } catch (const Error& error) {
      const bool was_decoding =
          picture.pixels.dtype() == kString && error.code() == Code::kInvalidArgument;
      if (!was_decoding) throw;
      picture.error = fmt::format("{}: {}", picture.path, error.what());
      return;
    }
    require(!scores.empty(), "the output '{}' has no row for each picture of a batch", output_);
    picture.probabilities = probabilities_from(scores[0]);
  }

  Model model_;
  std::string signature_;
  std::string input_;
  std::string output_;
  ImageInput preparation_;
  size_t batch_ = 1;
  bool is_batch_fixed_ = false;
};

// Prints each picture as it comes, so that a long job's results are there if it is stopped.
class Report {
 public:
  explicit Report(const LabelOptions& options)
      : options_(options),
        labels_(options.labels.empty() ? std::vector<std::string>() : read_labels(options.labels)) {
  }

  void add(const Picture& picture) {
    const bool is_first = std::exchange(is_first_, false);
    if (!picture.error.empty()) complain(picture.error);
    if (options_.json) {
      fmt::print("{}{}", is_first ? "[\n" : ",\n", as_json(picture));
    } else if (options_.csv) {
      if (is_first) fmt::print("file,rank,class,label,probability\n");
      for (int rank = 0; const size_t i : best_of(picture)) {
        fmt::print("{},{},{},{},{:.6g}\n", csv_field(picture.path), ++rank, i,
                   csv_field(name_of(i)), picture.probabilities[i]);
      }
    } else if (picture.error.empty()) {
      fmt::print("{}\n", styled(printable(picture.path), Style::kBold));
      for (const size_t i : best_of(picture)) {
        fmt::print("  {:.4f}  {}\n", picture.probabilities[i], printable(name_of(i)));
      }
    }
  }

  void finish() const {
    if (options_.json) fmt::print("\n]\n");
  }

 private:
  std::vector<size_t> best_of(const Picture& picture) const {
    std::vector<size_t> classes(picture.probabilities.size());
    std::iota(classes.begin(), classes.end(), 0);
    std::ranges::stable_sort(classes, std::greater(),
                             [&](size_t i) { return picture.probabilities[i]; });
    classes.resize(std::min<size_t>(classes.size(), options_.top));
    return classes;
  }

  std::string name_of(size_t i) const {
    return i < labels_.size() && !labels_[i].empty() ? labels_[i] : fmt::format("class {}", i);
  }

  std::string as_json(const Picture& picture) const {
    std::vector<std::string> classes;
    for (const size_t i : best_of(picture)) {
      classes.push_back(
          json::object({{"class", std::to_string(i)},
                        {"label", json::text(name_of(i))},
                        {"probability", fmt::format("{:.6g}", picture.probabilities[i])}}));
    }
    const bool is_good = picture.error.empty();
    return json::object({{"file", json::text(picture.path)},
                         {is_good ? "classes" : "error",
                          is_good ? json::list(classes) : json::text(picture.error)}});
  }

  const LabelOptions& options_;
  std::vector<std::string> labels_;
  bool is_first_ = true;
};

}  // namespace

int label(const ModelChoice& choice, const LabelOptions& options) {
  Report report(options);
  const std::vector<std::string> paths = pictures_in(options.images);
  Classifier classifier(choice, options);
  Progress progress(paths.size());
  ExitCode exit_code = kSuccess;
  for (size_t done = 0; done < paths.size();) {
    std::vector<Picture> batch;
    while (batch.size() < classifier.batch() && done < paths.size())
      batch.push_back({paths[done++]});
    classifier.classify(batch);
    progress.hide();
    for (const Picture& picture : batch) {
      report.add(picture);
      if (!picture.error.empty()) exit_code = kSomeSkipped;
    }
    if (done < paths.size()) progress.show(done);
  }
  report.finish();
  return exit_code;
}

}  // namespace tailrace::cli
