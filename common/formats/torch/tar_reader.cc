#include "common/formats/containers/tar/tar_reader.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "common/base/checked.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/containers/pickle/machine.h"
#include "common/formats/torch/readers.h"
#include "common/formats/torch/torch_tree.h"

namespace pdconv::torch {
namespace {

// The tar's members "storages" and "tensors" list those objects under integer keys. The member
// "pickle" holds the saved object, which refers to them by those keys.
class TorchTar {
 public:
  TorchTar(const SourcePtr& pickle, const Inputs& inputs) : heap_(pickle), inputs_(inputs) {}

  // The member holds a count of storages. Each is a pickle of (key, location, class), a count of
  // elements and the elements. A list of views of the storages comes last.
  void ReadStorages(const SourcePtr& member) {
    pickle::Heap heap(member);
    ByteReader reader(member);
    for (int64_t left = pickle::Load(reader, heap, inputs_).AsInt(); left > 0; --left) {
      const pickle::Value header = pickle::Load(reader, heap, inputs_);
      const ElementType type = TypeOfStorageClass(header[2]);
      storages_[header[0].AsInt()] = {type, reader.Take(BytesOf(reader.Read<int64_t>(), type))};
    }
    const pickle::Value views = pickle::Load(reader, heap, inputs_);
    for (size_t i = 0; i < views.size(); ++i) {
      const pickle::Value view = views[i];  // (key, storage's key, offset, count)
      const Storage whole = StorageAt(view[1].AsInt());
      storages_[view[0].AsInt()] = {whole.type,
                                    Subrange(whole.bytes, BytesOf(view[2].AsInt(), whole.type),
                                             BytesOf(view[3].AsInt(), whole.type))};
    }
  }

  // The member holds a count of tensors. Each is a pickle of (key, storage's key, class), then a
  // rank, sizes, strides and an offset. This turns each into the call that later releases would
  // pickle, so that the same code can rebuild both.
  void ReadTensors(const SourcePtr& member) {
    const pickle::Word rebuild = heap_.NewRecord(
        pickle::Kind::kGlobal, {heap_.NewShortString(pickle::Kind::kText, "torch._utils"),
                                heap_.NewShortString(pickle::Kind::kText, "_rebuild_tensor")});
    pickle::Heap heap(member);
    ByteReader reader(member);
    for (int64_t left = pickle::Load(reader, heap, inputs_).AsInt(); left > 0; --left) {
      const pickle::Value header = pickle::Load(reader, heap, inputs_);
      const auto rank = static_cast<uint32_t>(reader.Read<int64_t>());  // The top half is junk.
      if (rank > kMaxRank) Refuse("a tensor's rank is {}, and the limit is {}", rank, kMaxRank);
      const pickle::Word sizes = ReadTuple(reader, rank);
      const pickle::Word strides = ReadTuple(reader, rank);
      const std::array args = {Reference(header[1].AsInt()), heap_.NewInt(reader.Read<int64_t>()),
                               sizes, strides};
      tensors_[header[0].AsInt()] =
          heap_.NewRecord(pickle::Kind::kObject, {rebuild, heap_.NewTuple(args)});
    }
  }

  Table ReadObject(const Input& input) {
    ByteReader reader(heap_.source());
    const pickle::Value root =
        pickle::Load(reader, heap_, inputs_, [this](pickle::Value id) { return Resolve(id); });
    const TorchTree tree(
        heap_, [this](pickle::Value storage) { return StorageAt(storage.id().AsInt()); },
        Quote(input.path));
    return SelectTable(tree, root.word(), input.options, inputs_);
  }

 private:
  static uint64_t BytesOf(int64_t count, const ElementType& type) {
    return CheckedMul(CheckedCast<uint64_t>(count), type.bytes);
  }

  Storage StorageAt(int64_t key) const {
    const auto found = storages_.find(key);
    if (found == storages_.end())
      Refuse("the file lacks its storage {}; save or fetch it again", key);
    return found->second;
  }

  pickle::Word Reference(int64_t key) {
    return heap_.NewRecord(pickle::Kind::kPersistent, {heap_.NewInt(key)});
  }

  pickle::Word ReadTuple(ByteReader& reader, size_t length) {
    std::vector<pickle::Word> items(length);
    for (pickle::Word& item : items) item = heap_.NewInt(reader.Read<int64_t>());
    return heap_.NewTuple(items);
  }

  pickle::Value Resolve(pickle::Value id) {
    if (id.is_sequence()) return id[0];  // A class with its source.
    const int64_t key =
        id.is_string() ? std::strtoll(id.AsText().c_str(), nullptr, 10) : id.AsInt();
    const auto tensor = tensors_.find(key);
    return {heap_, tensor != tensors_.end() ? tensor->second : Reference(key)};
  }

  pickle::Heap heap_;
  const Inputs& inputs_;
  std::unordered_map<int64_t, Storage> storages_;
  std::unordered_map<int64_t, pickle::Word> tensors_;
};

}  // namespace

std::optional<Checkpoint> ReadTarFile(const Input& input) {
  if (!IsTar(input.head)) return std::nullopt;
  const std::vector<TarMember> members = ReadTar(input.file);
  const auto find = [&](std::string_view name) {
    const auto member = std::ranges::find(members, name, &TarMember::name);
    return member == members.end() ? nullptr : member->bytes;
  };
  if (!find("pickle") || !find("storages")) return std::nullopt;
  TorchTar tar(find("pickle"), input.inputs);
  tar.ReadStorages(find("storages"));
  if (const SourcePtr tensors = find("tensors")) tar.ReadTensors(tensors);
  return Checkpoint{.format = "torch-tar", .table = tar.ReadObject(input)};
}

}  // namespace pdconv::torch
