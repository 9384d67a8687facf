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

// The classes of a TorchScript archive. A module there is pickled as one flat dict, and only its
// class's source, read here as plain text, says which attributes are weights.
class ScriptClasses {
 public:
  // Gives the text of a file such as "code/__torch__/model.py", or "" if there is none.
  using SourceReader = std::function<std::string(const std::string& path)>;

  explicit ScriptClasses(SourceReader read_source) : read_source_(std::move(read_source)) {}

  static bool IsInstance(pickle::Value value);

  // Parameters, buffers and then submodules. Without a list of buffers, every tensor is one.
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
