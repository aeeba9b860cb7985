#include <sstream>

#include "formats/bytes.h"
#include "formats/image.h"
#include "formats/npy.h"
#include "formats/records.h"
#include "formats/wav.h"
#include "support/errors.h"
#include "support/identical.h"
#include "support/temporary_folder.h"

namespace tailrace {
namespace {

std::string fixture(const std::string& name) { return read_file("data/formats/" + name); }

// The picture that make_fixtures.py encodes.
Tensor picture(int channels) {
  Tensor image(kUInt8, {35, 21, channels});
  for (int i = 0; i < image.size(); ++i) {
    const int c = i % channels;
    image.data<uint8_t>()[i] = (i / channels / 21 * 5) + (i / channels % 21 * (7 + 3 * c)) + c * 60;
  }
  return image;
}

JpegDecoding jpeg_options(std::istream& words) {
  JpegDecoding options;
  std::string key;
  words >> key;
  options.fancy_upscaling = key != "fancy_upscaling";
  options.try_recover_truncated = key == "try_recover_truncated";
  if (key == "ratio") words >> options.ratio;
  if (key == "dct_method") words >> options.dct_method;
  if (key == "acceptable_fraction") words >> options.acceptable_fraction;
  if (key == "crop_window") {
    for (int& number : options.crop_window.emplace()) words >> number;
  }
  return options;
}

// Runs the left side of a line of images.txt.
Tensor call(const std::string& line) {
  std::istringstream words(line);
  std::string op;
  std::string name;
  words >> op >> name;
  if (op == "jpeg") return decode_jpeg(fixture(name), jpeg_options(words));
  int channels = 0;
  bool flag = false;
  std::string dtype;
  if (op == "image") {
    words >> channels >> dtype >> flag;
    return decode_image(fixture(name), {channels, parse_dtype(dtype), flag});
  }
  words >> channels >> flag;
  return Tensor::scalar(encode_jpeg(picture(channels), {.progressive = flag,
                                                        .optimize_size = flag,
                                                        .chroma_downsampling = !flag,
                                                        .xmp_metadata = flag ? "x" : ""}));
}

std::string answer(const std::string& line) {
  try {
    const Tensor result = call(line);
    uint32_t checksum = 0;
    for (const unsigned char byte :
         result.dtype() == kString ? result.item<String>().view() : as_text(result.bytes())) {
      checksum = (checksum * 31) + byte;
    }
    return fmt::format("{}{} {}", result.dtype(), result.shape(), checksum);
  } catch (const Error& error) {
    return error.code() == Code::kInvalidArgument ? "error" : error.what();
  }
}

TEST(Images, AgreeWithTensorFlowInSilence) {
  testing::internal::CaptureStderr();
  std::istringstream lines(fixture("images.txt"));
  for (std::string line; std::getline(lines, line);) {
    EXPECT_EQ(answer(line), line.substr(line.find("=> ") + 3)) << line;
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(jpeg_shape(fixture("cmyk.jpg")), (Shape{35, 21, 4}));
}

TEST(Images, SurvivePng) {
  for (int channels = 1; channels <= 4; ++channels) {
    for (const DType dtype : {kUInt8, kUInt16}) {
      const Tensor image = picture(channels).cast(dtype);
      EXPECT_TRUE(same(decode_png(encode_png(image), 0, dtype), image));
    }
  }
}

TEST(Images, RecoveryEndsWhereverAJpegBreaksOff) {
  const std::string bytes = fixture("rgb.jpg");
  const std::string cut = bytes.substr(0, bytes.size() - 60) + "\xFF";
  EXPECT_EQ(decode_jpeg(cut, {.try_recover_truncated = true}).shape(), (Shape{35, 21, 3}));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "no image",
                    [] { decode_jpeg("\xFF\xD8\xFF", {.try_recover_truncated = true}); }));
}

TEST(Images, AreRefusedPastTheLimit) {
  std::string bytes = fixture("rgb.jpg");
  bytes.replace(bytes.find("\xFF\xC0") + 5, 4, "\xF0\xF0\xF0\xF0");
  EXPECT_TRUE(fails(Code::kInvalidArgument, "too large", [&] { decode_image(bytes); }));
}

TEST(Npy, ReadsWhatNumPyWrote) {
  const NamedArrays numbers = decode_npz(fixture("numbers.npz"));
  EXPECT_EQ(numbers.size(), 27U);
  for (const auto& [name, array] : numbers) {
    EXPECT_EQ(to_string(array.cast(kInt32)), "int32[2,3] {0, 1, 2, 3, 4, 5}") << name;
  }
  const Tensor words = Tensor::vector<String>({"", std::string("a\0b", 3), "größe"});
  for (const auto& [name, array] : decode_npz(fixture("words.npz"))) {
    EXPECT_TRUE(same(array, words)) << name;
  }
  EXPECT_EQ(to_string(decode_npy(fixture("version3.npy"))), "float32[2] {1.5, -2}");
  EXPECT_TRUE(fails(Code::kInvalidArgument, "pickled", [] { decode_npy(fixture("objects.npy")); }));
}

TEST(Npy, WritesWhatNumPyWould) {
  EXPECT_EQ(encode_npy(Tensor::vector<float>({1.5, -2}).cast(kBFloat16)), fixture("version1.npy"));
  const NamedArrays arrays{{"größe/x:0", Tensor::scalar("text")}, {"none", Tensor(kBool, {0, 2})}};
  const NamedArrays back = decode_npz(encode_npz(arrays));
  ASSERT_EQ(back.size(), arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    EXPECT_EQ(back[i].first, arrays[i].first);
    EXPECT_TRUE(same(back[i].second, arrays[i].second));
  }
  EXPECT_TRUE(decode_npz(encode_npz({})).empty());
}

TEST(Wav, AgreesWithTensorFlow) {
  const std::string bytes = fixture("stereo.wav");
  EXPECT_EQ(encode_wav({Tensor::of<float>({3, 2}, {0, 0.5, -1, 1, 0.25, -2}), 8000}), bytes);
  EXPECT_EQ(to_string(decode_wav(bytes, 1, 4).samples), "float32[4,1] {0, -1, 0.25, 0}");
  EXPECT_EQ(to_string(decode_wav(bytes, 3, 1).samples), "float32[1,3] {0, 0.5, 0.5}");
  const std::string tagged = std::string(bytes).insert(36, std::string("LIST\1\0\0\0x\0", 10));
  EXPECT_TRUE(same(decode_wav(tagged).samples, decode_wav(bytes).samples));
}

std::vector<std::string> records_in(const std::string& path, Compression compression) {
  RecordReader reader(path, compression);
  std::vector<std::string> records;
  while (const auto record = reader.next()) records.push_back(*record);
  return records;
}

TEST(Records, AreReadAndWrittenInEveryCompression) {
  const TemporaryFolder folder;
  for (const auto& [name, compression] :
       {std::pair{"plain", Compression::kNone}, std::pair{"zlib", Compression::kZlib},
        std::pair{"gzip", Compression::kGzip}}) {
    std::vector<std::string> records{"first", "", std::string(300, 'x')};
    EXPECT_EQ(records_in(fmt::format("data/formats/{}.tfrecord", name), compression), records);
    records.emplace_back(700'000, 'y');
    RecordWriter writer(folder / name, compression);
    for (const std::string& record : records) writer.write(record);
    writer.commit();
    EXPECT_EQ(records_in(folder / name, compression), records);
    EXPECT_EQ(decompress(compress(records.back(), compression), compression), records.back());

    const std::string bytes = read_file(folder / name);
    write_file(folder / "cut", bytes.substr(0, bytes.size() - 1));
    EXPECT_TRUE(fails(Code::kDataLoss, "truncated",
                      [&, as = compression] { records_in(folder / "cut", as); }));
  }
}

TEST(Codecs, AnswerDamageWithAnErrorOrAResult) {
  const auto damage = [](const std::string& name, FunctionRef<void(std::string_view)> decode) {
    const std::string bytes = fixture(name);
    int refusals = 0;
    for (size_t i = 0; i < bytes.size(); i += 1 + (i / 64)) {
      std::string flipped = bytes;
      flipped[i] ^= 4;
      for (const std::string& damaged : {flipped, bytes.substr(0, i)}) {
        refusals += fails(Code::kInvalidArgument, "", [&] { decode(damaged); }) ? 1 : 0;
      }
    }
    EXPECT_GT(refusals, 20) << name;
  };
  for (const char* name : {"progressive.jpg", "palette.png", "animated.gif", "rgb.bmp"}) {
    damage(name, [](std::string_view bytes) { decode_image(bytes); });
  }
  damage("version1.npy", [](std::string_view bytes) { decode_npy(bytes); });
  damage("words.npz", [](std::string_view bytes) { decode_npz(bytes); });
  damage("stereo.wav", [](std::string_view bytes) { decode_wav(bytes); });
}

}  // namespace
}  // namespace tailrace
