#include "common/mapping/like/like.h"

#include <gmock/gmock.h>

#include <format>

#include "common/job/plan_target.h"
#include "common/mapping/like/emit_map.h"
#include "common/mapping/recipe/default_recipe.h"
#include "tests/common/mapping/mapped.h"

namespace pdconv::testing {
namespace {

struct Saved {
  std::string name;
  Shape shape;
  std::string internal_name;
  DType dtype = DType::kFloat32;
};

like::Target TargetOf(const std::vector<Saved>& saved) {
  std::vector<like::Key> keys;
  std::vector<std::string> internal_names;
  for (const Saved& each : saved) {
    keys.push_back({each.name, each.shape, each.dtype});
    internal_names.push_back(each.internal_name);
  }
  return like::MakeTarget("init.pdparams", keys, internal_names);
}

// Also checks that the emitted map gives the same tensors.
Table Fitted(const Table& source, const std::vector<Saved>& saved,
             const like::LikeOptions& options = {}, MappingOptions mapping = {}) {
  Inputs inputs;
  Table table = source;
  const like::Target target = TargetOf(saved);
  like::SuitOptionsToTarget(table, target, mapping, inputs);
  const like::MapEmitter emitter(table, mapping, "", inputs);
  const AppliedMapping applied = ApplyMapping(table, mapping, inputs);
  const auto origins =
      like::FitToTarget(table, target, options, BuiltinRecipeFor(table, mapping, inputs));
  FinishMapping(table, applied);

  MappingOptions emitted = WithRecipe(emitter.Text(table, origins));
  emitted.model_folder = mapping.model_folder;
  const Table again = Mapped(source, emitted);
  EXPECT_EQ(Listed(again), Listed(table));
  for (size_t i = 0; i < table.entries.size(); ++i) {
    EXPECT_EQ(BytesOf(again.entries.at(i).tensor), BytesOf(table.entries[i].tensor));
  }
  return table;
}

std::string Misfit(const Table& source, const std::vector<Saved>& saved,
                   const like::LikeOptions& options = {}, const MappingOptions& mapping = {}) {
  try {
    Fitted(source, saved, options, mapping);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kInvalid) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "it was not refused";
  return "";
}

// The recipe that a message suggests.
std::string RecipeIn(const std::string& message) {
  const size_t start = message.find("steps:");
  return message.substr(start, message.find('\n', message.rfind("': '")) - start);
}

const like::LikeOptions kByOrder{.by_order = true};

TEST(Like, TellsSquareMatricesByTheirInternalNames) {
  const Table table = Fitted(
      TableOf({{"a.weight", {2, 2}}, {"b.weight", {2, 2}}}),
      {{"b.weight", {2, 2}, "embedding_0.w_0"}, {"a.weight", {2, 2}, "linear_7.w_0_deepcopy_1"}});
  EXPECT_THAT(ValuesAt(table, 0), ElementsAre(100, 101, 102, 103));
  EXPECT_THAT(ValuesAt(table, 1), ElementsAre(0, 2, 1, 3));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("every Linear weight is square")));
}

TEST(Like, LeavesUndecidedWhatTheTargetDoesNotShow) {
  for (const char* internal_name : {"", "mine", "my_linear_0.w_0", "linear.w_0", "linear_0.x"}) {
    EXPECT_THAT(Misfit(TableOf({{"a.weight", {2, 2}}}), {{"a.weight", {2, 2}, internal_name}}),
                AllOf(HasSubstr("--keep 'a.weight'"), HasSubstr("--transpose 'a.weight'")));
  }
  EXPECT_THAT(Misfit(TableOf({{"a.lora", {2, 2}}}), {{"a.lora", {2, 2}, "linear_0.w_1"}}),
              HasSubstr("undecided"));
}

TEST(Like, DistrustsSquaresBesideALinearThatFitsUntransposed) {
  Table source = TableOf({{"a.weight", {2, 3}}, {"b.weight", {2, 2}}});
  source.entries[1].layer = LayerKind::kLinear;
  const std::vector<Saved> target = {{"a.weight", {2, 3}, "linear_0.w_0"},
                                     {"b.weight", {2, 2}, "linear_1.w_0"}};
  EXPECT_THAT(Misfit(source, target), HasSubstr("'a.weight' shows that"));
  EXPECT_THAT(Misfit(source, target, {}, {.keep = {"a.weight"}}), HasSubstr("undecided"));
  EXPECT_THAT(ValuesAt(Fitted(source, target, {}, {.keep = {"b.weight"}}), 1),
              ElementsAre(100, 101, 102, 103));
}

