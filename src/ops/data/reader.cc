// Readers, which take names of files from a queue and give those files' records.

#include "base/file.h"
#include "ops/container/elements.h"
#include "ops/container/queue.h"
#include "ops/data/records.h"
#include "ops/data/turns.h"

namespace tailrace::data {
namespace {

class ReaderState final : public NamedObject {
 public:
  static constexpr auto kKind = "a reader";

  struct Batch {
    std::vector<String> keys;
    std::vector<String> values;
  };

  /// Where a file `is_one_record`, the key is its bare name.
  ReaderState(std::string name, Opener open, bool is_one_record)
      : NamedObject(std::move(name)), open_(std::move(open)), is_one_record_(is_one_record) {}

  std::string describe() const override { return fmt::format("the reader '{}'", name()); }
  int64_t records_produced() const { return records_produced_; }
  int64_t files_completed() const { return files_completed_; }

  /// Up to `count` records, all of one file. None if the step has to wait for the queue.
  Batch read(Call& c, int64_t count) {
    const Turns::Turn turn(turns_, *this, c.context());
    Batch batch;
    while (batch.keys.empty() && (records_ || open_next(c))) {
      bool has_more = true;
      for (Record record; has_more && std::ssize(batch.keys) < count;) {
        c.check_interrupt();
        if (!records_(record)) {
          has_more = false;
          break;
        }
        batch.keys.emplace_back(is_one_record_ ? path_
                                               : fmt::format("{}:{}", path_, record.position));
        batch.values.emplace_back(record.bytes);
        ++records_produced_;
        has_more = !is_one_record_;
      }
      if (has_more) break;
      records_ = {};
      ++files_completed_;
    }
    return batch;
  }
  void reset(const RunContext& context) {
    const Turns::Turn turn(turns_, *this, context);
    records_ = {};
    records_produced_ = 0;
    files_completed_ = 0;
  }

 private:
  // The runs that wait share one request, so that files are read in the queue's order. They own it,
  // and so it is withdrawn when the last of them ends.
  bool open_next(Call& c) {
    std::shared_ptr<QueueRequest> request = request_.lock();
    if (!request) {
      auto& queue = object_behind<QueueState>(c.input(1));
      require(queue.options().dtypes == std::vector{kString}, "{} must hold single strings",
              queue.describe());
      request =
          std::make_shared<QueueRequest>(std::shared_ptr<QueueState>(*c.in<Handle>(1), &queue),
                                         c.store(), QueueRequest::Kind::kTake, 1);
      request_ = request;
    }
    if (!request->is_done()) {
      const void* address = request.get();
      c.run_store().find_or_create("reader requests", fmt::format("{}", address),
                                   [&] { return request; });
      return false;
    }
    request_.reset();
    path_ = std::exchange(request->tuples(), {}).front()[0].item<String>().str();
    records_ = open_(path_);
    return true;
  }

  const Opener open_;
  const bool is_one_record_;
  std::atomic<int64_t> records_produced_ = 0;
  std::atomic<int64_t> files_completed_ = 0;
  Turns turns_;  // Guards what follows.
  std::weak_ptr<QueueRequest> request_;
  std::string path_;
  Records records_;
};

ReaderState& reader_of(const Call& c) { return object_behind<ReaderState>(c.input(0)); }

struct ReaderOp : Op {
  static Shape shape() { return {}; }
};

struct ReaderMaker : ReaderOp {
  static constexpr Traits traits = kTouchesFiles;

  static Shape shape(const Site& site) { return site.output(0).is_ref ? Shape{2} : Shape(); }
  static Kernel handle_kernel(const Site& site, const Opener& open, bool is_one_record = false) {
    const Tensor handle = handle_tensor(kResource, site.shared_object([&] {
      return std::make_shared<ReaderState>(site.shared_name(), open, is_one_record);
    }));
    return [handle](Call& c) { c.set_output(0, handle); };
  }
  static Records only(std::string bytes) {
    return [held = std::move(bytes)](Record& record) mutable {
      record.bytes = std::move(held);
      return true;
    };
  }
};

struct TextLineReader : ReaderMaker {
  static constexpr auto signature =
      "stateful TextLineReader() -> (reader_handle: Ref(string)); skip_header_lines: int = 0; "
      "container: string = ''; shared_name: string = ''";
  int64_t header_lines = attr<int64_t>("skip_header_lines");

  void check() const { require(header_lines >= 0, "skip_header_lines cannot be {}", header_lines); }
  Kernel kernel(const Site& site) const {
    return handle_kernel(site, text_lines(Compression::kNone, header_lines));
  }
};

struct TextLineReaderV2 : TextLineReader {
  static constexpr auto signature =
      "stateful TextLineReaderV2() -> (reader_handle: resource); skip_header_lines: int = 0; "
      "container: string = ''; shared_name: string = ''";
};

struct FixedLengthRecordReader : ReaderMaker {
  static constexpr auto signature =
      "stateful FixedLengthRecordReader() -> (reader_handle: Ref(string)); header_bytes: int = 0; "
      "record_bytes: int; footer_bytes: int = 0; hop_bytes: int = 0; container: string = ''; "
      "shared_name: string = ''";

  Kernel kernel(const Site& site) const {
    const FixedLayout layout{attr<int64_t>("header_bytes"), attr<int64_t>("record_bytes"),
                             attr<int64_t>("footer_bytes"), attr<int64_t>("hop_bytes"), false};
    return handle_kernel(
        site, fixed_length_records(parse_compression(attr<std::string>("encoding", "")), layout));
  }
};

struct FixedLengthRecordReaderV2 : FixedLengthRecordReader {
  static constexpr auto signature =
      "stateful FixedLengthRecordReaderV2() -> (reader_handle: resource); header_bytes: int = 0; "
      "record_bytes: int; footer_bytes: int = 0; hop_bytes: int = 0; container: string = ''; "
      "shared_name: string = ''; encoding: string = ''";
};

struct TFRecordReader : ReaderMaker {
  static constexpr auto signature =
      "stateful TFRecordReader() -> (reader_handle: Ref(string)); container: string = ''; "
      "shared_name: string = ''; compression_type: string = ''";

