// Datasets of the records of files.

#include <algorithm>

#include "graph/bound_op.h"
#include "graph/registry.h"
#include "graph/stage.h"
#include "ops/data/records.h"

namespace tailrace::data {
namespace {

Compression compression_in(const Tensor* name) {
  return name != nullptr ? parse_compression(name->item<String>()) : Compression::kNone;
}

struct FileWalker {
  bool operator()(const Pull& pull, Element& element) {
    for (Record record;; pull.check_interrupt()) {
      // A file that fails is given up, so that whoever ignores the error gets to the next.
      if (Records file = std::move(records); file && file(record)) {
        records = std::move(file);
        element = {Tensor::scalar(record.bytes)};
        return true;
      }
      if (index == filenames.size()) return false;
      records = open(filenames.data<String>()[index++].str());
    }
  }

  Tensor filenames;
  Opener open;
  Records records = {};
  int64_t index = 0;
};

struct FileOp : DatasetOp {
  static constexpr Traits traits = kTouchesFiles;

  static Shape shape(const Fact& filenames) {
    with_rank_at_most(filenames.shape, 1, "filenames");
    return {};
  }
  static void give_records(Call& c, const Opener& open) {
    give(c, {{kString}, {Shape()}}, kUncounted,
         [filenames = snapshot(c.input(0)), open] { return Cursor(FileWalker{filenames, open}); });
  }
};

struct TextLineDataset : FileOp {
  static constexpr auto signature =
      "stateful TextLineDataset(filenames: string, compression_type: string, buffer_size: int64) "
      "-> (handle: variant); metadata: string = ''";

  static void run(Call& c) { give_records(c, text_lines(compression_in(&c.input(1)), 0)); }
};

struct TFRecordDataset : FileOp {
  static constexpr auto signature =
      "stateful TFRecordDataset(filenames: string, compression_type: string, buffer_size: int64) "
      "-> (handle: variant); metadata: string = ''";

  static void run(Call& c) { give_records(c, tf_records(compression_in(&c.input(1)))); }
};

struct TFRecordDatasetV2 : TFRecordDataset {
  static constexpr auto signature =
      "stateful TFRecordDatasetV2(filenames: string, compression_type: string, buffer_size: int64, "
      "byte_offsets: int64) -> (handle: variant); metadata: string = ''";
  static constexpr auto limits = "byte_offsets other than 0.";

  static void run(Call& c) {
    if (std::ranges::any_of(to_ints(c.input(3)), [](int64_t offset) { return offset != 0; })) {
      fail(Code::kUnimplemented, "files are read from their start, so byte_offsets must be 0");
    }
    TFRecordDataset::run(c);
  }
};

struct FixedLengthRecordDataset : FileOp {
  static constexpr auto signature =
      "stateful FixedLengthRecordDataset(filenames: string, header_bytes: int64, record_bytes: "
      "int64, footer_bytes: int64, buffer_size: int64) -> (handle: variant); metadata: string = ''";

  static void run(Call& c, const Tensor& /*filenames*/, const Tensor& header, const Tensor& record,
                  const Tensor& footer, const Tensor& /*buffer_size*/, const Tensor* name) {
    const Compression compression = compression_in(name);
    const FixedLayout layout{count_in(header, "header_bytes"), count_in(record, "record_bytes"),
                             count_in(footer, "footer_bytes"), 0,
                             compression == Compression::kNone};
    give_records(c, fixed_length_records(compression, layout));
  }
};

struct FixedLengthRecordDatasetV2 : FixedLengthRecordDataset {
  static constexpr auto signature =
      "stateful FixedLengthRecordDatasetV2(filenames: string, header_bytes: int64, record_bytes: "
      "int64, footer_bytes: int64, buffer_size: int64, compression_type: string) -> (handle: "
      "variant); metadata: string = ''";
};

// A record of a CSV file goes on past a line's end that lies between quotes.
Opener csv_records(Compression compression, bool has_header, bool has_quotes) {
  return [=, open = text_lines(compression, 0)](const std::string& path) -> Records {
    Records records = [lines = open(path), has_quotes](Record& record) {
      if (!lines(record)) return false;
      const auto is_odd = [](const Record& line) {
        return std::ranges::count(line.bytes, '"') % 2 != 0;
      };
      bool is_open = has_quotes && is_odd(record);
      for (Record more; is_open && lines(more); is_open = is_open != is_odd(more))
        record.bytes.append("\n").append(more.bytes);
      return true;
    };
    Record header;
    require(!has_header || records(header), "'{}' has no header", path);
    return records;
  };
}

struct CSVDataset : FileOp {
  static constexpr auto signature =
      "stateful CSVDataset(filenames: string, compression_type: string, buffer_size: int64, "
      "header: bool, field_delim: string, use_quote_delim: bool, na_value: string, select_cols: "
      "int64, record_defaults: output_types) -> (handle: variant); output_types: list(type) in "
      "[float32, float64, int32, int64, string] >= 1; output_shapes: list(shape) >= 1";

