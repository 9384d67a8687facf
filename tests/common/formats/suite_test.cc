// The checks that every format must pass. Add a row to kSamples for a new reader, and to kWritten
// for a new writer.

#include <filesystem>
#include <format>
#include <map>
#include <random>

#include "common/base/sizes.h"
#include "common/formats/writers.h"
#include "tests/common/formats/reading.h"
#include "tests/support/outputs.h"

namespace pdconv::testing::suite {
namespace {

namespace fs = std::filesystem;
using reading::Read;

// Each tensor's type, shape and bytes, by name.
using Contents = std::map<std::string, std::tuple<DType, Shape, std::string>>;

Contents ContentsOf(const Table& table) {
  Contents contents;
  for (const auto& entry : table.entries) {
    if (!entry.problem.empty()) Refuse("{}", entry.problem);
    // A damaged stride of 0 can describe terabytes, which a job would refuse.
    if (entry.tensor.byte_count() > kMiB) Refuse("too large");
    contents[entry.name] = {entry.tensor.dtype(), entry.tensor.shape(), BytesOf(entry.tensor)};
  }
  return contents;
}

// Returns nothing if the checkpoint is refused as bad input. Any other error fails the test.
std::optional<Contents> TryRead(const std::string& path) {
  try {
    return ContentsOf(Read(path).table);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kInvalid) << error.what();
    return std::nullopt;
  }
}

struct Sample {
  // The path under tests/data/formats/layer. It is empty for a sample that pdconv writes itself.
  std::string path;
  std::string format;
  Layout layout = Layout::kPaddle;
  uint64_t max_shard_bytes = 0;
};

const std::vector<Sample> kSamples = {
    {"zip.pt", "torch-zip", Layout::kTorch},
    {"deflated.pt", "torch-zip", Layout::kTorch},
    {"module.pt", "torch-zip", Layout::kTorch},
    {"legacy.pt", "torch-legacy", Layout::kTorch},
    {"plain.safetensors", "safetensors", Layout::kTorch},
    {"dcp", "torch-dcp", Layout::kTorch},
    {"binary.t7", "torch7", Layout::kTorch},
    {"short_long.t7", "torch7", Layout::kTorch},
    {"ascii.t7", "torch7-ascii", Layout::kTorch},
    {"protocol2.pdparams", "pdparams"},
    {"protocol3.pdparams", "pdparams"},
    {"protocol4.pdparams", "pdparams"},
    {"nested.pdparams", "pdparams"},
    {"dense.pdparams", "pdparams"},
    {"fortran.pdparams", "pdparams"},
    {"sliced.pdparams", "pdparams"},
    {"fluid", "fluid"},
    {"pir", "pdiparams"},
    {"pdmodel", "pdiparams"},
    {"v1", "v1"},
    {"v2.tar", "v2-tar"},
    {"v2.tar.gz", "v2-tar"},
};

// Files of PyTorch's less common formats. They hold other tensors than the samples above, so they
// get only the tests of damage.
const std::vector<Sample> kOtherSamples = {
    {"../../torch/script.pt"}, {"../../torch/tar.pt"}, {"../../torch/plain.pkl"}};

const std::vector<Sample> kWritten = {
    {.format = "pdparams"},    {.format = "pdparams", .max_shard_bytes = 24},
    {.format = "safetensors"}, {.format = "safetensors", .max_shard_bytes = 24},
    {.format = "paddlenlp"},   {.format = "paddlenlp", .max_shard_bytes = 24},
    {.format = "fluid"},       {.format = "v1"},
    {.format = "v2-tar"},
};

void PrintTo(const Sample& sample, std::ostream* out) { *out << sample.format; }

std::string NameOfSample(const ::testing::TestParamInfo<Sample>& info) {
  std::string name = info.param.path.empty() ? info.param.format : BaseName(info.param.path);
  std::ranges::replace_if(name, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name + (info.param.max_shard_bytes != 0 ? "_sharded" : "");
}

const Tensor& Weight() {
  static const Tensor weight = Counting({2, 3}, 101);
  return weight;
}

// Puts the sample at path_, whose name does not reveal its format.
class WithSample : public ::testing::TestWithParam<Sample> {
 protected:
  std::string Save(Table& table, const std::string& name) const {
    Inputs inputs;
    const WriteOptions options = {GetParam().format, GetParam().max_shard_bytes};
    return WriteOutput(LayOut(table, options, inputs), folder_, name);
  }

  void SetUp() override {
    if (GetParam().path.empty()) {
      Table table = {Layout::kPaddle, {{"weight", Weight()}, {"bias", Counting({2}, 201)}}};
      Save(table, "sample");
    } else {
      // Only its extension shows that a dict of bare arrays is Paddle's.
      if (GetParam().path == "fortran.pdparams") path_ += ".pdparams";
      fs::copy(SourcePath("tests/data/formats/layer/" + GetParam().path), path_);
    }
  }

  // Calls `damage` for each file of the sample. It is given the file's bytes, and a function that
  // replaces them with other bytes and then reads the sample.
  template <typename Damage>
  void ForEachFile(const Damage& damage) const {
    for (const std::string& name : folder_.Contents()) {
      if (fs::is_directory(folder_ / name)) continue;
      SCOPED_TRACE(name);
      const std::string whole = ReadFile(folder_ / name);
      damage(whole, [&](const std::string& bytes) {
        // Removing the file first is faster, as ext4 syncs one that is truncated and rewritten.
        fs::remove(folder_ / name);
        folder_.Write(name, bytes);
        return TryRead(path_);
      });
      folder_.Write(name, whole);
    }
  }

  TempFolder folder_;
  std::string path_ = folder_ / "sample";
};

using FormatSuite = WithSample;
using DamageSuite = WithSample;

TEST_P(FormatSuite, GivesTheSavedValues) {
  const Checkpoint checkpoint = Read(path_);
  if (!GetParam().path.empty()) {
    EXPECT_EQ(checkpoint.format, GetParam().format);
  }
  EXPECT_EQ(checkpoint.table.layout, GetParam().layout);
  const bool has_keys = GetParam().path != "pir";
  const Shape shape = GetParam().format == "v1" ? Shape{6} : Shape{2, 3};
  const Contents expected = {
      {has_keys ? "weight" : "fc_0.w_0", {DType::kFloat32, shape, BytesOf(Weight())}},
      {has_keys ? "bias" : "fc_0.b_0", {DType::kFloat32, {2}, BytesOf(Counting({2}, 201))}}};
  EXPECT_EQ(ContentsOf(checkpoint.table), expected);
}

TEST_P(DamageSuite, EveryTruncationIsRefusedOrLosesNothing) {
  const Contents intact = ContentsOf(Read(path_).table);
  size_t refusals = 0;
  ForEachFile([&](const std::string& whole, const auto& read_with) {
    for (size_t length = 0; length < whole.size(); ++length) {
      const std::optional<Contents> contents = read_with(whole.substr(0, length));
      refusals += contents ? 0 : 1;
      ASSERT_EQ(contents.value_or(intact), intact) << "cut at " << length;
    }
  });
  EXPECT_GT(refusals, 0);
}

TEST_P(FormatSuite, APayloadOfTheWrongSizeIsRefused) {
  // These are the bytes of the weight's last value in binary, in protocol 2's UTF-8, and as text.
  const std::vector<std::string> spellings = {BytesOf(Counting({1}, 106)),
                                              std::string("\0\0\xc3\x94\x42", 5), " 106"};
  size_t payloads = 0;
  ForEachFile([&](const std::string& whole, const auto& read_with) {
    for (const std::string& element : spellings) {
      const size_t at = whole.find(element);
      if (at == std::string::npos) continue;
      ++payloads;
      EXPECT_FALSE(read_with(std::string(whole).erase(at, element.size())));
      EXPECT_FALSE(read_with(std::string(whole).insert(at, element)));
    }
  });
  const bool is_compressed = GetParam().path == "deflated.pt" || GetParam().path == "v2.tar.gz";
  EXPECT_EQ(payloads, is_compressed ? 0 : 1);
}

// Changing bytes makes sizes, counts and offsets wrong. Every byte of a small file is changed in
// turn, and a random sample of the bytes of a larger one.
TEST_P(DamageSuite, AnyChangedByteIsAtWorstRefused) {
  std::mt19937 random(1);
  size_t refusals = 0;
  ForEachFile([&](const std::string& whole, const auto& read_with) {
    const size_t end = whole.find_last_not_of('\0') + 1;
    for (size_t at = 0; at < end; at += 1 + random() % (1 + end / 512)) {
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] + std::array{1, -1, 0x7f, 0x80}[random() % 4]);
      SCOPED_TRACE(at);
      refusals += read_with(changed) ? 0 : 1;
    }
  });
  EXPECT_GT(refusals, 0);
}

