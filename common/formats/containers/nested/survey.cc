#include "common/formats/containers/nested/survey.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <format>

#include "common/base/text.h"
#include "common/formats/names.h"

namespace pdconv {
namespace {

using Likeness = TensorGroup::Likeness;

constexpr size_t kGroupsListed = 8;

bool Mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return boost::icontains(text, word); });
}

bool IsStateDictKey(std::string_view key) {
  static constexpr std::array kKeys = {"model", "model_state", "module", "net", "network"};
  return key.ends_with("state_dict") || std::ranges::contains(kKeys, key);
}

// `path` has a dot after each key.
Likeness LikenessOf(const Entry& entry, const std::string& path) {
  const Tensor& tensor = entry.tensor;
  if (Mentions("." + path, {".weight.", ".weights.", ".bias.", ".biases."})) {
    return Likeness::kWeights;
  }
  if (tensor.element_count() <= 1) return Likeness::kScalars;
  if (IsFloating(tensor.dtype()) || IsComplex(tensor.dtype())) {
    return tensor.rank() >= 2 ? Likeness::kWeights : Likeness::kArrays;
  }
  return Mentions(path, {"rng", "random"}) ? Likeness::kScalars : Likeness::kArrays;
}

class Surveyor {
 public:
  explicit Surveyor(Census& census) : census_(census) {}

  std::vector<TensorGroup> Run() && {
    Survey(census_.root(), "");
    return std::move(groups_);
  }

 private:
  void Survey(const Census::Child& table, const std::string& path) {
    if (table.role == Tree::Role::kModel) {
      return groups_.push_back({path, table.node, Likeness::kStateDict, table.tensors});
    }
    if (IsOptimizerState(census_, table)) {
      return groups_.push_back({path, table.node, Likeness::kOptimizer, table.tensors});
    }
    // The root is exempt, because its count includes optimizer state that will be left out.
    if (!path.empty()) CheckTensorCount(table.tensors);
    TensorGroup group{.path = path, .node = table.node};
    census_.ForEachChild(table.node, [&](const Census::Child& child) {
      const bool dotted = child.key.contains('.');
      if (child.role == Tree::Role::kTensor) {
        Add(group, child, dotted);
      } else if (dotted && group.likeness == Likeness::kStateDict) {
        // A table inside a state dict is a layer's packed parameters or extra state.
        group.tensors += child.tensors;
      } else {
        Survey(child, PathOf(path, child.key));
      }
    });
    if (group.tensors == 0) return;
    if (IsStateDictKey(table.key) && group.likeness > Likeness::kScalars) {
      group.likeness = Likeness::kStateDict;
    }
    groups_.push_back(std::move(group));
  }

  void Add(TensorGroup& group, const Census::Child& tensor, bool dotted) {
    CheckTensorCount(++loose_tensors_);
    ++group.tensors;
    if (group.likeness == Likeness::kStateDict) return;
    if (group.likeness == Likeness::kWeights && !dotted) return;
    const std::string path = PathOf(group.path, tensor.key);
    const Entry entry =
        WithContext([&] { return "tensor " + Quote(group.path + std::string(tensor.key)); },
                    [&] { return census_.tree().Describe(tensor.node, group.node, tensor.key); });
    Likeness likeness = LikenessOf(entry, path);
    if (dotted && likeness == Likeness::kWeights) likeness = Likeness::kStateDict;
    if (likeness > group.likeness || group.tensors == 1) {
      group.likeness = likeness;
      group.example = tensor.key;
    }
  }

  static std::string PathOf(const std::string& parent, std::string_view key) {
    std::string path = std::format("{}{}.", parent, key);
    CheckNameLength(std::string_view(path).substr(0, path.size() - 1));
    return path;
  }

  Census& census_;
  std::vector<TensorGroup> groups_;
  uint64_t loose_tensors_ = 0;
};

std::string SelectionOf(std::string_view path) {
  return std::string(path.empty() ? "." : path.substr(0, path.size() - 1));
}

// Returns the path of the innermost table that holds all the groups.
std::string_view CommonPath(const std::vector<const TensorGroup*>& groups) {
  std::string_view common = groups.front()->path;
  for (const TensorGroup* group : groups) {
    common = {common.begin(), std::ranges::mismatch(common, group->path).in1};
  }
  return common.substr(0, common.rfind('.') + 1);
}

std::string DescribeGroup(const TensorGroup& group) {
  if (!group.path.empty() || group.example.empty()) {
    return std::format("{} ({})", Quote(SelectionOf(group.path)), Count(group.tensors, "tensor"));
  }
  if (group.tensors == 1) return "the tensor " + Quote(group.example);
  return std::format("{} at the top, such as {}", Count(group.tensors, "tensor"),
                     Quote(group.example));
}

[[noreturn]] void RefuseRivals(const std::vector<const TensorGroup*>& rivals) {
  const std::string_view common = CommonPath(rivals);
  std::vector<std::string> flags;
  for (const TensorGroup* rival : rivals) {
    if (rival->path != common && flags.size() < kGroupsListed) {
      flags.push_back("--select " + ShellWord(SelectionOf(rival->path)));
    }
  }
  Refuse(
      "it holds more than one table of weights: {}; choose with {}, or take all with --select {}",
      ListGroups(rivals), Join(flags, " or "), ShellWord(SelectionOf(common)));
}

}  // namespace

std::vector<TensorGroup> SurveyGroups(Census& census) { return Surveyor(census).Run(); }

bool IsOptimizerState(Census& census, const Census::Child& child) {
  if (child.role != Tree::Role::kTable) return false;
  if (Mentions(child.key, {"optimizer", "optimiser"}) || child.key == "optim") return true;
  int signs = 0;
  census.Visit(child.node, [&](std::string_view key, Tree::Node node) {
    if ((key == "state" || key == "param_groups") &&
        census.tree().RoleOf(node) == Tree::Role::kTable) {
      ++signs;
    }
  });
  return signs == 2;
}

const TensorGroup* ChooseWeights(const std::vector<TensorGroup>& groups) {
  const Likeness best = std::ranges::max_element(groups, {}, &TensorGroup::likeness)->likeness;
  const bool has_optimizer =
      std::ranges::contains(groups, Likeness::kOptimizer, &TensorGroup::likeness);
  if (best <= Likeness::kScalars && has_optimizer) {
    Refuse(
        "it holds an optimizer's state and no model weights; pass the model's file, or take every "
        "tensor anyway with --select .");
  }
  if (best <= Likeness::kScalars) return nullptr;
  // If one group is surely a state dict, plain arrays such as a loss curve or a list of class
  // counts do not compete with it.
  const Likeness least = best == Likeness::kStateDict ? Likeness::kWeights : Likeness::kArrays;
  std::vector<const TensorGroup*> rivals;
  for (const TensorGroup& group : groups) {
    if (group.likeness >= least) rivals.push_back(&group);
  }
  if (rivals.size() > 1) RefuseRivals(rivals);
  return rivals.front();
}

std::string ListGroups(const std::vector<const TensorGroup*>& groups) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(groups.size(), kGroupsListed); ++i) {
    parts.push_back(DescribeGroup(*groups[i]));
  }
  if (groups.size() > parts.size()) {
    parts.push_back(std::format("and {} more", groups.size() - parts.size()));
  }
  return Join(parts, ", ");
}

}  // namespace pdconv
