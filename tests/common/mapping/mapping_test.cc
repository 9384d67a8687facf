// Tests of Map() as a whole: the flags, the default recipe, and the rules against guessing.
#include <re2/re2.h>

#include <format>
#include <random>

#include "common/mapping/edit/pattern.h"
#include "tests/common/mapping/mapped.h"

namespace pdconv::testing {
namespace {

Table SmallModel() {
  return TableOf({{"embed.weight", {5, 2}}, {"fc.weight", {2, 3}}, {"fc.bias", {2}}});
}

// Adds the flags that an error suggests to `options`. Where it offers a choice, --transpose wins.
void PasteFlags(const std::string& message, MappingOptions& options) {
  static const RE2 kFlag("(else )?--(transpose|keep|drop) '([^']*)'");
  re2::StringPiece rest(message);
  for (std::string other, flag, pattern;
       RE2::FindAndConsume(&rest, kFlag, &other, &flag, &pattern);) {
    if (!other.empty()) continue;
    (flag == "drop"   ? options.drop
     : flag == "keep" ? options.keep
                      : options.transpose)
        .push_back(pattern);
  }
}

TEST(Flags, KeepWinsOverTransposeWhichTouchesOnlyMatrices) {
  const Table table = Mapped(SmallModel(), {.transpose = {"*", "fc.*"}, .keep = {"*embed*"}});
  EXPECT_THAT(Listed(table), ElementsAre("embed.weight [5, 2]", "fc.weight [3, 2]", "fc.bias [2]"));
  EXPECT_THAT(ValuesAt(table, 1), ElementsAre(100, 103, 101, 104, 102, 105));
  EXPECT_EQ(table.layout, Layout::kPaddle);
  EXPECT_THAT(table.entries[2].steps, ElementsAre());
}

TEST(Flags, APatternThatDoesNothingIsAnError) {
  EXPECT_THAT(
      Refusal(SmallModel(), {.transpose = {"*"}, .keep = {"*embd*"}}),
      HasSubstr("--keep: '*embd*' matches no tensor; the nearest names are 'embed.weight'"));
  EXPECT_THAT(Refusal(SmallModel(), {.transpose = {"fc.bias"}}), HasSubstr("not 2-D"));
  EXPECT_THAT(Refusal(SmallModel(), {.drop = {"*"}}), HasSubstr("no tensor is left"));
  EXPECT_THAT([] { Mapped(SmallModel(), {.keep = {"a{"}}); },
              FailsWith(ErrorKind::kUsage, "--keep"));
}

TEST(Flags, NeverSilentlyContradictARecipe) {
  MappingOptions options = WithRecipe("steps: [{transpose: fc.weight}, {keep: embed.weight}]");
  options.transpose = {"fc.weight"};
  EXPECT_THAT(Refusal(SmallModel(), options),
              HasSubstr("'fc.weight' (after r.yaml:1 transpose): it would be transposed twice"));
  options.transpose = {"embed.weight"};
  EXPECT_THAT(Refusal(SmallModel(), options), HasSubstr("an earlier step keeps"));
  options.transpose = {};
  options.keep = {"*.weight"};
  EXPECT_THAT(Refusal(SmallModel(), options), HasSubstr("an earlier step transposed it"));
}

TEST(Flags, DTypeLeavesIntegersAndBatchNormAlone) {
  Table table = TableOf({{"bn.weight", {2}},
                         {"bn.running_mean", {2}},
                         {"bn.running_var", {2}},
                         {"norm.weight", {2}},
                         {"global_mean", {2}},
                         {"batch_norm_0.w_0", {2}}});
  table.entries.push_back({"ids", TensorOf<int64_t>(DType::kInt64, {1, 2}, {1, 2})});
  std::vector<std::string_view> dtypes;
  for (const Entry& entry : Mapped(table, {.dtype = DType::kFloat16}).entries) {
    dtypes.push_back(Name(entry.tensor.dtype()));
  }
  EXPECT_THAT(dtypes, ElementsAre("float32", "float32", "float32", "float16", "float16", "float32",
                                  "int64"));
}

TEST(DefaultRecipe, StripsWrappersAndRenamesStatistics) {
  const Table table = Mapped(TableOf({{"module._orig_mod.bn.running_mean", {1}},
                                      {"_orig_mod.module.bn.running_var", {1}},
                                      {"module.bn.num_batches_tracked", {}},
                                      {"a._orig_mod.submodule.b", {1}}}),
                             {});
  EXPECT_THAT(Listed(table), ElementsAre("bn._mean [1]", "bn._variance [1]", "a.submodule.b [1]"));
  EXPECT_THAT(Refusal(TableOf({{"module.a", {1}}, {"a", {1}}}), {}),
              HasSubstr("from 'a' and 'module.a', would both be named 'a'"));
}

TEST(DefaultRecipe, PaddleInputIsLeftAsItIs) {
  Table table = TableOf({{"module.fc.weight", {2, 3}}});
  table.layout = Layout::kPaddle;
  EXPECT_THAT(Listed(Mapped(table, {})), ElementsAre("module.fc.weight [2, 3]"));
}

TEST(DefaultRecipe, AnUnknownFamilyFallsBackUnlessPaddleNlpIsAskedFor) {
  const TempFolder folder;
  folder.Write("config.json", R"({"model_type": "novel", "limit": [0.0, Infinity]})");
  MappingOptions options{.model_folder = folder.path()};
  const Table input = TableOf({{"module.a", {1}}});
  const Table table = Mapped(input, options);
  EXPECT_THAT(Listed(table), ElementsAre("a [1]"));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("'novel'")));
  options.output_carries_config = true;
  EXPECT_THAT(Refusal(input, options), AllOf(HasSubstr("'novel'"), HasSubstr("--recipe FILE")));
  folder.Write("config.json", "{}");
  EXPECT_THAT(Refusal(input, options), HasSubstr("config.json has no model_type"));
  options.model_folder.clear();
  EXPECT_THAT(Listed(Mapped(input, options)), ElementsAre("a [1]"));
}

