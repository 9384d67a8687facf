#include <algorithm>
#include <bit>
#include <unordered_map>

#include "common/base/checked.h"
#include "common/base/text.h"
#include "common/formats/containers/pickle/machine.h"
#include "common/formats/containers/pickle/payload.h"
#include "common/formats/torch/rank_files.h"
#include "common/formats/torch/readers.h"
#include "common/formats/torch/torch_tree.h"

namespace pdconv::torch {
namespace {

constexpr int64_t kStreamVersion = 1001;

// The first pickle is one number, spelled in binary or, before protocol 2, in decimal.
bool HasMagicNumber(std::string_view head) {
  const std::string_view start = head.substr(0, 32);
  return start.starts_with("L119547037146038801333356L") ||
         (start.starts_with('\x80') &&
          start.contains("\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."));
}

// The file starts with five pickles: a magic number, a version, facts about the machine, the saved
// object, and the keys of the storages. Then comes each storage, as a count and its elements.
class Stream {
 public:
  Stream(const SourcePtr& source, const Inputs& inputs)
      : heap_(source), root_(heap_, pickle::Heap::kNone) {
    ByteReader reader(source);
    pickle::Load(reader, heap_, inputs);
    if (pickle::Load(reader, heap_, inputs).AsInt() != kStreamVersion) {
      Refuse("its version is not {}; it is damaged, so save or fetch it again", kStreamVersion);
    }
    pickle::Load(reader, heap_, inputs);
    root_ = pickle::Load(reader, heap_, inputs, [this](pickle::Value id) { return Note(id); });
    const pickle::Value keys = pickle::Load(reader, heap_, inputs);
    uint64_t position = reader.position();
    for (size_t i = 0; i < keys.size(); ++i) {
      inputs.CheckCancelled();
      position = Place(keys[i].AsText(), position);
    }
  }

  pickle::Value root() const { return root_; }

  Storage Open(pickle::Value reference) const {
    const pickle::Value id = reference.id();
    const StorageId storage(id);
    const SourcePtr& bytes = storages_.at(storage.key).bytes;
    if (!bytes) Refuse("the file lacks its storage {}; save or fetch it again", Quote(storage.key));
    if (id.size() < 6 || id[5].is_none()) return {storage.type, bytes};
    // The id ends with (key, offset, count), which describes a part of the storage.
    const auto in_bytes = [&](pickle::Value count) {
      return CheckedMul(CheckedCast<uint64_t>(count.AsInt()), storage.type.bytes);
    };
    return {storage.type, Subrange(bytes, in_bytes(id[5][1]), in_bytes(id[5][2]))};
  }

 private:
  struct Stored {
    int64_t element_bytes;
    uint64_t size;
    SourcePtr bytes;
  };

  // Only a storage's id gives the size of its elements, without which the storages after it cannot
  // be found. So every id is noted, even one inside an object that we ignore.
  std::optional<pickle::Value> Note(pickle::Value id) {
    if (id.size() > 1 && id[0].Equals("module")) return id[1];  // A class with its source.
    const StorageId storage(id);
    storages_.try_emplace(storage.key, Stored{storage.type.bytes, storage.bytes, nullptr});
    return std::nullopt;
  }

  // Records that the storage `key` is at `position`, and returns where the next one starts.
  uint64_t Place(const std::string& key, uint64_t position) {
    const Source& source = *heap_.source();
    static_assert(std::endian::native == std::endian::little);
    uint64_t count = 0;
    CheckRange(position, sizeof count, source.size());
    source.Read(position, std::as_writable_bytes(std::span(&count, 1)));
    const auto stored = storages_.find(key);
    if (stored == storages_.end() || count != stored->second.size / stored->second.element_bytes) {
      Refuse("its storage {} is not as its tensors describe it; save or fetch the file again",
             Quote(key));
    }
    stored->second.bytes = Subrange(heap_.source(), position + sizeof count, stored->second.size);
    return position + sizeof count + stored->second.size;
  }

  pickle::Heap heap_;
  pickle::Value root_;
  std::unordered_map<std::string, Stored> storages_;
};

}  // namespace

std::optional<Checkpoint> ReadStream(const Input& input) {
  if (!HasMagicNumber(input.head)) return std::nullopt;
  const Stream stream(input.file, input.inputs);
  const pickle::Value root = stream.root();
  CheckNotRankFile(root, input);
  const TorchTree tree(
      root.heap(), [&](pickle::Value storage) { return stream.Open(storage); }, Quote(input.path));
  return Checkpoint{.format = "torch-legacy",
                    .table = SelectTable(tree, root.word(), input.options, input.inputs)};
}

std::optional<Checkpoint> ReadPickledTensors(pickle::Value root, const Input& input) {
  const pickle::Heap& heap = root.heap();
  const auto is_torchs = [&](pickle::Word global) {
    return pickle::Value(heap, global).module().starts_with("torch._");
  };
  if (std::ranges::none_of(heap.globals(), is_torchs)) return std::nullopt;
  CheckNotRankFile(root, input);
  std::unordered_map<pickle::Word, Storage> opened;
  const auto open = [&](pickle::Value call) {
    Storage& storage = opened[call.word()];
    if (!storage.bytes) {
      const Stream stream(pickle::PayloadOf(call.args()[0]), input.inputs);
      storage = stream.Open(stream.root());
    }
    return storage;
  };
  const TorchTree tree(heap, open, Quote(input.path));
  return Checkpoint{.format = "torch-pickle",
                    .table = SelectTable(tree, root.word(), input.options, input.inputs)};
}

}  // namespace pdconv::torch
