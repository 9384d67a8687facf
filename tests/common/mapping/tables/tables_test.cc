// Tests of name maps and layer lists.
#include "tests/common/mapping/mapped.h"

namespace pdconv::testing {
namespace {

MappingOptions WithNameMap(std::string text) {
  return {.name_map = TextFile{"map.txt", std::move(text)}};
}

MappingOptions WithLayers(std::string text) {
  return {.layers = TextFile{"layers.txt", std::move(text)}};
}

Table WeightAndBias() { return TableOf({{"fc.w", {2, 3}}, {"fc.b", {2}}}); }

Table TwoLayers() {
  return TableOf({{"1", {4, 3, 1, 1}}, {"2", {4}}, {"3", {2, 4, 1, 1}}, {"4", {2}}});
}

TEST(NameMap, ReadsFilesAsPeopleSaveThem) {
  for (const char* text :
       {"fc.b\tb\t(2,)\nfc.w\tw\t(3, 2)\tT\n",
        "\ufefffc.b\tb\t[2]\r\n\r\n\t\t\r\nfc.w\tw\t(3L, 2L)\tt",
        "My map\n\nSource\tTarget\tShape\tOp\n fc.b \t b \t 2 \t\nfc.w\tw\t\"(3, 2)\"\t T \n",
        "source,target,shape\rfc.b,b,\"(2,)\",\r,,,\rfc.w,w,\"(3, 2)\",T\r",
        "fc.b;b;(2,)\nfc.w;w;(-1,2);T\n",
        "# a comment\nfc.b   b  torch.Size([2])\nfc.w w (3, 2) T\xc2\xa0\n"}) {
    const Table table = Mapped(WeightAndBias(), WithNameMap(text));
    EXPECT_THAT(Listed(table), ElementsAre("b [2]", "w [3, 2]")) << text;
    EXPECT_THAT(ValuesAt(table, 1), ElementsAre(0, 3, 1, 4, 2, 5));
  }
}

TEST(NameMap, MistakesNameTheLineAndTheCause) {
  for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
           {"fc.w\tw\t(3, 2)", "a transpose seems meant"},
           {"fc.w\tw\t(3, 2, 1, 1)", "a transpose seems meant"},
           {"fc.w\tw\t(2, 3)\tT", "remove the T"},
           {"fc.w\tw\t(2, 4)", "cannot be reshaped"},
           {"fc.w\tw\t__import__('os')", "is not a shape"},
           {"fc.w\tw\t(3, 2)\tT\tkeep", "'keep' is out of place"},
           {"fc.w\tdrop\t(2, 3)", "remove all that follows 'drop'"},
           {"fc.w\tw", "needs a source, a target and a shape"},
           {"fc.x\tw\t(2, 3)", "there is no tensor 'fc.x'"}}) {
    EXPECT_THAT(Refusal(WeightAndBias(), WithNameMap("fc.b\tb\t(2,)\n" + row)),
                AllOf(HasSubstr("'map.txt', line 2"), HasSubstr(cause)));
  }
  EXPECT_THAT(Refusal(WeightAndBias(), WithNameMap("\xff\xfe"
                                                   "f")),
              HasSubstr("not UTF-8"));
  EXPECT_THAT(Refusal(WeightAndBias(), WithNameMap("\n")), HasSubstr("has no row"));
}

