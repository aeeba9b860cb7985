#pragma once

#include "base/file.h"
#include "formats/checkpoint.h"
#include "tailrace/checkpoint.pb.h"

// What the files that implement checkpoint.h share.

namespace tailrace {

/// The format version that both kinds of checkpoint state, and the newest that can be read.
inline constexpr int kCheckpointVersion = 1;
void check_version(const proto::VersionDef& version);

SliceSpec from_proto(const proto::TensorSliceProto& message, const Shape& whole);
void to_proto(const SliceSpec& slice, proto::TensorSliceProto& message);

/// Adds a slice to the entry `name`. Throws if that has another dtype or shape.
void add_slice(Checkpoint::Entries& entries, const std::string& name, DType dtype, SliceSpec slice);
/// The entries that a checkpoint of `tensors` has. Throws if they cannot be saved together.
Checkpoint::Entries entries_of(std::span<const SavedTensor> tensors);

/// Inside a catch block: rethrows, but with contents that make no sense as DATA_LOSS of `path`.
[[noreturn]] void rethrow_as_damage(const std::string& path);

/// The files of one version.
class Checkpoint::Source {
 public:
  virtual ~Source() = default;
  /// `slice` is one of the entry's.
  virtual Tensor read(const std::string& name, DType dtype, const SliceSpec& slice) const = 0;
};

/// These fill `entries`.
std::unique_ptr<Checkpoint::Source> open_v1(const std::vector<std::string>& paths,
                                            Checkpoint::Entries& entries);
std::unique_ptr<Checkpoint::Source> open_v2(const std::string& prefix,
                                            Checkpoint::Entries& entries);

/// A V2 index. Its keys are tensors' names and slice_key()s.
struct BundleIndex {
  int shards = 0;
  std::map<std::string, proto::BundleEntryProto> entries;
};

BundleIndex read_bundle_index(const std::string& prefix);
std::string bundle_index_path(const std::string& prefix);
std::string bundle_data_path(const std::string& prefix, int shard, int shards);

/// Appends a tensor to a V2 data file, and sets the entry's dtype, shape, size and checksum.
void append_bundle_data(const Tensor& tensor, AtomicFile& file, proto::BundleEntryProto& entry);
Tensor read_bundle_data(const InputFile& file, const proto::BundleEntryProto& entry);

}  // namespace tailrace
