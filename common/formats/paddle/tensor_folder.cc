#include "common/formats/paddle/tensor_folder.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>
#include <span>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/paddle/fluid.h"
#include "common/formats/paddle/program.h"
#include "common/formats/paddle/v1.h"

namespace pdconv::paddle {
namespace {

// Collects the tensor files below a folder, and passes over the logs and scripts among them.
class TensorFolder {
 public:
  explicit TensorFolder(const Input& input) : input_(input) {}

  std::optional<Checkpoint> Read() {
    if (const std::optional<FileStatus> top = input_.inputs.files().Status(input_.path)) {
      folders_.emplace(top->device, top->inode);
    }
    Walk("", input_.names, 0);
    if (tensor_files_.empty()) return std::nullopt;
    input_.inputs.files().ExpectInputs(input_.path, tensor_files_);
    for (const auto& [name, is_v1] : std::views::zip(tensor_files_, are_v1_)) {
      WithContext([&] { return Quote(name); }, [&] { ReadTensor(name, is_v1); });
    }
    Table& table = checkpoint_.table;
    if (!damaged_.empty()) {
      Refuse(
          "{} is cut short or is a Git LFS pointer; fetch it again, or remove it if it is no "
          "tensor",
          Quote(damaged_));
    }
    if (input_.Holds(kOldProgramName)) CheckAgainstProgram();
    if (!others_.empty()) {
      table.notes.push_back(std::format("left out {} with no tensor, such as {}",
                                        Count(others_.size(), "file"), Quote(others_.front())));
    }
    return std::move(checkpoint_);
  }

 private:
  // A folder that shows this many other things before a tensor is not a checkpoint.
  static constexpr size_t kMaxVisitsWithoutTensor = 1000;
  // This many of a file's first bytes tell whether it is a tensor.
  static constexpr uint64_t kTellingBytes = 32;
  // A store is asked for the first bytes of this many files at once.
  static constexpr size_t kHeadsAtOnce = 1000;

  void Walk(const std::string& prefix, const std::vector<std::string>& names, size_t depth) {
    if (depth > kMaxDepth) Refuse("its folders nest deeper than the limit of {}", kMaxDepth);
    const FileSystem& files = input_.inputs.files();
    for (size_t index = 0; index < names.size(); ++index) {
      const std::string& base_name = names[index];
      input_.inputs.CheckCancelled();
      if (++visits_ > kMaxVisitsWithoutTensor && tensor_files_.empty()) return;
      if (visits_ > 2 * kMaxTensors)
        Refuse("it holds more than the limit of {} files", visits_ - 1);
      if (index % kHeadsAtOnce == 0) {
        files.ExpectHeads(
            JoinPath(input_.path, prefix),
            std::span(names).subspan(index, std::min(kHeadsAtOnce, names.size() - index)),
            kTellingBytes);
      }
      const std::string name = prefix + base_name;
      const std::string path = JoinPath(input_.path, name);
      const std::optional<FileStatus> status = files.Status(path);
      if (!status) {
        damaged_ = name;
      } else if (status->kind == FileKind::kFile) {
        WithContext([&] { return Quote(name); }, [&] { Visit(name, path, *status); });
      } else if (status->kind == FileKind::kFolder && !base_name.starts_with('.') &&
                 folders_.emplace(status->device, status->inode).second) {
        Walk(name + "/", files.List(path), depth + 1);
      } else {
        others_.push_back(name);
      }
    }
  }

  void Visit(const std::string& name, const std::string& path, const FileStatus& status) {
    // Only the files that hold tensors become inputs, so an output may lie in the same folder.
    const std::string head = input_.inputs.files().ReadHead(path, status, kTellingBytes);
    if (IsV1(head) || IsFluid(head)) {
      tensor_files_.push_back(name);
      are_v1_.push_back(IsV1(head));
    } else if (MayBeDamagedTensor(BaseName(name), head)) {
      damaged_ = name;
    } else if (name != kOldProgramName) {
      others_.push_back(name);
    }
  }

  void ReadTensor(const std::string& name, bool is_v1) {
    const SourcePtr file = input_.inputs.Open(JoinPath(input_.path, name));
    if (is_v1) {
      checkpoint_.format = "v1";
      checkpoint_.table.entries.push_back({name, ReadV1Tensor(file)});
      return;
    }
    std::vector<Tensor> tensors = ReadFluidRecords(file);
    if (tensors.size() > 1) Refuse("it holds several tensors; pass that file, not its folder");
    checkpoint_.table.entries.push_back({name, std::move(tensors.front())});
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
  std::vector<std::string> tensor_files_;
  // For each of `tensor_files_`, whether it is in the v1 format rather than fluid's.
  std::vector<bool> are_v1_;
  std::vector<std::string> others_;
  std::string damaged_;
};

}  // namespace

std::optional<Checkpoint> ReadTensorFolder(const Input& input) {
  return TensorFolder(input).Read();
}

}  // namespace pdconv::paddle