TEST(Like, NeverReshapesWhatMayNeedATranspose) {
  EXPECT_THAT(Misfit(TableOf({{"weight", {2, 2, 1, 1}}}), {{"weight", {2, 2}, "linear_0.w_0"}}),
              HasSubstr("is [2, 2, 1, 1] in the source and [2, 2] in the target; reshape"));
  EXPECT_THAT(Misfit(TableOf({{"weight", {2, 3}}}), {{"weight", {3, 2}, "embedding_0.w_0"}}),
              HasSubstr("shapes that disagree"));
  EXPECT_THAT(Misfit(TableOf({{"weight", {2, 2}}}), {{"weight", {4}, "layer_norm_0.w_0"}}, {},
                     {.transpose = {"*"}}),
              HasSubstr("a flag or the recipe transposed it"));
}

TEST(Like, SplitsAttentionThatAFlagHasTransposed) {
  const Table source = TableOf({{"in_proj_weight", {6, 2}}});
  std::vector<Saved> target = {{"q_proj.weight", {2, 2}}, {"k_proj.weight", {2, 2}}};
  EXPECT_THAT(Misfit(source, target), HasSubstr("only in the source:\n  'in_proj_weight'"));
  target.push_back({"v_proj.weight", {2, 2}});
  EXPECT_THAT(ValuesAt(Fitted(source, target, {}, {.transpose = {"*"}}), 1),
              ElementsAre(4, 6, 5, 7));
}

TEST(Like, CastsOnceToTheTargetsDTypes) {
  const Table table =
      Fitted(TableOf({{"a", {2051}}, {"b", {1}}}), {{"a", {2051}}, {"b", {}, "", DType::kBFloat16}},
             {}, {.dtype = DType::kFloat16});
  EXPECT_EQ(ValuesAt(table, 0)[2049], 2049);
  EXPECT_EQ(table.entries[1].tensor.dtype(), DType::kBFloat16);
}

TEST(Like, FollowsTiesOnEitherSide) {
  const std::vector<Saved> tied = {{"in.weight", {3, 2}, "embedding_0.w_0"},
                                   {"out.weight", {3, 2}, "embedding_0.w_0"}};
  Table source = TableOf({{"in.weight", {3, 2}}, {"out.weight", {3, 2}}});
  EXPECT_THAT(Misfit(source, tied), HasSubstr("--drop 'out.weight'"));
  EXPECT_THAT(Misfit(source, {tied[0]}), HasSubstr("only in the source"));
  const Table table = Fitted(source, tied, {}, {.drop = {"in.weight"}});
  EXPECT_EQ(ValuesAt(table, 0), ValuesAt(source, 1));

  source.entries[1].tensor = source.entries[0].tensor;
  EXPECT_THAT(Fitted(source, {tied[0]}).notes, ElementsAre(HasSubstr("'out.weight'")));
}

TEST(Like, DoubtsALinearThatBorrowsAnEmbeddingsWeight) {
  EXPECT_THAT(Misfit(TableOf({{"in.weight", {2, 2}}, {"out.bias", {2}}}),
                     {{"in.weight", {2, 2}, "embedding_0.w_0"},
                      {"out.weight", {2, 2}, "embedding_0.w_0"},
                      {"out.bias", {2}, "linear_0.b_0"}}),
              HasSubstr("serve a Linear and another class"));
}

TEST(Like, FillsNoTwoParametersFromOneTensor) {
  EXPECT_THAT(Misfit(TableOf({{"weight", {2}}}), {{"scale", {2}}, {"weight", {2}}}),
              HasSubstr("only in the target:\n  'scale'"));
}

TEST(Like, NeverPairsAnOldHeadWithANewOne) {
  const Table source = TableOf({{"body", {3}}, {"old.weight", {2}}, {"old.bias", {2}}});
  const std::vector<Saved> target = {{"body", {3}}, {"new.weight", {2}}, {"new.bias", {2}}};
  EXPECT_THAT(Misfit(source, target), HasSubstr("'old.*': 'new.*'"));
  EXPECT_THAT(Misfit(source, target, {.allow_missing = {"new.*"}}),
              HasSubstr("--drop 'old.weight'"));
  EXPECT_THAT(Misfit(source, target, {.allow_missing = {"nwe.*"}}), HasSubstr("matches no key"));
  const Table table = Fitted(source, target, {.allow_missing = {"new.*"}}, {.drop = {"old.*"}});
  EXPECT_THAT(Listed(table), ElementsAre("body [3]"));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("2 keys: 'new.weight', 'new.bias'")));
}

