// The ops that give a table's handle: as a reference, as a resource, or anew on every run.

#include "graph/op.h"
#include "ops/lookup/table.h"

namespace tailrace {
namespace {

template <Table::Kind kKind>
struct TableHandle : Op {
  Table::Type type(const Shape& key_shape) const {
    return {kKind, attr<DType>("key_dtype"), attr<DType>("value_dtype"), key_shape,
            attr<Shape>("value_shape", {})};
  }
  void check() const {
    const Table::Type stated = type({});
    require(stated.value_shape.is_known() && stated.value_shape.rank() <= 1,
            "value_shape must be that of a scalar or a vector, not {}", stated.value_shape);
    if (!(kIndices | kString).has(stated.key_dtype)) {
      fail(Code::kUnimplemented, "a table cannot have keys of {}", stated.key_dtype);
    }
    if (kKind != Table::Kind::kDense) return;
    const int64_t count = attr<int64_t>("initial_num_buckets");
    require(count >= 4 && std::has_single_bit<uint64_t>(count),
            "initial_num_buckets must be a power of two and at least 4, not {}", count);
    const float load = attr<float>("max_load_factor");
    require(load > 0 && load < 1, "max_load_factor must be between 0 and 1, not {}", load);
  }
  Fact shape(const Site& site) const {
    Shape key = site.inputs().empty() ? Shape() : Shape::unknown();
    for (const Fact& marker : site.inputs()) {
      key = merge(key, with_rank_at_most(marker.shape, 1, "a key"), "empty_key and deleted_key");
    }
    if (site.dtype() == kString) return Fact(Shape{2});
    const Table::Type held = type(key);
    return Fact::of_handle({Fact(key, held.key_dtype), Fact(held.value_shape, held.value_dtype)});
  }
  void run(Call& c, const Tensor* empty_key, const Tensor* deleted_key) const {
    const Site& site = c.site();
    const Table::Type wanted = type(empty_key != nullptr ? empty_key->shape() : Shape());
    const auto make = [&]() -> Handle {
      Table::Buckets buckets;
      if (empty_key != nullptr) {
        buckets = {empty_key->clone(), deleted_key != nullptr ? deleted_key->clone() : Tensor(),
                   attr<int64_t>("initial_num_buckets"), attr<float>("max_load_factor")};
      }
      return std::make_shared<Table>(site.shared_name(), wanted, std::move(buckets));
    };
    const bool is_anonymous = attrs.find("shared_name") == nullptr;
    const bool is_shared = !is_anonymous && (attr<bool>("use_node_name_sharing") ||
                                             !attr<std::string>("shared_name").empty());
    Tensor handle = handle_tensor(kResource, is_anonymous ? make()
                                             : is_shared  ? site.shared_object(make)
                                                          : site.own_object(make));
    const Table& table = object_in<Table>(handle);
    table.check_dtypes(wanted.key_dtype, wanted.value_dtype);
    if (table.type() != wanted) {
      invalid("{} already exists, with another kind or shape", table.describe());
    }
    c.set_output(0, std::move(handle));
  }
  static Grads gradient() { return {}; }
};

struct HashTable : TableHandle<Table::Kind::kStatic> {
  static constexpr auto signature =
      "stateful HashTable() -> (table_handle: Ref(string)); container: string = ''; "
      "shared_name: string = ''; use_node_name_sharing: bool = false; key_dtype: type; "
      "value_dtype: type";
};

struct HashTableV2 : HashTable {
  static constexpr auto signature =
      "stateful HashTableV2() -> (table_handle: resource); container: string = ''; "
      "shared_name: string = ''; use_node_name_sharing: bool = false; key_dtype: type; "
      "value_dtype: type";
};

struct AnonymousHashTable : HashTable {
  static constexpr auto signature =
      "stateful AnonymousHashTable() -> (table_handle: resource); key_dtype: type; "
      "value_dtype: type";
};

struct MutableHashTable : TableHandle<Table::Kind::kMutable> {
  static constexpr auto signature =
      "stateful MutableHashTable() -> (table_handle: Ref(string)); container: string = ''; "
      "shared_name: string = ''; use_node_name_sharing: bool = false; key_dtype: type; "
      "value_dtype: type";
};

struct MutableHashTableV2 : MutableHashTable {
  static constexpr auto signature =
      "stateful MutableHashTableV2() -> (table_handle: resource); container: string = ''; "
      "shared_name: string = ''; use_node_name_sharing: bool = false; key_dtype: type; "
      "value_dtype: type";
};

struct AnonymousMutableHashTable : MutableHashTable {
  static constexpr auto signature =
      "stateful AnonymousMutableHashTable() -> (table_handle: resource); key_dtype: type; "
      "value_dtype: type";
};

struct MutableHashTableOfTensors : MutableHashTable {
  static constexpr auto signature =
      "stateful MutableHashTableOfTensors() -> (table_handle: Ref(string)); "
      "container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = false; "
      "key_dtype: type; value_dtype: type; value_shape: shape = {}";
};

struct MutableHashTableOfTensorsV2 : MutableHashTable {
  static constexpr auto signature =
      "stateful MutableHashTableOfTensorsV2() -> (table_handle: resource); "
      "container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = false; "
      "key_dtype: type; value_dtype: type; value_shape: shape = {}";
};

struct AnonymousMutableHashTableOfTensors : MutableHashTable {
  static constexpr auto signature =
      "stateful AnonymousMutableHashTableOfTensors() -> (table_handle: resource); "
      "key_dtype: type; value_dtype: type; value_shape: shape = {}";
};

struct MutableDenseHashTable : TableHandle<Table::Kind::kDense> {
  static constexpr auto signature =
      "stateful MutableDenseHashTable(empty_key: key_dtype) -> (table_handle: Ref(string)); "
      "container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = false; "
      "key_dtype: type; value_dtype: type; value_shape: shape = {}; "
      "initial_num_buckets: int = 131072; max_load_factor: float = 0.8";
};

struct MutableDenseHashTableV2 : MutableDenseHashTable {
  static constexpr auto signature =
      "stateful MutableDenseHashTableV2(empty_key: key_dtype, deleted_key: key_dtype) "
      "-> (table_handle: resource); container: string = ''; shared_name: string = ''; "
      "use_node_name_sharing: bool = false; key_dtype: type; value_dtype: type; "
      "value_shape: shape = {}; initial_num_buckets: int = 131072; max_load_factor: float = 0.8";
};

struct AnonymousMutableDenseHashTable : MutableDenseHashTable {
  static constexpr auto signature =
      "stateful AnonymousMutableDenseHashTable(empty_key: key_dtype, deleted_key: key_dtype) "
      "-> (table_handle: resource); key_dtype: type; value_dtype: type; value_shape: shape = {}; "
      "initial_num_buckets: int = 131072; max_load_factor: float = 0.8";
};

}  // namespace

OpTable table_handle_ops() {
  return table<HashTable, HashTableV2, AnonymousHashTable, MutableHashTable, MutableHashTableV2,
               AnonymousMutableHashTable, MutableHashTableOfTensors, MutableHashTableOfTensorsV2,
               AnonymousMutableHashTableOfTensors, MutableDenseHashTable, MutableDenseHashTableV2,
               AnonymousMutableDenseHashTable>;
}

}  // namespace tailrace