INSTANTIATE_TEST_SUITE_P(Theirs, FormatSuite, ::testing::ValuesIn(kSamples), NameOfSample);
INSTANTIATE_TEST_SUITE_P(Ours, FormatSuite, ::testing::ValuesIn(kWritten), NameOfSample);
INSTANTIATE_TEST_SUITE_P(Theirs, DamageSuite, ::testing::ValuesIn(kSamples), NameOfSample);
INSTANTIATE_TEST_SUITE_P(Others, DamageSuite, ::testing::ValuesIn(kOtherSamples), NameOfSample);
INSTANTIATE_TEST_SUITE_P(Ours, DamageSuite, ::testing::ValuesIn(kWritten), NameOfSample);

using WriterSuite = WithSample;

Tensor SmallValues(DType dtype, const Shape& shape) {
  std::string bytes(ElementCount(shape) * ElementBytes(dtype), '\0');
  for (size_t i = 0; i < bytes.size(); i += 2) {
    bytes[i] = static_cast<char>(dtype == DType::kBool ? 1 : i % 100);
  }
  return Tensor::Contiguous(MemorySource(bytes), dtype, shape);
}

TEST_P(WriterSuite, EveryTypeAndShapeReturnsOrIsRefused) {
  const bool float32_only = GetParam().format.starts_with('v');
  for (int code = 0; code < kDTypeCount; ++code) {
    const auto dtype = static_cast<DType>(code);
    SCOPED_TRACE(Name(dtype));
    const Table original = {Layout::kPaddle,
                            {{"scalar", SmallValues(dtype, {})},
                             {"empty", SmallValues(dtype, {0, 300})},
                             {"a/" + std::string(200, 'b'), SmallValues(dtype, {2, 1, 3})},
                             {"\"größe\"\n", SmallValues(dtype, {3, 300}).Transpose()}}};
    Table table = original;
    const bool refused = (float32_only && !IsFloating(dtype)) ||
                         (GetParam().format == "paddlenlp" && IsComplex(dtype)) ||
                         (GetParam().format == "safetensors" && dtype == DType::kComplex128);
    if (refused) {
      EXPECT_THAT([&] { Save(table, "refused"); }, IsRefused("--drop 'scalar'"));
      continue;
    }
    const Contents contents = ContentsOf(Read(Save(table, std::string(Name(dtype)))).table);
    ASSERT_EQ(contents.size(), original.entries.size());
    for (const Entry& entry : original.entries) {
      const auto& [stored, shape, bytes] = contents.at(entry.name);
      EXPECT_EQ(!std::format("{}", table.notes).contains("cannot hold"), stored == dtype);
      EXPECT_TRUE(stored == dtype || ElementBytes(stored) >= ElementBytes(dtype) || float32_only);
      EXPECT_EQ(bytes, BytesOf(entry.tensor.Cast(stored)));
      if (GetParam().format == "v1" || (float32_only && entry.name == "scalar")) continue;
      EXPECT_EQ(shape, entry.tensor.shape());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ours, WriterSuite, ::testing::ValuesIn(kWritten), NameOfSample);

}  // namespace
}  // namespace pdconv::testing::suite
