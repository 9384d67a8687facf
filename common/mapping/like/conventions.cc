#include "common/mapping/like/conventions.h"

#include <algorithm>
#include <array>
#include <optional>

namespace pdconv::like {
namespace {

// Splits the owner "encoder.fc." into "encoder." and "fc".
std::pair<std::string_view, std::string_view> SplitOwner(std::string_view owner) {
  if (!owner.empty()) owner.remove_suffix(1);
  return {OwnerOf(owner), LeafOf(owner)};
}

struct CellName {
  std::string_view layer;
  // This is the cell's number in a stack. It is empty for a lone cell in paddle.nn.RNN or BiRNN.
  std::string_view depth;
  bool is_reverse;
};

std::optional<CellName> ParseCellName(std::string_view name) {
  const auto [stack, cell] = SplitOwner(OwnerOf(name));
  if (cell != "cell" && cell != "cell_fw" && cell != "cell_bw") return std::nullopt;
  static constexpr std::array<std::string_view, 5> kLeaves = {"weight_ih", "weight_hh", "weight_ho",
                                                              "bias_ih", "bias_hh"};
  if (!std::ranges::contains(kLeaves, LeafOf(name))) return std::nullopt;
  const auto [layer, depth] = SplitOwner(stack);
  if (depth.empty() || depth.find_first_not_of("0123456789") != std::string_view::npos) {
    return CellName{stack, "", cell == "cell_bw"};
  }
  return CellName{layer, depth, cell == "cell_bw"};
}

}  // namespace

bool IsNestedRecurrentName(std::string_view name) {
  const std::optional<CellName> cell = ParseCellName(name);
  return cell && !cell->depth.empty();
}

std::string_view LayerOf(std::string_view name) {
  if (IsNestedRecurrentName(name)) return ParseCellName(name)->layer;
  const size_t at = name.rfind("parametrizations.");
  const bool is_parametrized = at != std::string_view::npos && (at == 0 || name[at - 1] == '.');
  return is_parametrized ? name.substr(0, at) : OwnerOf(name);
}

SourceIndex::SourceIndex(const Table& table) : table_(table) {
  by_name_.reserve(table.entries.size());
  for (uint32_t i = 0; i < table.entries.size(); ++i) by_name_.emplace(table.entries[i].name, i);
}

Shape SourceIndex::ShapeOf(SourcePart part) const {
  Shape shape = at(part).tensor.shape();
  if (part.third >= 0) shape[ThirdsAxis(part)] /= 3;
  return shape;
}

SourcePart SourceIndex::Find(std::string_view name, PaddleClass paddle_class) const {
  if (const SourcePart exact = Exactly(name)) return exact;
  SourcePart part = FindRenamed(name, paddle_class);
  if (!part) part = FindParametrized(name);
  if (!part) part = FindRecurrent(name);
  if (!part && table_.layout == Layout::kTorch) part = FindAttention(name);
  part.by_convention = true;
  return part;
}

SourcePart SourceIndex::Exactly(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? SourcePart{} : SourcePart{found->second};
}

SourcePart SourceIndex::Joined(std::initializer_list<std::string_view> parts) const {
  candidate_.clear();
  for (const std::string_view part : parts) candidate_ += part;
  return Exactly(candidate_);
}

SourcePart SourceIndex::FindRenamed(std::string_view name, PaddleClass paddle_class) const {
  const std::string_view owner = OwnerOf(name);
  const std::string_view leaf = LeafOf(name);
  if (leaf == "_mean") return Joined({owner, "running_mean"});
  if (leaf == "_variance") return Joined({owner, "running_var"});
  // A port's own frozen BatchNorm class may still use PyTorch's names, which the default recipe has
  // changed by now.
  if (leaf == "running_mean") return Joined({owner, "_mean"});
  if (leaf == "running_var") return Joined({owner, "_variance"});
  const bool is_open = paddle_class == PaddleClass::kUnknown;
  if ((leaf == "scale" && (is_open || paddle_class == PaddleClass::kInstanceNorm)) ||
      (leaf == "_weight" && (is_open || paddle_class == PaddleClass::kPRelu))) {
    return Joined({owner, "weight"});
  }
  return {};
}

// Finds the tensors of weight norm and spectral norm under the names that
// torch.nn.utils.parametrizations gives them.
SourcePart SourceIndex::FindParametrized(std::string_view name) const {
  static constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"_g", ".original0"},
      {"_v", ".original1"},
      {"_orig", ".original"},
      {"_u", ".0._u"},
      {"_v", ".0._v"}};
  const std::string_view leaf = LeafOf(name);
  for (const auto& [suffix, spelling] : kSpellings) {
    if (!leaf.ends_with(suffix)) continue;
    const std::string_view parameter = leaf.substr(0, leaf.size() - suffix.size());
    if (const SourcePart found =
            Joined({OwnerOf(name), "parametrizations.", parameter, spelling})) {
      return found;
    }
  }
  return {};
}

SourcePart SourceIndex::FindRecurrent(std::string_view name) const {
  const std::optional<CellName> cell = ParseCellName(name);
  if (!cell) return {};
  const std::string_view leaf = LeafOf(name) == "weight_ho" ? "weight_hr" : LeafOf(name);
  const std::string_view direction = cell->is_reverse ? "_reverse" : "";
  if (cell->depth.empty()) return Joined({cell->layer, leaf, "_l0", direction});
  const SourcePart stacked = Joined({cell->layer, leaf, "_l", cell->depth, direction});
  // The number may not be a depth in a stack, but the index of a paddle.nn.RNN in a list of layers.
  return stacked ? stacked : Joined({cell->layer, cell->depth, ".", leaf, "_l0", direction});
}

SourcePart SourceIndex::FindAttention(std::string_view name) const {
  constexpr std::string_view kCross = "cross_attn.";
  if (const size_t at = name.rfind(kCross); at != std::string_view::npos) {
    std::string renamed(name);
    renamed.replace(at, kCross.size(), "multihead_attn.");
    const bool is_whole_word = at == 0 || name[at - 1] == '.';
    const bool is_only_one = name.find(kCross) == at;
    if (const SourcePart found =
            is_whole_word && is_only_one ? Find(renamed, PaddleClass::kLinear) : SourcePart{}) {
      return found;
    }
  }
  // The key ends in a name such as "q_proj.bias", or "q_proj_bias" in paddle.compat.
  const size_t at = name.rfind("_proj");
  if (at == std::string_view::npos || at == 0 || at + 6 > name.size()) return {};
  const std::string_view layer = name.substr(0, at - 1);
  const std::string_view role = name.substr(at + 6);
  const size_t third = std::string_view("qkv").find(name[at - 1]);
  if (third == std::string_view::npos || OwnerOf(layer) != layer) return {};
  if (role != "weight" && role != "bias") return {};
  if (const SourcePart apart = Joined({name.substr(0, at), "_proj_", role})) return apart;
  SourcePart fused = Joined({layer, "in_proj_", role});
  if (!fused) return {};
  const Tensor& tensor = this->at(fused).tensor;
  if (tensor.rank() <= ThirdsAxis(fused) || tensor.shape()[ThirdsAxis(fused)] % 3 != 0) return {};
  fused.third = static_cast<int8_t>(third);
  return fused;
}

}  // namespace pdconv::like
