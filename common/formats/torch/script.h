#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/containers/nested/tree.h"
#include "common/formats/containers/pickle/value.h"

namespace pdconv::torch {

// The classes of a TorchScript archive. TorchScript pickles a module as one flat dict of
// attributes, and only the source code of its class says which of them are weights. That source is
// scanned as plain text, and never run.
class ScriptClasses {
 public:
  // Gives the text of a file such as "code/__torch__/model.py", or "" if there is none.
  using SourceReader = std::function<std::string(const std::string& path)>;

  explicit ScriptClasses(SourceReader read_source) : read_source_(std::move(read_source)) {}

  static bool IsInstance(pickle::Value value);

  // Visits a module's parameters, then its buffers, and then its submodules. If its class has no
  // list of buffers, every other tensor counts as one.
  void ForEachChild(pickle::Value instance, const Tree::ChildVisitor& visit);

 private:
  struct Weights {
    std::vector<std::string> parameters;
    std::optional<std::vector<std::string>> buffers;
  };
  using Classes = std::map<std::string, Weights, std::less<>>;

  static Classes ParseSource(std::string_view source);
  const Weights& WeightsOf(pickle::Value instance);

  SourceReader read_source_;
  std::map<std::string, Classes, std::less<>> by_module_;
};

}  // namespace pdconv::torch
