#include "common/formats/paddle/static_model.h"

#include <algorithm>
#include <unordered_map>

#include "common/base/text.h"
#include "common/formats/containers/pickle/machine.h"
#include "common/formats/paddle/fluid.h"
#include "common/formats/paddle/program.h"

namespace pdconv::paddle {
namespace {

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

std::optional<Checkpoint> ReadCombinedFolder(const Input& input) {
  std::vector<std::string> combined;
  std::ranges::copy_if(input.names, std::back_inserter(combined), [&](const std::string& name) {
    return !name.starts_with('.') && IsCombinedName(name) &&
           FindProgram(JoinPath(input.path, name), input.inputs.files());
  });
  if (combined.empty()) return std::nullopt;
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
