#include <future>

#include "base/file.h"
#include "formats/compression.h"
#include "runtime/pipeline.h"
#include "support/temporary_folder.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

class InputFiles : public Pipeline {
 protected:
  InputFiles() { dtypes = {kString}; }

  std::string path(const char* name) const { return folder / name; }
  Output file(const char* name, std::string_view contents) {
    write_file(path(name), contents);
    return text(path(name));
  }
  // Ops of the first version take references, and those of the second resources.
  Operation versioned(const std::string& type, const Inputs& inputs = {}, const Attrs& attrs = {}) {
    return node((type + version).c_str(), inputs, attrs);
  }
  Output new_queue() { return versioned("FIFOQueue", {}, {{"component_types", dtypes}}).output(); }
  Operation put(const Output& queue, const Output& name) {
    return versioned("QueueEnqueue", {{"handle", queue}, {"components", list({name})}});
  }
  // All that a reader gives, with the folder left out of the keys.
  std::string read_all(const char* type, const Attrs& attrs, const std::vector<Output>& names,
                       const char* read) {
    const Output queue = new_queue();
    for (const Output& name : names) run(put(queue, name));
    run(versioned("QueueClose", {{"handle", queue}}));
    reader = node(type, {}, attrs).output();
    std::string all = rest_of(node(
        read, {{"reader_handle", reader}, {"queue_handle", queue}, {"num_records", number(2)}}));
    const std::string prefix = path("");
    while (all.find(prefix) != std::string::npos) all.erase(all.find(prefix), prefix.size());
    return all;
  }
  int64_t ask(const char* type) {
    return to_int(session.run({}, node(type, {{"reader_handle", reader}}).outputs())[0]);
  }

  TemporaryFolder folder;
  std::string version;
  Output reader;
};

