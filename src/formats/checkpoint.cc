// What both versions have in common: entries, and slices put together from the saved ones.

#include <algorithm>

#include "base/arithmetic.h"
#include "formats/checkpoint_parts.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

SliceSpec intersection(const SliceSpec& a, const SliceSpec& b) {
  const Shape a_shape = a.shape();
  const Shape b_shape = b.shape();
  SliceSpec common = a;
  for (int i = 0; i < a_shape.rank(); ++i) {
    const int64_t end = std::min(a.starts[i] + a_shape[i], b.starts[i] + b_shape[i]);
    common.starts[i] = std::max(a.starts[i], b.starts[i]);
    common.lengths[i] = std::max<int64_t>(end - common.starts[i], 0);
  }
  return common;
}

// Where `part` lies in a tensor that holds just `holder`.
Layout layout_in(const SliceSpec& holder, const SliceSpec& part) {
  Layout layout = Layout::dense(holder.shape());
  for (size_t i = 0; i < part.starts.size(); ++i) {
    layout.offset += (part.starts[i] - holder.starts[i]) * layout.strides[i];
  }
  return layout;
}

}  // namespace

void check_version(const proto::VersionDef& version) {
  if (version.min_consumer() > kCheckpointVersion) {
    fail(Code::kUnimplemented, "the checkpoint needs a reader of format version {}, not {}",
         version.min_consumer(), kCheckpointVersion);
  }
}

SliceSpec from_proto(const proto::TensorSliceProto& message, const Shape& whole) {
  Ints starts;
  Ints lengths;
  for (const auto& extent : message.extent()) {
    starts.push_back(extent.start());
    lengths.push_back(extent.has_length() ? extent.length() : SliceSpec::kAll);
  }
  return {whole, std::move(starts), std::move(lengths)};
}

void to_proto(const SliceSpec& slice, proto::TensorSliceProto& message) {
  for (size_t i = 0; i < slice.starts.size(); ++i) {
    auto* extent = message.add_extent();
    extent->set_start(slice.starts[i]);
    if (slice.lengths[i] != SliceSpec::kAll) extent->set_length(slice.lengths[i]);
  }
}

void add_slice(Checkpoint::Entries& entries, const std::string& name, DType dtype,
               SliceSpec slice) {
  auto& entry = entries.try_emplace(name, Checkpoint::Entry{dtype, slice.whole}).first->second;
  require(entry.dtype == dtype && entry.shape == slice.whole, "'{}' is both {}{} and {}{}", name,
          entry.dtype, entry.shape, dtype, slice.whole);
  entry.slices.push_back(std::move(slice));
}

Checkpoint::Entries entries_of(std::span<const SavedTensor> tensors) {
  Checkpoint::Entries entries;
  for (const auto& [name, value, given_slice] : tensors) {
    require(!name.empty() && name[0] != '\0', "a tensor cannot be saved under the name {:?}", name);
    require(value && value.dtype() != kResource, "'{}' cannot be saved: its dtype is {}", name,
            value.dtype());
    const SliceSpec slice = given_slice.value_or(SliceSpec::all_of(value.shape()));
    require(slice.shape() == value.shape(), "'{}' has shape {}, but its slice has shape {}", name,
            value.shape(), slice.shape());
    for (const SliceSpec& other :
         entries.contains(name) ? entries.at(name).slices : std::vector<SliceSpec>()) {
      require(other.whole != slice.whole || intersection(other, slice).shape().elements() == 0,
              "'{}' is saved twice, or in slices that overlap", name);
    }
    add_slice(entries, name, value.dtype(), slice);
  }
  return entries;
}

void rethrow_as_damage(const std::string& path) {
  const Error error = current_error();
  if (error.code() != Code::kInvalidArgument) throw;
  fail(Code::kDataLoss, "'{}' is damaged: {}", path, error.what());
}

Checkpoint::Checkpoint(std::string path) : path_(std::move(path)) {
  if (is_file(bundle_index_path(path_))) {
    source_ = open_v2(path_, entries_);
    return;
  }
  const size_t suffix = path_.ends_with(".index") ? path_.rfind('.') : path_.rfind(".data-");
  if (suffix != std::string::npos && is_file(bundle_index_path(path_.substr(0, suffix)))) {
    fail(Code::kDataLoss, "'{}' is one file of a checkpoint; give the prefix '{}'", path_,
         path_.substr(0, suffix));
  }
  const std::vector<std::string> paths =
      is_file(path_) ? std::vector{path_} : matching_paths(path_);
  if (paths.empty()) {
    fail(Code::kNotFound, "there is no checkpoint at '{0}': neither it nor '{0}.index' exists",
         path_);
  }
  source_ = open_v1(paths, entries_);
}

Checkpoint::~Checkpoint() = default;

const Checkpoint::Entry& Checkpoint::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    fail(Code::kNotFound, "key '{}' not found in checkpoint '{}'", name, path_);
  }
  return found->second;
}

Tensor Checkpoint::read(std::string_view name, const std::optional<SliceSpec>& slice) const {
  const Entry& saved = entry(name);
  const SliceSpec wanted = slice.value_or(SliceSpec::all_of(saved.shape));
  require(wanted.whole == saved.shape, "'{}' has shape {} in checkpoint '{}', not {}", name,
          saved.shape, path_, wanted.whole);
  const Shape shape = wanted.shape();
  int64_t covered = 0;
  for (const SliceSpec& part : saved.slices) {
    if (part.starts == wanted.starts && part.shape() == shape) {
      return source_->read(std::string(name), saved.dtype, part);
    }
    covered = checked_add(covered, intersection(part, wanted).shape().elements());
  }
  require(covered == shape.elements(),
          "the slices of '{}' in checkpoint '{}' hold {} of the {} elements that are wanted", name,
          path_, covered, shape.elements());

  Tensor result(saved.dtype, shape);
  for (const SliceSpec& part : saved.slices) {
    const SliceSpec common = intersection(part, wanted);
    if (common.shape().elements() == 0) continue;
    StridedCopy(saved.dtype, common.lengths, layout_in(part, common), layout_in(wanted, common))(
        source_->read(std::string(name), saved.dtype, part), result);
  }
  return result;
}

}  // namespace tailrace
