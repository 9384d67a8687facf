#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <numeric>
#include <random>

#include "common/formats/writers.h"
#include "common/job/jobs.h"
#include "common/job/verify/gather.h"
#include "common/job/verify/scalars.h"
#include "common/mapping/edit/edits.h"
#include "tests/common/mapping/mapped.h"
#include "tests/support/outputs.h"

namespace pdconv::testing {
namespace {

std::string RandomBytes(std::mt19937_64& random, size_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

// Sparse bits make ties. Small integers, and exponents near 1, give values that narrow types hold.
uint64_t RandomElement(std::mt19937_64& random, DType dtype, int trial) {
  if (trial == 0 || ElementBytes(dtype) == 1) return trial;
  uint64_t bits = random();
  for (int mask = 0; mask < trial % 2 * 2; ++mask) bits &= random();
  if (trial % 4 == 3) return bits;
  if (dtype == DType::kFloat32) return bits % (1 << 28) + 0x32000000;
  if (dtype == DType::kFloat64) return (bits >> 7) + (0x3e4ULL << 52);
  return IsFloating(dtype) ? bits : bits >> random() % 64;
}

// Casts all the elements in one call, so that the kernel's vector code runs.
void ExpectTheSameCasts(const ElementOp& op, const std::vector<std::byte>& elements) {
  const int64_t count = std::ssize(elements) / ElementBytes(op.from);
  std::vector<std::byte> kernel(count * ElementBytes(op.to));
  std::vector<std::byte> scalar(kernel.size());
  Apply(op, elements.data(), kernel.data(), count);
  verify::ApplyScalar(op, elements.data(), scalar.data(), count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t at = i * ElementBytes(op.to);
    ASSERT_TRUE(verify::EqualButForNaNs(op.to, &kernel[at], &scalar[at]))
        << Name(op.from) << " "
        << verify::FormatElement(op.from, &elements[i * ElementBytes(op.from)]) << " to "
        << Name(op.to);
  }
}

// The kernels and the verification are written apart, so each is the other's oracle.
TEST(VerifyScalars, CastAsTheKernelsDo) {
  std::mt19937_64 random(1);
  for (int from = 0; from <= static_cast<int>(DType::kFloat64); ++from) {
    for (const DType to : {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64,
                           DType::kInt32, DType::kUInt64, DType::kBool}) {
      const ElementOp op{ElementOp::Kind::kCast, static_cast<DType>(from), to};
      if (op.from == to) continue;
      // The kernel refuses a value that the new type cannot hold.
      std::vector<std::byte> accepted;
      for (int trial = 0; trial < 400; ++trial) {
        const uint64_t bits = RandomElement(random, op.from, trial);
        const auto* in = reinterpret_cast<const std::byte*>(&bits);
        std::byte kernel[8] = {};
        try {
          Apply(op, in, kernel, 1);
        } catch (const Error&) {
          continue;
        }
        accepted.insert(accepted.end(), in, in + ElementBytes(op.from));
      }
      // Few random floats are whole numbers, but zero or one always is.
      ASSERT_GE(std::ssize(accepted) / ElementBytes(op.from), IsFloating(to) ? 20 : 1)
          << Name(op.from) << " to " << Name(to);
      ExpectTheSameCasts(op, accepted);
    }
  }
}

Tensor RandomView(std::mt19937_64& random, const Tensor& tensor) {
  const int axis = static_cast<int>(random() % tensor.rank());
  const int64_t size = tensor.shape()[axis];
  std::vector<int> order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  switch (random() % 6) {
    case 0:
      return tensor.Slice(axis, size / 3, size, 1 + static_cast<int64_t>(random() % 2));
    case 1:
      return Tensor::Concat({tensor, tensor.Slice(axis, 0, 1)}, axis);
    case 2:
      return tensor.Reshape({tensor.element_count() / size, size});
    case 3:
      return IsComplex(tensor.dtype()) ? tensor.Conjugate() : tensor.Negate().SwapBytes();
    default:
      return tensor.Permute(order);
  }
}

TEST(VerifyGather, ReadsAnyViewAsTheKernelsDo) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const DType dtype = std::array{DType::kInt8, DType::kFloat16, DType::kFloat32, DType::kInt64,
                                   DType::kComplex128}[trial % 5];
    const Shape shape = trial < 5 ? Shape{150, 2, 700} : Shape{1 + trial % 7, 5, 2 + trial % 11};
    Tensor tensor = Tensor::Contiguous(
        MemorySource(RandomBytes(random, ElementCount(shape) * ElementBytes(dtype))), dtype, shape);
    for (int step = 0; step < 4; ++step) tensor = RandomView(random, tensor);
    std::string gathered(tensor.byte_count(), '\0');
    verify::Gatherer().Gather(tensor, Box::Whole(tensor.shape()),
                              reinterpret_cast<std::byte*>(gathered.data()));
    ASSERT_TRUE(gathered == BytesOf(tensor)) << "trial " << trial;
  }
}

class VerifyJob : public ::testing::Test {
 protected:
  std::string Save(const std::string& name, Table table, const std::string& format) {
    Inputs inputs;
    return WriteOutput(LayOut(table, {.format = format}, inputs), folder_, name);
  }

