// Strings to bucket numbers. Trained models depend on the very hash of each op.

#include <farmhash.h>
#include <highwayhash/c_bindings.h>

#include "ops/string/text.h"

namespace tailrace {
namespace {

struct StringToHashBucket : EachString {
  static constexpr auto signature =
      "StringToHashBucket(string_tensor: string) -> (output: int64); num_buckets: int >= 1";
  uint64_t buckets = attr<int64_t>("num_buckets");

  int64_t bucket(uint64_t hash) const { return static_cast<int64_t>(hash % buckets); }
  void run(Call& c) const {
    map(c, [&](std::string_view text) { return bucket(murmur_hash(text)); });
  }
};

struct StringToHashBucketFast : StringToHashBucket {
  static constexpr auto signature =
      "StringToHashBucketFast(input: string) -> (output: int64); num_buckets: int >= 1";

  void run(Call& c) const {
    map(c, [&](std::string_view text) {
      return bucket(util::Fingerprint64(text.data(), text.size()));
    });
  }
};

struct StringToHashBucketStrong : StringToHashBucket {
  static constexpr auto signature =
      "StringToHashBucketStrong(input: string) -> (output: int64); num_buckets: int >= 1; "
      "key: list(int)";
  Ints key = attr<Ints>("key");

  void check() const { require(key.size() == 2, "key must have 2 elements, not {}", key.size()); }
  void run(Call& c) const {
    const auto* words = reinterpret_cast<const uint64_t*>(key.data());
    map(c,
        [&](std::string_view text) { return bucket(SipHashC(words, text.data(), text.size())); });
  }
};

}  // namespace

OpTable string_hash_ops() {
  return table<StringToHashBucket, StringToHashBucketFast, StringToHashBucketStrong>;
}

}  // namespace tailrace
