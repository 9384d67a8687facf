#include <algorithm>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/containers/pickle/machine.h"
#include "common/formats/containers/zip/archive.h"
#include "common/formats/torch/rank_files.h"
#include "common/formats/torch/readers.h"
#include "common/formats/torch/torch_tree.h"

namespace pdconv::torch {
namespace {

constexpr std::string_view kPickleName = "data.pkl";

// Works out what kind of archive a zip is from the names of its members.
class Contents {
 public:
  // Serves as a zip::NameListener. Returns whether the archive should check this name, which it
  // need not for the many names of storages.
  bool Add(std::string_view name) {
    const size_t start = name.rfind('/') + 1;
    const std::string_view base = name.substr(start);
    if (base == kPickleName) pickle_folders_.emplace_back(name.substr(0, start));
    if (base == "archive_format") other_kind_ = "a torch.export program";
    if (base == "extern_modules") other_kind_ = "a torch.package";
    if (base == "model.json" && other_kind_.empty()) other_kind_ = "TorchScript from before 1.2";
    if (base.ends_with(".npy")) other_kind_ = "a NumPy .npz archive";
    return !name.substr(0, start).ends_with("/data/");
  }

  // Returns the folder that holds the checkpoint, with its trailing slash. It may be at any depth
  // if someone unzipped the file and zipped it again.
  std::string Folder() const {
    if (pickle_folders_.empty() && !other_kind_.empty()) {
      Refuse("it is {}; load it in Python and save its weights with torch.save", other_kind_);
    }
    if (pickle_folders_.empty()) {
      Refuse(
          "it is a zip with no data.pkl, so torch.save did not write it; unzip it and pass the "
          "checkpoint inside");
    }
    const std::string& top = *std::ranges::min_element(pickle_folders_, {}, &std::string::size);
    for (const std::string& folder : pickle_folders_) {
      if (!folder.starts_with(top)) {
        Refuse("it holds both {} and {}; zip each checkpoint alone", Quote(top), Quote(folder));
      }
    }
    return top;
  }

 private:
  std::vector<std::string> pickle_folders_;
  std::string_view other_kind_;
};

class TorchZip {
 public:
  explicit TorchZip(const Input& input)
      : input_(input),
        archive_(input.file, Quote(input.path), input.inputs,
                 [this](std::string_view name) { return contents_.Add(name); }),
        folder_(contents_.Folder()),
        pickle_(Require(std::string(kPickleName))),
        big_endian_(IsBigEndian()) {}

  Checkpoint Read() {
    pickle::Heap heap(archive_.Load(pickle_));
    ByteReader reader(heap.source());
    const pickle::Value root = pickle::Load(reader, heap, input_.inputs);
    CheckNotRankFile(root, input_);
    const bool is_script = Find("constants.pkl").has_value();
    ScriptClasses classes([this](const std::string& path) { return ReadText(path); });
    const TorchTree tree(
        heap, [this](pickle::Value storage) { return OpenStorage(StorageId(storage.id())); },
        Quote(input_.path), is_script ? &classes : nullptr);
    Checkpoint checkpoint{.format = is_script ? "torchscript" : "torch-zip",
                          .table = SelectTable(tree, root.word(), input_.options, input_.inputs)};
    if (is_script && Find("constants/0")) ReportConstants(checkpoint.table);
    return checkpoint;
  }

 private:
  std::optional<zip::Member> Find(const std::string& name) { return archive_.Find(folder_ + name); }

  zip::Member Require(const std::string& name) {
    std::optional<zip::Member> member = Find(name);
    if (!member) Refuse("its zip lacks the entry {}; save or fetch it again", Quote(name));
    return *std::move(member);
  }

  std::string ReadText(const std::string& name) {
    const std::optional<zip::Member> member = Find(name);
    if (!member) return "";
    const SourcePtr text = archive_.Load(*member);
    return ReadBytes(*text, 0, text->size());
  }

  bool IsBigEndian() {
    const std::string order = ReadText("byteorder");
    if (order != "big" && order != "little" && !order.empty()) {
      Refuse("its byte order is neither little nor big; it is damaged, so save or fetch it again");
    }
    return order == "big";
  }

  Storage OpenStorage(const StorageId& id) {
    const zip::Member member = Require("data/" + id.key);
    if (member.size != id.bytes) {
      Refuse(
          "its storage should have {} bytes, but the entry {} has {}; save or fetch the file again",
          id.bytes, Quote(member.name), member.size);
    }
    Storage storage{id.type, archive_.Open(member), big_endian_};
    if (WasSkipped(member, *storage.bytes)) {
      storage.problem =
          "it was saved under torch.serialization.skip_data, so the file has no values for it; "
          "save it again without that";
    }
    return storage;
  }

  // torch.serialization.skip_data leaves a storage as zeros with no CRC, in an archive whose other
  // members have CRCs.
  bool WasSkipped(const zip::Member& member, const Source& bytes) const {
    if (member.crc32 != 0 || pickle_.crc32 == 0 || member.size == 0) return false;
    if (member.size != member.stored_size) return false;
    const std::string start = ReadBytes(bytes, 0, std::min(member.size, 4 * kKiB));
    return start.find_first_not_of('\0') == std::string::npos;
  }

  // Freezing turns a module's weights into constants, which have no names.
  static void ReportConstants(Table& table) {
    if (table.entries.empty()) {
      Refuse(
          "it is a frozen TorchScript module, whose weights are constants without names; save "
          "the module before torch.jit.freeze, or save its state_dict");
    }
    table.notes.emplace_back(
        "left out the nameless constants in the TorchScript code, as state_dict() does");
  }

  const Input& input_;
  Contents contents_;
  zip::Archive archive_;
  std::string folder_;
  zip::Member pickle_;
  bool big_endian_;
};

}  // namespace

std::optional<Checkpoint> ReadZip(const Input& input) {
  if (!zip::IsZip(input.head)) return std::nullopt;
  return TorchZip(input).Read();
}

}  // namespace pdconv::torch
