#include "common/formats/torch7/objects.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "common/base/checked.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace pdconv::torch7 {
namespace {

// nngraph links each node to the next, so a real file nests far deeper than its modules do. Lua's
// own stack would overflow before a file got this deep.
constexpr size_t kMaxFileDepth = 65'536;

enum Tag {
  kNil,
  kNumber,
  kString,
  kTable,
  kTorch,
  kBoolean,
  kBareFunction,
  kOldFunction,
  kFunction
};

// Returns the element type of a class such as "torch.FloatTensor" or "torch.CudaHalfStorage".
std::optional<DType> ElementType(std::string_view class_name, std::string_view suffix) {
  static const std::unordered_map<std::string_view, DType> types = {
      {"Byte", DType::kUInt8},    {"Char", DType::kInt8},      {"Short", DType::kInt16},
      {"Int", DType::kInt32},     {"Long", DType::kInt64},     {"Half", DType::kFloat16},
      {"Float", DType::kFloat32}, {"Double", DType::kFloat64}, {"Cuda", DType::kFloat32},
      {"Cl", DType::kFloat32}};
  constexpr std::string_view kPackage = "torch.";
  if (!class_name.starts_with(kPackage) || !class_name.ends_with(suffix)) return std::nullopt;
  class_name.remove_prefix(kPackage.size());
  class_name.remove_suffix(suffix.size());
  if (class_name.starts_with("Cuda") && class_name != "Cuda") class_name.remove_prefix(4);
  const auto found = types.find(class_name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

// Any Lua value. It holds only what is needed to use the value as a key.
struct LuaValue {
  const Object* object = nullptr;
  std::optional<double> number;
  std::string text;
};

struct Pair {
  LuaValue key;
  const Object* value;

  // Lua writes a table in the order of its keys' hashes, which means nothing, so pairs are sorted.
  auto Order() const {
    constexpr std::array<std::string_view, 2> kFirst = {"weight", "bias"};
    return std::tuple<bool, double, ptrdiff_t, std::string_view>(
        !key.number, key.number.value_or(0), std::ranges::find(kFirst, key.text) - kFirst.begin(),
        key.text);
  }
};

// An object that still has values to come.
struct Unfinished {
  enum class Body { kPairs, kItems, kFieldTable, kStorage, kUpvalues };

  Object* object;
  Body body;
  int64_t value_count;
  int64_t values_read = 0;

  // For pairs and items.
  LuaValue key;
  std::vector<Pair> pairs;
  bool is_list = true;

  // For a tensor, whose storage comes last.
  Shape shape;
  std::vector<int64_t> strides;
  int64_t offset = 0;
};

// The parser has its own stack rather than recursing, since real files nest more deeply than a
// thread's stack would allow.
class Parser {
 public:
  Parser(Stream& stream, const Inputs& inputs) : stream_(stream), inputs_(inputs) {}

  std::deque<Object> Parse() {
    uint64_t value_count = 0;
    do {
      if (++value_count > kMaxVisits) Refuse("it has more than the limit of {} values", kMaxVisits);
      inputs_.CheckCancelled();
      const size_t depth = stack_.size();
      LuaValue value = ReadValue();
      if (stack_.size() == depth && depth > 0) Deliver(std::move(value));
      while (!stack_.empty() && stack_.back().values_read == stack_.back().value_count) Finish();
    } while (!stack_.empty());
    stream_.ExpectEnd();
    return std::move(objects_);
  }

 private:
  using Body = Unfinished::Body;

  // Reads the whole of a simple value. Of any other value it reads only the start, and pushes an
  // Unfinished object for the rest.
  LuaValue ReadValue() {
    switch (const int32_t tag = stream_.Int()) {
      case kNil:
        return {};
      case kNumber:
        return {.number = stream_.Double()};
      case kString:
        return {.text = stream_.String(kMaxNameBytes + 1)};
      case kBoolean:
        return {.text = stream_.Int() == 1 ? "true" : "false"};
      case kBareFunction:
        return {&Start(tag, objects_.emplace_back())};
      case kTable:
      case kTorch:
      case kOldFunction:
      case kFunction: {
        const auto [known, is_new] = by_index_.try_emplace(stream_.Int());
        if (is_new) known->second = &Start(tag, objects_.emplace_back());
        return {known->second};
      }
      default:
        stream_.RefuseHere("a value should start");
    }
  }

  Object& Start(int32_t tag, Object& object) {
    if (tag == kTable) {
      Push(object, Body::kPairs, 2 * int64_t{stream_.Int()});
    } else if (tag == kTorch) {
      StartInstance(object);
    } else {
      object.kind = Object::Kind::kFunction;
      stream_.String(0);
      Push(object, Body::kUpvalues, 1);
    }
    return object;
  }

  void StartInstance(Object& object) {
    std::string& name = object.class_name;
    name = stream_.String(kMaxNameBytes);
    const std::string version = name.starts_with("V ") ? name.substr(2) : "0";
    if (name.starts_with("V ")) name = stream_.String(kMaxNameBytes);
    if (const std::optional<DType> stored = ElementType(name, "Storage")) {
      ReadStorage(object, *stored);
    } else if (const std::optional<DType> viewed = ElementType(name, "Tensor")) {
      StartTensor(object, *viewed);
    } else if (name == "tds.Hash") {
      Push(object, Body::kPairs, CheckedMul(stream_.Long(), 2));
    } else if (name == "tds.Vec") {
      Push(object, Body::kItems, stream_.Long());
    } else {
      const bool lists_devices_first =
          name == "nn.GPU" || (name == "nn.DataParallelTable" && version >= "2");
      Push(object, Body::kFieldTable, lists_devices_first ? 2 : 1);
    }
  }

  void ReadStorage(Object& object, DType dtype) {
    const auto& [bytes, stored] = storages_[&object] = stream_.Array(dtype);
    const int64_t count = static_cast<int64_t>(bytes->size()) / ElementBytes(stored);
    object.kind = Object::Kind::kStorage;
    object.tensor = Tensor::Contiguous(bytes, stored, {count}).Cast(dtype);
  }

  void StartTensor(Object& object, DType dtype) {
    object.kind = Object::Kind::kTensor;
    object.tensor = Tensor::Contiguous(MemorySource({}), dtype, {0});
    const auto rank = CheckedCast<size_t>(stream_.Int());
    if (rank > kMaxRank) Refuse("a tensor has more than the limit of {} dimensions", kMaxRank);
    Unfinished& tensor = Push(object, Body::kStorage, 1);
    for (size_t axis = 0; axis < rank; ++axis) tensor.shape.push_back(stream_.Long());
    for (size_t axis = 0; axis < rank; ++axis) tensor.strides.push_back(stream_.Long());
    tensor.offset = CheckedAdd(stream_.Long(), -1);
  }

  Unfinished& Push(Object& object, Body body, int64_t value_count) {
    if (value_count < 0) stream_.RefuseHere("a count should be");
    if (stack_.size() == kMaxFileDepth) {
      Refuse("its values nest deeper than the limit of {}", kMaxFileDepth);
    }
    return stack_.emplace_back(Unfinished{&object, body, value_count});
  }

  // Gives the innermost unfinished object its next value.
  void Deliver(LuaValue value) {
    Unfinished& top = stack_.back();
    ++top.values_read;
    if (top.body == Body::kStorage) return ViewStorage(top, value.object);
    if (top.body == Body::kFieldTable) return TakeFields(top, value.object);
    if (top.body == Body::kPairs && top.values_read % 2 == 1) return TakeKey(top, std::move(value));
    if (top.body == Body::kItems) top.key.number = top.values_read;
    if (value.object != nullptr) top.pairs.push_back({std::move(top.key), value.object});
  }

  static void TakeKey(Unfinished& table, LuaValue key) {
    if (key.number && std::isnan(*key.number)) key = {.text = "nan"};
    if (key.object != nullptr) key.text = std::format("#{}", table.values_read / 2);
    const double number = key.number.value_or(0);
    table.is_list &= number >= 1 && 2 * number <= static_cast<double>(table.value_count) &&
                     number == std::floor(number);
    table.key = std::move(key);
  }

  void TakeFields(const Unfinished& instance, const Object* table) {
    if (table == nullptr || table->kind != Object::Kind::kTable || !table->class_name.empty()) {
      stream_.RefuseHere(
          std::format("the fields of a {} should end", Quote(instance.object->class_name)));
    }
    instance.object->body = table;
  }

  void ViewStorage(Unfinished& view, const Object* storage) {
    if (view.shape.empty()) return;  // Torch7 has no scalars: this is an empty tensor.
    Tensor& tensor = view.object->tensor;
    if (storage == nullptr || storage->kind != Object::Kind::kStorage ||
        storage->tensor.dtype() != tensor.dtype()) {
      stream_.RefuseHere("a tensor's storage should end");
    }
    const auto& [bytes, stored] = storages_.at(storage);
    tensor = Tensor::Strided(bytes, stored, std::move(view.shape), view.strides, view.offset)
                 .Cast(tensor.dtype());
  }

  void Finish() {
    Unfinished done = std::move(stack_.back());
    stack_.pop_back();
    std::ranges::stable_sort(done.pairs, {}, &Pair::Order);
    for (auto& [key, value] : done.pairs) {
      if (key.number) key.text = std::format("{}", *key.number - (done.is_list ? 1 : 0));
      done.object->own_fields.push_back({std::move(key.text), value});
    }
    if (!stack_.empty()) Deliver({done.object});
  }

  Stream& stream_;
  const Inputs& inputs_;
  std::deque<Object> objects_;
  std::unordered_map<int32_t, const Object*> by_index_;
  std::unordered_map<const Object*, Elements> storages_;
  std::deque<Unfinished> stack_;
};

}  // namespace

const Object* Object::Find(std::string_view key) const {
  const auto found = std::ranges::find(fields(), key, &Field::key);
  return found == fields().end() ? nullptr : found->value;
}

std::deque<Object> ReadObjects(Stream& stream, const Inputs& inputs) {
  return Parser(stream, inputs).Parse();
}

}  // namespace pdconv::torch7
