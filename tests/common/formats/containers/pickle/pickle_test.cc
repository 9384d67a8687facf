// Tests with pickles that no current writer makes: old ones, damaged ones, and tiny ones that
// expand without end.

#include <format>
#include <random>

#include "common/formats/containers/pickle/machine.h"
#include "common/formats/containers/pickle/payload.h"
#include "tests/common/formats/containers/pickles.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::ElementsAre;

std::string Repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Pickle, ReadsPython2sOrderedDictsAndStorageViews) {
  const std::string pair =
      "(U\1w" + PickledTensor("L2L\n", "\x8a\1\2", "K\1", "(V9\nK\2K\4t") + "l";
  const Checkpoint old = ReadPickled("ccollections\nOrderedDict\n((" + pair + "ltR");
  EXPECT_THAT(ValuesOf(EntryNamed(old, "w").tensor), ElementsAre(3, 5));
}

TEST(Pickle, ReadsOldParameters) {
  const std::string parameter = "ctorch.nn.parameter\nParameter\n";
  const Checkpoint old =
      ReadPickled(PickledDict({{"a", parameter + "(" + PickledTensor() + "tR(NNNtb"},
                               {"b", parameter + ")\x81(" + PickledTensor() + "NNNNtb"}}));
  EXPECT_EQ(BytesOf(EntryNamed(old, "a").tensor), BytesOf(Counting({6})));
  EXPECT_EQ(BytesOf(EntryNamed(old, "b").tensor), BytesOf(Counting({6})));
}

TEST(Pickle, RefusesAViewOutsideItsStorage) {
  EXPECT_THAT([] { ReadPickled(PickledDict({{"w", PickledTensor("K\2K\3", "K\3K\1", "K\1")}})); },
              IsRefused("tensor 'w': "));
  EXPECT_THAT([] { ReadPickled(PickledTensor(Repeated("K\1", 33), Repeated("K\1", 33))); },
              IsRefused("the limit is 32"));
}

TEST(Pickle, RefusesBombsAndFollowsNoCycle) {
  EXPECT_THAT([] { ReadPickled(PickledTensor() + Repeated("2\x86", 40)); },
              IsRefused("1000000 tensors"));
  EXPECT_THAT([] { ReadPickled(PickledTensor() + Repeated("2\x86", 40), {.everything = true}); },
              IsRefused("1000000 tensors"));
  EXPECT_THAT([] { ReadPickled(PickledTensor() + Repeated("\x85", 1'000'000)); },
              IsRefused("limit of 256"));
  EXPECT_THAT([] { ReadPickled("Nr\xff\xff\xff\xff"); }, IsRefused("memo index"));
  EXPECT_THAT([] { ReadPickled("\x8e\xff\xff\xff\xff\xff\xff\xff\x7f"); }, IsRefused("cut short"));
  const std::string harmless_bomb = "N" + Repeated("2\x86", 40);
  EXPECT_THAT(
      NamesIn(ReadPickled("}q\1(" + PickledText("w") + PickledTensor() + PickledText("self") +
                          "h\1" + PickledText("junk") + harmless_bomb + "u")),
      ElementsAre("w"));
}

TEST(Pickle, RefusesBadNames) {
  EXPECT_THAT([] { ReadPickled("(U\2w\xff" + PickledTensor() + "d"); },
              IsRefused("'w\\xff' is not UTF-8"));
  EXPECT_THAT([] { ReadPickled(PickledDict({{std::string(4097, 'x'), PickledTensor()}})); },
              IsRefused("limit of 4"));
  EXPECT_THAT(NamesIn(ReadPickled(PickledDict({{std::string(4096, 'x'), PickledTensor()}}))),
              ElementsAre(::testing::SizeIs(4096)));
  const std::string clash =
      PickledDict({{"a.b", PickledTensor()}, {"a", PickledDict({{"b", PickledTensor()}})}});
  EXPECT_THAT([&] { ReadPickled(clash, {.select = "."}); },
              IsRefused("two tensors are named 'a.b'"));
}

TEST(Pickle, DecodesBytesThatAreSpelledAsText) {
  std::mt19937 random(3);
  std::string bytes;
  std::string latin1;
  std::string escaped;
  while (bytes.size() < 300'000) {
    const auto byte = static_cast<uint8_t>(random());
    bytes += static_cast<char>(byte);
    if (byte >= 0x80) latin1 += static_cast<char>(0xC0 | byte >> 6);
    latin1 += static_cast<char>(byte & (byte >= 0x80 ? 0xBF : 0xFF));
    escaped += std::format("\\x{:02x}", byte);
  }
  const auto decode = [&](const std::string& operand) {
    pickle::Heap heap(MemorySource(operand + "."));
    ByteReader reader(heap.source());
    const pickle::Value value = pickle::Load(reader, heap, Inputs());
    return ReadBytes(*pickle::PayloadOf(value, bytes.size(), "x"), 0, bytes.size());
  };
  const auto encoded = [](const std::string& text) {
    const auto length = static_cast<uint32_t>(text.size());
    return "c_codecs\nencode\nX" + std::string(reinterpret_cast<const char*>(&length), 4) + text +
           "Vlatin1\n\x86R";
  };
  EXPECT_TRUE(decode(encoded(latin1)) == bytes);
  EXPECT_TRUE(decode("S'" + escaped + "'\n") == bytes);
  EXPECT_THAT([&] { decode(encoded("\xC4\x80" + latin1)); }, IsRefused("spells bytes wrongly"));
}

TEST(Pickle, ReadsADictThatIsItsOwnStateOnce) {
  const std::string easy_dict =
      "ceasydict\nEasyDict\n)\x81(Vw\nq\1" + PickledTensor() + "q\2u(h\1h\2db";
  EXPECT_THAT(NamesIn(ReadPickled(easy_dict)), ElementsAre("w"));
}

}  // namespace
}  // namespace pdconv::testing::reading
