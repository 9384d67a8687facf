#include "common/formats/torch/rank_files.h"

#include <algorithm>

namespace pdconv::torch {
namespace {

using pickle::Value;

// Returns 0 if `value` is not an integer.
int64_t IntOrZero(Value value) { return value.kind() == pickle::Kind::kInt ? value.AsInt() : 0; }

bool HasAny(Value table, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(keys, [&](auto key) { return !table.Find(key).is_none(); });
}

// Below ZeRO stage 3, the model's file has all the weights, and only the optimizer's files are
// parts.
bool IsZeroPart(Value root, std::string_view file_name) {
  if (HasAny(root.Find("optimizer_state_dict"),
             {"zero_stage", "single_partition_of_fp32_groups", "fp32_flat_groups"})) {
    return true;
  }
  if (!HasAny(root, {"ds_version", "ds_config", "param_shapes"})) return false;
  return file_name.contains("zero_pp_rank_") ||
         IntOrZero(root.Find("ds_config").Find("zero_optimization").Find("stage")) == 3;
}

bool IsMegatronPart(Value root) {
  if (HasAny(root, {"module"}) && IntOrZero(root.Find("mp_world_size")) > 1) return true;
  if (!HasAny(root, {"checkpoint_version", "iteration"})) return false;
  const Value args = root.Find("args");
  const auto is_split = [&](std::string_view option) {
    return std::max(IntOrZero(args.Attribute(option)), IntOrZero(args.Find(option))) > 1;
  };
  return is_split("tensor_model_parallel_size") || is_split("pipeline_model_parallel_size") ||
         is_split("expert_model_parallel_size") || is_split("model_parallel_size");
}

// Whether the name of `ranked` is `stem` followed by a rank, and there are several ranks. That is
// so if this is not rank 00, or if rank 01 lies beside it.
bool IsOneOfSeveralRanks(const std::string& ranked, std::string_view stem,
                         const FileSystem& files) {
  std::string name = BaseName(ranked);
  if (!name.starts_with(stem) ||
      name.find_first_not_of("0123456789", stem.size()) < stem.size() + 2 ||
      name.size() < stem.size() + 2) {
    return false;
  }
  if (name.compare(stem.size(), 2, "00") != 0) return true;
  name[stem.size() + 1] = '1';
  return files.Status(JoinPath(ParentPath(ranked), name)).has_value();
}

// Checks the file's own name and its folder's. The folder is also checked with its path resolved,
// since a path such as "./model.pt" does not show the folder's name.
bool IsNamedAsRank(const Input& input, std::string_view stem) {
  const FileSystem& files = input.inputs.files();
  const std::string folder = ParentPath(input.path);
  return IsOneOfSeveralRanks(input.path, stem, files) || IsOneOfSeveralRanks(folder, stem, files) ||
         IsOneOfSeveralRanks(files.Resolve(folder), stem, files);
}

[[noreturn]] void RefuseMegatronPart() {
  Refuse(
      "it is one rank's part of a model-parallel Megatron or DeepSpeed checkpoint; join the "
      "parts with Megatron-LM's tools/checkpoint/convert.py, and convert what that writes");
}

}  // namespace

void CheckNotRankFile(Value root, const Input& input) {
  if (IsZeroPart(root, BaseName(input.path))) {
    Refuse(
        "it is one rank's part of a DeepSpeed ZeRO checkpoint; join the parts with the "
        "zero_to_fp32.py in the checkpoint's folder, and convert what that writes");
  }
  if (IsMegatronPart(root)) RefuseMegatronPart();
  CheckNotNamedAsRank(input);
}

void CheckNotNamedAsRank(const Input& input) {
  if (IsNamedAsRank(input, "mp_rank_")) RefuseMegatronPart();
  if (IsNamedAsRank(input, "consolidated.")) {
    Refuse(
        "it is one rank's part of a model-parallel checkpoint; join the consolidated.* files, "
        "or pass the model's Hugging Face folder");
  }
}

}  // namespace pdconv::torch
