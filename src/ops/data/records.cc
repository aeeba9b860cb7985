#include "ops/data/records.h"

#include "formats/input_stream.h"
#include "formats/records.h"

namespace tailrace::data {

Opener text_lines(Compression compression, int64_t header_lines) {
  return [=](const std::string& path) -> Records {
    return [stream = std::make_unique<InputStream>(path, compression), header_lines,
            number = int64_t{0}](Record& record) mutable {
      while (std::optional<std::string> line = stream->take_line()) {
        if (++number <= header_lines) continue;
        record = {std::move(*line), number};
        return true;
      }
      return false;
    };
  };
}

Opener tf_records(Compression compression) {
  return [=](const std::string& path) -> Records {
    return [reader = std::make_unique<RecordReader>(path, compression),
            offset = int64_t{0}](Record& record) mutable {
      constexpr int64_t kFraming = 16;  // A length and two checksums.
      std::optional<std::string> bytes = reader->next();
      if (!bytes) return false;
      record = {std::move(*bytes), offset};
      offset += kFraming + std::ssize(record.bytes);
      return true;
    };
  };
}

void FixedLayout::check() const {
  require(record_bytes > 0, "record_bytes must be greater than zero, but is {}", record_bytes);
  require(header_bytes >= 0 && footer_bytes >= 0 && hop_bytes >= 0,
          "the bytes of a header, a footer or a hop cannot be fewer than zero");
}

Opener fixed_length_records(Compression compression, FixedLayout layout) {
  layout.check();
  return [=](const std::string& path) -> Records {
    auto opened = std::make_unique<InputStream>(path, compression);
    opened->take(layout.header_bytes);
    // A record is known not to be the footer only once a footer's worth of bytes follows it.
    return [stream = std::move(opened), layout, ahead = std::string(),
            number = int64_t{0}](Record& record) mutable {
      const uint64_t wanted = static_cast<uint64_t>(layout.record_bytes) + layout.footer_bytes;
      ahead += stream->take(wanted - ahead.size());
      if (ahead.size() < wanted) {
        require(!layout.must_be_whole || std::ssize(ahead) == layout.footer_bytes,
                "between its header and footer, '{}' is no whole number of records of {} bytes",
                stream->path(), layout.record_bytes);
        return false;
      }
      record = {ahead.substr(0, layout.record_bytes), number++};
      const uint64_t hop = layout.hop_bytes > 0 ? layout.hop_bytes : layout.record_bytes;
      if (hop > wanted) stream->take(hop - wanted);
      ahead.erase(0, hop);
      return true;
    };
  };
}

}  // namespace tailrace::data
