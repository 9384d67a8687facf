#include "common/formats/paddle/static_model.h"

#include <fcntl.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/paddle/fluid.h"
#include "common/formats/paddle/program.h"
#include "common/formats/paddle/v1.h"
#include "common/formats/pickle/machine.h"

namespace pdconv::paddle {
namespace {

constexpr std::string_view kOldProgramName = "__model__";

bool IsCombinedName(std::string_view name) {
  return name.ends_with(".pdiparams") || name == "__params__" || name == "params";
}

std::optional<std::string> FindProgram(std::string_view combined_path, const FileSystem& files) {
  const std::string name = BaseName(combined_path);
  const std::string stem = name.substr(0, name.rfind('.'));
  for (const std::string& candidate :
       {stem + ".json", stem + ".pdmodel", std::string(kOldProgramName), std::string("model")}) {
    std::string path = JoinPath(ParentPath(combined_path), candidate);
    const std::optional<FileStatus> status = files.Status(path);
    if (status && status->kind == FileKind::kFile) return path;
  }
  return std::nullopt;
}

// Older programs write a scalar as [1], and some leave a size open as -1.
bool FitsDeclaredShape(const Tensor& tensor, const Shape& declared) {
  const bool is_open = std::ranges::any_of(declared, [](int64_t size) { return size < 0; });
  return is_open || ElementCount(declared) == tensor.element_count();
}

// paddle.jit.save() may leave a pickle that maps internal names back to the state dict's keys.
void RestoreKeys(const std::string& info_path, Inputs& inputs, std::vector<Entry>& entries) {
  const SourcePtr file = inputs.Open(info_path);
  pickle::Heap heap(file);
  ByteReader reader(file);
  std::unordered_map<std::string, std::string> key_of;
  Load(reader, heap, inputs).ForEachPair([&](pickle::Value name, pickle::Value info) {
    const pickle::Value key = info.Find("structured_name");
    if (key.is_string()) key_of[name.AsText()] = key.AsText();
  });
  for (Entry& entry : entries) {
    if (auto key = key_of.extract(entry.internal_name)) entry.name = std::move(key.mapped());
  }
}

Checkpoint NameCombined(std::vector<Tensor> tensors, const std::string& path, Inputs& inputs) {
  const std::optional<std::string> program = FindProgram(path, inputs.files());
  if (!program) {
    Refuse(
        "the names of its tensors are in the model's .json, .pdmodel or __model__ file; put "
        "that beside it, under the same name before the extension");
  }
  const SavedVariables variables = ReadProgram(*program, inputs);
  if (variables.size() != tensors.size()) {
    Refuse("it holds {}, but {} names {}; one is cut short or from another model",
           Count(tensors.size(), "tensor"), Quote(*program), variables.size());
  }
  Table table{.layout = Layout::kPaddle};
  for (const auto& [name, shape] : variables) {
    Tensor& tensor = tensors[table.entries.size()];
    if (!FitsDeclaredShape(tensor, shape)) {
      Refuse("tensor {} is {} here, but {} in {}; use the program that was saved with it",
             Quote(name), FormatShape(tensor.shape()), FormatShape(shape), Quote(*program));
    }
    table.entries.push_back({.name = name, .tensor = std::move(tensor), .internal_name = name});
  }
  if (const std::string info = path + ".info"; inputs.files().Status(info)) {
    WithContext([&] { return Quote(info); }, [&] { RestoreKeys(info, inputs, table.entries); });
  }
  return {"pdiparams", std::move(table)};
}

// Collects the tensor files below a folder, and passes over the logs and scripts among them.
class TensorFolder {
 public:
  explicit TensorFolder(const Input& input) : input_(input) {}

  std::optional<Checkpoint> Read() {
    if (const std::optional<FileStatus> top = input_.inputs.files().Status(input_.path)) {
      folders_.emplace(top->device, top->inode);
    }
    Walk("", input_.names, 0);
    Table& table = checkpoint_.table;
    if (table.entries.empty()) return std::nullopt;
    if (!damaged_.empty()) {
      Refuse(
          "{} is cut short or is a Git LFS pointer; fetch it again, or remove it if it is no "
          "tensor",
          Quote(damaged_));
    }
    if (input_.Holds(kOldProgramName)) CheckAgainstProgram();
    if (!others_.empty()) {
      table.notes.push_back(fmt::format("left out {} with no tensor, such as {}",
                                        Count(others_.size(), "file"), Quote(others_.front())));
    }
    return std::move(checkpoint_);
  }

 private:
  // A folder that shows this many other things before a tensor is not a checkpoint.
  static constexpr size_t kPatience = 1000;