TEST(Like, GroupsAMismatchAndSuggestsARecipeThatMendsIt) {
  std::vector<std::pair<std::string, Shape>> source = {{"head.weight", {5, 2}}};
  std::vector<Saved> target = {{"head.weight", {2, 5}, "linear_999.w_0"}};
  for (int i = 0; i < 48; ++i) {
    source.push_back({std::format("block{}.key.weight", i + 1), {2, 2}});
    source.push_back({std::format("block{}.query.weight", i + 1), {2, 2}});
    for (const char* role : {"q", "k"}) {
      target.push_back({std::format("layers.{}.{}_proj.weight", i, role),
                        {2, 2},
                        std::format("linear_{}.w_0", target.size())});
    }
  }
  const std::string message = Misfit(TableOf(source), target);
  EXPECT_THAT(message, AllOf(HasSubstr("'block*.key.weight' (48 tensors) [2, 2]"),
                             HasSubstr("'layers.*.q_proj.weight' (48 tensors) [2, 2]"),
                             HasSubstr("'block{n1#}.query.*': 'layers.{n1 - 1}.q_proj.*'")));
  const Table table = Fitted(TableOf(source), target, {}, WithRecipe(RecipeIn(message)));
  EXPECT_THAT(table.entries.back().sources, ElementsAre("block48.key.weight"));
}

TEST(Like, SuggestsPartnersLayerByLayer) {
  const Table source = TableOf({{"mha.in_proj_weight", {6, 2}},
                                {"mha.in_proj_bias", {6}},
                                {"ln.weight", {2}},
                                {"ln.bias", {2}},
                                {"cls_token", {5}}});
  std::vector<Saved> target = {{"cls", {5}}};
  for (const std::string layer : {"attn.q_proj.", "attn.k_proj.", "attn.v_proj."}) {
    target.push_back({layer + "weight", {2, 2}, std::format("linear_{}.w_0", target.size())});
    target.push_back({layer + "bias", {2}});
  }
  target.insert(target.end(), {{"norm.weight", {2}}, {"norm.bias", {2}}});
  const Table table = Fitted(source, target, {}, WithRecipe(RecipeIn(Misfit(source, target))));
  EXPECT_THAT(table.entries.back().sources, ElementsAre("ln.bias"));
}

TEST(Like, SuggestsNoPatternThatReachesOtherLayers) {
  const Table source = TableOf({{"0.a.bias", {1}}, {"1.a.bias", {2}}, {"2.a.bias", {3}}});
  const std::vector<Saved> target = {{"0.x.bias", {1}}, {"1.x.bias", {2}}, {"2.a.bias", {3}}};
  EXPECT_EQ(Fitted(source, target, {}, WithRecipe(RecipeIn(Misfit(source, target)))).entries.size(),
            3);
}

TEST(Like, EmitsNamesThatLookLikeATablesSyntax) {
  const std::vector<Saved> target = {{"#a", {1}}, {"b\t\"c\"", {1}}, {"d, e", {1}}, {"drop", {1}}};
  const Table source = TableOf({{"#a", {1}}, {"b\t\"c\"", {1}}, {"d, e", {1}}, {"drop", {1}}});
  EXPECT_EQ(Fitted(source, target).entries.size(), 4);
}

TEST(Like, EmitsWhatANameMapDid) {
  const MappingOptions mapping{.name_map = TextFile{"m.tsv", "a\tb.weight\t(2, 2)\n"}};
  const Table table =
      Fitted(TableOf({{"a", {2, 2, 1}}}), {{"b.weight", {2, 2}, "linear_0.w_0"}}, {}, mapping);
  EXPECT_THAT(ValuesAt(table, 0), ElementsAre(0, 2, 1, 3));
}

// Square Linear layers of these names on each side.
std::pair<Table, std::vector<Saved>> Linears(const std::vector<std::string>& from,
                                             const std::vector<std::string>& to) {
  std::vector<std::pair<std::string, Shape>> source;
  std::vector<Saved> target;
  source.reserve(from.size());
  target.reserve(to.size());
  for (const std::string& name : from) source.push_back({name + ".weight", {2, 2}});
  for (const std::string& name : to) {
    target.push_back({name + ".weight", {2, 2}, std::format("linear_{}.w_0", target.size())});
  }
  return {TableOf(source), target};
}

TEST(ByOrder, PairsLikeNeighboursWhoseNamesAgree) {
  for (const auto& [source, target] : {Linears({"0", "2", "10"}, {"_fc6", "_fc7", "_fc8"}),
                                       Linears({"0", "2", "4"}, {"0", "1", "2"}),
                                       Linears({"query", "key", "value"}, {"toQ", "toK", "toV"})}) {
    const Table table = Fitted(source, target, kByOrder);
    for (size_t i = 0; i < 3; ++i) EXPECT_EQ(table.entries[i].sources[0], source.entries[i].name);
  }
}