TEST(Identity, KeepsPyTorchsLayoutUntilEveryMatrixIsDecided) {
  Table input = TableOf({{"module.fc.weight", {2, 3}}, {"other", {2, 3}}});
  input.entries[0].layer = LayerKind::kLinear;
  const Table same = Mapped(input, {.recipe = ReadBuiltinRecipe("identity")});
  EXPECT_EQ(Listed(same), Listed(input));
  EXPECT_EQ(same.layout, Layout::kTorch);
  const Table changed =
      Mapped(input, {.recipe = ReadBuiltinRecipe("identity"), .transpose = {"other"}});
  EXPECT_THAT(Listed(changed), ElementsAre("module.fc.weight [2, 3]", "other [3, 2]"));
  EXPECT_EQ(changed.layout, Layout::kTorch);
  EXPECT_EQ(Mapped(input, {.recipe = ReadBuiltinRecipe("identity"), .transpose = {"*"}}).layout,
            Layout::kPaddle);
  EXPECT_EQ(Mapped(input, {.keep = {"*"}}).layout, Layout::kPaddle);
  EXPECT_THAT(Refusal(SmallModel(), WithRecipe("steps: [use: identity]")), HasSubstr("undecided"));
}

TEST(Layers, AClassDecidesOnlyWhatNoFlagDid) {
  Table table = TableOf({{"a", {2, 3}}, {"b", {2, 3}}, {"c", {2, 3}}});
  table.entries[0].layer = table.entries[1].layer = LayerKind::kLinear;
  table.entries[2].layer = LayerKind::kEmbedding;
  EXPECT_THAT(Listed(Mapped(table, {.keep = {"b"}})),
              ElementsAre("a [3, 2]", "b [2, 3]", "c [2, 3]"));
}

TEST(Layers, RecurrentWeightsAreKeptUnlessSpelledOut) {
  const Table table = TableOf({{"rnn.weight_ih_l0_reverse", {8, 3}},
                               {"cell.weight_hh", {8, 2}},
                               {"rnn.weight_hr_l0", {1, 2}}});
  EXPECT_THAT(Refusal(table, {}), AllOf(HasSubstr("1 matrix is"), HasSubstr("weight_hr_l0")));
  EXPECT_THAT(Listed(Mapped(table, {.transpose = {"*"}})),
              ElementsAre("rnn.weight_ih_l0_reverse [8, 3]", "cell.weight_hh [8, 2]",
                          "rnn.weight_hr_l0 [2, 1]"));
  EXPECT_EQ(Listed(Mapped(table, {.transpose = {"*_hh", "*_hr*"}}))[1], "cell.weight_hh [2, 8]");
}

TEST(Undecided, GroupsLayersAndOffersFlagsThatAreRight) {
  std::vector<std::pair<std::string, Shape>> tensors = {{"embed_tokens.weight", {5, 2}}};
  for (int i = 0; i < 48; ++i)
    tensors.push_back({std::format("layers.{}.q_proj.weight", i), {2, 2}});
  EXPECT_THAT(
      Refusal(TableOf(tensors), {}),
      AllOf(HasSubstr("49 matrices are undecided"),
            HasSubstr("\n  'layers.*.q_proj.weight' (48 tensors) [2, 2]\n"),
            HasSubstr("--transpose 'layers.*.q_proj.weight' --keep 'embed_tokens.weight'")));
}

