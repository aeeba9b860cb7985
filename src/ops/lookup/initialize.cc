// Filling a static table, from tensors or from a vocabulary file.

#include "base/file.h"
#include "ops/lookup/table.h"
#include "ops/string/text.h"

namespace tailrace {
namespace {

Table& static_table(const Tensor& handle) {
  auto& table = object_in<Table>(handle);
  require(table.type().kind == Table::Kind::kStatic, "{} is mutable, so it has no initializer",
          table.describe());
  return table;
}

struct InitializeTable : Op {
  static constexpr auto signature =
      "InitializeTable(table_handle: Ref(string), keys: Tkey, values: Tval) -> (); Tkey: type; "
      "Tval: type";
  static constexpr Traits traits = kInitializes;

  static Shapes shape(const Fact& /*table*/, const Fact& keys, const Fact& values) {
    merge(with_rank(keys.shape, 1, "keys"), values.shape, "the shapes of keys and values");
    return {};
  }
  static void run(Call& /*c*/, const Tensor& table, const Tensor& keys, const Tensor& values) {
    static_table(table).import(keys, values);
  }
  static Grads gradient() { return {}; }
};

struct InitializeTableV2 : InitializeTable {
  static constexpr auto signature =
      "stateful InitializeTableV2(table_handle: resource, keys: Tkey, values: Tval) -> (); "
      "Tkey: type; Tval: type";
};

// Each line is an entry. Keys and values are each a column, the whole line or its number.
struct InitializeTableFromTextFile : InitializeTable {
  static constexpr auto signature =
      "InitializeTableFromTextFile(table_handle: Ref(string), filename: string) -> (); "
      "key_index: int >= -2; value_index: int >= -2; vocab_size: int >= -1 = -1; "
      "delimiter: string = '\\t'; offset: int = 0";
  static constexpr Traits traits = kInitializes | kTouchesFiles;
  static constexpr int64_t kLineNumber = -1;
  static constexpr int64_t kWholeLine = -2;
  int64_t vocab_size = attr<int64_t>("vocab_size");
  std::string delimiter = attr<std::string>("delimiter");

  void check() const {
    require(delimiter.size() == 1, "the delimiter must be one byte, not '{}'", delimiter);
  }
  static Shapes shape(const Fact& /*table*/, const Fact& filename) {
    with_rank(filename.shape, 0, "filename");
    return {};
  }
  std::vector<std::string_view> lines_of(std::string_view text) const {
    std::vector<std::string_view> lines;
    while (!text.empty() && std::ssize(lines) != vocab_size) {
      lines.push_back(text.substr(0, text.find('\n')));
      require(!lines.back().empty(), "line {} is empty", lines.size());
      text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
    }
    require(std::ssize(lines) >= vocab_size, "it has {} lines, but vocab_size is {}", lines.size(),
            vocab_size);
    if (lines.empty()) fail(Code::kOutOfRange, "it gives no entries");
    return lines;
  }
  std::string_view field(std::string_view line, int64_t index) const {
    if (index == kWholeLine) return line;
    for (int64_t i = 0; i < index; ++i) {
      const size_t end = line.find(delimiter);
      require(end != std::string_view::npos, "it has {} columns, and so no column {}", i + 1,
              index);
      line.remove_prefix(end + 1);
    }
    return line.substr(0, line.find(delimiter));
  }
  Tensor column(const std::vector<std::string_view>& lines, int64_t index, DType dtype) const {
    require(index != kLineNumber || dtype == kInt64, "line numbers are int64, not {}", dtype);
    require(index != kWholeLine || (kIndices | kString).has(dtype),
            "a whole line is a string or an integer, not {}", dtype);
    const int64_t offset = attr<int64_t>("offset");
    Tensor result(dtype, {std::ssize(lines)});
    for (int64_t i = 0; i < result.size(); ++i) {
      try {
        if (index == kLineNumber) {
          result.data<int64_t>()[i] = i + offset;
        } else {
          parse_element(field(lines[i], index), result, i);
        }
      } catch (const Error&) {
        rethrow_within(fmt::format("line {}", i + 1));
      }
    }
    return result;
  }
  void run(Call& /*c*/, const Tensor& handle, const Tensor& filename) const {
    Table& table = static_table(handle);
    const std::string path = filename.item<String>().str();
    require(!path.empty(), "the file name is empty");
    std::string text = read_file(path);
    // Features that share a vocabulary each run an initializer for its table.
    if (table.is_initialized()) return;
    std::erase(text, '\r');
    try {
      const std::vector<std::string_view> lines = lines_of(text);
      table.import(column(lines, attr<int64_t>("key_index"), table.type().key_dtype),
                   column(lines, attr<int64_t>("value_index"), table.type().value_dtype));
    } catch (const Error&) {
      rethrow_within(fmt::format("the vocabulary '{}'", path));
    }
  }
};

struct InitializeTableFromTextFileV2 : InitializeTableFromTextFile {
  static constexpr auto signature =
      "stateful InitializeTableFromTextFileV2(table_handle: resource, filename: string) -> (); "
      "key_index: int >= -2; value_index: int >= -2; vocab_size: int >= -1 = -1; "
      "delimiter: string = '\\t'; offset: int = 0";
};

}  // namespace

OpTable table_initialize_ops() {
  return table<InitializeTable, InitializeTableV2, InitializeTableFromTextFile,
               InitializeTableFromTextFileV2>;
}

}  // namespace tailrace