  Kernel kernel(const Site& site) const {
    return handle_kernel(site,
                         tf_records(parse_compression(attr<std::string>("compression_type"))));
  }
};

struct TFRecordReaderV2 : TFRecordReader {
  static constexpr auto signature =
      "stateful TFRecordReaderV2() -> (reader_handle: resource); container: string = ''; "
      "shared_name: string = ''; compression_type: string = ''";
};

struct WholeFileReader : ReaderMaker {
  static constexpr auto signature =
      "stateful WholeFileReader() -> (reader_handle: Ref(string)); container: string = ''; "
      "shared_name: string = ''";

  static Kernel kernel(const Site& site) {
    return handle_kernel(site, [](const std::string& path) { return only(read_file(path)); }, true);
  }
};

struct WholeFileReaderV2 : WholeFileReader {
  static constexpr auto signature =
      "stateful WholeFileReaderV2() -> (reader_handle: resource); container: string = ''; "
      "shared_name: string = ''";
};

struct IdentityReader : ReaderMaker {
  static constexpr auto signature =
      "stateful IdentityReader() -> (reader_handle: Ref(string)); container: string = ''; "
      "shared_name: string = ''";
  static constexpr Traits traits = 0;

  static Kernel kernel(const Site& site) { return handle_kernel(site, only, true); }
};

struct IdentityReaderV2 : IdentityReader {
  static constexpr auto signature =
      "stateful IdentityReaderV2() -> (reader_handle: resource); container: string = ''; "
      "shared_name: string = ''";
};

struct ReaderRead : ReaderOp {
  static constexpr auto signature =
      "ReaderRead(reader_handle: Ref(string), queue_handle: Ref(string)) -> (key: string, value: "
      "string)";
  static constexpr Traits traits = kMayBlock;

  static Shape shape(const Fact& /*reader*/, const Fact& /*queue*/, const Fact* count) {
    return count != nullptr ? Shape{kUnknown} : Shape();
  }
  static void run(Call& c, const Tensor& /*reader*/, const Tensor& /*queue*/, const Tensor* count) {
    const ReaderState::Batch batch =
        reader_of(c).read(c, count != nullptr ? positive_in(*count, "num_records") : 1);
    if (batch.keys.empty()) return c.not_yet();
    const Shape each = count != nullptr ? Shape{std::ssize(batch.keys)} : Shape();
    c.set_output(0, Tensor::of(each, batch.keys));
    c.set_output(1, Tensor::of(each, batch.values));
  }
};

struct ReaderReadV2 : ReaderRead {
  static constexpr auto signature =
      "stateful ReaderReadV2(reader_handle: resource, queue_handle: resource) -> (key: string, "
      "value: string)";
};

struct ReaderReadUpTo : ReaderRead {
  static constexpr auto signature =
      "ReaderReadUpTo(reader_handle: Ref(string), queue_handle: Ref(string), num_records: int64) "
      "-> (keys: string, values: string)";
};

struct ReaderReadUpToV2 : ReaderRead {
  static constexpr auto signature =
      "stateful ReaderReadUpToV2(reader_handle: resource, queue_handle: resource, num_records: "
      "int64) -> (keys: string, values: string)";
};

struct ReaderNumRecordsProduced : ReaderOp {
  static constexpr auto signature =
      "ReaderNumRecordsProduced(reader_handle: Ref(string)) -> (records_produced: int64)";

  static void run(Call& c) { *c.out<int64_t>() = reader_of(c).records_produced(); }
};

struct ReaderNumRecordsProducedV2 : ReaderNumRecordsProduced {
  static constexpr auto signature =
      "stateful ReaderNumRecordsProducedV2(reader_handle: resource) -> (records_produced: int64)";
};

struct ReaderNumWorkUnitsCompleted : ReaderOp {
  static constexpr auto signature =
      "ReaderNumWorkUnitsCompleted(reader_handle: Ref(string)) -> (units_completed: int64)";

  static void run(Call& c) { *c.out<int64_t>() = reader_of(c).files_completed(); }
};

struct ReaderNumWorkUnitsCompletedV2 : ReaderNumWorkUnitsCompleted {
  static constexpr auto signature =
      "stateful ReaderNumWorkUnitsCompletedV2(reader_handle: resource) -> (units_completed: int64)";
};

struct ReaderReset : ReaderOp {
  static constexpr auto signature = "ReaderReset(reader_handle: Ref(string)) -> ()";

  static void run(Call& c) { reader_of(c).reset(c.context()); }
};

struct ReaderResetV2 : ReaderReset {
  static constexpr auto signature = "stateful ReaderResetV2(reader_handle: resource) -> ()";
};

}  // namespace

OpTable reader_ops() {
  return table<TextLineReader, TextLineReaderV2, FixedLengthRecordReader, FixedLengthRecordReaderV2,
               TFRecordReader, TFRecordReaderV2, WholeFileReader, WholeFileReaderV2, IdentityReader,
               IdentityReaderV2, ReaderRead, ReaderReadV2, ReaderReadUpTo, ReaderReadUpToV2,
               ReaderNumRecordsProduced, ReaderNumRecordsProducedV2, ReaderNumWorkUnitsCompleted,
               ReaderNumWorkUnitsCompletedV2, ReaderReset, ReaderResetV2>;
}

}  // namespace tailrace::data