TEST(Undecided, OffersNoSingleFlagWithoutEvidence) {
  EXPECT_THAT(Refusal(TableOf({{"0.weight", {5, 2}}, {"1.weight", {2, 2}}}), {}),
              AllOf(Not(HasSubstr("then add")),
                    HasSubstr("--transpose '0.weight' if a Linear, else --keep '0.weight'")));
  // The bias shows that fc.weight is stored as [in, out], so the square matrix may be as well.
  EXPECT_THAT(Refusal(TableOf({{"fc.weight", {2, 6}},
                               {"fc.bias", {6}},
                               {"proj.weight", {2, 2}},
                               {"proj.bias", {2}}}),
                      {}),
              AllOf(HasSubstr("then add:\n  --keep 'fc.weight'\n"),
                    HasSubstr("'proj.weight' if a Linear")));
}

TEST(Undecided, PastedFlagsDecideExactlyWhatWasOpen) {
  const std::vector<std::string> words = {"0",  "1",   "12", "fc",     "embed",
                                          "a*", "{b}", "-c", "regex:", "\\"};
  std::mt19937 random(1);
  const auto word = [&] { return words[random() % words.size()]; };
  for (int round = 0; round < 100; ++round) {
    std::map<std::string, Shape> tensors;
    while (tensors.size() < 30) {
      tensors[word() + "." + word() + (random() % 2 == 0 ? "" : "." + word()) + ".weight"] = {2, 3};
    }
    const Table input = TableOf({tensors.begin(), tensors.end()});
    const size_t kept = random() % 15;
    const size_t transposed = 15 + random() % 15;
    MappingOptions options{.transpose = {Pattern::Exactly(input.entries[transposed].name)},
                           .keep = {Pattern::Exactly(input.entries[kept].name)}};
    PasteFlags(Refusal(input, options), options);
    const Table table = Mapped(input, options);
    ASSERT_EQ(table.entries[kept].decision, Decision::kKept);
    ASSERT_EQ(table.entries[transposed].decision, Decision::kTransposed);
    for (const Entry& entry : table.entries) {
      if (entry.name.ends_with(".fc.weight") && &entry != &table.entries[kept]) {
        ASSERT_EQ(entry.decision, Decision::kTransposed) << entry.name;
      }
    }
  }
}

TEST(Undecided, StaysShortAndPrintableWhateverTheNames) {
  Table table = TableOf({{"it's\x1b[2J.fc.weight", {2, 2}}});
  const Tensor matrix = table.entries[0].tensor;
  for (int i = 0; i < 5000; ++i) {
    std::string name = std::to_string(i);
    for (char& digit : name) digit = static_cast<char>(digit - '0' + 'a');
    table.entries.push_back({name, matrix});
  }
  const std::string message = Refusal(table, {});
  EXPECT_LT(message.size(), 10'000);
  EXPECT_THAT(message, AllOf(Not(HasSubstr("\x1b")), HasSubstr("and 4940 more"),
                             HasSubstr(R"(--transpose $'it\'s\x1b[2J.fc.weight')")));
}

TEST(Problems, StopOnlyAJobThatWouldWriteThem) {
  Table table = TableOf({{"a", {1}}});
  for (const char* name : {"q.0.w", "q.1.w"}) {
    table.entries.push_back({.name = name,
                             .tensor = Tensor::Placeholder(DType::kInt8, {2, 2}),
                             .problem = "it is quantized"});
  }
  MappingOptions options{.dtype = DType::kFloat16};
  const std::string message = Refusal(table, options);
  EXPECT_THAT(message, HasSubstr("2 tensors: it is quantized"));
  PasteFlags(message, options);
  EXPECT_THAT(Listed(Mapped(table, options)), ElementsAre("a [1]"));
  EXPECT_THAT(Refusal(table, WithRecipe("steps: [{match: q.0.w, concat: {with: q.1.w}}]")),
              HasSubstr("it is quantized"));
}

TEST(Flags, ALoosePatternLeavesIndicesAndMasksAsTheyAre) {
  const Tensor integers = TensorOf<int8_t>(DType::kInt8, {1, 2}, {1, 2});
  const Table table{.entries = {{"position_ids", integers}, {"fc.weight", integers}}};
  EXPECT_THAT(Listed(Mapped(table, {.transpose = {"*"}})),
              ElementsAre("position_ids [1, 2]", "fc.weight [2, 1]"));
  EXPECT_THAT(Listed(Mapped(table, {.transpose = {"*_ids"}})),
              ElementsAre("position_ids [2, 1]", "fc.weight [1, 2]"));
  EXPECT_THAT(Refusal(table, {.transpose = {"position*"}}), HasSubstr("indices and masks"));
}

TEST(Undecided, KeepingAKernelDoesNotDecideTheMatrixThatItBecomes) {
  EXPECT_THAT(Refusal(TableOf({{"proj.weight", {2, 2, 1, 1}}}),
                      WithRecipe("steps: [{keep: 'proj.*'}, {match: '*', reshape: [2, 2]}]")),
              HasSubstr("--transpose 'proj.weight'"));
}

}  // namespace
}  // namespace pdconv::testing
