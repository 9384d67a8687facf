#include "common/formats/unknown.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>

#include "common/base/text.h"
#include "common/formats/containers/json/walk.h"

namespace pdconv {
namespace {

struct KnownSign {
  std::string_view sign;
  std::string_view verdict;
};

constexpr std::string_view kLfsPointer =
    "it is a Git LFS pointer, not the weights; run 'git lfs pull', or download the file itself";
constexpr std::string_view kWebPage =
    "it is a web page, not the weights; download the file again by its direct link";
constexpr std::string_view kCompressed =
    "it is a compressed file; unpack it and pass what is inside";
constexpr std::string_view kZeroFolder =
    "it is a DeepSpeed ZeRO checkpoint, split over its ranks; join the parts with its "
    "zero_to_fp32.py, and convert what that writes";
constexpr std::string_view kMegatronFolder =
    "it is a Megatron checkpoint, split over its ranks; join the parts with Megatron-LM's "
    "tools/checkpoint/convert.py, or pass the file itself if there is only one rank";

// Each sign is the start of a file.
constexpr auto kFileSigns = std::to_array<KnownSign>({
    {"version https://git-lfs", kLfsPointer},
    {"version https://hawser", kLfsPointer},
    {"<!doctype", kWebPage},
    {"<html", kWebPage},
    {"<?xml", kWebPage},
    {"\x1f\x8b", kCompressed},
    {"BZh", kCompressed},
    {"\xfd\x37zXZ", kCompressed},
    {"\x28\xb5\x2f\xfd", kCompressed},
    {"7z\xbc\xaf", kCompressed},
    {"Rar!", kCompressed},
    {"GGUF", "it is a GGUF file; pass the PyTorch or safetensors weights that it was made from"},
    {"\x89HDF", "it is an HDF5 file, such as Keras writes; pass the model's PyTorch weights"},
    {"\x93NUMPY", "it is a .npy file; save the array in a dict with torch.save or pickle"},
});

// Each sign is the end of a name in a folder.
constexpr auto kFolderSigns = std::to_array<KnownSign>({
    {".distcp",
     "it is a distributed checkpoint without its hidden .metadata file; copy that too, or let the "
     "save finish"},
    {"zero_to_fp32.py", kZeroFolder},
    {"_optim_states.pt", kZeroFolder},
    {"latest_checkpointed_iteration.txt", kMegatronFolder},
    {"mp_rank_00", kMegatronFolder},
    {"mp_rank_00_000", kMegatronFolder},
    {"model_index.json",
     "it is a pipeline of several models; pass one of its folders, such as unet"},
    {"data.pkl", "it is a torch.save file that was unzipped; pass the original, or zip the folder"},
    {".incomplete", "its download is unfinished; finish it"},
});

}  // namespace

void RefuseUnknownInput(const Input& input) {
  if (!input.file) {
    for (const auto& [sign, verdict] : kFolderSigns) {
      const auto has_sign = [&](const std::string& name) { return name.ends_with(sign); };
      if (std::ranges::any_of(input.names, has_sign)) Refuse("{}", verdict);
    }
    Refuse("this folder holds no checkpoint; pass the file or folder that has the weights");
  }
  if (input.head.empty()) Refuse("it is empty; save or fetch it again");
  if (input.head.find("{\"") == sizeof(uint64_t)) {
    Refuse("its safetensors header is empty or past the limit of 100 MB; save or fetch it again");
  }
  const std::string_view head = FromFirstToken(input.head);
  for (const auto& [sign, verdict] : kFileSigns) {
    if (boost::istarts_with(head, sign)) Refuse("{}", verdict);
  }
  Refuse(
      "it is not a PyTorch, safetensors, Torch7 or Paddle checkpoint, or its start is damaged; "
      "check that it is the right file, and whole");
}

}  // namespace pdconv
