#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace tailrace {

enum class Compression : std::uint8_t { kNone, kZlib, kGzip };

/// From an op's compression_type: "", "ZLIB" or "GZIP". Otherwise throws INVALID_ARGUMENT.
Compression parse_compression(std::string_view name);

/// decompress() throws RESOURCE_EXHAUSTED for a result larger than this.
inline constexpr std::size_t kDecompressedLimit = std::size_t{1} << 31U;

std::string compress(std::string_view bytes, Compression compression);
/// Throws DATA_LOSS if the bytes are damaged or truncated.
std::string decompress(std::string_view bytes, Compression compression);

/// Compresses a stream piece by piece. With kNone it copies.
class Deflater {
 public:
  explicit Deflater(Compression compression);

  /// Appends to `output` whatever is ready, which after the last piece is everything.
  void write(std::string_view input, std::string& output, bool is_last);

 private:
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
};

/// Decompresses a stream, or several in a row, piece by piece. With kNone it copies.
class Inflater {
 public:
  explicit Inflater(Compression compression);

  /// Takes bytes from the front of `input` and appends up to `limit` to `output`. Appends nothing
  /// only when it needs more input. Throws DATA_LOSS if the input is damaged.
  void read(std::string_view& input, std::string& output, std::size_t limit);
  /// Throws DATA_LOSS if the input so far stops inside a stream.
  void check_complete() const;

 private:
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  bool is_inside_stream_ = false;
};

}  // namespace tailrace