TEST_F(InputFiles, TextLines) {
  const auto lines = [&](const Output& name, const char* compression) {
    return all_of(
        node("TextLineDataset", {{"filenames", name}, {"compression_type", text(compression)}})
            .output());
  };
  EXPECT_EQ(lines(file("a", "one\r\n\ntwo"), ""), "one  two");
  const std::string wide(600'000, 'x');
  EXPECT_EQ(lines(file("b", compress(wide + "\ny\n", Compression::kGzip)), "GZIP"), wide + " y");
  EXPECT_TRUE(fails(Code::kNotFound, "absent", [&] { lines(text(path("absent")), ""); }));
}

TEST_F(InputFiles, FixedLengthRecords) {
  const auto records = [&](const char* type, int64_t size) {
    return all_of(node(type, {{"filenames", file("a", "<aabbcc>>")},
                              {"header_bytes", number(1)},
                              {"record_bytes", number(size)},
                              {"footer_bytes", number(2)}})
                      .output());
  };
  EXPECT_EQ(records("FixedLengthRecordDataset", 2), "aa bb cc");
  EXPECT_TRUE(fails(Code::kInvalidArgument, "no whole number",
                    [&] { records("FixedLengthRecordDatasetV2", 4); }));
}

TEST_F(InputFiles, RecordsComeBackAsTheyWereWritten) {
  const Output name = text(path("r"));
  const Inputs inputs = {{"input_dataset", slices(Tensor::vector<String>({"one", "two"}))},
                         {"filename", name},
                         {"filenames", name},
                         {"compression_type", text("ZLIB")}};
  run(node("DatasetToTFRecord", inputs));
  EXPECT_EQ(all_of(node("TFRecordDataset", inputs).output()), "one two");
  run(node("ExperimentalDatasetToTFRecord", inputs));
  EXPECT_EQ(all_of(node("TFRecordDatasetV2", inputs).output()), "one two");
  const Attrs zlib = {{"compression_type", "ZLIB"}};
  EXPECT_EQ(read_all("TFRecordReader", zlib, {name}, "ReaderRead"), "r:0|one r:19|two");
  version = "V2";
  EXPECT_EQ(read_all("TFRecordReaderV2", zlib, {name}, "ReaderReadV2"), "r:0|one r:19|two");
}

TEST_F(InputFiles, CommaSeparatedValues) {
  dtypes = {kInt64, kString};
  Inputs inputs = {{"filenames", file("a", "n,skipped,text\n1,x,\"a,\n\"\"b\"\"\"\n,y,c\n")},
                   {"header", yes()},
                   {"field_delim", text(",")},
                   {"use_quote_delim", yes()},
                   {"select_cols", numbers({0, 2})},
                   {"exclude_cols", numbers({})},
                   {"record_defaults", list({number(7), text("")})}};
  for (const char* type : {"CSVDataset", "ExperimentalCSVDataset"})
    EXPECT_EQ(all_of(node(type, inputs).output()), "1|a,\n\"b\" 7|c");
  inputs.at("select_cols") = numbers({});
  inputs.at("exclude_cols") = numbers({1});
  EXPECT_EQ(all_of(node("CSVDatasetV2", inputs).output()), "1|a,\n\"b\" 7|c");
}

TEST_F(InputFiles, Readers) {
  const std::vector<Output> names = {file("a", "h\n1\n2\n3\n"), file("b", "h\n"),
                                     file("c", "h\n4")};
  const Attrs attrs = {{"skip_header_lines", 1},
                       {"header_bytes", 1},
                       {"record_bytes", 3},
                       {"hop_bytes", 2},
                       {"footer_bytes", 1}};
  const std::vector<Output> fixed = {file("f", "<abcdefg>")};
  EXPECT_EQ(read_all("WholeFileReader", {}, {names[2]}, "ReaderRead"), "c|h\n4");
  EXPECT_EQ(read_all("IdentityReader", {}, {text("x"), text("y")}, "ReaderReadUpTo"), "x|x y|y");
  EXPECT_EQ(read_all("FixedLengthRecordReader", attrs, fixed, "ReaderRead"),
            "f:0|abc f:1|cde f:2|efg");
  EXPECT_EQ(read_all("TextLineReader", attrs, names, "ReaderRead"), "a:2|1 a:3|2 a:4|3 c:2|4");
  EXPECT_EQ(ask("ReaderNumWorkUnitsCompleted"), 3);
  run(node("ReaderReset", {{"reader_handle", reader}}));
  EXPECT_EQ(ask("ReaderNumRecordsProduced"), 0);
  version = "V2";
  EXPECT_EQ(read_all("WholeFileReaderV2", {}, {names[2]}, "ReaderReadV2"), "c|h\n4");
  EXPECT_EQ(read_all("FixedLengthRecordReaderV2", attrs, fixed, "ReaderReadUpToV2"),
            "f:0,f:1|abc,cde f:2|efg");
  EXPECT_EQ(read_all("TextLineReaderV2", attrs, names, "ReaderReadUpToV2"),
            "a:2,a:3|1,2 a:4|3 c:2|4");
  EXPECT_EQ(ask("ReaderNumRecordsProducedV2"), 4);
  run(node("ReaderResetV2", {{"reader_handle", reader}}));
  EXPECT_EQ(ask("ReaderNumWorkUnitsCompletedV2"), 0);
}

TEST_F(InputFiles, AReaderWaitsForItsQueue) {
  version = "V2";
  const Output queue = new_queue();
  const Output value =
      node("ReaderReadV2", {{"reader_handle", node("IdentityReaderV2")}, {"queue_handle", queue}})
          .output(1);
  const Operation give = put(queue, text("x"));
  EXPECT_TRUE(
      fails(Code::kDeadlineExceeded, "limit", [&] { session.run({}, {value}, {}, {5ms}); }));
  EXPECT_EQ(spelled(session.run({}, {value}, {give})[0]), "x");

  const auto read = [&] { return spelled(session.run({}, {value})[0]); };
  auto first = std::async(std::launch::async, read);
  auto second = std::async(std::launch::async, read);
  run(give);
  run(give);
  EXPECT_EQ(first.get() + second.get(), "xx");
}

}  // namespace
}  // namespace tailrace
