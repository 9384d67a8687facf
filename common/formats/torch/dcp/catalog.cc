#include "common/formats/torch/dcp/catalog.h"

#include "common/base/checked.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/names.h"

namespace pdconv::dcp {
namespace {

using pickle::Value;

std::vector<std::string> KeysOf(Value path) {
  if (path.size() > kMaxDepth) Refuse("its objects nest deeper than the limit of {}", kMaxDepth);
  std::vector<std::string> keys;
  keys.reserve(path.size());
  for (size_t i = 0; i < path.size(); ++i) {
    keys.push_back(path[i].is_string() ? path[i].AsText() : std::to_string(path[i].AsInt()));
  }
  return keys;
}

// TensorProperties pickles as a tuple, and in early releases as a dict.
std::string DTypeIn(Value properties) {
  const Value dtype =
      properties.state().is_sequence() ? properties.state()[0] : properties.Attribute("dtype");
  return std::string(dtype.name());
}

}  // namespace

void Catalog::Add(Value metadata) {
  if (metadata.name() != "Metadata") {
    Refuse("it does not describe a distributed checkpoint; save the checkpoint again");
  }
  // The planner's paths are read first, because only they are in the order of the state dict.
  metadata.Attribute("planner_data").ForEachPair([&](Value name, Value path) {
    if (name.is_string() && path.size() > 0) ItemNamed(name.AsText()).path = KeysOf(path);
  });
  metadata.Attribute("state_dict_metadata").ForEachPair([&](Value name, Value stored) {
    AddItem(name.AsText(), stored);
  });
  metadata.Attribute("storage_data").ForEachPair([&](Value index, Value location) {
    AddLocation(index, location);
  });
}

Item& Catalog::ItemNamed(const std::string& name) {
  CheckNameLength(name);
  const auto [position, is_new] = index_by_name_.try_emplace(name, items_.size());
  if (is_new) items_.push_back({.path = {name}});
  return items_[position->second];
}

void Catalog::AddItem(const std::string& name, Value stored) {
  Item& item = ItemNamed(name);
  if (stored.name() != "TensorStorageMetadata") return;
  item.is_tensor = true;
  item.dtype = DTypeIn(stored.Attribute("properties"));
  item.shape = stored.Attribute("size").AsInts();
  const Value chunks = stored.Attribute("chunks");
  for (size_t i = 0; i < chunks.size(); ++i) {
    const Shape shape = chunks[i].Attribute("sizes").AsInts();
    if (ElementCount(shape) == 0) continue;
    const auto chunk =
        item.chunks.try_emplace(chunks[i].Attribute("offsets").AsInts(), Chunk{shape});
    if (chunk.first->second.shape != shape) {
      Refuse("tensor {}: two of its chunks overlap; save the checkpoint again", Quote(name));
    }
  }
}

void Catalog::AddLocation(Value index, Value location) {
  const Value origin = index.Attribute("offset");
  if (origin.is_none()) return;
  Item& item = ItemNamed(index.Attribute("fqn").AsText());
  const auto found = item.chunks.find(origin.AsInts());
  if (found == item.chunks.end() || !found->second.file.empty()) return;
  Chunk& chunk = found->second;
  chunk.file = location.Attribute("relative_path").AsText();
  chunk.offset = CheckedCast<uint64_t>(location.Attribute("offset").AsInt());
  chunk.length = CheckedCast<uint64_t>(location.Attribute("length").AsInt());
  chunk.compressed = location.Attribute("transform_descriptors").size() > 0;
}

}  // namespace pdconv::dcp
