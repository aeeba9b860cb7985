#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/slice_spec.h"
#include "tailrace/tensor.h"

// TensorFlow's checkpoints. V2 is PREFIX.index with PREFIX.data-00000-of-00001 and further shards.
// V1 is one file for each shard, with no index.

namespace tailrace {

/// Reads either version, from any thread. Damage throws DATA_LOSS and names the file.
class Checkpoint {
 public:
  struct Entry {
    DType dtype;
    Shape shape;
    /// The parts that it was saved in.
    std::vector<SliceSpec> slices;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;
  class Source;

  /// `path` is a V2 prefix, a V1 file, or a shell pattern for V1 files. Throws NOT_FOUND.
  explicit Checkpoint(std::string path);
  ~Checkpoint();

  const Entries& entries() const { return entries_; }
  /// Throws NOT_FOUND.
  const Entry& entry(std::string_view name) const;

  /// The tensor or a slice of it, however it was cut up when it was saved. Variants come back as
  /// EncodedVariant objects.
  Tensor read(std::string_view name, const std::optional<SliceSpec>& slice = {}) const;

 private:
  std::string path_;
  Entries entries_;
  std::unique_ptr<const Source> source_;
};

struct SavedTensor {
  std::string name;
  Tensor value;
  /// Set where `value` is only a part of the tensor `name`.
  std::optional<SliceSpec> slice;
};

// These are atomic: whenever one fails or the machine stops, the destination holds either all of
// the checkpoint that it held before or all of the new one. Missing folders are made.

/// Writes V2.
void write_checkpoint(const std::string& prefix, std::span<const SavedTensor> tensors);
void write_v1_checkpoint(const std::string& path, std::span<const SavedTensor> tensors);

struct MergeOptions {
  /// Whether to remove the sources' folders if that leaves them empty.
  bool delete_old_dirs = true;
  bool allow_missing_files = false;
};

/// Makes the V2 checkpoints at `sources` the shards of one at `prefix`, and then removes them.
void merge_checkpoints(std::span<const std::string> sources, const std::string& prefix,
                       const MergeOptions& options = {});

}  // namespace tailrace
