// Tensor maps: values that map whole tensors to tensors.

#include <map>

#include "graph/op.h"
#include "ops/container/variant.h"
#include "ops/formulas.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

// Bytes that two keys share only if they are identical.
std::string spelling_of(const Tensor& key) {
  require(!kHandles.has(key.dtype()), "a map's key cannot be a {}", key.dtype());
  std::string spelling = fmt::format("{}{}", key.dtype(), key.shape());
  if (key.dtype() != kString) {
    return spelling.append(static_cast<const char*>(key.raw()), key.bytes().size());
  }
  for (const String& text : key.values<String>()) {
    spelling += fmt::format("{}:{}", text.size(), text.view());
  }
  return spelling;
}

class TensorMap final : public Composite {
 public:
  static constexpr auto kKind = "a tensor map";

  std::string describe() const override { return kKind; }
  int64_t weight() const override { return size(); }
  std::shared_ptr<Summable> copy() const override { return std::make_shared<TensorMap>(*this); }
  Handle zeros_like() const override { return std::make_shared<TensorMap>(); }
  void add(const Summable& other) override {
    for (const auto& [spelling, theirs] : same_kind<TensorMap>(other).entries_) {
      const auto [ours, is_new] = entries_.try_emplace(spelling, theirs);
      if (!is_new) accumulate(ours->second.value, theirs.value);
      ours->second.value = keep(ours->second.value);
    }
  }

  int64_t size() const { return std::ssize(entries_); }
  bool has(const Tensor& key) const { return entries_.contains(spelling_of(key)); }
  const Tensor& at(const Tensor& key) const {
    const auto found = entries_.find(spelling_of(key));
    require(found != entries_.end(), "the map has no key {}", key);
    return found->second.value;
  }
  void set(const Tensor& key, Tensor value) {
    entries_[spelling_of(key)] = {snapshot(key), keep(std::move(value))};
  }
  void erase(const Tensor& key) {
    require(entries_.erase(spelling_of(key)) == 1, "the map has no key {}", key);
  }
  std::vector<Tensor> keys() const {
    std::vector<Tensor> all;
    for (const auto& [spelling, entry] : entries_) all.push_back(entry.key);
    return all;
  }

 private:
  struct Entry {
    Tensor key;
    Tensor value;
  };
  std::map<std::string, Entry> entries_;
};

Value map_of_one(Value key, Value value) {
  return op("TensorMapInsert", {op("EmptyTensorMap", {}), key, value});
}

struct GivesScalar : Op {
  static Shape shape() { return {}; }
  static Grads gradient() { return {}; }
};

struct EmptyTensorMap : GivesScalar {
  static constexpr auto signature = "EmptyTensorMap() -> (handle: variant)";

  static void run(Call& c) { c.set_output(0, new_variant<TensorMap>()); }
};

struct TensorMapSize : GivesScalar {
  static constexpr auto signature = "TensorMapSize(input_handle: variant) -> (size: int32)";

  static void run(Call& c, const Tensor& map) {
    *c.out<int32_t>() = static_cast<int32_t>(object_in<TensorMap>(map).size());
  }
};

struct TensorMapHasKey : GivesScalar {
  static constexpr auto signature =
      "TensorMapHasKey(input_handle: variant, key: key_dtype) -> (has_key: bool); key_dtype: type";

  static void run(Call& c, const Tensor& map, const Tensor& key) {
    *c.out<bool>() = object_in<TensorMap>(map).has(key);
  }
};

struct TensorMapLookup : Op {
  static constexpr auto signature =
      "TensorMapLookup(input_handle: variant, key: key_dtype) -> (value: value_dtype); "
      "key_dtype: type; value_dtype: type";

  static void run(Call& c, const Tensor& handle, const Tensor& key) {
    const TensorMap& map = object_in<TensorMap>(handle);
    const Tensor& value = map.at(key);
    check_dtype(map, value.dtype(), c.site().dtype());
    c.set_output(0, value);
  }
  static Grads gradient(Backprop& b) { return {map_of_one(b.x(1), b.dy())}; }
};

struct TensorMapInsert : GivesScalar {
  static constexpr auto signature =
      "TensorMapInsert(input_handle: variant, key: key_dtype, value: value_dtype) -> "
      "(output_handle: variant); key_dtype: type; value_dtype: type";

  static void run(Call& c) { changed_input<TensorMap>(c).set(c.input(1), c.take_input(2)); }
  // Adding zeros under the key makes sure that it is there.
  Grads gradient(Backprop& b) const {
    const Value all = op("AddN", {Values{b.dy(), map_of_one(b.x(1), zeros_like(b.x(2)))}});
    const Value value = op("TensorMapLookup", {all, b.x(1)}, attrs_named({"value_dtype"}));
    return {op("TensorMapErase", {all, b.x(1)}, attrs_named({"value_dtype"})), {}, value};
  }
};

struct TensorMapErase : GivesScalar {
  static constexpr auto signature =
      "TensorMapErase(input_handle: variant, key: key_dtype) -> (output_handle: variant); "
      "key_dtype: type; value_dtype: type";

  static void run(Call& c) { changed_input<TensorMap>(c).erase(c.input(1)); }
  static Grads gradient(Backprop& b) { return {b.dy()}; }
};

struct TensorMapStackKeys : Op {
  static constexpr auto signature =
      "TensorMapStackKeys(input_handle: variant) -> (keys: key_dtype); key_dtype: type";

  static void run(Call& c, const Tensor& map) {
    const std::vector<Tensor> keys = object_in<TensorMap>(map).keys();
    require(!keys.empty(), "cannot stack the keys of an empty map");
    c.set_output(0, stacked(keys, c.site().dtype(), keys[0].shape()));
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable map_ops() {
  return table<EmptyTensorMap, TensorMapSize, TensorMapHasKey, TensorMapLookup, TensorMapInsert,
               TensorMapErase, TensorMapStackKeys>;
}

}  // namespace tailrace
