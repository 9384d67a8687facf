// Tests of --like, --by-order and --emit-map.
#include <format>

#include "tests/common/mapping/mapped.h"

namespace pdconv::testing {
namespace {

struct SavedKey {
  std::string name;
  Shape shape;
  std::string internal_name;
  DType dtype = DType::kFloat32;
};

Target TargetOf(const std::vector<SavedKey>& saved) {
  std::vector<TargetKey> keys;
  std::vector<std::string> internal_names;
  for (const SavedKey& each : saved) {
    keys.push_back({each.name, each.shape, each.dtype});
    internal_names.push_back(each.internal_name);
  }
  return MakeTarget("init.pdparams", keys, internal_names);
}

// Fits `source` to a target with these keys. Also checks that the emitted map gives the same
// tensors.
Table Fitted(const Table& source, const std::vector<SavedKey>& saved,
             const LikeOptions& options = {}, MappingOptions mapping = {}) {
  Inputs inputs;
  const Target target = TargetOf(saved);
  mapping.like = options;
  mapping.emit_map = true;
  const MappedTable mapped = Map(source, mapping, &target, inputs);
  const Table& table = mapped.table;

  MappingOptions emitted = WithRecipe(mapped.emitted_map);
  emitted.model_folder = mapping.model_folder;
  const Table again = Mapped(source, emitted);
  EXPECT_EQ(Listed(again), Listed(table));
  for (size_t i = 0; i < table.entries.size(); ++i) {
    EXPECT_EQ(BytesOf(again.entries.at(i).tensor), BytesOf(table.entries[i].tensor));
  }
  return table;
}

std::string FitError(const Table& source, const std::vector<SavedKey>& saved,
                     const LikeOptions& options = {}, const MappingOptions& mapping = {}) {
  return RefusalOf([&] { Fitted(source, saved, options, mapping); });
}

// The recipe that a message suggests.
std::string RecipeIn(const std::string& message) {
  const size_t start = message.find("steps:");
  return message.substr(start, message.find('\n', message.rfind("': '")) - start);
}

const LikeOptions kByOrder{.by_order = true};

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
    EXPECT_THAT(FitError(TableOf({{"a.weight", {2, 2}}}), {{"a.weight", {2, 2}, internal_name}}),
                AllOf(HasSubstr("--keep 'a.weight'"), HasSubstr("--transpose 'a.weight'")));
  }
  EXPECT_THAT(FitError(TableOf({{"a.lora", {2, 2}}}), {{"a.lora", {2, 2}, "linear_0.w_1"}}),
              HasSubstr("undecided"));
}

TEST(Like, DistrustsSquaresBesideALinearThatFitsUntransposed) {
  Table source = TableOf({{"a.weight", {2, 3}}, {"b.weight", {2, 2}}});
  source.entries[1].layer = LayerKind::kLinear;
  const std::vector<SavedKey> target = {{"a.weight", {2, 3}, "linear_0.w_0"},
                                        {"b.weight", {2, 2}, "linear_1.w_0"}};
  EXPECT_THAT(FitError(source, target), HasSubstr("'a.weight' shows that"));
  EXPECT_THAT(FitError(source, target, {}, {.keep = {"a.weight"}}), HasSubstr("undecided"));
  EXPECT_THAT(ValuesAt(Fitted(source, target, {}, {.keep = {"b.weight"}}), 1),
              ElementsAre(100, 101, 102, 103));
}

TEST(Like, NeverReshapesWhatMayNeedATranspose) {
  EXPECT_THAT(FitError(TableOf({{"weight", {2, 2, 1, 1}}}), {{"weight", {2, 2}, "linear_0.w_0"}}),
              HasSubstr("is [2, 2, 1, 1] in the source and [2, 2] in the target; reshape"));
  EXPECT_THAT(FitError(TableOf({{"weight", {2, 3}}}), {{"weight", {3, 2}, "embedding_0.w_0"}}),
              HasSubstr("shapes that disagree"));
  EXPECT_THAT(FitError(TableOf({{"weight", {2, 2}}}), {{"weight", {4}, "layer_norm_0.w_0"}}, {},
                       {.transpose = {"*"}}),
              HasSubstr("a flag or the recipe transposed it"));
}

