// Saving and restoring tensors.

#include "formats/checkpoint.h"

#include "graph/op.h"

namespace tailrace {
namespace {

std::string path_in(const Tensor& scalar) { return scalar.item<String>().str(); }

Shape sliced_shape(const Fact& specs, int64_t index) {
  if (!specs.value || index >= specs.value.size()) return Shape::unknown();
  const std::optional<SliceSpec> slice = parse_slice_spec(specs.value.data<String>()[index]);
  return slice ? slice->shape() : Shape::unknown();
}

// Gives an output for each name. `specs` is null where whole tensors are meant.
void restore(Call& c, const Tensor& path, const Tensor& names, const Tensor* specs) {
  const Checkpoint checkpoint(path_in(path));
  for (int i = 0; i < c.num_outputs(); ++i) {
    c.check_interrupt();
    const std::string_view name = names.data<String>()[i];
    const DType saved = checkpoint.entry(name).dtype;
    require(saved == c.site().dtype(i), "the checkpoint '{}' holds '{}' as {}, not as {}",
            path_in(path), name, saved, c.site().dtype(i));
    c.set_output(
        i, checkpoint.read(
               name, specs != nullptr ? parse_slice_spec(specs->data<String>()[i]) : std::nullopt));
  }
}

std::vector<SavedTensor> to_save(const Tensor& names, const Tensor* specs, Tensors values) {
  std::vector<SavedTensor> saved;
  for (int i = 0; i < values.size(); ++i) {
    saved.push_back({names.data<String>()[i].str(), values[i]});
    if (specs != nullptr) saved.back().slice = parse_slice_spec(specs->data<String>()[i]);
  }
  return saved;
}

void check_lists(const Fact& path, const Fact& names, const Fact& specs, int count) {
  with_rank(path.shape, 0, "the checkpoint's path");
  merge(names.shape, {count}, "the shapes of tensor_names and of the list of tensors");
  merge(specs.shape, {count}, "the shapes of the slices and of the list of tensors");
}

struct CheckpointOp : Op {
  static constexpr Traits traits = kTouchesFiles;

  static Grads gradient() { return {}; }
};

struct RestoreV2 : CheckpointOp {
  static constexpr auto signature =
      "stateful RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string) "
      "-> (tensors: dtypes); dtypes: list(type) >= 1";

  static Shapes shape(const Site& site, const Fact& prefix, const Fact& names, const Fact& specs) {
    check_lists(prefix, names, specs, site.num_outputs());
    Shapes shapes;
    for (int i = 0; i < site.num_outputs(); ++i) shapes.push_back(sliced_shape(specs, i));
    return shapes;
  }
  static void run(Call& c, const Tensor& path, const Tensor& names, const Tensor* specs) {
    restore(c, path, names, specs);
  }
};

struct Restore : RestoreV2 {
  static constexpr auto signature =
      "stateful Restore(file_pattern: string, tensor_name: string) -> (tensor: dt); dt: type; "
      "preferred_shard: int = -1";

  static Shape shape(const Site& site) {
    for (const Fact& input : site.inputs()) with_rank(input.shape, 0, "each input");
    return site.inputs().size() > 2 ? sliced_shape(site.input(2), 0) : Shape::unknown();
  }
};

struct RestoreSlice : Restore {
  static constexpr auto signature =
      "stateful RestoreSlice(file_pattern: string, tensor_name: string, shape_and_slice: string) "
      "-> (tensor: dt); dt: type; preferred_shard: int = -1";
};

struct SaveV2 : CheckpointOp {
  static constexpr auto signature =
      "stateful SaveV2(prefix: string, tensor_names: string, shape_and_slices: string, "
      "tensors: dtypes) -> (); dtypes: list(type) >= 1";

  static Shapes shape(const Fact& prefix, const Fact& names, const Fact& specs, Facts tensors) {
    check_lists(prefix, names, specs, tensors.size());
    return {};
  }
  static void run(Call& /*c*/, const Tensor& prefix, const Tensor& names, const Tensor& specs,
                  Tensors tensors) {
    write_checkpoint(path_in(prefix), to_save(names, &specs, tensors));
  }
};

struct SaveSlices : SaveV2 {
  static constexpr auto signature =
      "stateful SaveSlices(filename: string, tensor_names: string, shapes_and_slices: string, "
      "data: T) -> (); T: list(type) >= 1";

  static void run(Call& /*c*/, const Tensor& path, const Tensor& names, const Tensor& specs,
                  Tensors tensors) {
    write_v1_checkpoint(path_in(path), to_save(names, &specs, tensors));
  }
};

struct Save : CheckpointOp {
  static constexpr auto signature =
      "stateful Save(filename: string, tensor_names: string, data: T) -> (); T: list(type) >= 1";

  static Shapes shape(const Fact& path, const Fact& names, Facts tensors) {
    return SaveV2::shape(path, names, names, tensors);
  }
  static void run(Call& /*c*/, const Tensor& path, const Tensor& names, Tensors tensors) {
    write_v1_checkpoint(path_in(path), to_save(names, nullptr, tensors));
  }
};

struct MergeV2Checkpoints : CheckpointOp {
  static constexpr auto signature =
      "stateful MergeV2Checkpoints(checkpoint_prefixes: string, destination_prefix: string) "
      "-> (); delete_old_dirs: bool = true; allow_missing_files: bool = false";

  static Shapes shape(const Fact& sources, const Fact& destination) {
    with_rank(sources.shape, 1, "checkpoint_prefixes");
    with_rank(destination.shape, 0, "destination_prefix");
    return {};
  }
  void run(Call& /*c*/, const Tensor& sources, const Tensor& destination) const {
    std::vector<std::string> prefixes;
    for (const String& source : sources.values<String>()) prefixes.push_back(source.str());
    merge_checkpoints(prefixes, path_in(destination),
                      {attr<bool>("delete_old_dirs"), attr<bool>("allow_missing_files")});
  }
};

struct ShardedFilename : Op {
  static constexpr auto signature =
      "ShardedFilename(basename: string, shard: int32, num_shards: int32) -> (filename: string)";

  static Shape shape(const Site& site) {
    for (const Fact& input : site.inputs()) with_rank(input.shape, 0, "each input");
    return {};
  }
  static void run(Call& c, const Tensor& base, const Tensor& shard, const Tensor& shards) {
    *c.out<String>() =
        fmt::format("{}-{:05}-of-{:05}", path_in(base), to_int(shard), to_int(shards));
  }
  static Grads gradient() { return {}; }
};

struct ShardedFilespec : ShardedFilename {
  static constexpr auto signature =
      "ShardedFilespec(basename: string, num_shards: int32) -> (filename: string)";

  static void run(Call& c, const Tensor& base, const Tensor& shards) {
    *c.out<String>() = fmt::format("{}-{}-of-{:05}", path_in(base), "?????", to_int(shards));
  }
};

}  // namespace

OpTable checkpoint_ops() {
  return table<RestoreV2, Restore, RestoreSlice, SaveV2, SaveSlices, Save, MergeV2Checkpoints,
               ShardedFilename, ShardedFilespec>;
}

}  // namespace tailrace
