#include "common/formats/huggingface/folder.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/formats/huggingface/index.h"
#include "common/formats/paddle/fluid.h"
#include "common/formats/paddle/v1.h"
#include "common/formats/safetensors/reader.h"
#include "common/storage/inputs/settings_file.h"

namespace pdconv::huggingface {
namespace {

// The usual names of weights, in order of preference. Each is preferred to its own index.
constexpr auto kUsualNames = std::to_array<std::string_view>({
    "model.safetensors",
    "pytorch_model.bin",
    "diffusion_pytorch_model.safetensors",
    "diffusion_pytorch_model.bin",
    "open_clip_model.safetensors",
    "open_clip_pytorch_model.bin",
    "adapter_model.safetensors",
    "adapter_model.bin",
    "model_state.pdparams",
});
constexpr size_t kUnusual = 2 * kUsualNames.size();
constexpr auto kWeightExtensions =
    std::to_array<std::string_view>({".safetensors", ".bin", ".pt", ".pth", ".pth.tar", ".ckpt",
                                     ".pkl", ".th", ".t7", ".pdparams"});
// How the names start of the files that trainers save beside the weights.
constexpr auto kBookkeepingStems = std::to_array<std::string_view>(
    {".", "training_args", "optimizer", "scheduler", "rng_state", "random_states", "scaler",
     "tokenizer", "mp_rank_", "zero_pp_rank_", "bf16_zero_pp_rank_"});
constexpr size_t kFilesListed = 6;

bool IsIndexName(std::string_view name) {
  return name.ends_with(".json") && name.contains(".index.");
}

size_t PreferenceOf(std::string_view name) {
  const bool is_index = name.ends_with(".index.json");
  if (is_index) name.remove_suffix(std::string_view(".index.json").size());
  const size_t position = std::ranges::find(kUsualNames, name) - kUsualNames.begin();
  return std::min(2 * position + (is_index ? 1 : 0), kUnusual);
}

bool HasWeightExtension(std::string_view name) {
  return std::ranges::any_of(kWeightExtensions,
                             [&](auto end) { return boost::iends_with(name, end); });
}

bool MayHoldWeights(std::string_view name) {
  if (std::ranges::any_of(kBookkeepingStems, [&](auto stem) { return name.starts_with(stem); })) {
    return false;
  }
  return IsIndexName(name) || (HasWeightExtension(name) && ShardCountInName(name) <= 1);
}

bool IsFileIn(const Input& folder, std::string_view name) {
  const auto status = folder.inputs.files().Status(JoinPath(folder.path, name));
  // A broken link counts as a file, so that the error tells of an unfinished download.
  return !status || status->kind != FileKind::kFolder;
}

std::string HeadOfFileIn(const Input& folder, std::string_view name) {
  const FileSystem& files = folder.inputs.files();
  const std::string path = JoinPath(folder.path, name);
  const auto status = files.Status(path);
  return status ? files.ReadHead(path, *status, kKiB) : "";
}

// In a fluid or v1 folder each file is named after a tensor, and a tensor's name may happen to end
// like a checkpoint's, as in "layer.bin".
bool IsOneTensor(const Input& folder, std::string_view name) {
  if (PreferenceOf(name) != kUnusual) return false;
  const std::string head = HeadOfFileIn(folder, name);
  return paddle::IsFluid(head) || paddle::IsV1(head);
}

// Any .pdparams file counts as possibly ours, since that format does not record who wrote it.
bool MayBeOwnOutput(const Input& folder, std::string name) {
  if (name.contains(".pdparams")) return true;
  if (!name.contains(".safetensors")) return false;
  if (IsIndexName(name)) {
    const std::string stem = name.substr(0, name.find(".safetensors")) + "-00001-of-";
    const auto shard = std::ranges::find_if(folder.names, [&](const std::string& other) {
      return other.starts_with(stem) && other.ends_with(".safetensors");
    });
    if (shard == folder.names.end()) return false;
    name = *shard;
  }
  return safetensors::IsOwnOutput(HeadOfFileIn(folder, name));
}

struct Candidate {
  bool may_be_output;
  size_t preference;
  std::string name;

