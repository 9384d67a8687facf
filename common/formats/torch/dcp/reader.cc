#include "common/formats/torch/dcp/reader.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/formats/containers/nested/tree.h"
#include "common/formats/containers/pickle/machine.h"
#include "common/formats/torch/dcp/catalog.h"
#include "common/formats/torch/readers.h"

namespace pdconv::dcp {
namespace {

Tensor ReadChunk(const Chunk& chunk, const Input& folder) {
  const std::string path = folder.inputs.files().PathNamedIn(folder.path, chunk.file);
  if (chunk.file.empty()) Refuse("the metadata has no place for one of its chunks; save it again");
  return WithContext(
      [&] { return Quote(chunk.file); },
      [&] {
        if (!folder.Holds(chunk.file) && !folder.inputs.files().Status(path)) {
          Refuse("this file is missing; copy every rank's files into the folder");
        }
        const SourcePtr bytes = Subrange(folder.inputs.Open(path), chunk.offset, chunk.length);
        const ReadOptions options{.everything = true};
        const std::optional<Checkpoint> saved =
            torch::ReadZip({.path = path,
                            .options = options,
                            .inputs = folder.inputs,
                            .file = bytes,
                            .head = ReadBytes(*bytes, 0, std::min<uint64_t>(bytes->size(), 4))});
        if (!saved || saved->table.entries.size() != 1 ||
            saved->table.entries[0].tensor.shape() != chunk.shape) {
          Refuse(
              "a chunk is not what the metadata describes; save the checkpoint again, with the "
              "default serialization format");
        }
        const Entry& entry = saved->table.entries[0];
        if (!entry.problem.empty()) Refuse("{}", entry.problem);
        return entry.tensor;
      });
}

Entry JoinChunks(const Item& item, const Input& folder) {
  const std::optional<DType> dtype = DTypeNamed(item.dtype);
  if (!dtype) {
    return {.tensor = Tensor::Placeholder(DType::kUInt8, item.shape),
            .problem =
                "it is quantized or packed, which Paddle's files cannot hold; dequantize it "
                "in PyTorch and save again, or leave it out with --drop",
            .foreign_dtype = Escape(item.dtype)};
  }
  std::vector<Tensor::Placed> parts;
  parts.reserve(item.chunks.size());
  for (const auto& [origin, chunk] : item.chunks) {
    if (chunk.compressed) {
      return {.tensor = Tensor::Placeholder(*dtype, item.shape),
              .problem =
                  "it was compressed by an extension; save the checkpoint without one, or "
                  "join it with torch.distributed.checkpoint.format_utils"};
    }
    parts.push_back({origin, ReadChunk(chunk, folder)});
  }
  return {.tensor = Tensor::Mosaic(*dtype, item.shape, parts)};
}

// Presents the catalog as the nested dicts that were saved, so that SelectTable() can distinguish
// the weights from the optimizer's state.
class CatalogTree final : public Tree {
 public:
  static constexpr Node kRoot = 0;

  CatalogTree(const Catalog& catalog, const Input& folder) : folder_(folder), branches_(1) {
    std::map<std::pair<Node, std::string_view>, Node> tables;
    for (const Item& item : catalog.items()) {
      Node parent = kRoot;
      for (const std::string& key : std::span(item.path).first(item.path.size() - 1)) {
        const auto [table, is_new] = tables.try_emplace({parent, key}, branches_.size());
        if (is_new) Attach(parent, {key});
        parent = table->second;
      }
      Attach(parent, {item.path.back(), &item});
    }
  }

  Role RoleOf(Node node) const override {
    const Item* item = branches_[node].item;
    if (item == nullptr) return Role::kTable;
    return item->is_tensor ? Role::kTensor : Role::kOther;
  }

  void ForEachChild(Node table, const ChildVisitor& visit) const override {
    for (const Node child : branches_[table].children) visit(branches_[child].key, child);
  }

  Entry Describe(Node tensor, Node /*owner*/, std::string_view /*key*/) const override {
    return JoinChunks(*branches_[tensor].item, folder_);
  }

 private:
  struct Branch {
    std::string_view key;
    const Item* item = nullptr;
    std::vector<Node> children;
  };

  void Attach(Node parent, Branch branch) {
    branches_[parent].children.push_back(branches_.size());
    branches_.push_back(std::move(branch));
  }

  const Input& folder_;
  std::vector<Branch> branches_;
};

// Ranks that save without collectives each write their own "__RANK.metadata".
std::vector<std::string> MetadataFilesIn(const Input& folder) {
  if (folder.Holds(".metadata")) return {".metadata"};
  std::vector<std::string> names;
  std::ranges::copy_if(folder.names, std::back_inserter(names), [](const std::string& name) {
    return name.starts_with("__") && name.ends_with(".metadata");
  });
  return names;
}

void AddMetadata(Catalog& catalog, const std::string& name, const Input& folder) {
  pickle::Heap heap(folder.inputs.Open(JoinPath(folder.path, name)));
  ByteReader reader(heap.source());
  WithContext([&] { return Quote(name); },
              [&] { catalog.Add(pickle::Load(reader, heap, folder.inputs)); });
}

}  // namespace

std::optional<Checkpoint> ReadFolder(const Input& input) {
  const std::vector<std::string> metadata_files = MetadataFilesIn(input);
  if (metadata_files.empty()) return std::nullopt;
  Catalog catalog;
  for (const std::string& name : metadata_files) AddMetadata(catalog, name, input);
  return Checkpoint{.format = "torch-dcp",
                    .table = SelectTable(CatalogTree(catalog, input), CatalogTree::kRoot,
                                         input.options, input.inputs)};
}

std::optional<Checkpoint> RefusePart(const Input& input) {
  if (input.path.ends_with(".distcp") ||
      (input.head.starts_with('\x80') &&
       input.head.find("torch.distributed.checkpoint.metadata") < 32)) {
    Refuse(
        "it is only one part of a distributed checkpoint; pass the folder that holds .metadata "
        "and every rank's .distcp file");
  }
  return std::nullopt;
}

}  // namespace pdconv::dcp
