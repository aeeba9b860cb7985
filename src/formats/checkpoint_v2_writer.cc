// No system call replaces an index and its data files together. But the data files' names include
// the number of shards, which the index states. So new data goes under a number that the old index
// does not use, and renaming the new index into place switches checkpoints in one step. Where that
// number is not the true one, a second such step corrects it. TensorFlow, too, can read every state
// on the way, since it opens only the shards that entries name.

#include "formats/checkpoint_parts.h"
#include "formats/message.h"
#include "formats/table.h"
#include "formats/tensor_proto.h"

namespace tailrace {
namespace {

// Makes a shard's data file, at the path given.
using PlaceShard = FunctionRef<void(int, const std::string&)>;

void remove_data(const std::string& prefix, int shards) {
  for (int i = 0; i < shards; ++i) try_remove(bundle_data_path(prefix, i, shards));
}

// 0 if there is no checkpoint to protect.
int shards_in_use(const std::string& prefix) {
  if (!is_file(bundle_index_path(prefix))) return 0;
  try {
    return read_bundle_index(prefix).shards;
  } catch (const Error& error) {
    if (error.code() != Code::kDataLoss) throw;
    return 0;
  }
}

// Writes the data and then the index, both as if there were `stated` shards.
void switch_to(const std::string& prefix, const BundleIndex& index, int stated, PlaceShard place) {
  try {
    for (int i = 0; i < index.shards; ++i) place(i, bundle_data_path(prefix, i, stated));
    proto::BundleHeaderProto header;
    header.set_num_shards(stated);
    header.mutable_version()->set_producer(kCheckpointVersion);
    std::map<std::string, std::string> table{{"", serialize(header)}};
    for (const auto& [key, entry] : index.entries) table.emplace(key, serialize(entry));
    // Following a link would put this index beside another checkpoint's data.
    AtomicFile file(bundle_index_path(prefix), AtomicFile::Link::kReplace);
    write_sorted_table(table, file);
    file.commit();
  } catch (...) {
    remove_data(prefix, stated);
    throw;
  }
}

// `place` may still add to `index`.
void install(const std::string& prefix, const BundleIndex& index, PlaceShard place) {
  const int old_shards = shards_in_use(prefix);
  if (old_shards != index.shards) {
    switch_to(prefix, index, index.shards, place);
    remove_data(prefix, old_shards);
    return;
  }
  const int detour = index.shards + 1;
  switch_to(prefix, index, detour, place);
  remove_data(prefix, old_shards);
  switch_to(prefix, index, index.shards, [&](int shard, const std::string& path) {
    duplicate_file(bundle_data_path(prefix, shard, detour), path);
  });
  remove_data(prefix, detour);
}

void write_data(std::span<const SavedTensor> tensors, const std::string& path, BundleIndex& index) {
  AtomicFile file(path, AtomicFile::Link::kReplace);
  int64_t offset = 0;
  for (const auto& [name, value, slice] : tensors) {
    std::string key = name;
    if (slice && slice->whole != value.shape()) {
      proto::BundleEntryProto& whole = index.entries[name];
      whole.set_dtype(static_cast<proto::DataType>(value.dtype()));
      to_proto(slice->whole, *whole.mutable_shape());
      to_proto(*slice, *whole.add_slices());
      key = slice_key(name, *slice);
    }
    proto::BundleEntryProto& entry = index.entries[key];
    append_bundle_data(value, file, entry);
    entry.set_offset(offset);
    offset += entry.size();
  }
  file.commit();
}

void merge_entry(const std::string& key, const proto::BundleEntryProto& entry, BundleIndex& into) {
  const auto [place, is_new] = into.entries.try_emplace(key, entry);
  if (is_new) return;
  proto::BundleEntryProto& known = place->second;
  require(!known.slices().empty() && !entry.slices().empty(),
          "{:?} is in more than one of the checkpoints to merge", key);
  require(known.dtype() == entry.dtype() && from_proto(known.shape()) == from_proto(entry.shape()),
          "the checkpoints to merge disagree on the dtype or shape of '{}'", key);
  known.mutable_slices()->MergeFrom(entry.slices());
}

// Adds the entries of the checkpoint at `source`, and the data files that they name. Returns the
// number of shards that it states.
int absorb(const std::string& source, BundleIndex& merged, std::vector<std::string>& data_paths) {
  BundleIndex index = read_bundle_index(source);
  std::map<int, int> new_shard_ids;
  for (auto& [key, entry] : index.entries) {
    if (entry.slices().empty()) {
      const auto [id, is_new] = new_shard_ids.try_emplace(entry.shard_id(), data_paths.size());
      if (is_new) data_paths.push_back(bundle_data_path(source, id->first, index.shards));
      entry.set_shard_id(id->second);
    } else {
      entry.set_shard_id(0);
    }
    merge_entry(key, entry, merged);
  }
  return index.shards;
}

}  // namespace

void write_checkpoint(const std::string& prefix, std::span<const SavedTensor> tensors) {
  entries_of(tensors);  // For its checks.
  BundleIndex index{.shards = 1};
  install(prefix, index, [&](int, const std::string& path) { write_data(tensors, path, index); });
}

void merge_checkpoints(std::span<const std::string> sources, const std::string& prefix,
                       const MergeOptions& options) {
  BundleIndex merged;
  std::vector<std::string> data_paths;
  std::map<std::string, int> shards_by_source;
  for (const std::string& source : sources) {
    if (options.allow_missing_files && !is_file(bundle_index_path(source))) continue;
    shards_by_source[source] = absorb(source, merged, data_paths);
  }
  require(!shards_by_source.empty(), "none of the {} checkpoints to merge into '{}' exists",
          sources.size(), prefix);

  if (data_paths.empty()) {
    write_checkpoint(prefix, {});
  } else {
    merged.shards = static_cast<int>(data_paths.size());
    install(prefix, merged,
            [&](int shard, const std::string& path) { duplicate_file(data_paths[shard], path); });
  }

  for (const auto& [source, shards] : shards_by_source) {
    if (is_same_file(bundle_index_path(source), bundle_index_path(prefix))) continue;
    try_remove(bundle_index_path(source));
    remove_data(source, shards);
    // With its final slash, this can name nothing but a folder.
    if (options.delete_old_dirs) try_remove(source.substr(0, source.rfind('/') + 1));
  }
}

}  // namespace tailrace