TEST(Like, SplitsAttentionThatAFlagHasTransposed) {
  const Table source = TableOf({{"in_proj_weight", {6, 2}}});
  std::vector<SavedKey> target = {{"q_proj.weight", {2, 2}}, {"k_proj.weight", {2, 2}}};
  EXPECT_THAT(FitError(source, target), HasSubstr("only in the source:\n  'in_proj_weight'"));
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
  const std::vector<SavedKey> tied = {{"in.weight", {3, 2}, "embedding_0.w_0"},
                                      {"out.weight", {3, 2}, "embedding_0.w_0"}};
  Table source = TableOf({{"in.weight", {3, 2}}, {"out.weight", {3, 2}}});
  EXPECT_THAT(FitError(source, tied), HasSubstr("--drop 'out.weight'"));
  EXPECT_THAT(FitError(source, {tied[0]}), HasSubstr("only in the source"));
  const Table table = Fitted(source, tied, {}, {.drop = {"in.weight"}});
  EXPECT_EQ(ValuesAt(table, 0), ValuesAt(source, 1));

  source.entries[1].tensor = source.entries[0].tensor;
  EXPECT_THAT(Fitted(source, {tied[0]}).notes, ElementsAre(HasSubstr("'out.weight'")));
}

TEST(Like, DoubtsALinearThatBorrowsAnEmbeddingsWeight) {
  EXPECT_THAT(FitError(TableOf({{"in.weight", {2, 2}}, {"out.bias", {2}}}),
                       {{"in.weight", {2, 2}, "embedding_0.w_0"},
                        {"out.weight", {2, 2}, "embedding_0.w_0"},
                        {"out.bias", {2}, "linear_0.b_0"}}),
              HasSubstr("serve a Linear and another class"));
}

TEST(Like, FillsNoTwoParametersFromOneTensor) {
  EXPECT_THAT(FitError(TableOf({{"weight", {2}}}), {{"scale", {2}}, {"weight", {2}}}),
              HasSubstr("only in the target:\n  'scale'"));
}

TEST(Like, NeverPairsAnOldHeadWithANewOne) {
  const Table source = TableOf({{"body", {3}}, {"old.weight", {2}}, {"old.bias", {2}}});
  const std::vector<SavedKey> target = {{"body", {3}}, {"new.weight", {2}}, {"new.bias", {2}}};
  EXPECT_THAT(FitError(source, target), HasSubstr("'old.*': 'new.*'"));
  EXPECT_THAT(FitError(source, target, {.allow_missing = {"new.*"}}),
              HasSubstr("--drop 'old.weight'"));
  EXPECT_THAT(FitError(source, target, {.allow_missing = {"nwe.*"}}), HasSubstr("matches no key"));
  const Table table = Fitted(source, target, {.allow_missing = {"new.*"}}, {.drop = {"old.*"}});
  EXPECT_THAT(Listed(table), ElementsAre("body [3]"));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("2 keys: 'new.weight', 'new.bias'")));
}

TEST(Like, GroupsAMismatchAndSuggestsARecipeThatMendsIt) {
  std::vector<std::pair<std::string, Shape>> source = {{"head.weight", {5, 2}}};
  std::vector<SavedKey> target = {{"head.weight", {2, 5}, "linear_999.w_0"}};
  for (int i = 0; i < 48; ++i) {
    source.push_back({std::format("block{}.key.weight", i + 1), {2, 2}});
    source.push_back({std::format("block{}.query.weight", i + 1), {2, 2}});
    for (const char* role : {"q", "k"}) {
      target.push_back({std::format("layers.{}.{}_proj.weight", i, role),
                        {2, 2},
                        std::format("linear_{}.w_0", target.size())});
    }
  }
  const std::string message = FitError(TableOf(source), target);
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
  std::vector<SavedKey> target = {{"cls", {5}}};
  for (const std::string layer : {"attn.q_proj.", "attn.k_proj.", "attn.v_proj."}) {
    target.push_back({layer + "weight", {2, 2}, std::format("linear_{}.w_0", target.size())});
    target.push_back({layer + "bias", {2}});
  }
  target.insert(target.end(), {{"norm.weight", {2}}, {"norm.bias", {2}}});
  const Table table = Fitted(source, target, {}, WithRecipe(RecipeIn(FitError(source, target))));
  EXPECT_THAT(table.entries.back().sources, ElementsAre("ln.bias"));
}

