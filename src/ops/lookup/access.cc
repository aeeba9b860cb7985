// Reading and changing tables.

#include "graph/op.h"
#include "ops/lookup/table.h"

namespace tailrace {
namespace {

struct TableOp : Op {
  static Grads gradient() { return {}; }
};

struct LookupTableFind : TableOp {
  static constexpr auto signature =
      "LookupTableFind(table_handle: Ref(string), keys: Tin, default_value: Tout) "
      "-> (values: Tout); Tin: type; Tout: type";

  static Shape shape(const Fact& table, const Fact& keys) {
    const int key_rank = table.content(0).rank();
    if (key_rank < 0 || keys.rank() < key_rank) return Shape::unknown();
    return subshape(keys.shape, 0, keys.rank() - key_rank) + table.content(1).shape;
  }
  static void run(Call& c, const Tensor& table, const Tensor& keys, const Tensor& otherwise) {
    c.set_output(0, object_in<Table>(table).find(keys, otherwise));
  }
};

struct LookupTableFindV2 : LookupTableFind {
  static constexpr auto signature =
      "stateful LookupTableFindV2(table_handle: resource, keys: Tin, default_value: Tout) "
      "-> (values: Tout); Tin: type; Tout: type";
};

struct LookupTableSize : TableOp {
  static constexpr auto signature = "LookupTableSize(table_handle: Ref(string)) -> (size: int64)";

  static Shape shape() { return {}; }
  static void run(Call& c, const Tensor& table) {
    *c.out<int64_t>() = object_in<Table>(table).size();
  }
};

struct LookupTableSizeV2 : LookupTableSize {
  static constexpr auto signature =
      "stateful LookupTableSizeV2(table_handle: resource) -> (size: int64)";
};

struct LookupTableExport : TableOp {
  static constexpr auto signature =
      "LookupTableExport(table_handle: Ref(string)) -> (keys: Tkeys, values: Tvalues); "
      "Tkeys: type; Tvalues: type";

  static void run(Call& c, const Tensor& handle) {
    const Table& table = object_in<Table>(handle);
    table.check_dtypes(c.site().dtype(0), c.site().dtype(1));
    auto [keys, values] = table.contents();
    c.set_output(0, std::move(keys));
    c.set_output(1, std::move(values));
  }
};

struct LookupTableExportV2 : LookupTableExport {
  static constexpr auto signature =
      "stateful LookupTableExportV2(table_handle: resource) -> (keys: Tkeys, values: Tvalues); "
      "Tkeys: type; Tvalues: type";
};

struct LookupTableInsert : TableOp {
  static constexpr auto signature =
      "LookupTableInsert(table_handle: Ref(string), keys: Tin, values: Tout) -> (); Tin: type; "
      "Tout: type";

  static void run(Call& /*c*/, const Tensor& table, const Tensor& keys, const Tensor& values) {
    object_in<Table>(table).insert(keys, values);
  }
};

struct LookupTableInsertV2 : LookupTableInsert {
  static constexpr auto signature =
      "stateful LookupTableInsertV2(table_handle: resource, keys: Tin, values: Tout) -> (); "
      "Tin: type; Tout: type";
};

struct LookupTableRemoveV2 : TableOp {
  static constexpr auto signature =
      "stateful LookupTableRemoveV2(table_handle: resource, keys: Tin) -> (); Tin: type";

  static void run(Call& /*c*/, const Tensor& table, const Tensor& keys) {
    object_in<Table>(table).remove(keys);
  }
};

struct LookupTableImport : TableOp {
  static constexpr auto signature =
      "LookupTableImport(table_handle: Ref(string), keys: Tin, values: Tout) -> (); Tin: type; "
      "Tout: type";
  static constexpr Traits traits = kInitializes;

  static void run(Call& /*c*/, const Tensor& table, const Tensor& keys, const Tensor& values) {
    object_in<Table>(table).import(keys, values);
  }
};

struct LookupTableImportV2 : LookupTableImport {
  static constexpr auto signature =
      "stateful LookupTableImportV2(table_handle: resource, keys: Tin, values: Tout) -> (); "
      "Tin: type; Tout: type";
};

}  // namespace

OpTable table_access_ops() {
  return table<LookupTableFind, LookupTableFindV2, LookupTableSize, LookupTableSizeV2,
               LookupTableExport, LookupTableExportV2, LookupTableInsert, LookupTableInsertV2,
               LookupTableRemoveV2, LookupTableImport, LookupTableImportV2>;
}

}  // namespace tailrace
