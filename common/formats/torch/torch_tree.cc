#include "common/formats/torch/torch_tree.h"

#include "common/formats/torch/modules.h"

namespace pdconv::torch {

TorchTree::Form TorchTree::FormOf(pickle::Value value) const {
  if (value.kind() != pickle::Kind::kObject) return Form::kPlain;
  if (script_ != nullptr && ScriptClasses::IsInstance(value)) return Form::kScriptModule;
  if (value.IsCallOf("torch._dynamo", "OptimizedModule") && value.args().size() > 0) {
    return Form::kCompiledModule;
  }
  const pickle::Value attributes = AttributesOf(value);
  if (attributes.is_none()) return Form::kPlain;
  const auto [known, is_new] = forms_.try_emplace(attributes.word(), Form::kPlain);
  if (is_new && IsModule(attributes)) {
    known->second = Form::kModule;
  } else if (is_new && value.name() == "OrderedDict" && !attributes.Find("_metadata").is_none()) {
    known->second = Form::kStateDict;
  }
  return known->second;
}

Tree::Role TorchTree::RoleOf(Node node) const {
  const pickle::Value value = ValueOf(node);
  if (IsTensor(value)) return Role::kTensor;
  return FormOf(value) == Form::kPlain ? PickleTree::RoleOf(node) : Role::kModel;
}

void TorchTree::ForEachChild(Node table, const ChildVisitor& visit) const {
  const pickle::Value value = ValueOf(table);
  const Form form = FormOf(value);
  if (form == Form::kModule) return ForEachModuleChild(AttributesOf(value), visit);
  if (form == Form::kCompiledModule) return visit("_orig_mod", value.args()[0].word());
  if (form == Form::kScriptModule) return script_->ForEachChild(value, visit);
  PickleTree::ForEachChild(table, visit);
}

Entry TorchTree::Describe(Node tensor, Node owner, std::string_view key) const {
  Entry entry = RebuildTensor(ValueOf(tensor), open_, label_);
  entry.layer = LayerOf(ValueOf(owner), key);
  return entry;
}

}  // namespace pdconv::torch
