#include "common/formats/huggingface/shards.h"

#include <boost/json/serialize.hpp>
#include <format>

#include "common/base/checked.h"
#include "common/formats/segments.h"

namespace pdconv {
namespace {

struct PlannedShard {
  std::span<const Entry> entries;
  uint64_t bytes = 0;
  std::string name;
};

std::vector<PlannedShard> FillShards(std::span<const Entry> entries, uint64_t max_bytes) {
  std::vector<PlannedShard> shards(1);
  size_t first = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    const uint64_t bytes = entries[i].tensor.byte_count();
    if (max_bytes != 0 && i > first && shards.back().bytes + bytes > max_bytes) {
      shards.emplace_back();
      first = i;
    }
    shards.back().entries = entries.subspan(first, i + 1 - first);
    shards.back().bytes = CheckedAdd(shards.back().bytes, bytes);
  }
  return shards;
}

void NameShards(std::vector<PlannedShard>& shards, std::string_view usual_name) {
  const size_t dot = usual_name.rfind('.');
  for (size_t i = 0; i < shards.size(); ++i) {
    shards[i].name = shards.size() == 1
                         ? std::string(usual_name)
                         : std::format("{}-{:05}-of-{:05}{}", usual_name.substr(0, dot), i + 1,
                                       shards.size(), usual_name.substr(dot));
  }
}

OutputFile LayOutShardIndex(const std::vector<PlannedShard>& shards, std::string_view usual_name) {
  uint64_t total = 0;
  for (const PlannedShard& shard : shards) total += shard.bytes;
  OutputFile index{std::format("{}.index.json", usual_name)};
  AppendText(
      index.segments,
      std::format("{{\n  \"metadata\": {{\"total_size\": {}}},\n  \"weight_map\": {{", total));
  std::string_view separator;
  for (const PlannedShard& shard : shards) {
    for (const Entry& entry : shard.entries) {
      const std::string key = boost::json::serialize(boost::json::string_view(entry.name));
      AppendText(index.segments, std::format("{}\n    {}: \"{}\"", separator, key, shard.name));
      separator = ",";
    }
  }
  AppendText(index.segments, "\n  }\n}\n");
  return index;
}

}  // namespace

Output LayOutShards(std::span<const Entry> entries, uint64_t max_bytes, std::string_view usual_name,
                    const ShardLayout& lay_out) {
  std::vector<PlannedShard> shards = FillShards(entries, max_bytes);
  NameShards(shards, usual_name);
  Output output{.is_folder = true};
  for (const PlannedShard& shard : shards) {
    output.files.push_back(lay_out(shard.entries));
    output.files.back().path = shard.name;
  }
  if (shards.size() > 1) output.files.push_back(LayOutShardIndex(shards, usual_name));
  return output;
}

}  // namespace pdconv
