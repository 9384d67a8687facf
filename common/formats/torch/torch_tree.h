#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string>

#include "common/formats/containers/pickle/pickle_tree.h"
#include "common/formats/torch/rebuild.h"
#include "common/formats/torch/script.h"

namespace pdconv::torch {

// Presents a pickle that PyTorch wrote as a Tree, whichever of PyTorch's formats it came from.
class TorchTree final : public pickle::PickleTree {
 public:
  // `label` names the file in errors from decoding. `script` is null unless the file is
  // TorchScript.
  TorchTree(const pickle::Heap& heap, StorageOpener open, std::string label,
            ScriptClasses* script = nullptr)
      : PickleTree(heap), open_(std::move(open)), label_(std::move(label)), script_(script) {}

  Role RoleOf(Node node) const override;
  void ForEachChild(Node table, const ChildVisitor& visit) const override;
  Entry Describe(Node tensor, Node owner, std::string_view key) const override;

 private:
  enum class Form : uint8_t { kPlain, kStateDict, kModule, kCompiledModule, kScriptModule };

  Form FormOf(pickle::Value value) const;

  StorageOpener open_;
  std::string label_;
  ScriptClasses* script_;
  // Caches each object's form by the word of its attributes, because finding it takes a search.
  mutable boost::unordered_flat_map<pickle::Word, Form> forms_;
};

}  // namespace pdconv::torch
