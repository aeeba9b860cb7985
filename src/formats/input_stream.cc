#include "formats/input_stream.h"

#include <algorithm>

#include "base/error.h"

namespace tailrace {
namespace {

constexpr size_t kBufferSize = size_t{256} << 10U;

}  // namespace

InputStream::InputStream(std::string path, Compression compression)
    : file_(std::move(path)), inflater_(compression) {}

bool InputStream::fill() {
  while (unread_.empty()) {
    plain_.clear();
    inflater_.read(uninflated_, plain_, kBufferSize);
    unread_ = plain_;
    if (!unread_.empty()) break;
    if (file_offset_ == file_.size()) {
      inflater_.check_complete();
      return false;
    }
    stored_.resize(std::min<uint64_t>(kBufferSize, file_.size() - file_offset_));
    file_.read(file_offset_, std::as_writable_bytes(std::span(stored_)));
    file_offset_ += stored_.size();
    uninflated_ = stored_;
  }
  return true;
}

std::string InputStream::take(uint64_t count) {
  std::string bytes;
  while (bytes.size() < count && fill()) {
    const std::string_view part = unread_.substr(0, count - bytes.size());
    bytes += part;
    unread_.remove_prefix(part.size());
  }
  return bytes;
}

std::optional<std::string> InputStream::take_line() {
  std::string line;
  bool is_ended = false;
  while (!is_ended && fill()) {
    const std::string_view part = unread_.substr(0, unread_.find('\n'));
    is_ended = part.size() < unread_.size();
    line += part;
    unread_.remove_prefix(part.size() + (is_ended ? 1 : 0));
    if (line.size() > kDecompressedLimit) {
      fail(Code::kResourceExhausted, "a line of '{}' is past the limit of 2 GB", path());
    }
  }
  std::erase(line, '\r');
  return is_ended || !line.empty() ? std::optional(std::move(line)) : std::nullopt;
}

}  // namespace tailrace
