// Tests of the recipe language: its expressions, its steps, its files and its limits.

#include <format>

#include "common/mapping/recipe/builtin.h"
#include "common/mapping/recipe/verbs.h"
#include "tests/common/mapping/mapped.h"

namespace pdconv::testing {
namespace {

Table OneVector() { return TableOf({{"a.07", {4}}}); }

std::string RecipeError(const std::string& text) {
  return RefusalOf([&] { Mapped(OneVector(), WithRecipe(text)); });
}

std::string Repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

MappingOptions NamedBy(const std::string& expression) {
  return WithRecipe("steps:\n- match: '{p}.{i#}'\n  to: |-\n    {" + expression + "}");
}

TEST(Expression, FollowsPython) {
  for (const auto& [text, value] :
       std::vector<std::pair<std::string, std::string>>{{"i", "07"},
                                                        {"i + 0", "7"},
                                                        {"1 + 2 * 3 - 4", "3"},
                                                        {"10 - 3 - 2", "5"},
                                                        {"-7 // 2", "-4"},
                                                        {"-7 % 3", "2"},
                                                        {"7 % -3", "-2"},
                                                        {"(1 + 2) / 2", "1"},
                                                        {"not 1 == 2 and i == 7", "1"},
                                                        {"false and 1 / 0", "0"},
                                                        {"true or 1 / 0", "1"},
                                                        {"0 or 12", "12"},
                                                        {"4 or 12", "4"},
                                                        {"3 and 8", "8"},
                                                        {"'x' if p != 'a' else 'y'", "y"},
                                                        {"dim(-1) + rank()", "5"},
                                                        {"dtype()", "float32"},
                                                        {"has('a*') + count('b*')", "1"},
                                                        {"has('{p}.{i}') + has('{p}.x')", "1"},
                                                        {"matches(p, 'a*')", "1"},
                                                        {"config('x.y', 3)", "3"}}) {
    EXPECT_EQ(Mapped(OneVector(), NamedBy(text)).entries[0].name, value) << text;
  }
}

TEST(Expression, MistakesNameTheLineAndTheCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"1 / (i - 7)", "tensor 'a.07': division by zero"},
           {"9223372036854775807 + 1", "overflows"},
           {"(-9223372036854775807 - 1) / -1", "overflows"},
           {"p + 1", "'a' is not an integer"},
           {"i = 1", "compare with =="},
           {"1 < i < 3", "do not chain"},
           {"dim(1)", "has no dim(1)"},
           {"size(1)", "no function 'size'"},
           {"hidden", "--set 'hidden=VALUE'"},
           {"1 +", "ends too soon"},
           {"'a", "not closed"},
           {"''", "name is empty"},
           {Repeated("(", 500), "limit of 32"},
           {Repeated("-", 500), "limit of 32"},
           {Repeated("1+", 600), "limit of 1024"}}) {
    EXPECT_THAT(Refusal(OneVector(), NamedBy(text)),
                AllOf(HasSubstr("'r.yaml', line 2"), HasSubstr(cause)));
  }
}

TEST(Variables, SetWinsOverLetAndConfig) {
  const TempFolder folder;
  folder.Write("config.json", R"({"n": 2, "tied": true, "none": null, "text": {"kinds": ["x"]}})");
  MappingOptions options = WithRecipe(R"y(
let: {fuse: false}
steps:
- match: "*"
  to: "{n}-{tied}-{config('none', 5)}-{config('text.kinds.0')}-{'fused' if fuse else 'apart'}")y");
  options.model_folder = folder.path();
  EXPECT_EQ(Mapped(OneVector(), options).entries[0].name, "2-1-5-x-apart");
  options.set = {{"n", "3"}, {"fuse", "True"}, {"text.kinds.0", "z"}};
  EXPECT_EQ(Mapped(OneVector(), options).entries[0].name, "3-1-5-z-fused");
  options.set = {{"fuse", "flase"}};
  EXPECT_THAT(Refusal(OneVector(), options), HasSubstr("'flase' is neither true nor false"));
  options.set = {{"fused", "1"}};
  EXPECT_THAT([&] { Mapped(OneVector(), options); },
              FailsWith(ErrorKind::kUsage, "nearest names are 'fuse'"));
}

