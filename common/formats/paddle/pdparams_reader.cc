#include <re2/re2.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <format>
#include <unordered_map>

#include "common/base/text.h"
#include "common/formats/containers/pickle/numpy.h"
#include "common/formats/containers/pickle/pickle_tree.h"
#include "common/formats/paddle/pdparams.h"

namespace pdconv::paddle {
namespace {

using pickle::Value;

bool IsBuiltinCall(Value value, std::string_view name) {
  return value.IsCallOf("builtins", name) || value.IsCallOf("__builtin__", name);
}

struct SavedTensor {
  Value array;
  std::optional<Value> internal_name;
};

// Outside a plain state dict, Paddle saves a tensor as tuple((name, array)) or, if it has no name,
// as eval('data', {'data': array}).
std::optional<SavedTensor> AsSavedTensor(Value value) {
  if (IsArray(value)) return SavedTensor{value};
  if (IsBuiltinCall(value, "eval") && value.args().size() == 2 && value.args()[0].Equals("data")) {
    const Value array = value.args()[1].Find("data");
    if (IsArray(array)) return SavedTensor{array};
  }
  if (IsBuiltinCall(value, "tuple") && value.args().size() == 1) value = value.args()[0];
  const bool is_pair = value.kind() == pickle::Kind::kTuple && value.size() == 2;
  if (is_pair && value[0].is_string() && IsArray(value[1])) return SavedTensor{value[1], value[0]};
  return std::nullopt;
}

class PdparamsTree final : public pickle::PickleTree {
 public:
  PdparamsTree(const pickle::Heap& heap, std::string_view path, bool is_paddles)
      : PickleTree(heap), path_(path), is_paddles_(is_paddles) {}

  // Whether anything so far has shown that Paddle's conventions hold.
  bool is_paddles() const { return is_paddles_; }

  Role RoleOf(Node node) const override {
    const std::optional<SavedTensor> saved = AsSavedTensor(ValueOf(node));
    if (!saved) return PickleTree::RoleOf(node);
    is_paddles_ |= saved->array.word() != node;
    return Role::kTensor;
  }

  Entry Describe(Node tensor, Node /*owner*/, std::string_view key) const override {
    using pickle::UInt16Means;
    const SavedTensor saved = *AsSavedTensor(ValueOf(tensor));
    Entry entry = DescribeArray(saved.array, std::format("{}, tensor {}", Quote(path_), Quote(key)),
                                is_paddles_ ? UInt16Means::kBFloat16 : UInt16Means::kUInt16);
    if (saved.internal_name) entry.internal_name = saved.internal_name->AsText();
    return entry;
  }

 private:
  std::string_view path_;
  mutable bool is_paddles_;
};

// Joins each array that was cut into slices, and puts it where its first slice was.
void JoinSlices(Value slice_table, std::vector<Entry>& entries) {
  std::unordered_map<std::string, size_t> position_of;
  for (size_t i = 0; i < entries.size(); ++i) position_of.emplace(entries[i].name, i);
  std::vector<bool> is_spent(entries.size());
  const auto join = [&](const std::string& name, Value layout) {
    const Value slice_names = layout.Find("slices");
    std::vector<Tensor> slices;
    size_t first = 0;
    for (size_t i = 0; i < slice_names.size(); ++i) {
      const auto found = position_of.extract(slice_names[i].AsText());
      if (!found || !entries[found.mapped()].problem.empty()) {
        Refuse("one of its slices is missing; save it again");
      }
      slices.push_back(entries[found.mapped()].tensor);
      is_spent[found.mapped()] = i > 0;
      if (i == 0) first = found.mapped();
    }
    Tensor whole = Tensor::Concat(slices, 0).Reshape(layout.Find("OriginShape").AsInts());
    entries[first] = {name, std::move(whole)};
  };
  slice_table.ForEachPair([&](Value key, Value layout) {
    const std::string name = key.AsText();
    WithContext([&] { return "tensor " + Quote(name); }, [&] { join(name, layout); });
  });
  std::vector<Entry> whole;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (!is_spent[i]) whole.push_back(std::move(entries[i]));
  }
  entries = std::move(whole);
}

// Gives the entries their internal names. It also restores the model's order, which slicing an
// array disturbs.
void ApplyNameTable(Value name_table, std::vector<Entry>& entries) {
  boost::unordered_flat_map<std::string_view, size_t, std::hash<std::string_view>> position_of;
  position_of.reserve(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) position_of.emplace(entries[i].name, i);
  std::vector<size_t> order;
  name_table.ForEachPair([&](Value key, Value internal_name) {
    const auto found = position_of.find(key.AsText());
    if (found == position_of.end()) return;
    entries[found->second].internal_name = internal_name.AsText();
    order.push_back(found->second);
    position_of.erase(found);
  });
  if (order.size() != entries.size() || std::ranges::is_sorted(order)) return;
  std::vector<Entry> sorted;
  sorted.reserve(entries.size());
  for (const size_t position : order) sorted.push_back(std::move(entries[position]));
  entries = std::move(sorted);
}

// A dict of bare arrays is the same pickle whichever framework it is meant for. Only the file's
// name (.pdparams, .pdopt and so on) or the opening that pdconv writes shows it to be Paddle's.
bool IsMarkedAsPaddles(const Input& input) {
  static const RE2 extension(R"(\.pd(params?|opt|ema|states?)\b)");
  return RE2::PartialMatch(BaseName(input.path), extension) ||
         input.head.starts_with(kPdparamsOpening) || input.head.starts_with(kTorchLayoutOpening);
}

}  // namespace

Checkpoint ReadPickledArrays(Value root, const Input& input) {
  const Value name_table = root.Find(kNameTableKey);
  const Value slice_table = root.Find(kSliceTableKey);
  const bool has_tables = !name_table.is_none() || !slice_table.is_none();
  const PdparamsTree tree(root.heap(), input.path, has_tables || IsMarkedAsPaddles(input));
  Table table;
  if (!has_tables) {
    table = SelectTable(tree, root.word(), input.options, input.inputs);
  } else {
    // Both tables refer to tensors by their full names, so the selection is applied after them.
    table = SelectTable(tree, root.word(), {.select = "."}, input.inputs);
    if (!slice_table.is_none()) JoinSlices(slice_table, table.entries);
    ApplyNameTable(name_table, table.entries);
    SelectByPrefix(table, input.options);
  }
  table.layout = tree.is_paddles() && !input.head.starts_with(kTorchLayoutOpening) ? Layout::kPaddle
                                                                                   : Layout::kTorch;
  return Checkpoint{tree.is_paddles() ? "pdparams" : "pickle", std::move(table)};
}

}  // namespace pdconv::paddle
