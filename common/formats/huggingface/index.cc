#include "common/formats/huggingface/index.h"

#include <algorithm>
#include <charconv>
#include <format>
#include <map>
#include <ranges>

#include "common/base/text.h"
#include "common/formats/containers/json/walk.h"
#include "common/formats/names.h"

namespace pdconv::huggingface {
namespace {

constexpr size_t kMaxShardNotes = 4;
constexpr std::string_view kOf = "-of-";
constexpr std::string_view kDisagreement =
    "the index and its shards disagree, so fetch them all again";

struct WeightMap {
  // The names of the tensors in each shard.
  std::map<std::string, std::vector<std::string>, std::less<>> shards;
  size_t tensors = 0;
};

WeightMap ReadWeightMap(const SourcePtr& json, const Inputs& inputs) {
  WeightMap map;
  WalkJson(json, inputs, [&](const JsonEvent& event) {
    if (event.path.size() != 2 || event.path[0] != "weight_map") return;
    const std::string& name = event.path[1];
    CheckNameLength(name);
    CheckTensorCount(++map.tensors);
    if (event.text.empty() || event.text.contains('\0')) {
      Refuse("it gives no file name for {}; fetch the index again", Quote(name));
    }
    CheckNameLength(event.text);
    map.shards[std::string(event.text)].push_back(name);
  });
  return map;
}

void CheckAgreement(std::vector<std::string> listed, const Table& table, std::string_view shard) {
  std::vector<std::string_view> held;
  held.reserve(table.entries.size());
  for (const Entry& entry : table.entries) held.emplace_back(entry.name);
  std::ranges::sort(held);
  std::ranges::sort(listed);
  const auto [next_listed, next_held] = std::ranges::mismatch(listed, held);
  if (next_listed != listed.end() && (next_held == held.end() || *next_listed < *next_held)) {
    Refuse("it puts {} in {}, which lacks it; {}", Quote(*next_listed), Quote(shard),
           kDisagreement);
  }
  if (next_held != held.end()) {
    Refuse("it does not put {} in {}, which has it; {}", Quote(*next_held), Quote(shard),
           kDisagreement);
  }
}

// Returns a name such as "model-00002-of-00003.bin" without the shard's own number.
std::string SeriesOf(std::string_view shard) {
  const size_t of = shard.rfind(kOf);
  return std::format("{}{}", shard.substr(0, shard.rfind('-', of - 1)), shard.substr(of));
}

void CheckNoUnlistedShard(const WeightMap& map, const Input& index) {
  const std::string& first = map.shards.begin()->first;
  if (std::cmp_greater_equal(map.shards.size(), ShardCountInName(first))) return;
  for (const std::string& name : index.inputs.files().List(ParentPath(index.path))) {
    if (ShardCountInName(name) > 0 && SeriesOf(name) == SeriesOf(first) &&
        !map.shards.contains(name)) {
      Refuse("it leaves out the shard {}; {}", Quote(name), kDisagreement);
    }
  }
}

// Shards are looked for beside the index's path as it was given, without resolving links. In
// Hugging Face's cache every file is a link into a folder of blobs, where the names are lost.
std::string PathOfShard(const Input& index, const std::string& shard) {
  std::string path = index.inputs.files().PathNamedIn(ParentPath(index.path), shard);
  if (!index.inputs.files().Status(path)) {
    Refuse("its shard {} is missing; finish the download, or copy all the files", Quote(shard));
  }
  return path;
}

void AppendShard(Checkpoint& whole, Checkpoint shard, std::string_view name) {
  Table& table = whole.table;
  if (whole.format.empty()) {
    whole.format = shard.format;
    table.layout = shard.table.layout;
  } else if (table.layout != shard.table.layout) {
    Refuse(
        "its shard {} and those before it mix PyTorch's layouts with Paddle's; fetch or convert "
        "them all again",
        Quote(name));
  }
  std::ranges::move(shard.table.entries, std::back_inserter(table.entries));
  for (std::string& note : shard.table.notes) {
    if (table.notes.size() < kMaxShardNotes && !std::ranges::contains(table.notes, note)) {
      table.notes.push_back(std::move(note));
    }
  }
}

}  // namespace

std::optional<Checkpoint> ReadIndex(const Input& input) {
  const std::string_view head = input.head;
  if (!FromFirstToken(head).starts_with('{')) return std::nullopt;
  if (!head.contains("\"weight_map\"") && !input.path.ends_with(".index.json")) {
    return std::nullopt;
  }
  if (input.is_shard) Refuse("it is an index where a shard belongs; fetch the files again");
  WeightMap map = ReadWeightMap(input.file, input.inputs);
  if (map.shards.empty()) Refuse("it has no tensors in a \"weight_map\"; fetch the index again");
  CheckNoUnlistedShard(map, input);
  input.inputs.files().ExpectInputs(ParentPath(input.path),
                                    std::views::keys(map.shards) | std::ranges::to<std::vector>());
  Checkpoint whole;
  whole.table.entries.reserve(map.tensors);
  for (auto& [name, listed] : map.shards) {
    input.inputs.CheckCancelled();
    Checkpoint shard = ReadShard(PathOfShard(input, name), input.inputs);
    CheckAgreement(std::move(listed), shard.table, name);
    AppendShard(whole, std::move(shard), name);
  }
  return whole;
}

int ShardCountInName(std::string_view name) {
  constexpr size_t kDigits = 5;
  const size_t of = name.rfind(kOf);
  if (of == std::string_view::npos) return 0;
  const size_t dash = name.substr(0, of).find_last_not_of("0123456789");
  if (dash == std::string_view::npos || name[dash] != '-' || of - dash <= kDigits) return 0;
  int count = 0;
  std::from_chars(name.data() + of + kOf.size(), name.data() + name.size(), count);
  return count;
}

}  // namespace pdconv::huggingface