TEST(NameMap, KeepReshapesAllTheSame) {
  const Table table = Mapped(WeightAndBias(), WithNameMap("fc.w w (3, 2) keep\nfc.b drop"));
  EXPECT_THAT(Listed(table), ElementsAre("w [3, 2]"));
  EXPECT_THAT(ValuesAt(table, 0), ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST(NameMap, AKernelCanBecomeATransposedMatrix) {
  const Table input = TableOf({{"k", {2, 2, 1, 2}}});
  EXPECT_THAT(Refusal(input, WithNameMap("k w (4, 2)")), HasSubstr("a transpose seems meant"));
  EXPECT_THAT(ValuesAt(Mapped(input, WithNameMap("k w (4, 2) T")), 0),
              ElementsAre(0, 4, 1, 5, 2, 6, 3, 7));
}

TEST(NameMap, OnlyASquareThatStaysAMatrixIsUndecided) {
  const Table input = TableOf({{"a", {2, 2}}, {"b", {2, 2}}, {"c", {2, 3}}});
  MappingOptions options = WithNameMap("a x (2, 2)\nb y (2, 2, 1)\nc z (2, 3)");
  EXPECT_THAT(Refusal(input, options),
              AllOf(HasSubstr("1 matrix is"), HasSubstr("--transpose 'x'")));
  options.transpose = {"*"};
  const Table table = Mapped(input, options);
  EXPECT_THAT(ValuesAt(table, 0), ElementsAre(0, 2, 1, 3));
  EXPECT_THAT(Listed(table), ElementsAre("x [2, 2]", "y [2, 2, 1]", "z [2, 3]"));
}

TEST(NameMap, ListsEveryUnmappedTensorUntilItIsDropped) {
  const Table input = TableOf({{"a", {1}}, {"n.0", {1}}, {"n.1", {1}}, {"other", {1}}});
  MappingOptions options = WithNameMap("a x (1,)");
  EXPECT_THAT(Refusal(input, options),
              AllOf(HasSubstr("3 tensors"), HasSubstr("--drop 'n.*' --drop 'other'")));
  options.drop = {"n.*", "other"};
  EXPECT_THAT(Listed(Mapped(input, options)), ElementsAre("x [1]"));
}

TEST(NameMap, OneSourceFillsSeveralTargets) {
  const Table table = Mapped(
      WeightAndBias(), WithNameMap("fc.w k (3, 1) T 1:2 float16\nfc.b b [2]\nfc.w q [3] 0:1"));
  EXPECT_THAT(Listed(table), ElementsAre("k [3, 1]", "b [2]", "q [3]"));
  EXPECT_THAT(ValuesAt(table, 0), ElementsAre(3, 4, 5));
  EXPECT_EQ(table.entries[0].tensor.dtype(), DType::kFloat16);
  EXPECT_THAT(ValuesAt(table, 2), ElementsAre(0, 1, 2));
}

TEST(LayerList, ReadsFilesAsPeopleSaveThem) {
  for (const char* text :
       {"a\nb\n", "\ufeffa  \r\n\r\n b\r\n\r\n", "Layer\n\"a\",\nb,", "layer name\na\t\nb"}) {
    EXPECT_THAT(
        Listed(Mapped(TwoLayers(), WithLayers(text))),
        ElementsAre("_a.w0 [4, 3, 1, 1]", "_a.wbias [4]", "_b.w0 [2, 4, 1, 1]", "_b.wbias [2]"))
        << text;
  }
}

TEST(LayerList, AMissingBiasIsAnErrorNotAShift) {
  EXPECT_THAT(Refusal(TwoLayers(), WithLayers("a\nb\nc")),
              HasSubstr("need 6 tensors, but the input has 4"));
  EXPECT_THAT(Refusal(TwoLayers(), WithLayers("layer\na")),
              HasSubstr("need 2 tensors, but the input has 4"));
  const Table input = TableOf({{"1", {4, 3, 1}}, {"2", {4, 4, 1}}, {"3", {4}}, {"4", {2, 4, 1}}});
  EXPECT_THAT(Refusal(input, WithLayers("a\nb")),
              HasSubstr("line 1: tensor '2' of shape [4, 4, 1] cannot be the bias"));
  EXPECT_EQ(Listed(Mapped(input, WithLayers("a nobias\nb\nc nobias")))[3], "_c.w0 [2, 4, 1]");
}

TEST(LayerList, MatricesAreUndecidedAndDoublesBecomeFloats) {
  Table input = WeightAndBias();
  input.entries[0].tensor = input.entries[0].tensor.Cast(DType::kFloat64);
  MappingOptions options = WithLayers("fc");
  EXPECT_THAT(Refusal(input, options),
              AllOf(HasSubstr("--transpose '_fc.w0'"), HasSubstr("--keep '*' gives")));
  options.keep = {"*"};
  EXPECT_EQ(BytesOf(Mapped(input, options).entries[0].tensor), BytesOf(Counting({2, 3})));
}

TEST(NameMap, TransposesAKernelOnlyAsItsFirstAxisByTheRest) {
  const Table kernel = TableOf({{"x", {2, 3, 4}}});
  const auto with_row = [](std::string row) {
    return MappingOptions{.name_map = TextFile{"m.tsv", std::move(row)}};
  };
  EXPECT_THAT(Listed(Mapped(kernel, with_row("x y (12, 2) T"))), ElementsAre("y [12, 2]"));
  EXPECT_THAT(Refusal(kernel, with_row("x y (4, 6) T")), HasSubstr("T makes the shape [12, 2]"));
}

}  // namespace
}  // namespace pdconv::testing
