#include "common/job/plan_target.h"

#include <algorithm>
#include <optional>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/containers/json/walk.h"
#include "common/formats/readers.h"
#include "common/formats/writers.h"

namespace pdconv {
namespace {

struct TargetDescription {
  std::string format;
  std::vector<TargetKey> keys;
  std::vector<std::string> internal_names;
};

TargetDescription DescribeCheckpoint(const std::string& path, Inputs& inputs) {
  Checkpoint checkpoint = ReadCheckpoint(path, {}, inputs);
  Table& table = checkpoint.table;
  TargetDescription target{.format = checkpoint.format};
  target.keys.reserve(table.entries.size());
  target.internal_names.reserve(table.entries.size());
  for (Entry& entry : table.entries) {
    if (!entry.foreign_dtype.empty()) {
      Refuse("{}: tensor {}: {}", Quote(path), Quote(entry.name), entry.problem);
    }
    target.keys.push_back({std::move(entry.name), entry.tensor.shape(), entry.tensor.dtype()});
    target.internal_names.push_back(std::move(entry.internal_name));
  }
  return target;
}

// Collects the "format" and the "tensors" of what `pdconv inspect --json` printed, and ignores the
// other fields.
class ListingParser {
 public:
  void Visit(const JsonEvent& event) {
    const auto path = event.path;
    if (path.size() == 1 && path[0] == "format") target_.format = event.text;
    if (path.empty() || path[0] != "tensors") return;
    if (path.size() == 1) {
      is_listing_ = event.type == Type::kArray;
    } else if (is_listing_ && path.size() == 2) {
      StartTensor();
    } else if (is_listing_) {
      TakeField(path[2], path.size() > 3, event);
    }
  }

  std::optional<TargetDescription> Finish() {
    CheckLastTensor();
    return is_listing_ ? std::optional(std::move(target_)) : std::nullopt;
  }

 private:
  using Type = JsonEvent::Type;

  [[noreturn]] void RefuseTensor(std::string_view fault) const {
    Refuse("tensor {} of its list {}; print it again with 'pdconv inspect --json'",
           target_.keys.size(), fault);
  }

  void CheckLastTensor() const {
    if (target_.keys.empty()) return;
    if (target_.keys.back().name.empty() || !has_dtype_ || !has_shape_) {
      RefuseTensor("lacks a name, a dtype or a shape");
    }
    ElementCount(target_.keys.back().shape);
  }

  void StartTensor() {
    CheckLastTensor();
    if (target_.keys.size() == kMaxTensors)
      Refuse("it is over the limit of {} tensors", kMaxTensors);
    target_.keys.emplace_back();
    target_.internal_names.emplace_back();
    has_dtype_ = has_shape_ = false;
  }

  void TakeField(std::string_view field, bool is_inside, const JsonEvent& event) {
    TargetKey& key = target_.keys.back();
    if (field == "shape") {
      if (event.type != (is_inside ? Type::kCount : Type::kArray) || key.shape.size() > kMaxRank) {
        RefuseTensor("has a shape that is not a short list of sizes");
      }
      if (is_inside) key.shape.push_back(event.count);
      has_shape_ = true;
    }
    if (is_inside || event.type != Type::kText) return;
    if (field == "name") key.name = event.text;
    if (field == "internal_name") target_.internal_names.back() = event.text;
    if (field == "dtype") {
      const std::optional<DType> dtype = DTypeNamed(event.text);
      if (!dtype) RefuseTensor("has the unknown dtype " + Quote(event.text.substr(0, 64)));
      key.dtype = *dtype;
      has_dtype_ = true;
    }
  }

  TargetDescription target_;
  bool is_listing_ = false;
  bool has_dtype_ = false;
  bool has_shape_ = false;
};

std::string HeadOf(const Source& file) {
  return ReadBytes(file, 0, std::min<uint64_t>(file.size(), 256));
}

bool StartsJsonObject(std::string_view head) {
  // A safetensors file starts with the length of its header, whose low byte may be a brace too. The
  // high bytes of that length are zeros, which JSON never holds.
  return FromFirstToken(head).starts_with('{') && !head.contains('\0');
}

// Returns nothing if the bytes are not a listing, but a checkpoint or the index of its shards.
std::optional<TargetDescription> DescribeListing(const SourcePtr& bytes, const Inputs& inputs) {
  const std::string head = HeadOf(*bytes);
  if (head.starts_with(std::string_view("\xff\xfe{\0", 4))) {
    Refuse("it is UTF-16 text; save it with the UTF-8 encoding");
  }
  if (!StartsJsonObject(head)) return std::nullopt;
  ListingParser parser;
  WalkJson(bytes, inputs, [&](const JsonEvent& event) { parser.Visit(event); });
  return parser.Finish();
}

TargetDescription DescribeTarget(const TextFile& file, Inputs& inputs) {
  const std::optional<FileStatus> status =
      file.content ? std::nullopt : inputs.files().Status(file.path);
  if (status && status->kind == FileKind::kFolder) return DescribeCheckpoint(file.path, inputs);
  const SourcePtr bytes = file.content ? MemorySource(*file.content) : inputs.Open(file.path);
  std::optional<TargetDescription> listed =
      WithContext([&] { return Quote(file.path); }, [&] { return DescribeListing(bytes, inputs); });
  if (listed) return *std::move(listed);
  if (file.content) Refuse("{} is not what 'pdconv inspect --json' prints", Quote(file.path));
  return DescribeCheckpoint(file.path, inputs);
}

}  // namespace

bool IsJsonObject(const Source& file) { return StartsJsonObject(HeadOf(file)); }

Target ReadTarget(const TextFile& file, Inputs& inputs) {
  TargetDescription target =
      WithContext([] { return "--like"; }, [&] { return DescribeTarget(file, inputs); });
  // The shapes of a PyTorch model would agree with the input's, so nothing would be transposed.
  if (TraitsOfFormat(target.format).is_torch_only) {
    Refuse(
        "--like: {} is a model in {}, not Paddle; pass what paddle.save wrote for the Paddle model",
        Quote(file.path), Quote(target.format));
  }
  return WithContext(
      [&] { return "--like: " + Quote(file.path); },
      [&] { return MakeTarget(file.path, std::move(target.keys), target.internal_names); });
}

}  // namespace pdconv
