// Lines of comma-separated values to columns.

#include <algorithm>

#include "ops/string/text.h"

namespace tailrace {
namespace {

struct DecodeCSV : Op {
  static constexpr auto signature =
      "DecodeCSV(records: string, record_defaults: OUT_TYPE) -> (output: OUT_TYPE); "
      "OUT_TYPE: list(type) in [float32, float64, int32, int64, string] >= 1; "
      "field_delim: string = ','; use_quote_delim: bool = true; na_value: string = ''; "
      "select_cols: list(int) = []";
  std::string delimiter = attr<std::string>("field_delim");
  bool has_quotes = attr<bool>("use_quote_delim");
  std::string na_value = attr<std::string>("na_value");
  Ints selected = attr<Ints>("select_cols");

  void check() const {
    require(delimiter.size() == 1, "field_delim must be one byte, not '{}'", delimiter);
    if (selected.empty()) return;
    const bool rises = std::adjacent_find(selected.begin(), selected.end(), std::greater_equal()) ==
                       selected.end();
    require(rises && selected[0] >= 0 && selected.size() == attrs.at("OUT_TYPE").size(),
            "select_cols must name a column for each output, in rising order, but is [{}]",
            joined(selected));
  }
  static Shape shape(const Fact& records, Facts defaults) {
    for (const Fact& fallback : defaults) {
      require(fallback.rank() <= 1 && fallback.shape.elements() <= 1,
              "a default must be one value or none, but has shape {}", fallback.shape);
    }
    return records.shape;
  }
  // Leaves `rest` at the delimiter after the field, or empty.
  std::string take_field(std::string_view& rest) const {
    if (!has_quotes || !rest.starts_with('"')) {
      std::string field(rest.substr(0, rest.find(delimiter)));
      require(field.find_first_of(has_quotes ? "\r\n\"" : "\r\n") == std::string::npos,
              "the field {:?} has a quote or a line break, so it must be quoted", field);
      rest.remove_prefix(field.size());
      return field;
    }
    std::string field;
    while (true) {
      const size_t quote = rest.find('"', 1);
      require(quote != std::string_view::npos, "a quoted field has no closing quote");
      field += rest.substr(1, quote - 1);
      rest.remove_prefix(quote + 1);
      if (rest.empty() || rest.starts_with(delimiter)) return field;
      require(rest.starts_with('"'), "a quote inside a quoted field must be doubled");
      field += '"';
    }
  }
  std::vector<std::string> fields_of(std::string_view record) const {
    std::vector<std::string> fields;
    std::string_view rest = record;
    for (int64_t column = 0; selected.empty() || fields.size() < selected.size(); ++column) {
      // Only a delimiter at the very end begins an empty last field.
      const bool is_last = rest.empty() && column > 0;
      rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
      if (rest.empty() && !is_last) break;
      std::string field = take_field(rest);
      if (selected.empty() || selected[fields.size()] == column) fields.push_back(std::move(field));
      if (rest.empty()) break;
      rest.remove_prefix(1);
    }
    return fields;
  }
  void parse_record(Call& c, std::string_view record, Tensors defaults, int64_t index) const {
    const std::vector<std::string> fields = fields_of(record);
    require(std::ssize(fields) == defaults.size(), "it has {} fields, but {} are expected",
            fields.size(), defaults.size());
    for (int i = 0; i < defaults.size(); ++i) {
      if (fields[i].empty() || fields[i] == na_value) {
        require(defaults[i].size() == 1, "field {} is missing, and has no default", i);
        copy_elements(defaults[i], 0, c.output(i), index, 1);
      } else {
        parse_element(fields[i], c.output(i), index);
      }
    }
  }
  void run(Call& c, const Tensor& records, Tensors defaults) const {
    for (int i = 0; i < c.num_outputs(); ++i) c.output(i);
    for (int64_t i = 0; i < records.size(); ++i) {
      try {
        parse_record(c, records.data<String>()[i], defaults, i);
      } catch (const Error&) {
        rethrow_within(fmt::format("record {}", i));
      }
    }
  }
};

}  // namespace

OpTable csv_ops() { return table<DecodeCSV>; }

}  // namespace tailrace
