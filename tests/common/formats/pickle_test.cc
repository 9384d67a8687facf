// Pickles that no current writer makes: old ones, damaged ones and bombs.

#include <format>
#include <random>

#include "common/formats/containers/pickle/machine.h"
#include "common/formats/containers/pickle/payload.h"
#include "tests/common/formats/reading.h"

namespace pdconv::testing::reading {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

std::string Repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

std::string Str(std::string_view text) { return std::format("V{}\n", text); }

// A view of the one storage, which holds 0 to 5.
std::string View(std::string_view sizes = "K\2K\3", std::string_view strides = "K\3K\1",
                 std::string_view offset = "I0\n", std::string_view part = "N") {
  return std::format(
      "ctorch._utils\n_rebuild_tensor\n((Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nK\6{}tQ{}({}t({}"
      "ttR",
      part, offset, sizes, strides);
}

std::string Vector() { return View("K\6", "K\1"); }
std::string Scalar() { return View("", ""); }

std::string Dict(std::initializer_list<std::pair<std::string, std::string>> pairs) {
  std::string dict = "(";
  for (const auto& [key, value] : pairs) dict += Str(key) + value;
  return dict + "d";
}

Checkpoint ReadObject(const std::string& object, const ReadOptions& options = {}) {
  return ReadBytesAsFile("L119547037146038801333356L\n.I1001\n.}." + object + ".(V0\nl." +
                             "\6\0\0\0\0\0\0\0"s + BytesOf(Counting({6})),
                         options);
}

TEST(Pickle, ReadsPython2sOrderedDictsAndStorageViews) {
  const std::string pair = "(U\1w" + View("L2L\n", "\x8a\1\2", "K\1", "(V9\nK\2K\4t") + "l";
  const Checkpoint old = ReadObject("ccollections\nOrderedDict\n((" + pair + "ltR");
  EXPECT_THAT(ValuesOf(EntryNamed(old, "w").tensor), ElementsAre(3, 5));
}

TEST(Pickle, ReadsOldParameters) {
  const std::string parameter = "ctorch.nn.parameter\nParameter\n";
  const Checkpoint old = ReadObject(Dict({{"a", parameter + "(" + View() + "tR(NNNtb"},
                                          {"b", parameter + ")\x81(" + View() + "NNNNtb"}}));
  EXPECT_EQ(BytesOf(EntryNamed(old, "a").tensor), BytesOf(Counting({6})));
  EXPECT_EQ(BytesOf(EntryNamed(old, "b").tensor), BytesOf(Counting({6})));
}

TEST(Pickle, RefusesAViewOutsideItsStorage) {
  EXPECT_THAT([] { ReadObject(Dict({{"w", View("K\2K\3", "K\3K\1", "K\1")}})); },
              IsRefused("tensor 'w': "));
  EXPECT_THAT([] { ReadObject(View(Repeated("K\1", 33), Repeated("K\1", 33))); },
              IsRefused("the limit is 32"));
}

TEST(Pickle, RefusesBombsAndFollowsNoCycle) {
  EXPECT_THAT([] { ReadObject(View() + Repeated("2\x86", 40)); }, IsRefused("1000000 tensors"));
  EXPECT_THAT([] { ReadObject(View() + Repeated("2\x86", 40), {.everything = true}); },
              IsRefused("1000000 tensors"));
  EXPECT_THAT([] { ReadObject(View() + Repeated("\x85", 1'000'000)); }, IsRefused("limit of 256"));
  EXPECT_THAT([] { ReadObject("Nr\xff\xff\xff\xff"); }, IsRefused("memo index"));
  EXPECT_THAT([] { ReadObject("\x8e\xff\xff\xff\xff\xff\xff\xff\x7f"); }, IsRefused("cut short"));
  const std::string harmless_bomb = "N" + Repeated("2\x86", 40);
  EXPECT_THAT(NamesIn(ReadObject("}q\1(" + Str("w") + View() + Str("self") + "h\1" + Str("junk") +
                                 harmless_bomb + "u")),
              ElementsAre("w"));
}

TEST(Pickle, RefusesBadNames) {
  EXPECT_THAT([] { ReadObject("(U\2w\xff" + View() + "d"); }, IsRefused("'w\\xff' is not UTF-8"));
  EXPECT_THAT([] { ReadObject(Dict({{std::string(4097, 'x'), View()}})); },
              IsRefused("limit of 4"));
  EXPECT_THAT(NamesIn(ReadObject(Dict({{std::string(4096, 'x'), View()}}))),
              ElementsAre(::testing::SizeIs(4096)));
  const std::string clash = Dict({{"a.b", View()}, {"a", Dict({{"b", View()}})}});
  EXPECT_THAT([&] { ReadObject(clash, {.select = "."}); },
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
  const std::string easy_dict = "ceasydict\nEasyDict\n)\x81(Vw\nq\1" + View() + "q\2u(h\1h\2db";
  EXPECT_THAT(NamesIn(ReadObject(easy_dict)), ElementsAre("w"));
}

TEST(Selection, TakesTheOneTableOfWeights) {
  const std::string layer = Dict({{"fc.weight", View()}});
  const std::string optimizer = Dict({{"state", Dict({{"m", View()}})}, {"param_groups", "]"}});
  for (const std::string& file :
       {Dict({{"G", layer}, {"G_opt", optimizer}, {"loss", Scalar()}}),
        Dict({{"run", Dict({{"net", layer}})}, {"history", Dict({{"loss", Vector()}})}}),
        Dict({{"fc.weight", View()}, {"adam", optimizer}})}) {
    const Checkpoint checkpoint = ReadObject(file);
    EXPECT_THAT(NamesIn(checkpoint), ElementsAre("fc.weight"));
    EXPECT_THAT(checkpoint.table.notes.back(), ::testing::StartsWith("left out"));
  }
}

TEST(Selection, OffersTheTableThatHoldsAllTheRivals) {
  const std::string layer = Dict({{"weight", View()}});
  const std::string file = Dict({{"state", Dict({{"layer1", layer}, {"layer2", layer}})}});
  EXPECT_THAT([&] { ReadObject(file); }, IsRefused("take all with --select 'state'"));
}

TEST(Selection, NeverLeavesOutWhatMayBeWeights) {
  const std::string layer = Dict({{"fc.weight", View()}});
  for (const std::string& file :
       {Dict({{"state_dict", layer}, {"centers", View()}}),
        Dict({{"model", layer}, {"head", Dict({{"bias", Vector()}})}}),
        Dict({{"model", layer}, {"ema", Dict({{"shadow", "(" + View() + "l"}})}}),
        Dict({{"layer1", Dict({{"w", View()}})}, {"scale", Vector()}})}) {
    EXPECT_THAT([&] { ReadObject(file); }, IsRefused("more than one table of weights"));
    EXPECT_EQ(ReadObject(file, {.select = "."}).table.entries.size(), 2);
  }
}

}  // namespace
}  // namespace pdconv::testing::reading
