#include <algorithm>
#include <ranges>

#include "common/base/text.h"
#include "common/formats/containers/nested/census.h"
#include "common/formats/containers/nested/survey.h"
#include "common/formats/containers/nested/tree.h"
#include "common/formats/names.h"

namespace pdconv {
namespace {

enum class Optimizers { kTake, kSkip };

// Gathers the tensors whose paths start with a prefix. A path has a dot after each key, so the
// prefix may end at a table, or at a dot inside a key such as "encoder.fc.weight".
class Collector {
 public:
  Collector(Census& census, std::string prefix, Optimizers optimizers)
      : census_(census), prefix_(std::move(prefix)), optimizers_(optimizers) {}

  std::vector<Entry> Run() && {
    Walk(census_.root(), optimizers_);
    return std::move(entries_);
  }

 private:
  void Walk(const Census::Child& table, Optimizers optimizers) {
    if (table.role == Tree::Role::kModel) optimizers = Optimizers::kTake;
    if (path_.starts_with(prefix_) && optimizers == Optimizers::kTake) {
      CheckTensorCount(entries_.size() + table.tensors);
      if (entries_.empty()) entries_.reserve(table.tensors);
    }
    census_.ForEachChild(table.node, [&](const Census::Child& child) {
      const size_t length = path_.size();
      path_.append(child.key);
      CheckNameLength(path_);
      path_.push_back('.');
      const bool inside = path_.starts_with(prefix_);
      if (child.role == Tree::Role::kTensor) {
        if (inside) Take(child, table.node);
      } else if (inside ? !Skips(child, optimizers) : prefix_.starts_with(path_)) {
        Walk(child, optimizers);
      }
      path_.resize(length);
    });
  }

  bool Skips(const Census::Child& child, Optimizers optimizers) const {
    return optimizers == Optimizers::kSkip && IsOptimizerState(census_, child);
  }

  void Take(const Census::Child& tensor, Tree::Node owner) {
    CheckTensorCount(entries_.size() + 1);
    const std::string_view path(path_.data(), path_.size() - 1);
    Entry entry =
        WithContext([&] { return "tensor " + Quote(path); },
                    [&] { return census_.tree().Describe(tensor.node, owner, tensor.key); });
    entry.name = path_ == prefix_ ? tensor.key : path.substr(prefix_.size());
    entries_.push_back(std::move(entry));
  }

  Census& census_;
  std::string prefix_;
  Optimizers optimizers_;
  std::string path_;
  std::vector<Entry> entries_;
};

Table TakeWeights(Census& census) {
  const std::vector<TensorGroup> groups = SurveyGroups(census);
  const TensorGroup* chosen = ChooseWeights(groups);
  const std::string prefix = chosen != nullptr ? chosen->path : "";
  std::vector<const TensorGroup*> left_out;
  for (const TensorGroup& group : groups) {
    if (!group.path.starts_with(prefix) || group.likeness == TensorGroup::Likeness::kOptimizer) {
      left_out.push_back(&group);
    }
  }
  const Optimizers optimizers =
      std::ranges::any_of(left_out, [&](auto* group) { return group->path.starts_with(prefix); })
          ? Optimizers::kSkip
          : Optimizers::kTake;
  Table table{.entries = Collector(census, prefix, optimizers).Run()};
  if (!prefix.empty()) table.notes.push_back("took the weights from " + ListGroups({chosen}));
  if (!left_out.empty()) {
    table.notes.push_back("left out what is not model weights: " + ListGroups(left_out));
  }
  return table;
}

[[noreturn]] void RefuseSelection(Census& census, std::string_view select) {
  const std::vector<TensorGroup> groups = SurveyGroups(census);
  const auto all = groups | std::views::transform([](const TensorGroup& group) { return &group; }) |
                   std::ranges::to<std::vector>();
  Refuse("it has no tensors under {}; it has {}, so change or leave out --select", Quote(select),
         ListGroups(all));
}

}  // namespace

Table SelectTable(const Tree& tree, Tree::Node root, const ReadOptions& options,
                  const Inputs& inputs) {
  Census census(tree, root, inputs);
  if (census.root().tensors == 0) return {};
  if (census.root().role == Tree::Role::kTensor) {
    Table table{.entries = {tree.Describe(root, root, "")}};
    table.entries.front().name = "tensor";
    SelectByPrefix(table, options);
    return table;
  }
  if (options.select.empty() && !options.everything) return TakeWeights(census);
  const bool whole = options.select.empty() || options.select == ".";
  Table table{.entries =
                  Collector(census, whole ? "" : options.select + ".", Optimizers::kTake).Run()};
  if (table.entries.empty()) RefuseSelection(census, options.select);
  return table;
}

}  // namespace pdconv