TEST(Steps, ConcatInterleavesGroupsAndSplitUndoesIt) {
  const Table input = TableOf({{"k", {2}}, {"q", {4}}, {"v", {2}}});
  const std::string join = "steps:\n- {match: q, concat: {with: [k, v], groups: 2}, to: qkv}\n";
  const Table joined = Mapped(input, WithRecipe(join));
  EXPECT_THAT(ValuesAt(joined, 0), ElementsAre(100, 101, 0, 200, 102, 103, 1, 201));
  EXPECT_THAT(joined.entries[0].sources, ElementsAre("q", "k", "v"));
  EXPECT_EQ(joined.steps.at(joined.entries[0].steps.at(0)), "r.yaml:2 concat, rename");
  const Table parts = Mapped(
      input,
      WithRecipe(join + "- {match: qkv, split: {sizes: [-1, 2, 2], groups: 2}, to: [q, k, v]}"));
  EXPECT_THAT(Listed(parts), ElementsAre("q [4]", "k [2]", "v [2]"));
  EXPECT_THAT(ValuesAt(parts, 0), ElementsAre(100, 101, 102, 103));
  EXPECT_THAT(ValuesAt(parts, 2), ElementsAre(200, 201));
}

TEST(Steps, ActionsRunInTheOrderWritten) {
  const auto values = [](const std::string& actions) {
    return ValuesAt(
        Mapped(TableOf({{"w", {2, 3}}}), WithRecipe("steps: [{match: w, " + actions + "}]")), 0);
  };
  EXPECT_THAT(values("transpose: true, reshape: [-1]"), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(values("reshape: [3, 2], permute: [1, 0]"), ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(values("slice: {axis: -1, step: 2}, cast: int32"), ElementsAre(0, 2, 3, 5));
  EXPECT_THAT(values("slice: {start: -1}, reshape: [dim(0) * dim(1)]"), ElementsAre(3, 4, 5));
}

TEST(Steps, NamesSwapWithinAStep) {
  const Table table =
      Mapped(TableOf({{"a", {1}}, {"b", {2}}}), WithRecipe("steps: [rename: {a: b, b: a}]"));
  EXPECT_THAT(Listed(table), ElementsAre("b [1]", "a [2]"));
}

TEST(Steps, OnlyAnExplicitChoiceDecides) {
  for (const char* steps :
       {"{match: a, to: c}, {keep: b}", "{keep: a}, {match: a, concat: {with: b}}",
        "{keep: '*'}, {match: a, copy: c}",
        "{keep: b}, {match: a, reshape: [2, 1, 2], permute: [2, 1, 0]}, {match: a, reshape: [2, "
        "2]}"}) {
    EXPECT_THAT(Refusal(TableOf({{"a", {2, 2}}, {"b", {2, 2}}}),
                        WithRecipe(std::format("steps: [{}]", steps))),
                HasSubstr("1 matrix is undecided"))
        << steps;
  }
  EXPECT_THAT(Refusal(TableOf({{"a", {2, 2}}, {"b", {2, 2}}}),
                      WithRecipe("steps: [{transpose: a}, {match: a, concat: {with: b}}]")),
              HasSubstr("only one of it and 'b' has been transposed"));
}

TEST(Steps, MistakesNameTheLineAndTheCause) {
  for (const auto& [step, cause] : std::vector<std::pair<std::string, std::string>>{
           {"drop: a.7", "nearest names are 'a.07'"},
           {"{match: '*', except: b, to: c}", "'b' matches no tensor"},
           {"{match: '*', replace: {x: y}}", "nothing to replace"},
           {"{match: '*', too: b}", "'too' is not a key"},
           {"{match: '*'}", "does nothing"},
           {"{to: b}", "needs 'match'"},
           {"{match: '*', transpose: false}", "write 'transpose: PATTERN'"},
           {"{match: '*', drop: true, to: b}", "need a step each"},
           {"{match: '*', to: '**'}", "more stars"},
           {"{match: ['{p}.07', 'a.*'], to: '{p}'}", "only some"},
           {"{match: 'regex:(', to: b}", "RE2"},
           {"{match: '*', reshape: [3, -1]}", "cannot be reshaped to [3, -1]"},
           {"{match: '*', slice: {stop: 5}}", "does not lie within"},
           {"{match: '*', permute: [1]}", "has no axis 1"},
           {"{match: '*', split: {}, to: [x, y, z]}", "3 equal parts"},
           {"{match: '*', split: {sizes: [1, 2]}, to: [x, y]}", "do not add up"},
           {"{match: '*', split: {groups: 0}, to: [x, y]}", "into 0 groups"},
           {"{match: '*', split: {}, to: [x, x]}", "would both be named 'x'"},
           {"{match: '*', concat: {with: a.7}}", "there is no tensor 'a.7'"},
           {"{match: '*', cast: half}", "not a dtype"},
           {"{match: 'a.{n#}', fail: 'layer {n + 1} is unknown'}", "layer 8 is unknown"},
           {"{when: not has('b'), fail: give a b}", "give a b"},
           {"use: nothing", "no built-in recipe 'nothing'"},
           {"drop: *.bias", "quote it"},
           {"drop: {p}.bias", "quote it"},
           {"drop: !x", "quote it"},
           {"{drop: a, drop: b}", "given twice"},
           {"&x {steps: [*x]}", "a value that holds it"}}) {
    EXPECT_THAT(RecipeError("steps:\n  - " + step + "\n"),
                AllOf(HasSubstr("'r.yaml', line 2"), HasSubstr(cause)));
  }
  EXPECT_THAT(RecipeError("\n,"), HasSubstr("line 2: a ',' is out of place"));
  EXPECT_THAT(RecipeError(""), HasSubstr("needs the key 'steps'"));
}

TEST(Steps, AFalseConditionOrOptionalExcusesAStep) {
  const Table table = Mapped(OneVector(), WithRecipe(R"(
steps:
- {drop: b, optional: true}
- {drop: b, when: has("b")}
- {drop: "*", when: rank() == 2}
- {optional: true, steps: [drop: b]}
- {match: b, fail: never})"));
  EXPECT_THAT(Listed(table), ElementsAre("a.07 [4]"));
}

TEST(Use, FindsFilesBesideTheRecipeAndSetsTheirValues) {
  const TempFolder folder;
  folder.Write("parts/prefix.yaml", "let: {n: 0}\nsteps: [{match: '*', to: '{n}.*'}]");
  const std::string path = folder.Write(
      "main.yaml",
      "let: {n: 4}\nsteps: [{use: parts/prefix.yaml, set: {n: n + 1}}, {use: parts/prefix.yaml}]");
  EXPECT_THAT(Listed(Mapped(OneVector(), WithRecipeFile({path}))), ElementsAre("0.5.a.07 [4]"));
}

TEST(Use, StaysWithinTheRoots) {
  const TempFolder folder;
  const std::string path = folder.Write("root/main.yaml", "steps: [use: ../outside.yaml]");
  folder.Write("outside.yaml", "steps: []");
  Inputs inputs(FileSystem({FileSystem::Root{folder / "root"}}));
  EXPECT_THAT([&] { RecipesUsedBy(*ReadRecipe({path}, inputs), inputs); },
              FailsWith(ErrorKind::kDenied, "outside.yaml"));
}

TEST(RecipeFile, MayBeSavedOnWindowsAndEndInANameMap) {
  const std::string text =
      "\ufeffformat: fluid\r\nsteps: \r\n\r\n- rename: {a.07: b} \r\n--- !name-map |\r\nb\tc\t(2, "
      "2)\r\n";
  EXPECT_THAT(Listed(Mapped(OneVector(), WithRecipe(text))), ElementsAre("c [2, 2]"));
  EXPECT_EQ(FormatOfRecipe(*WithRecipe(text).recipe), "fluid");
  EXPECT_THAT(RecipeError(text + "x\ty\t(1,)"), HasSubstr("line 7: there is no tensor 'x'"));
}

TEST(Limits, RefuseARecipeThatIncludesItself) {
  const TempFolder folder;
  const std::string path = folder.Write("a.yaml", "steps:\n- use: b.yaml");
  folder.Write("b.yaml", "steps:\n- use: a.yaml");
  EXPECT_THAT(Refusal(OneVector(), WithRecipeFile({path})),
              AllOf(HasSubstr("b.yaml', line 2"), HasSubstr("includes itself")));
  folder.Write("b.yaml", "steps:\n- use: ./b.yaml");
  EXPECT_THAT(Refusal(OneVector(), WithRecipeFile({path})), HasSubstr("limit of 16"));
}

TEST(Limits, RefuseRecipesThatGrow) {
  std::string aliases = "steps:\n- &a0 {steps: []}\n";
  std::string doubling = "steps:\n";
  for (int i = 1; i < 30; ++i) {
    aliases += std::format("- &a{0} {{steps: [*a{1}, *a{1}, *a{1}]}}\n", i, i - 1);
    doubling += "- {match: a.07, copy: b}\n- {match: a.07, concat: {with: b}}\n";
  }
  EXPECT_THAT(RecipeError(aliases), HasSubstr("limit of 1 MiB"));
  EXPECT_THAT(RecipeError(doubling), HasSubstr("limit of 65536 pieces"));
  EXPECT_THAT(RecipeError("steps: []" + std::string(kMiB, ' ')), HasSubstr("limit of 1 MiB"));
  EXPECT_THAT(RecipeError("steps: " + Repeated("[", 5000)), HasSubstr("nests deeper"));
  EXPECT_THAT(RecipeError("steps:\n- &x {keep: a}\n" + Repeated("- *x\n", 10'000)),
              HasSubstr("limit of 10000 steps"));
  EXPECT_THAT(RecipeError("steps:\n" + Repeated("- {match: '{n*}', to: '{n}{n}'}\n", 20)),
              HasSubstr("limit of 4"));
  EXPECT_THAT(RecipeError("steps:\n" + Repeated("- {match: '*', reshape: [4]}\n", 300)),
              HasSubstr("limit of 256 steps"));
}

TEST(Limits, BoundTheTimeThatPatternsTake) {
  const Table table = TableOf({{std::string(4000, 'a'), {1}}});
  EXPECT_THAT(Refusal(table, WithRecipe("steps: [drop: '*a*a*a*a*a{#}']")),
              HasSubstr("too many ways"));
  EXPECT_THAT(Refusal(table, WithRecipe("optional: true\nsteps: [drop: [" +
                                        Repeated("'regex:b{1000}', ", 1100) + "]]")),
              HasSubstr("limit on work"));
}

TEST(Limits, ACancelledJobStops) {
  Cancellation cancellation;
  cancellation.Cancel();
  Inputs inputs({}, &cancellation);
  Table table = OneVector();
  table.layout = Layout::kPaddle;
  EXPECT_THAT([&] { Map(table, {.keep = {"*"}}, nullptr, inputs); },
              FailsWith(ErrorKind::kCancelled, ""));
}

TEST(BuiltinRecipes, EachParsesAndSaysWhatItIsFor) {
  Inputs inputs;
  for (const BuiltinRecipe& recipe : BuiltinRecipes()) {
    EXPECT_GT(recipe.About().size(), 10) << recipe.name;
    EXPECT_EQ(
        recipe.text,
        ReadFile(SourcePath(std::format("common/mapping/recipe/builtin/{}.yaml", recipe.name))));
    EXPECT_NO_THROW(RecipesUsedBy(*ReadBuiltinRecipe(recipe.name), inputs)) << recipe.name;
  }
  const std::vector<std::string> types = KnownModelTypes();
  EXPECT_EQ(std::ranges::adjacent_find(types), types.end()) << "two recipes serve one model_type";
  for (const std::string& type : types) EXPECT_TRUE(RecipeForModelType(type)) << type;
  EXPECT_EQ(RecipeForModelType("qwen2")->path, "qwen2");
  EXPECT_FALSE(RecipeForModelType("qwen"));
  EXPECT_EQ(FormatOfRecipe(*ReadBuiltinRecipe("bert-dygraph")), "fluid");
  EXPECT_EQ(FormatOfRecipe(*ReadBuiltinRecipe("identity")), "");
}

TEST(RecipeFile, GivesItsFormatInEverySpellingOfYaml) {
  const TempFolder folder;
  for (const auto& [text, format] : std::vector<std::pair<std::string, std::string>>{
           {"format : v1\nsteps: []", "v1"},
           {"'format': \"v1\" # old\nsteps: []", "v1"},
           {"steps: []\rformat:\tv1\r", "v1"},
           {"{steps: [], format: v1}", "v1"},
           {"format:\n  v1\nsteps: []", "v1"},
           {"format: >-\n  v1\nsteps: []", "v1"},
           {"  format: v1\n  steps: []", "v1"},
           {"---\n? format\n: v1\nsteps: []", "v1"},
           {"about: &name v1\nformat: *name\nsteps: []", "v1"},
           {"let:\n  format: 1\nsteps: []", ""},
           {"about: \"a\nformat: v1\n\"\nsteps: []", ""},
           {"steps: []\n--- !name-map |\nformat: v1\n", ""}}) {
    EXPECT_EQ(FormatOfRecipe(*WithRecipe(text).recipe), format) << text;
    EXPECT_EQ(PeekFormatOfRecipe({"r.yaml", text}, {}), format) << text;
    EXPECT_EQ(PeekFormatOfRecipe({folder.Write("r.yaml", text)}, {}), format) << text;
  }
}

TEST(RecipeFile, APeekAtItsFormatParsesOnlyShortYaml) {
  const std::string start = "format: v1\nsteps: []\n";
  const std::string filler = Repeated("# \u00e9\u00e9\u00e9\n", 5000);
  EXPECT_EQ(PeekFormatOfRecipe({"r.yaml", start + "--- !name-map |\n" + filler}, {}), "v1");
  EXPECT_EQ(PeekFormatOfRecipe({"r.yaml", filler + start}, {}), std::nullopt);
  EXPECT_EQ(PeekFormatOfRecipe({"r.yaml", start + "]"}, {}), std::nullopt);
  EXPECT_EQ(FormatOfRecipe(*WithRecipe(filler + start).recipe), "v1");
}

TEST(Verbs, EachIsInTheManualAndInTheErrorForAnUnknownKey) {
  const std::string manual = ReadFile(SourcePath("docs/recipes.md"));
  const std::string error = RecipeError("steps: [{nonsense: 1}]") + ",";
  for (const Verb& verb : Verbs()) {
    EXPECT_THAT(manual, ::testing::ContainsRegex(std::format("\\| [^|]*`{}[`:]", verb.key)));
    EXPECT_THAT(error, HasSubstr(std::format(" {},", verb.key)));
  }
}

TEST(Verbs, DropSharesAStepWithNoOtherAction) {
  for (const Verb& verb : Verbs()) {
    if (verb.kind != Verb::Kind::kAction || verb.key == "drop" || verb.key == "rename") continue;
    EXPECT_THAT(RecipeError(std::format("steps: [{{match: '*', drop: true, {}: true}}]", verb.key)),
                HasSubstr(std::format("'drop' and '{}' need a step each", verb.key)));
  }
}

}  // namespace
}  // namespace pdconv::testing