  static Ints columns(const Tensor& selected, const Tensor* excluded, int count) {
    if (excluded == nullptr || excluded->size() == 0) return to_ints(selected);
    require(selected.size() == 0, "select_cols and exclude_cols cannot both be given");
    const Ints unwanted = to_ints(*excluded);
    Ints wanted;
    for (int64_t column = 0; std::ssize(wanted) < count; ++column) {
      if (std::ranges::count(unwanted, column) == 0) wanted.push_back(column);
    }
    return wanted;
  }
  void run(Call& c, const Tensor& filenames, const Tensor& compression,
           const Tensor& /*buffer_size*/, const Tensor& header, const Tensor& delimiter,
           const Tensor& quotes, const Tensor& na_value, const Tensor& selected, Tensors defaults,
           const Tensor* excluded) const {
    const auto decode = std::make_shared<const BoundOp>(
        op_named("DecodeCSV"),
        Attrs{{"OUT_TYPE", attrs.at("output_types")},
              {"field_delim", delimiter.item<String>().str()},
              {"use_quote_delim", quotes.item<bool>()},
              {"na_value", na_value.item<String>().str()},
              {"select_cols", columns(selected, excluded, defaults.size())}});
    if (const auto& defect = decode->defect()) throw Error(*defect);
    const Opener open =
        csv_records(compression_in(&compression), header.item<bool>(), quotes.item<bool>());
    give(c, kUncounted, [=, names = snapshot(filenames), fallbacks = kept(defaults)] {
      return Cursor(
          [=, walk = FileWalker{names, open}](const Pull& pull, Element& element) mutable {
            if (!walk(pull, element)) return false;
            element.insert(element.end(), fallbacks.begin(), fallbacks.end());
            element = run_once(*decode, element);
            return true;
          });
    });
  }
};

struct CSVDatasetV2 : CSVDataset {
  static constexpr auto signature =
      "stateful CSVDatasetV2(filenames: string, compression_type: string, buffer_size: int64, "
      "header: bool, field_delim: string, use_quote_delim: bool, na_value: string, select_cols: "
      "int64, record_defaults: output_types, exclude_cols: int64) -> (handle: variant); "
      "output_types: list(type) in [float32, float64, int32, int64, string] >= 1; output_shapes: "
      "list(shape) >= 1";
};

struct ExperimentalCSVDataset : CSVDataset {
  static constexpr auto signature =
      "stateful ExperimentalCSVDataset(filenames: string, compression_type: string, buffer_size: "
      "int64, header: bool, field_delim: string, use_quote_delim: bool, na_value: string, "
      "select_cols: int64, record_defaults: output_types) -> (handle: variant); output_types: "
      "list(type) in [float32, float64, int32, int64, string] >= 1; output_shapes: list(shape) >= "
      "1";
};

}  // namespace

OpTable file_ops() {
  return table<TextLineDataset, TFRecordDataset, TFRecordDatasetV2, FixedLengthRecordDataset,
               FixedLengthRecordDatasetV2, CSVDataset, CSVDatasetV2, ExperimentalCSVDataset>;
}

}  // namespace tailrace::data
