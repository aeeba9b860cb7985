// A V1 file is a table that has a list of its slices under the empty key, and each slice's values
// under its slice_key().

#include "formats/checkpoint_parts.h"
#include "formats/message.h"
#include "formats/table.h"
#include "formats/tensor_proto.h"

namespace tailrace {
namespace {

proto::SavedTensorSlices look_up(const SortedTable& table, std::string_view key) {
  proto::SavedTensorSlices message;
  table.scan(key, [&](std::string_view found, std::string_view value) {
    if (found == key) parse_binary(value, message, "V1 checkpoint entry");
    return false;
  });
  return message;
}

class V1Source : public Checkpoint::Source {
 public:
  void add_file(const std::string& path, Checkpoint::Entries& entries) {
    const proto::SavedTensorSlices contents = look_up(SortedTable(path), "");
    require(contents.has_meta(), "it has no list of tensors");
    check_version(contents.meta().versions());
    for (const auto& tensor : contents.meta().tensor()) {
      for (const auto& message : tensor.slice()) {
        const SliceSpec slice = from_proto(message, from_proto(tensor.shape()));
        add_slice(entries, tensor.name(), dtype_from_number(tensor.type()), slice);
        paths_[slice_key(tensor.name(), slice)] = path;
      }
    }
  }

  Tensor read(const std::string& name, DType dtype, const SliceSpec& slice) const override {
    const std::string key = slice_key(name, slice);
    const std::string& path = paths_.at(key);
    try {
      proto::SavedTensorSlices contents = look_up(SortedTable(path), key);
      require(contents.has_data(), "the values of '{}' are missing", name);
      proto::TensorProto& values = *contents.mutable_data()->mutable_data();
      values.set_dtype(static_cast<proto::DataType>(dtype));
      to_proto(slice.shape(), *values.mutable_tensor_shape());
      return from_proto(values);
    } catch (...) {
      rethrow_as_damage(path);
    }
  }

 private:
  std::map<std::string, std::string> paths_;  // By slice_key().
};

}  // namespace

std::unique_ptr<Checkpoint::Source> open_v1(const std::vector<std::string>& paths,
                                            Checkpoint::Entries& entries) {
  auto source = std::make_unique<V1Source>();
  for (const std::string& path : paths) {
    try {
      source->add_file(path, entries);
    } catch (...) {
      rethrow_as_damage(path);
    }
  }
  return source;
}

void write_v1_checkpoint(const std::string& path, std::span<const SavedTensor> tensors) {
  proto::SavedTensorSlices header;
  header.mutable_meta()->mutable_versions()->set_producer(kCheckpointVersion);
  for (const auto& [name, entry] : entries_of(tensors)) {
    if (entry.dtype == kVariant) {
      fail(Code::kUnimplemented, "a V1 checkpoint cannot hold the variant '{}'", name);
    }
    auto* listing = header.mutable_meta()->add_tensor();
    listing->set_name(name);
    listing->set_type(static_cast<proto::DataType>(entry.dtype));
    to_proto(entry.shape, *listing->mutable_shape());
    for (const SliceSpec& slice : entry.slices) to_proto(slice, *listing->add_slice());
  }

  std::map<std::string, std::string> table{{"", serialize(header)}};
  for (const SavedTensor& tensor : tensors) {
    const SliceSpec slice = tensor.slice.value_or(SliceSpec::all_of(tensor.value.shape()));
    proto::SavedTensorSlices contents;
    contents.mutable_data()->set_name(tensor.name);
    to_proto(slice, *contents.mutable_data()->mutable_slice());
    to_value_list(tensor.value, *contents.mutable_data()->mutable_data());
    table[slice_key(tensor.name, slice)] = serialize(contents);
  }
  AtomicFile file(path);
  write_sorted_table(table, file);
  file.commit();
}

}  // namespace tailrace
