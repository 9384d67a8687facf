#include "common/formats/torch7/torch7.h"

#include <re2/re2.h>

#include <algorithm>
#include <unordered_set>

#include "common/base/text.h"
#include "common/formats/containers/nested/tree.h"
#include "common/formats/torch7/objects.h"

namespace pdconv::torch7 {
namespace {

bool IsGraphPart(const Object& object) {
  return object.class_name.starts_with("graph.") || object.class_name.starts_with("nngraph.");
}

bool IsModule(const Object& object) {
  if (object.body == nullptr) return false;
  return object.class_name.starts_with("nn.") || object.class_name.starts_with("cudnn.") ||
         object.Find("gradInput") != nullptr || object.Find("modules") != nullptr;
}

LayerKind KindOfModule(std::string_view class_name) {
  if (class_name.contains("BatchNormalization")) return LayerKind::kBatchNorm;
  if (!class_name.starts_with("nn.") && !class_name.starts_with("cudnn."))
    return LayerKind::kUnknown;
  const std::string_view name = class_name.substr(class_name.find('.') + 1);
  if (name == "Linear" || name == "LinearNoBias" || name == "SparseLinear")
    return LayerKind::kLinear;
  if (name.starts_with("LookupTable")) return LayerKind::kEmbedding;
  return name.contains("Convolution") ? LayerKind::kConvolution : LayerKind::kUnknown;
}

// Whether a module uses this field for values that it computes. Any tensor that is not listed here
// may be a weight, and so is taken.
bool IsScratchField(const Object& module, std::string_view key) {
  static const RE2 in_any_module(
      "(in|out)put(s|_slice|Gpu)?|finput|f?grad[A-Z_].*|_.*|buffer.*|.*Buffer|"
      "noise|indices|ones|columns|tmp|copiedInput|sharedClones|flattenedParams");
  static const RE2 in_batch_norm("save_mean|save_std|centered|normalized|std");
  return RE2::FullMatch(key, in_any_module) ||
         (KindOfModule(module.class_name) == LayerKind::kBatchNorm &&
          RE2::FullMatch(key, in_batch_norm));
}

// Returns a container's child modules. Early graphs have no list of those, only a list of nodes in
// the order in which they run.
std::vector<Object::Field> Submodules(const Object& module) {
  if (const Object* modules = module.Find("modules")) return modules->fields();
  std::vector<Object::Field> found;
  if (const Object* nodes = module.Find("forwardnodes")) {
    for (const Object::Field& node : nodes->fields()) {
      const Object* data = node.value->Find("data");
      const Object* child = data != nullptr ? data->Find("module") : nullptr;
      if (child != nullptr) found.push_back({std::to_string(found.size()), child});
    }
  }
  return found;
}

class ObjectTree final : public Tree {
 public:
  static Node NodeOf(const Object& object) { return reinterpret_cast<Node>(&object); }

  bool left_out_scratch() const { return left_out_scratch_; }

  Role RoleOf(Node node) const override {
    const Object& object = ObjectOf(node);
    if (object.kind == Object::Kind::kFunction || IsGraphPart(object)) return Role::kOther;
    if (object.kind != Object::Kind::kTable) return Role::kTensor;
    return IsModule(object) ? Role::kModel : Role::kTable;
  }

  void ForEachChild(Node table, const ChildVisitor& visit) const override {
    const Object& object = ObjectOf(table);
    if (IsModule(object)) return ForEachPartOfModule(object, visit);
    for (const auto& [key, child] : object.fields()) visit(key, NodeOf(*child));
  }

  Entry Describe(Node tensor, Node owner, std::string_view key) const override {
    Entry entry{.tensor = ObjectOf(tensor).tensor};
    const LayerKind kind = KindOfModule(ObjectOf(owner).class_name);
    if (key == "weight" || key == "bias" || kind == LayerKind::kBatchNorm) entry.layer = kind;
    return entry;
  }

 private:
  static const Object& ObjectOf(Node node) {
    return *reinterpret_cast<const Object*>(node);  // NOLINT(performance-no-int-to-ptr)
  }

  void ForEachPartOfModule(const Object& module, const ChildVisitor& visit) const {
    const std::vector<Object::Field> submodules = Submodules(module);
    std::unordered_set<const Object*> is_submodule;
    for (const Object::Field& submodule : submodules) is_submodule.insert(submodule.value);
    for (const auto& [key, child] : module.fields()) {
      const bool has_elements = child->tensor.element_count() > 0;
      if (IsScratchField(module, key)) {
        left_out_scratch_ |= has_elements;
      } else if (child->kind == Object::Kind::kTensor) {
        if (has_elements) visit(key, NodeOf(*child));
        // A storage in a module holds only sizes, so storages are passed over.
      } else if (child->kind == Object::Kind::kTable) {
        if (key != "modules" && !is_submodule.contains(child)) visit(key, NodeOf(*child));
      }
    }
    for (const auto& [key, child] : submodules) visit(key, NodeOf(*child));
  }

  mutable bool left_out_scratch_ = false;
};

std::deque<Object> ParseFile(const Input& input, Mode mode) {
  Stream stream(input.file, mode, Quote(input.path), input.inputs);
  return ReadObjects(stream, input.inputs);
}

// Returns nothing if the file does not parse in that mode.
std::optional<std::deque<Object>> TryParseFile(const Input& input, Mode mode) {
  try {
    return ParseFile(input, mode);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return std::nullopt;
  }
}

// The format has no signature, but a table or object at the root starts with its tag and the index
// 1. A file that starts so is Torch7's, and an error in it is reported. Any other file counts as
// Torch7's only if it parses.
std::optional<std::deque<Object>> ParseInAnyMode(const Input& input, Mode mode) {
  using std::string_view_literals::operator""sv;
  const std::string_view head = input.head;
  const int tag = mode == Mode::kAscii ? head[0] - '0' : head[0];
  const std::string_view rest = head.substr(1);
  const bool has_index = rest.starts_with("\0\0\0\1\0\0\0"sv) || rest.starts_with("\n1\n") ||
                         rest.starts_with("\r\n1\r\n");
  std::optional<std::deque<Object>> objects = TryParseFile(input, mode);
  if (objects || !has_index || (tag != 3 && tag != 4)) return objects;
  if (mode == Mode::kBinary) objects = TryParseFile(input, Mode::kBinaryShortLong);
  return objects ? std::move(objects) : ParseFile(input, mode);
}

}  // namespace

std::optional<Checkpoint> ReadTorch7(const Input& input) {
  if (input.head.empty()) return std::nullopt;
  const Mode mode = input.head[0] >= '0' ? Mode::kAscii : Mode::kBinary;
  const std::optional<std::deque<Object>> objects = ParseInAnyMode(input, mode);
  if (!objects) return std::nullopt;
  Checkpoint checkpoint{mode == Mode::kAscii ? "torch7-ascii" : "torch7"};
  if (objects->empty()) return checkpoint;
  const ObjectTree tree;
  Table& table = checkpoint.table;
  table = SelectTable(tree, ObjectTree::NodeOf(objects->front()), input.options, input.inputs);
  if (tree.left_out_scratch()) {
    table.notes.emplace_back("left out the gradients and activations that its modules hold");
  }
  if (std::ranges::any_of(table.entries, [](const Entry& entry) {
        return entry.layer == LayerKind::kBatchNorm && entry.name.ends_with("running_std");
      })) {
    table.notes.emplace_back(
        "running_std is 1 / sqrt(variance + eps), which Paddle cannot use as a variance; Torch7 "
        "converts it if you load the model there and save it again");
  }
  return checkpoint;
}

}  // namespace pdconv::torch7
