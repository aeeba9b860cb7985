// From the wire format of src/proto/tailrace/example.proto to columns.

#include <algorithm>
#include <unordered_map>

#include "formats/bytes.h"
#include "ops/parsing/features.h"

namespace tailrace {
namespace {

enum class Wire : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  uint64_t number;
  Wire wire;
  std::string_view bytes;
};

ByteReader reader_of(std::string_view bytes) { return {bytes, "the serialized example"}; }

Field take_field(ByteReader& reader) {
  const uint64_t tag = reader.varint();
  require(tag >= 8, "the bytes are not a serialized example");
  Field field{tag >> 3U, static_cast<Wire>(tag & 7U), reader.rest};
  if (field.wire == Wire::kVarint) {
    reader.varint();
    field.bytes.remove_suffix(reader.rest.size());
  } else if (field.wire == Wire::kBytes) {
    field.bytes = reader.take(reader.varint());
  } else {
    require(field.wire == Wire::kFixed32 || field.wire == Wire::kFixed64,
            "the bytes are not a serialized example");
    field.bytes = reader.take(field.wire == Wire::kFixed32 ? 4 : 8);
  }
  return field;
}

// Visits each string or message in the field `number`.
template <class F>
void for_each_part(std::string_view message, uint64_t number, const F& visit) {
  for (ByteReader reader = reader_of(message); !reader.rest.empty();) {
    const Field field = take_field(reader);
    if (field.number == number && field.wire == Wire::kBytes) visit(field.bytes);
  }
}

std::string_view last_part(std::string_view message, uint64_t number) {
  std::string_view last;
  for_each_part(message, number, [&](std::string_view part) { last = part; });
  return last;
}

}  // namespace

void Column::add_values(std::string_view list) {
  if (dtype_ == kString) {
    return for_each_part(list, 1, [&](std::string_view text) { strings_.push_back(text); });
  }
  for (ByteReader reader = reader_of(list); !reader.rest.empty();) {
    const Field field = take_field(reader);
    const Wire unpacked = dtype_ == kFloat32 ? Wire::kFixed32 : Wire::kVarint;
    if (field.number != 1 || (field.wire != Wire::kBytes && field.wire != unpacked)) continue;
    for (ByteReader numbers = reader_of(field.bytes); !numbers.rest.empty();) {
      if (dtype_ == kFloat32) {
        floats_.push_back(numbers.number<float>());
      } else {
        ints_.push_back(static_cast<int64_t>(numbers.varint()));
      }
    }
  }
}

void Column::add(std::string_view feature) {
  constexpr std::array kKinds = {kString, kFloat32, kInt64};
  bool has_list = false;
  for (ByteReader reader = reader_of(feature); !reader.rest.empty();) {
    const Field field = take_field(reader);
    if (field.number > kKinds.size() || field.wire != Wire::kBytes) continue;
    require(kKinds[field.number - 1] == dtype_, "the feature '{}' holds {}, but {} is expected",
            key_, kKinds[field.number - 1], dtype_);
    add_values(field.bytes);
    has_list = true;
  }
  has_list_.push_back(has_list);
  splits_.push_back(std::ssize(floats_) + std::ssize(ints_) + std::ssize(strings_));
}

void Column::add_list(std::string_view feature_list) {
  for_each_part(feature_list, 1, [&](std::string_view feature) { add(feature); });
  groups_.push_back(rows());
}

int64_t Column::longest() const {
  int64_t most = 0;
  for (int64_t i = 0; i < rows(); ++i) most = std::max(most, length(i));
  return most;
}

Tensor Column::values() const {
  if (dtype_ != kString)
    return dtype_ == kFloat32 ? Tensor::vector(floats_) : Tensor::vector(ints_);
  Tensor result(kString, {std::ssize(strings_)});
  std::copy(strings_.begin(), strings_.end(), result.data<String>());
  return result;
}

std::vector<Column> Columns::of(const Keys& keys, const DTypeList& dtypes) {
  require(keys.size() == dtypes.size(), "there are {} keys for {} dtypes", keys.size(),
          dtypes.size());
  std::vector<Column> columns;
  for (size_t i = 0; i < keys.size(); ++i) columns.emplace_back(keys[i], dtypes[i]);
  return columns;
}

void Columns::read(const Tensor& serialized, Map map, FunctionRef<void(size_t)> missing) {
  // What the present message has under each wanted key. Of two entries the later counts.
  using Found = std::optional<std::string_view>;
  std::unordered_map<std::string_view, Found> found;
  std::vector<std::pair<Column*, Found*>> wanted;
  for (std::vector<Column>* group : {&dense, &sparse, &ragged}) {
    for (Column& column : *group) wanted.emplace_back(&column, &found[column.key()]);
  }
  for (int64_t i = 0; i < serialized.size(); ++i) {
    for (const auto& [column, entry] : wanted) entry->reset();
    try {
      for_each_part(serialized.data<String>()[i], static_cast<uint64_t>(map), [&](auto entries) {
        for_each_part(entries, 1, [&](std::string_view entry) {
          const auto slot = found.find(last_part(entry, 1));
          if (slot != found.end()) slot->second = last_part(entry, 2);
        });
      });
      for (size_t k = 0; k < wanted.size(); ++k) {
        const auto [column, entry] = wanted[k];
        if (k < dense.size() && !*entry) missing(k);
        if (map == Map::kFeatures) {
          column->add(entry->value_or(""));
        } else {
          column->add_list(entry->value_or(""));
        }
      }
    } catch (const Error&) {
      rethrow_within(fmt::format("example {}", i));
    }
  }
}

}  // namespace tailrace
