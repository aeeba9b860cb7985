// The file formats other than models.

#include <endian.h>
#include <zlib.h>

#include <array>
#include <cstring>

#include "formats/bytes.h"
#include "formats/checkpoint.h"
#include "formats/checksum.h"
#include "formats/image.h"
#include "formats/npy.h"
#include "formats/records.h"
#include "formats/table.h"
#include "formats/wav.h"
#include "fuzz/targets.h"

namespace tailrace::fuzz {
namespace {

constexpr std::string_view kTableMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";

void add_entry(std::string& block, std::string_view key, std::string_view value) {
  for (const size_t number : {size_t{0}, key.size(), value.size()}) append_varint(block, number);
  block.append(key).append(value);
}

// With one restart point, and no compression.
std::string finished(std::string block) {
  append_number<uint32_t>(block, 0);
  append_number<uint32_t>(block, 1);
  return block + '\0';
}

// Checksums would stop nearly every change to a table. So an input is either a whole one, or just
// a block, around which the rest is built here.
std::string table_of(std::string_view input) {
  if (input.empty() || input.ends_with(kTableMagic)) return std::string(input);
  std::string table;
  const auto add_block = [&](std::string_view block) {
    std::string place;
    append_varint(place, table.size());
    append_varint(place, block.size() - 1);
    table += block;
    append_number(table, masked(crc32c(block)));
    return place;
  };
  std::string index;
  add_entry(index, "\xFF", add_block(input));
  std::string footer = add_block(finished(""));
  footer += add_block(finished(index));
  footer.resize(40);
  return table.append(footer).append(kTableMagic);
}

Inputs tables_and_blocks(const std::string& pattern) {
  Inputs inputs;
  for (const std::string& table : test_files(pattern)) {
    std::string block;
    SortedTable(scratch_file("seed", table)).scan("", [&](auto key, auto value) {
      add_entry(block, key, value);
      return true;
    });
    inputs.insert(inputs.end(), {table, finished(block)});
  }
  return inputs;
}

void read_all(const std::string& path) {
  const Checkpoint checkpoint(path);
  for (const auto& [name, entry] : checkpoint.entries()) {
    for (const SliceSpec& slice : entry.slices) checkpoint.read(name, slice);
  }
  for (const auto& [name, entry] : checkpoint.entries()) checkpoint.read(name);
}

// An input is one of two shards, and is tried in the place of each.
void run_v1(std::string_view input) {
  static const Inputs kShards = test_files("data/formats/v1-*");
  scratch_file("v1-0", table_of(input));
  const auto read_beside = [](const std::string& shard) {
    std::string pattern = scratch_file("v1-1", shard);
    pattern.back() = '?';
    read_all(pattern);
  };
  try {
    read_beside(kShards[0]);
  } catch (const Error&) {
    read_beside(kShards[1]);
  }
}

// What is not an index is tried as the data behind one.
void run_v2(std::string_view input) {
  static const Inputs kFiles = test_files("data/formats/v2.*");
  const bool is_data = input.size() == kFiles[0].size();
  scratch_file("v2.data-00000-of-00002", is_data ? input : kFiles[0]);
  scratch_file("v2.data-00001-of-00002", kFiles[1]);
  const std::string index = scratch_file("v2.index", is_data ? kFiles[2] : table_of(input));
  read_all(index.substr(0, index.rfind('.')));
}

Inputs v2_seeds() {
  Inputs inputs = tables_and_blocks("data/formats/v2.index");
  inputs.push_back(test_files("data/formats/v2.data-00000-of-00002").at(0));
  return inputs;
}

// A changed length would nearly always fail its checksum.
void mutate_records(std::string& bytes, Random& random) {
  mutate_bytes(bytes, random);
  if (bytes.size() < 12 || below(2, random) == 0) return;
  std::string checksum;
  append_number(checksum, masked(crc32c(std::string_view(bytes).substr(0, 8))));
  bytes.replace(8, 4, checksum);
}

void run_records(std::string_view input) {
  const Compression compression = input.starts_with('\x1F')   ? Compression::kGzip
                                  : input.starts_with('\x78') ? Compression::kZlib
                                                              : Compression::kNone;
  RecordReader reader(scratch_file("records", input), compression);
  while (reader.next()) {
  }
}

Inputs npy_seeds() {
  Inputs inputs = test_files("data/formats/*.np[yz]");
  for (const std::string& archive : test_files("data/formats/[nw]*.npz")) {
    for (const auto& [name, array] : decode_npz(archive)) inputs.push_back(encode_npy(array));
  }
  return inputs;
}

void run_npy(std::string_view input) {
  is_npz(input) ? static_cast<void>(decode_npz(input)) : static_cast<void>(decode_npy(input));
}

// Mends the checksums of a PNG's chunks, which would stop nearly every change.
void mutate_image(std::string& bytes, Random& random) {
  mutate_bytes(bytes, random);
  if (image_format(bytes) != ImageFormat::kPng) return;
  for (size_t at = 8; at + 12 <= bytes.size();) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at], 4);
    const size_t length = be32toh(word);
    if (length > bytes.size() - at - 12) return;
    word = htobe32(crc32_z(0, reinterpret_cast<const Bytef*>(&bytes[at + 4]), length + 4));
    std::memcpy(&bytes[at + 8 + length], &word, 4);
    at += length + 12;
  }
}

// In these two, the options follow from the input's size.
void run_image(std::string_view input) {
  constexpr std::array kChannels{0, 0, 1, 3, 4};
  constexpr std::array kTypes{DType::kUInt8, DType::kUInt16, DType::kFloat32};
  const size_t size = input.size();
  decode_image(input, {kChannels.at(size % 5), kTypes.at(size % 3), size % 2 == 0});
}

void run_wav(std::string_view input) {
  constexpr std::array kCounts{-1, -1, 0, 1, 3, 40, -1};
  decode_wav(input, kCounts.at(input.size() % 5), kCounts.at(input.size() % 7));
}

}  // namespace

std::vector<Target> format_targets() {
  return {{"checkpoint_v1", run_v1, [] { return tables_and_blocks("data/formats/v1-*"); },
           mutate_bytes},
          {"checkpoint_v2", run_v2, v2_seeds, mutate_bytes},
          {"tfrecord", run_records, [] { return test_files("data/formats/*.tfrecord"); },
           mutate_records},
          {"wav", run_wav, [] { return test_files("data/formats/*.wav"); }, mutate_bytes},
          {"npy", run_npy, npy_seeds, mutate_bytes},
          {"image", run_image, [] { return test_files("data/formats/*.[bgjp][imnp][fgp]"); },
           mutate_image}};
}

}  // namespace tailrace::fuzz