  void Walk(const std::string& prefix, const std::vector<std::string>& names, size_t depth) {
    if (depth > kMaxDepth) Refuse("its folders nest deeper than the limit of {}", kMaxDepth);
    const FileSystem& files = input_.inputs.files();
    for (const std::string& base_name : names) {
      input_.inputs.CheckCancelled();
      if (++visits_ > kPatience && checkpoint_.table.entries.empty()) return;
      if (visits_ > 2 * kMaxTensors)
        Refuse("it holds more than the limit of {} files", visits_ - 1);
      const std::string name = prefix + base_name;
      const std::string path = JoinPath(input_.path, name);
      const std::optional<FileStatus> status = files.Status(path);
      if (!status) {
        damaged_ = name;
      } else if (status->kind == FileKind::kFile) {
        WithContext([&] { return Quote(name); }, [&] { Visit(name, path, status->size); });
      } else if (status->kind == FileKind::kFolder && !base_name.starts_with('.') &&
                 folders_.emplace(status->device, status->inode).second) {
        Walk(name + "/", files.List(path), depth + 1);
      } else {
        others_.push_back(name);
      }
    }
  }

  void Visit(const std::string& name, const std::string& path, uint64_t size) {
    // Only tensor files become inputs, so an output may lie among them.
    std::string head(std::min<uint64_t>(size, 32), '\0');
    input_.inputs.files()
        .Open(path, O_RDONLY)
        .Read(0, std::as_writable_bytes(std::span(head)), path);
    if (IsV1(head)) {
      checkpoint_.format = "v1";
      checkpoint_.table.entries.push_back({name, ReadV1Tensor(input_.inputs.Open(path))});
    } else if (IsFluid(head)) {
      std::vector<Tensor> tensors = ReadFluidRecords(input_.inputs.Open(path));
      if (tensors.size() > 1) Refuse("it holds several tensors; pass that file, not its folder");
      checkpoint_.table.entries.push_back({name, std::move(tensors.front())});
    } else if (MayBeDamagedTensor(BaseName(name), head)) {
      damaged_ = name;
    } else if (name != kOldProgramName) {
      others_.push_back(name);
    }
  }

  static bool MayBeDamagedTensor(std::string_view name, std::string_view head) {
    if (name.starts_with('.') || name == "_SUCCESS" || name == "__init__.py") return false;
    return head.substr(0, 4).find_first_not_of('\0') == std::string_view::npos ||
           head.starts_with("version https://git-lfs");
  }

  void CheckAgainstProgram() const {
    SavedVariables missing = ReadProgram(JoinPath(input_.path, kOldProgramName), input_.inputs);
    for (const Entry& entry : checkpoint_.table.entries) missing.erase(entry.name);
    if (!missing.empty()) {
      Refuse("it lacks {} that its {} names, such as {}; fetch the whole folder again",
             Count(missing.size(), "tensor"), kOldProgramName, Quote(missing.begin()->first));
    }
  }

  const Input& input_;
  Checkpoint checkpoint_{.format = "fluid", .table = {.layout = Layout::kPaddle}};
  size_t visits_ = 0;
  std::set<std::pair<uint64_t, uint64_t>> folders_;
  std::vector<std::string> others_;
  std::string damaged_;
};

}  // namespace

std::optional<Checkpoint> ReadFluidFile(const Input& input) {
  const std::string name = BaseName(input.path);
  if (!IsFluid(input.head)) {
    const bool is_program = name.ends_with(".pdmodel") || name == kOldProgramName ||
                            input.head.starts_with(R"({"base_code")");
    if (is_program) Refuse("this is a model's program; pass its .pdiparams file, or its folder");
    return std::nullopt;
  }
  std::vector<Tensor> tensors = ReadFluidRecords(input.file);
  if (tensors.size() > 1 || IsCombinedName(name)) {
    return NameCombined(std::move(tensors), input.path, input.inputs);
  }
  return Checkpoint{"fluid", {Layout::kPaddle, {{name, std::move(tensors.front())}}}};
}

std::optional<Checkpoint> ReadTensorFolder(const Input& input) {
  std::vector<std::string> combined;
  std::ranges::copy_if(input.names, std::back_inserter(combined), [&](const std::string& name) {
    return !name.starts_with('.') && IsCombinedName(name) &&
           FindProgram(JoinPath(input.path, name), input.inputs.files());
  });
  if (combined.empty()) return TensorFolder(input).Read();
  if (combined.size() > 1) {
    Refuse("it holds several models, such as {} and {}; pass one of those files",
           Quote(combined[0]), Quote(combined[1]));
  }
  const std::string path = JoinPath(input.path, combined.front());
  return WithContext(
      [&] { return Quote(combined.front()); },
      [&] { return NameCombined(ReadFluidRecords(input.inputs.Open(path)), path, input.inputs); });
}

}  // namespace pdconv::paddle
