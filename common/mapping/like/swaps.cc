#include "common/mapping/like/swaps.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <iterator>

#include "common/mapping/like/renames.h"

namespace pdconv::like {
namespace {

// Each block is compared with at most this many earlier siblings of the same shapes, so that the
// search takes linear time.
constexpr size_t kMaxComparedBlocks = 8;
// The parts of a name beyond this depth are not divided into further blocks.
constexpr size_t kMaxBlockDepth = 16;

constexpr std::string_view kDigits = "0123456789";

// Removes the dotted parts that both names start with.
void DropSharedParts(std::string_view& left, std::string_view& right) {
  const size_t same = std::ranges::mismatch(left, right).in1 - left.begin();
  const size_t shared = left.substr(0, same).rfind('.') + 1;
  left.remove_prefix(shared);
  right.remove_prefix(shared);
}

// Whether the names first differ in a number that rises, as "fc1.a." and "fc2.b." do.
bool CountsUp(std::string_view left, std::string_view right) {
  size_t at = std::ranges::mismatch(left, right).in1 - left.begin();
  at = left.substr(0, at).find_last_not_of(kDigits) + 1;
  const auto split = [at](std::string_view name) {
    name = name.substr(at, name.find('.', at) - at);
    const size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
    return std::pair(std::pair(digits, name.substr(0, digits)), name.substr(digits));
  };
  const auto [low, after_low] = split(left);
  const auto [high, after_high] = split(right);
  return low.first != 0 && low < high && after_low == after_high;
}

// Returns the words that only the first name has, and those that only the second has.
std::pair<Words, Words> TellingWords(std::string_view first, std::string_view second) {
  const Words left = WordsOf(first);
  const Words right = WordsOf(second);
  std::pair<Words, Words> only;
  std::ranges::set_difference(left, right, std::inserter(only.first, only.first.end()));
  std::ranges::set_difference(right, left, std::inserter(only.second, only.second.end()));
  return only;
}

bool NamesConfirm(LayerPair first, LayerPair second) {
  if (first.source == first.target && second.source == second.target) return true;
  if (CountsUp(first.source, second.source) && CountsUp(first.target, second.target)) return true;
  DropSharedParts(first.source, second.source);
  DropSharedParts(first.target, second.target);
  if (first.source == first.target && second.source == second.target) return true;
  const auto [source_1, source_2] = TellingWords(first.source, second.source);
  const auto [target_1, target_2] = TellingWords(first.target, second.target);
  return CountAlike(source_1, target_1) + CountAlike(source_2, target_2) > 0 &&
         CountAlike(source_1, target_2) + CountAlike(source_2, target_1) == 0;
}

// A block is all the layers whose names start with one dotted prefix.
struct LayerBlock {
  size_t parent;
  size_t signature = 0;
  std::vector<uint32_t> layers;
};

// Returns the blocks of one side's names, in the order in which they first appear.
std::vector<LayerBlock> BlocksOf(const std::vector<LayerPair>& layers,
                                 std::string_view LayerPair::* side) {
  std::vector<LayerBlock> blocks;
  boost::unordered_flat_map<std::string_view, size_t, std::hash<std::string_view>> index;
  index.reserve(2 * layers.size());
  for (uint32_t i = 0; i < layers.size(); ++i) {
    const std::string_view name = layers[i].*side;
    size_t parent = SIZE_MAX;
    for (size_t end = 0, depth = 0; end < name.size(); ++depth) {
      end = depth < kMaxBlockDepth ? name.find('.', end) + 1 : name.size();
      const auto [found, is_new] = index.try_emplace(name.substr(0, end), blocks.size());
      if (is_new) blocks.push_back({parent});
      parent = found->second;
      boost::hash_combine(blocks[parent].signature, layers[i].signature);
      blocks[parent].layers.push_back(i);
    }
  }
  return blocks;
}

// A normalization is declared right after the layer that it serves. Two that follow layers of
// different shapes therefore cannot have been swapped.
bool FollowDifferentLayers(const std::vector<LayerPair>& layers, size_t first, size_t second) {
  return first > 0 && layers[first].holds_only_vectors && !layers[first - 1].holds_only_vectors &&
         !layers[second - 1].holds_only_vectors &&
         layers[first - 1].signature != layers[second - 1].signature;
}

void MarkIfSwappable(const std::vector<LayerPair>& layers, const LayerBlock& earlier,
                     const LayerBlock& later, std::vector<bool>& marks) {
  const size_t count = std::min(earlier.layers.size(), later.layers.size());
  if (count == 1 && FollowDifferentLayers(layers, earlier.layers[0], later.layers[0])) return;
  for (size_t i = 0; i < count; ++i) {
    const size_t first = earlier.layers[i];
    const size_t second = later.layers[i];
    if (!NamesConfirm(layers[first], layers[second])) marks[first] = marks[second] = true;
  }
}

}  // namespace

std::vector<size_t> FindSwappable(const std::vector<LayerPair>& layers) {
  std::vector<bool> marks(layers.size());
  for (const auto side : {&LayerPair::source, &LayerPair::target}) {
    boost::unordered_flat_map<std::pair<size_t, size_t>, std::vector<const LayerBlock*>> alike;
    for (const LayerBlock& block : BlocksOf(layers, side)) {
      std::vector<const LayerBlock*>& earlier_blocks = alike[{block.parent, block.signature}];
      for (const LayerBlock* earlier : earlier_blocks)
        MarkIfSwappable(layers, *earlier, block, marks);
      if (earlier_blocks.size() == kMaxComparedBlocks) earlier_blocks.erase(earlier_blocks.begin());
      earlier_blocks.push_back(&block);
    }
  }
  std::vector<size_t> swappable;
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i]) swappable.push_back(i);
  }
  return swappable;
}

}  // namespace pdconv::like