TEST(ByOrder, RefusesLikeNeighboursThatCouldBeSwapped) {
  for (const auto& [source, target] :
       {Linears({"a", "b"}, {"x", "y"}), Linears({"0", "1"}, {"left", "right"}),
        Linears({"0", "1"}, {"fc2", "fc1"}), Linears({"query", "key"}, {"k", "q"}),
        Linears({"a", "query", "b"}, {"x", "q", "y"}), Linears({"10", "2"}, {"fc2", "fc10"}),
        Linears({"a.0", "a.1", "b.0", "b.1"}, {"x.0", "x.1", "y.0", "y.1"})}) {
    const std::string message = Misfit(source, target, kByOrder);
    EXPECT_THAT(message, HasSubstr("do not show which is which"));
    Fitted(source, target, kByOrder, WithRecipe(RecipeIn(message)));
  }
}

TEST(ByOrder, FollowsARecipeThatCrossesTheOrder) {
  const auto [source, target] = Linears({"a", "b", "c"}, {"x", "y", "z"});
  const Table table = Fitted(source, target, kByOrder,
                             WithRecipe("steps: [rename: {a.*: y.*, b.*: z.*, c.*: x.*}]"));
  EXPECT_THAT(table.entries[0].sources, ElementsAre("c.weight"));
  EXPECT_THAT(table.entries[1].sources, ElementsAre("a.weight"));
}

TEST(ByOrder, RefusesLayersThatDisagree) {
  const auto [source, target] = Linears({"0", "1", "2"}, {"fc1", "fc2"});
  EXPECT_THAT(Misfit(source, target, kByOrder), HasSubstr("3 layers and the target 2"));
  EXPECT_THAT(Misfit(TableOf({{"norm.weight", {2}}, {"norm.bias", {2}}}),
                     {{"bn.weight", {2}}, {"bn.bias", {2}}, {"bn._mean", {2}}}, kByOrder),
              HasSubstr("first disagree at layer 1"));
  EXPECT_THAT(Misfit(TableOf({{"up.weight", {3, 2}}, {"down.weight", {2, 3}}}),
                     {{"b.weight", {3, 2}, "linear_0.w_0"}, {"a.weight", {2, 3}, "linear_1.w_0"}},
                     kByOrder),
              HasSubstr("as they would if two layers were swapped"));
}

TEST(TargetListing, IsReadAsPeopleSaveIt) {
  const std::string text =
      "\xef\xbb\xbf\r\n"
      R"({"tensors": [
      {"shape": [2, 3], "name": "w", "dtype": "bfloat16", "internal_name": "linear_0.w_0"},
      {"name": "s", "dtype": "int64", "shape": [], "steps": ["name"]}], "format": "pdparams"})";
  const TempFolder folder;
  for (const TextFile& file : {TextFile{"t.json", text}, TextFile{folder.Write("t", text)}}) {
    Inputs inputs;
    const like::Target target = ReadTarget(file, inputs);
    ASSERT_EQ(target.keys.size(), 2);
    EXPECT_EQ(target.keys[0].maker, like::Maker::kLinear);
    EXPECT_EQ(target.keys[0].dtype, DType::kBFloat16);
    EXPECT_THAT(target.keys[0].shape, ElementsAre(2, 3));
    EXPECT_EQ(target.keys[1].name, "s");
  }
}

TEST(TargetListing, IsRefusedIfDamaged) {
  const std::string good = R"({"name": "w", "dtype": "bool", "shape": []})";
  for (const auto& [tensors, fault] : std::vector<std::pair<std::string, std::string>>{
           {"", "holds no tensors"},
           {std::format("{0},{0}", good), "lists 'w' twice"},
           {good + ", 7", "tensor 2 of its list lacks"},
           {R"({"name": "w", "shape": []})", "lacks a name, a dtype or a shape"},
           {R"({"name": "w", "dtype": "bool", "shape": [-1]})", "not a short list"},
           {R"({"name": "w", "dtype": "real", "shape": []})", "unknown dtype 'real'"},
           {"{", "JSON is damaged"}}) {
    Inputs inputs;
    const TextFile file{"t.json", std::format(R"({{"tensors": [{}]}})", tensors)};
    EXPECT_THAT([&] { ReadTarget(file, inputs); }, IsRefused(fault));
  }
}

}  // namespace
}  // namespace pdconv::testing
