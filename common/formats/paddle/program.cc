#include "common/formats/paddle/program.h"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <span>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "paddle/messages.pb.h"

namespace pdconv::paddle {
namespace {

[[noreturn]] void RefuseProgram(std::string_view path) {
  Refuse("{} is damaged or is not a Paddle program; save or fetch the model again", Quote(path));
}

SavedVariables ReadProtobufProgram(const std::string& bytes, std::string_view path) {
  ProgramDesc program;
  if (!program.ParsePartialFromString(bytes) || !program.IsInitialized()) RefuseProgram(path);
  SavedVariables variables;
  for (const ProgramDesc::Block& block : program.blocks()) {
    for (const ProgramDesc::Variable& variable : block.variables()) {
      constexpr int kDenseTensor = 7;
      if (!variable.persistable() || variable.type().kind() != kDenseTensor) continue;
      const auto& dims = variable.type().dense_tensor().tensor().dims();
      variables.emplace(variable.name(), Shape(dims.begin(), dims.end()));
    }
  }
  return variables;
}

// Finds the operations that stand for saved tensors, in a program and all its nested blocks.
class JsonProgram {
 public:
  using Json = boost::json::value;

  explicit JsonProgram(std::string_view path) : path_(path) {}

  SavedVariables Read(const std::string& text) {
    boost::json::monotonic_resource memory;
    boost::json::error_code error;
    const Json root = boost::json::parse(text, error, &memory, {.max_depth = kMaxDepth});
    VisitRegions(At(root, "/program"));
    return std::move(variables_);
  }

 private:
  static const Json* Find(const Json& value, std::string_view pointer) {
    boost::json::error_code error;
    return value.find_pointer(pointer, error);
  }

  const Json& At(const Json& value, std::string_view pointer) const {
    const Json* found = Find(value, pointer);
    if (found == nullptr) RefuseProgram(path_);
    return *found;
  }

  static std::span<const Json> Items(const Json& value, std::string_view pointer) {
    const Json* found = Find(value, pointer);
    if (found == nullptr || !found->is_array()) return {};
    return {found->get_array().data(), found->get_array().size()};
  }

  // Returns the value of the attribute `name` in one of an operation's lists, or null.
  const Json* Attribute(const Json& operation, std::string_view list, const char* name) const {
    for (const Json& attribute : Items(operation, list)) {
      if (At(attribute, "/N") == name) return &At(attribute, "/AT/D");
    }
    return nullptr;
  }

  void VisitRegions(const Json& owner) {
    for (const Json& region : Items(owner, "/regions")) {
      for (const Json& block : Items(region, "/blocks")) {
        for (const Json& operation : Items(block, "/ops")) VisitOperation(operation);
      }
    }
  }

  void VisitOperation(const Json& operation) {
    const Json& kind = At(operation, "/#");
    if (kind == "p") Add(&At(operation, "/A/3"), At(operation, "/O"));
    if (kind == "1.data") {
      const Json* persistable = Attribute(operation, "/OA", "persistable");
      if (persistable != nullptr && At(*persistable, "/0/D") == true) {
        Add(Attribute(operation, "/A", "name"), At(operation, "/O/0"));
      }
    }
    VisitRegions(operation);
  }

  void Add(const Json* name, const Json& result) {
    if (name == nullptr || !name->is_string()) RefuseProgram(path_);
    Shape shape;
    for (const Json& size : Items(result, "/TT/D/1")) {
      if (!size.is_int64()) RefuseProgram(path_);
      shape.push_back(size.get_int64());
    }
    variables_.emplace(std::string_view(name->get_string()), std::move(shape));
  }

  std::string_view path_;
  SavedVariables variables_;
};

}  // namespace

SavedVariables ReadProgram(std::string_view path, Inputs& inputs) {
  const std::string bytes = inputs.ReadWhole(path, 256 * kMiB);
  return path.ends_with(".json") ? JsonProgram(path).Read(bytes) : ReadProtobufProgram(bytes, path);
}

}  // namespace pdconv::paddle
