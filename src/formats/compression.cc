#include "formats/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace tailrace {
namespace {

constexpr size_t kFitsInt = size_t{1} << 30U;
constexpr size_t kChunk = size_t{16} << 10U;

int window_bits(Compression compression) {
  return compression == Compression::kGzip ? MAX_WBITS + 16 : MAX_WBITS;
}

template <int (*kEnd)(z_stream*)>
void destroy(z_stream* stream) {
  kEnd(stream);
  delete stream;
}

// One call of deflate or inflate, which moves bytes from the front of `input` to `output`.
int step(int (*code)(z_stream*, int), z_stream& stream, int flush, std::string_view& input,
         std::string& output, size_t limit) {
  std::array<char, kChunk> chunk;
  const size_t offered = std::min(input.size(), kFitsInt);
  const size_t room = std::min(limit, kChunk);
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = offered;
  stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
  stream.avail_out = room;
  const int status = code(&stream, offered == input.size() ? flush : Z_NO_FLUSH);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  input.remove_prefix(offered - stream.avail_in);
  output.append(chunk.data(), room - stream.avail_out);
  return status;
}

}  // namespace

Compression parse_compression(std::string_view name) {
  if (name == "ZLIB") return Compression::kZlib;
  if (name == "GZIP") return Compression::kGzip;
  require(name.empty(), "compression_type must be '', 'ZLIB' or 'GZIP', not '{}'", name);
  return Compression::kNone;
}

Deflater::Deflater(Compression compression) : stream_(nullptr, destroy<deflateEnd>) {
  if (compression == Compression::kNone) return;
  stream_.reset(new z_stream{});
  if (deflateInit2(stream_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits(compression),
                   MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

void Deflater::write(std::string_view input, std::string& output, bool is_last) {
  if (!stream_) {
    output += input;
    return;
  }
  for (int status = Z_OK; status == Z_OK && (is_last || !input.empty());) {
    status = step(deflate, *stream_, is_last ? Z_FINISH : Z_NO_FLUSH, input, output, kChunk);
  }
}

Inflater::Inflater(Compression compression) : stream_(nullptr, destroy<inflateEnd>) {
  if (compression == Compression::kNone) return;
  stream_.reset(new z_stream{});
  if (inflateInit2(stream_.get(), window_bits(compression)) != Z_OK) throw std::bad_alloc();
}

void Inflater::read(std::string_view& input, std::string& output, size_t limit) {
  if (!stream_) {
    output += input.substr(0, limit);
    input.remove_prefix(std::min(limit, input.size()));
    return;
  }
  const size_t start = output.size();
  while (output.size() - start < limit && (is_inside_stream_ || !input.empty())) {
    const int status =
        step(inflate, *stream_, Z_NO_FLUSH, input, output, limit - (output.size() - start));
    if (status == Z_BUF_ERROR) return;
    if (status != Z_OK && status != Z_STREAM_END) {
      fail(Code::kDataLoss, "cannot decompress the data: {}",
           stream_->msg != nullptr ? stream_->msg : zError(status));
    }
    is_inside_stream_ = status == Z_OK;
    if (status == Z_STREAM_END) inflateReset(stream_.get());
  }
}

void Inflater::check_complete() const {
  if (is_inside_stream_) fail(Code::kDataLoss, "the compressed data is truncated");
}

std::string compress(std::string_view bytes, Compression compression) {
  std::string output;
  Deflater(compression).write(bytes, output, true);
  return output;
}

std::string decompress(std::string_view bytes, Compression compression) {
  Inflater inflater(compression);
  std::string output;
  inflater.read(bytes, output, kDecompressedLimit + 1);
  if (output.size() > kDecompressedLimit) {
    fail(Code::kResourceExhausted, "the data decompresses to more than {} bytes",
         kDecompressedLimit);
  }
  inflater.check_complete();
  return output;
}

}  // namespace tailrace
