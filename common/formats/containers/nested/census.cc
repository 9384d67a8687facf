#include "common/formats/containers/nested/census.h"

#include <algorithm>

#include "common/base/limits.h"

namespace pdconv {
namespace {

constexpr uint32_t kSaturatedCount = 1 << 30;
constexpr uint64_t kVisitsPerCheck = 1 << 16;

}  // namespace

Census::Census(const Tree& tree, Tree::Node root, const Inputs& inputs)
    : tree_(tree), inputs_(inputs), root_{.node = root, .role = tree.RoleOf(root)} {
  root_.tensors = Count(root, root_.role);
}

void Census::Visit(Tree::Node table, const Tree::ChildVisitor& visit) {
  if (++depth_ > kMaxDepth) {
    Refuse("its objects nest deeper than the limit of {}; save the weights alone", kMaxDepth);
  }
  tree_.ForEachChild(table, [&](std::string_view key, Tree::Node child) {
    if (++visits_ > kMaxVisits) {
      Refuse("its objects take more than the limit of {} visits; save the weights alone",
             kMaxVisits);
    }
    if (visits_ % kVisitsPerCheck == 0) inputs_.CheckCancelled();
    visit(key, child);
  });
  --depth_;
}

uint32_t Census::Count(Tree::Node node, Tree::Role role) {
  if (role == Tree::Role::kOther) return 0;
  if (role == Tree::Role::kTensor) return 1;
  if (const auto [tally, is_new] = tallies_.try_emplace(node); !is_new) {
    return tally->second.tensors;
  }
  uint32_t tensors = 0;
  Visit(node, [&](std::string_view /*key*/, Tree::Node child) {
    tensors = std::min(tensors + Count(child, tree_.RoleOf(child)), kSaturatedCount);
  });
  tallies_[node] = {tensors, ++finished_};
  return tensors;
}

void Census::ForEachChild(Tree::Node table, const std::function<void(const Child&)>& visit) {
  const uint32_t order = tallies_.at(table).order;
  Visit(table, [&](std::string_view key, Tree::Node child) {
    const Tree::Role role = tree_.RoleOf(child);
    if (role == Tree::Role::kOther) return;
    if (role == Tree::Role::kTensor) return visit({key, child, role, 1});
    const Tally tally = tallies_.at(child);
    if (tally.tensors > 0 && tally.order < order) visit({key, child, role, tally.tensors});
  });
}

}  // namespace pdconv
