#include "formats/checkpoint_parts.h"
#include "formats/message.h"
#include "formats/table.h"
#include "formats/tensor_proto.h"

namespace tailrace {
namespace {

// Data files have five digits for their number.
constexpr int kMostShards = 99'999;

int shards_in_header(std::string_view bytes) {
  proto::BundleHeaderProto header;
  parse_binary(bytes, header, "checkpoint header");
  check_version(header.version());
  if (header.endianness() != 0) {
    fail(Code::kUnimplemented, "the checkpoint was written on a big-endian machine");
  }
  require(header.num_shards() >= 0 && header.num_shards() <= kMostShards, "it claims {} shards",
          header.num_shards());
  return header.num_shards();
}

class V2Source : public Checkpoint::Source {
 public:
  explicit V2Source(std::string prefix)
      : prefix_(std::move(prefix)), index_(read_bundle_index(prefix_)) {}

  void list(Checkpoint::Entries& entries) const {
    for (const auto& [name, entry] : index_.entries) {
      if (name[0] == '\0') continue;
      const DType dtype = dtype_from_number(entry.dtype());
      const Shape shape = from_proto(entry.shape());
      if (entry.slices().empty()) add_slice(entries, name, dtype, SliceSpec::all_of(shape));
      for (const auto& message : entry.slices()) {
        const SliceSpec slice = from_proto(message, shape);
        const auto part = index_.entries.find(key_of(name, slice));
        require(part != index_.entries.end() && part->second.dtype() == entry.dtype() &&
                    from_proto(part->second.shape()) == slice.shape(),
                "a slice of '{}' is missing or has the wrong dtype or shape", name);
        add_slice(entries, name, dtype, slice);
      }
    }
  }

  Tensor read(const std::string& name, DType /*dtype*/, const SliceSpec& slice) const override {
    const proto::BundleEntryProto& entry = index_.entries.at(key_of(name, slice));
    const InputFile file(bundle_data_path(prefix_, entry.shard_id(), index_.shards));
    try {
      return read_bundle_data(file, entry);
    } catch (...) {
      rethrow_as_damage(file.path());
    }
  }

 private:
  std::string key_of(const std::string& name, const SliceSpec& slice) const {
    return index_.entries.at(name).slices().empty() ? name : slice_key(name, slice);
  }

  std::string prefix_;
  BundleIndex index_;
};

}  // namespace

std::string bundle_index_path(const std::string& prefix) { return prefix + ".index"; }

std::string bundle_data_path(const std::string& prefix, int shard, int shards) {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix, shard, shards);
}

BundleIndex read_bundle_index(const std::string& prefix) {
  const std::string path = bundle_index_path(prefix);
  const SortedTable table(path);
  BundleIndex index;
  try {
    table.scan("", [&](std::string_view key, std::string_view value) {
      if (key.empty()) {
        index.shards = shards_in_header(value);
        return true;
      }
      proto::BundleEntryProto& entry = index.entries[std::string(key)];
      parse_binary(value, entry, "checkpoint entry");
      require(entry.shard_id() >= 0 && entry.shard_id() < index.shards, "{:?} is in shard {} of {}",
              key, entry.shard_id(), index.shards);
      return true;
    });
  } catch (...) {
    rethrow_as_damage(path);
  }
  return index;
}

std::unique_ptr<Checkpoint::Source> open_v2(const std::string& prefix,
                                            Checkpoint::Entries& entries) {
  auto source = std::make_unique<V2Source>(prefix);
  try {
    source->list(entries);
  } catch (...) {
    rethrow_as_damage(bundle_index_path(prefix));
  }
  return source;
}

}  // namespace tailrace