  auto operator<=>(const Candidate&) const = default;
};

// Returns the files that may hold the weights, with the best first.
std::vector<Candidate> CandidatesIn(const Input& folder) {
  std::vector<Candidate> candidates;
  for (const std::string& name : folder.names) {
    if (MayHoldWeights(name) && IsFileIn(folder, name) && !IsOneTensor(folder, name)) {
      candidates.push_back({MayBeOwnOutput(folder, name), PreferenceOf(name), name});
    }
  }
  std::ranges::sort(candidates);
  return candidates;
}

std::string ListCandidates(std::span<const Candidate> candidates) {
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates.first(std::min(candidates.size(), kFilesListed))) {
    names.push_back(Quote(candidate.name));
  }
  if (candidates.size() > names.size()) names.emplace_back("...");
  return Join(names, ", ");
}

// Refuses a folder whose weights are shards that lack their index. Otherwise we would read an
// earlier output in their place, or report that the folder holds no weights.
void CheckNoOrphanShards(const Input& folder, const std::vector<Candidate>& candidates) {
  if (!candidates.empty() && !candidates.front().may_be_output) return;
  for (const std::string& name : folder.names) {
    if (ShardCountInName(name) <= 1 || !HasWeightExtension(name)) continue;
    if (candidates.empty() || !MayBeOwnOutput(folder, name)) {
      Refuse(
          "it has shards such as {} but not their index; finish the download, or copy the "
          ".index.json file too",
          Quote(name));
    }
  }
}

// In Hugging Face's cache, the file models--ORG--NAME/refs/main names a folder under snapshots/.
std::optional<Checkpoint> ReadCachedRepository(const Input& folder) {
  if (!folder.Holds("snapshots") || !folder.Holds("refs")) return std::nullopt;
  const std::string main = JoinPath(folder.path, "refs/main");
  const std::string commit = folder.inputs.files().Status(main)
                                 ? boost::trim_copy(folder.inputs.ReadWhole(main, kKiB))
                                 : "";
  // A snapshot that looks like a repository itself can only be a link that loops, so refuse it.
  if (commit.empty() || BaseName(ParentPath(folder.path)) == "snapshots" ||
      commit.find_first_not_of("0123456789abcdef") != std::string::npos) {
    Refuse("it is a cached repository with no main branch; pass a folder under its snapshots/");
  }
  return ReadCheckpoint(JoinPath(folder.path, "snapshots/" + commit), folder.options,
                        folder.inputs);
}

std::string IfModelFolder(const std::string& folder, const Inputs& inputs) {
  return HasSettings(folder, kModelConfig, inputs) ? folder : "";
}

Checkpoint ReadBest(const Input& input, const std::vector<Candidate>& candidates) {
  const Candidate& best = candidates.front();
  const std::span others = std::span(candidates).subspan(1);
  if (best.preference == kUnusual && !others.empty() &&
      others[0].may_be_output == best.may_be_output) {
    Refuse("it holds several files of weights, none with a usual name: {}; pass the one to convert",
           ListCandidates(candidates));
  }
  Checkpoint checkpoint =
      ReadCheckpoint(JoinPath(input.path, best.name), input.options, input.inputs);
  checkpoint.model_folder = IfModelFolder(input.path, input.inputs);
  std::string note = "read " + Quote(best.name);
  if (!others.empty()) note += ", not " + ListCandidates(others);
  checkpoint.table.notes.insert(checkpoint.table.notes.begin(), std::move(note));
  return checkpoint;
}

}  // namespace

std::optional<Checkpoint> ReadFolder(const Input& input) {
  const std::vector<Candidate> candidates = CandidatesIn(input);
  CheckNoOrphanShards(input, candidates);
  if (candidates.empty()) return ReadCachedRepository(input);
  if (candidates[0].may_be_output && candidates[0].preference == kUnusual) return std::nullopt;
  return ReadBest(input, candidates);
}

std::optional<Checkpoint> ReadAnyWeightsIn(const Input& folder) {
  const std::vector<Candidate> candidates = CandidatesIn(folder);
  return candidates.empty() ? std::nullopt : std::optional(ReadBest(folder, candidates));
}

std::string ModelFolderOf(const Input& file) {
  const std::string name = BaseName(file.path);
  if (!IsIndexName(name) && PreferenceOf(name) == kUnusual) return "";
  return IfModelFolder(ParentPath(file.path), file.inputs);
}

}  // namespace pdconv::huggingface