TEST(Like, SuggestsNoPatternThatReachesOtherLayers) {
  const Table source = TableOf({{"0.a.bias", {1}}, {"1.a.bias", {2}}, {"2.a.bias", {3}}});
  const std::vector<SavedKey> target = {{"0.x.bias", {1}}, {"1.x.bias", {2}}, {"2.a.bias", {3}}};
  EXPECT_EQ(
      Fitted(source, target, {}, WithRecipe(RecipeIn(FitError(source, target)))).entries.size(), 3);
}

TEST(Like, EmitsNamesThatLookLikeATablesSyntax) {
  const std::vector<SavedKey> target = {
      {"#a", {1}}, {"b\t\"c\"", {1}}, {"d, e", {1}}, {"drop", {1}}};
  const Table source = TableOf({{"#a", {1}}, {"b\t\"c\"", {1}}, {"d, e", {1}}, {"drop", {1}}});
  EXPECT_EQ(Fitted(source, target).entries.size(), 4);
}

TEST(Like, RunsTheRecipeOfTheFamilyOnlyIfItsNamesSuitTheTarget) {
  const TempFolder folder;
  folder.Write("config.json", R"({"model_type": "llama", "num_hidden_layers": 0})");
  const Table source = TableOf({{"model.embed_tokens.weight", {3, 2}},
                                {"model.norm.weight", {2}},
                                {"lm_head.weight", {3, 2}}});
  const auto notes_for = [&](const std::string& prefix) {
    const std::vector<SavedKey> target = {{prefix + "embed_tokens.weight", {3, 2}},
                                          {prefix + "norm.weight", {2}},
                                          {"lm_head.weight", {2, 3}}};
    return Fitted(source, target, {}, {.model_folder = folder.path()}).notes;
  };
  EXPECT_THAT(notes_for("llama."), ::testing::Contains(HasSubstr("used the recipe 'llama'")));
  EXPECT_THAT(notes_for("model."), ElementsAre());
}

TEST(Like, EmitsWhatANameMapDid) {
  const MappingOptions mapping{.name_map = TextFile{"m.tsv", "a\tb.weight\t(2, 2)\n"}};
  const Table table =
      Fitted(TableOf({{"a", {2, 2, 1}}}), {{"b.weight", {2, 2}, "linear_0.w_0"}}, {}, mapping);
  EXPECT_THAT(ValuesAt(table, 0), ElementsAre(0, 2, 1, 3));
}

// Returns a source and a target that have square Linear layers of these names.
std::pair<Table, std::vector<SavedKey>> Linears(const std::vector<std::string>& from,
                                                const std::vector<std::string>& to) {
  std::vector<std::pair<std::string, Shape>> source;
  std::vector<SavedKey> target;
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
    const std::string message = FitError(source, target, kByOrder);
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
  EXPECT_THAT(FitError(source, target, kByOrder), HasSubstr("3 layers and the target 2"));
  EXPECT_THAT(FitError(TableOf({{"norm.weight", {2}}, {"norm.bias", {2}}}),
                       {{"bn.weight", {2}}, {"bn.bias", {2}}, {"bn._mean", {2}}}, kByOrder),
              HasSubstr("first disagree at layer 1"));
  EXPECT_THAT(FitError(TableOf({{"up.weight", {3, 2}}, {"down.weight", {2, 3}}}),
                       {{"b.weight", {3, 2}, "linear_0.w_0"}, {"a.weight", {2, 3}, "linear_1.w_0"}},
                       kByOrder),
              HasSubstr("as they would if two layers were swapped"));
}

}  // namespace
}  // namespace pdconv::testing