  void ConvertFrom(Table table) {
    request_.set_input(Save("in", std::move(table), "safetensors"));
    request_.set_output(folder_ / "out");
    if (request_.format().empty()) request_.set_format("pdparams");
    if (!request_.mapping().has_recipe_file()) request_.mutable_mapping()->add_transpose("*");
    Convert(request_, context_);
    request_.clear_format();
  }

  // Flips a low bit of the element that has this value.
  void Damage(float value, const std::string& file = "out") {
    std::string bytes = ReadFile(folder_ / file);
    bytes.at(bytes.find(std::string(reinterpret_cast<const char*>(&value), sizeof value))) ^= 1;
    folder_.Write(file, bytes);
  }

  std::vector<std::string> Differences() {
    const v1::Report report = Verify(request_, context_);
    std::vector<std::string> lines;
    for (const v1::Difference& each : report.differences()) {
      lines.push_back(each.tensor() + ": " + each.description());
    }
    EXPECT_EQ(report.difference_count(), lines.size());
    return lines;
  }

  TempFolder folder_;
  Runtime runtime_{{.memory = kGiB}};
  Cancellation cancellation_;
  JobContext context_{runtime_, {}, cancellation_};
  v1::Conversion request_;
};

TEST_F(VerifyJob, TellsEveryFormatByContent) {
  for (const std::string format : {"pdparams", "safetensors", "fluid", "v1", "v2-tar", "shards"}) {
    SCOPED_TRACE(format);
    std::filesystem::remove_all(folder_ / "out");
    request_.Clear();
    request_.set_format(format == "shards" ? "safetensors" : format);
    if (format == "shards") request_.set_max_shard_size(32);
    ConvertFrom(TableOf({{"scalar", {}}, {"w", {2, 3}}, {"b", {3}}, {"empty", {0}}}));
    EXPECT_THAT(Differences(), ElementsAre());
    if (format == "shards") continue;
    Damage(104, format == "fluid" || format == "v1" ? "out/w" : "out");
    EXPECT_THAT(Differences(),
                ElementsAre("w: element [1, 1] is 104.000008 (0x42d00001), not 104 (0x42d00000)"));
  }
}

TEST_F(VerifyJob, FindsTheFirstDifferenceAcrossTiles) {
  ConvertFrom(TableOf({{"w", {3001, 2100}}}));
  EXPECT_THAT(Differences(), ElementsAre());
  Damage(3001 * 2100 - 1);
  EXPECT_THAT(Differences(), ElementsAre(HasSubstr("element [2099, 3000] ")));
  // The difference that comes later in the tensor is in the tile that is compared first.
  Damage(5 * 2100 + 9);
  Damage(2999 * 2100 + 8);
  EXPECT_THAT(Differences(), ElementsAre(HasSubstr("element [8, 2999] ")));
}

TEST_F(VerifyJob, SeesThroughJoinsAndReshapes) {
  v1::TextFile& recipe = *request_.mutable_mapping()->mutable_recipe_file();
  recipe.set_path("r.yaml");
  recipe.set_content("steps: [{match: a, concat: {with: b}, transpose: true, reshape: [2, 6]}]");
  ConvertFrom(TableOf({{"a", {2, 3}}, {"b", {2, 3}}}));
  EXPECT_THAT(Differences(), ElementsAre());
  Damage(101);
  EXPECT_THAT(Differences(), ElementsAre(HasSubstr("element [1, 0] ")));
}

TEST_F(VerifyJob, ReportsMissingExtraAndMisshapenTensors) {
  ConvertFrom(TableOf({{"w", {2, 3}}, {"gone", {1}}, {"half", {2}}}));
  Table other = TableOf({{"w", {2, 3}}, {"new", {1}}, {"half", {2}}});
  CastEntry(other.entries[2], DType::kFloat16);
  Save("out", other, "pdparams");
  EXPECT_THAT(
      Differences(),
      ElementsAre("w: its shape is [2, 3], not [3, 2]", "gone: the output lacks it",
                  "half: its dtype is float16, not float32", "new: only the output has it"));
}

TEST_F(VerifyJob, LetsOnlyACastChangeTheBitsOfANaN) {
  const auto holding = [](DType dtype, auto bits) {
    return Table{.entries = {{"x", TensorOf(dtype, {1}, std::vector{bits})}}};
  };
  request_.set_input(Save("in", holding(DType::kFloat32, 0x7fc00001), "safetensors"));
  request_.set_output(Save("out", holding(DType::kFloat32, 0x7fc00002), "pdparams"));
  EXPECT_THAT(Differences(), ElementsAre(HasSubstr("nan (0x7fc00002)")));
  request_.set_dtype("float16");
  Save("out", holding(DType::kFloat16, uint16_t{0xfe01}), "pdparams");
  EXPECT_THAT(Differences(), ElementsAre());
  Save("out", holding(DType::kFloat16, uint16_t{0x7c00}), "pdparams");
  EXPECT_THAT(Differences(), ElementsAre(HasSubstr("is inf")));
}

TEST_F(VerifyJob, UnpacksEncodedPayloads) {
  request_.set_input(SourcePath("tests/data/formats/layer/deflated.pt"));
  request_.set_output(folder_ / "out.pdparams");
  request_.mutable_mapping()->set_recipe("identity");
  Convert(request_, context_);
  bool decoded = false;
  context_.on_progress = [&](const v1::Progress& progress) {
    decoded |= progress.phase() == v1::Progress::DECODING;
  };
  EXPECT_THAT(Differences(), ElementsAre());
  EXPECT_TRUE(decoded);
}

TEST_F(VerifyJob, NeedsOnlyToReadTheOutput) {
  ConvertFrom(TableOf({{"w", {2, 3}}}));
  context_.files = FileSystem({{folder_.path(), false}});
  EXPECT_THAT(Differences(), ElementsAre());
  Cancellation stopped;
  stopped.Cancel();
  EXPECT_THAT([&] { Verify(request_, {runtime_, {}, stopped}); },
              FailsWith(ErrorKind::kCancelled, ""));
}

using EmittedMap = VerifyJob;

TEST_F(EmittedMap, IsWrittenByADryRunAndReplacesNothingUnasked) {
  request_.set_input(Save("in", TableOf({{"w", {2, 2}}}), "safetensors"));
  request_.set_output(folder_ / "out.pdparams");
  request_.mutable_mapping()->add_transpose("w");
  const auto convert_to = [&](const std::string& name) {
    request_.set_emit_map(folder_ / name);
    Convert(request_, context_);
  };
  folder_.Write("notes", "mine");
  EXPECT_THAT([&] { convert_to("notes"); }, IsRefused("--overwrite"));
  EXPECT_THAT([&] { convert_to("in"); }, IsRefused("is the input"));
  EXPECT_THAT([&] { convert_to("out.pdparams"); }, FailsWith(ErrorKind::kUsage, "overlaps"));
  request_.set_emit_map(folder_ / "map");
  DryRun(request_, context_, [](const v1::Listing&) {});
  EXPECT_THAT(folder_.Contents(), ElementsAre("in", "map", "notes"));
  EXPECT_THAT(ReadFile(folder_ / "map"), HasSubstr("\nw\tw\t[2, 2]\tT\n"));
  convert_to("map");
  EXPECT_THAT(folder_.Contents(), ElementsAre("in", "map", "notes", "out.pdparams"));
}

}  // namespace
}  // namespace pdconv::testing
