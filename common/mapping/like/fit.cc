#include "common/mapping/like/fit.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace pdconv::like {
namespace {

bool IsSquare(const Shape& shape) {
  return shape.size() == 2 && shape[0] == shape[1] && shape[0] > 1;
}

bool IsVector(const Shape& shape) { return std::ranges::count(shape, 1) + 1 >= std::ssize(shape); }

// A user's own class may also be called Linear or Embedding, and hold other matrices beside its
// weight. The class's name is therefore trusted only for the weight.
PaddleClass ClassOfWeight(const TargetKey& key) {
  const std::string_view leaf = LeafOf(key.name);
  const bool is_weight = leaf == "weight" || leaf == "weight_v" || leaf == "weight_orig";
  if (key.paddle_class == PaddleClass::kLinear || key.paddle_class == PaddleClass::kEmbedding) {
    return is_weight ? key.paddle_class : PaddleClass::kOtherClass;
  }
  return key.paddle_class == PaddleClass::kRecurrent && leaf == "weight_ho"
             ? PaddleClass::kOtherClass
             : key.paddle_class;
}

bool IsKeptClass(LayerKind layer) {
  return layer != LayerKind::kUnknown && layer != LayerKind::kLinear;
}

class Fitter {
 public:
  Fitter(const SourceIndex& source, const Target& target, const Pairing& pairing, bool by_order)
      : source_(source),
        keys_(target.keys),
        pairing_(pairing),
        by_order_(by_order),
        is_from_torch_(source.table().layout == Layout::kTorch),
        parameters_(keys_.size()) {}

  Fits Run() {
    for (size_t i = 0; i < keys_.size(); ++i) Survey(i);
    fits_.of_key.resize(keys_.size());
    for (size_t i = 0; i < keys_.size(); ++i) {
      const size_t first = keys_[i].parameter;
      if (pairing_[i]) fits_.of_key[i] = first == i ? FitOf(i) : fits_.of_key[first];
    }
    AddNotes();
    return std::move(fits_);
  }

 private:
  // What the keys of one parameter, taken together, say about it.
  struct Parameter {
    PaddleClass paddle_class = PaddleClass::kOtherClass;
    bool is_tied = false;
    bool is_in_linear = false;
  };

  void Survey(size_t i) {
    const TargetKey& key = keys_[i];
    Parameter& parameter = parameters_[key.parameter];
    const PaddleClass paddle_class = ClassOfWeight(key);
    if (paddle_class != PaddleClass::kOtherClass) parameter.paddle_class = paddle_class;
    if (LeafOf(key.name) == "weight_ho") parameter.paddle_class = paddle_class;
    parameter.is_tied |= key.parameter != i;
    parameter.is_in_linear |=
        i + 1 < keys_.size() && keys_[i + 1].paddle_class == PaddleClass::kLinear &&
        LeafOf(keys_[i + 1].name) == "bias" && OwnerOf(keys_[i + 1].name) == OwnerOf(key.name);

    bool is_counterexample = paddle_class == PaddleClass::kCompatAttention && key.shape.size() == 2;
    if (paddle_class == PaddleClass::kLinear && pairing_[i] && key.shape.size() == 2 &&
        key.shape[0] != key.shape[1]) {
      has_oblong_linear_ = true;
      is_counterexample = source_.at(pairing_[i]).decision != Decision::kTransposed &&
                          source_.ShapeOf(pairing_[i]) == key.shape;
    }
    if (is_counterexample && fits_.counterexample == nullptr) fits_.counterexample = &key;
  }

  Fit FitOf(size_t i) {
    const Shape& wanted = keys_[i].shape;
    const Entry& entry = source_.at(pairing_[i]);
    const Shape shape = source_.ShapeOf(pairing_[i]);
    const Parameter& parameter = parameters_[i];
    const bool is_open = is_from_torch_ && entry.decision == Decision::kUndecided &&
                         shape.size() == 2 && wanted.size() == 2;
    if (shape == wanted) {
      if (IsSquare(shape)) return is_open ? FitSquare(i) : FollowDecision(i);
      const bool is_suspect =
          is_open && by_order_ && parameter.paddle_class == PaddleClass::kLinear;
      return is_suspect && shape[0] != shape[1] ? Fit::kUntransposedByOrder : Fit::kAsItIs;
    }
    const bool is_never_transposed = IsKeptClass(entry.layer) ||
                                     parameter.paddle_class == PaddleClass::kEmbedding ||
                                     parameter.paddle_class == PaddleClass::kRecurrent;
    if (is_open && !is_never_transposed && shape[0] == wanted[1] && shape[1] == wanted[0]) {
      return Fit::kTransposed;
    }
    const bool flattens = parameter.paddle_class == PaddleClass::kLayerNorm && wanted.size() == 1 &&
                          entry.decision != Decision::kTransposed;
    const bool keeps_order = flattens || (IsVector(shape) && IsVector(wanted));
    return keeps_order && ElementCount(shape) == ElementCount(wanted) ? Fit::kReshaped
                                                                      : Fit::kMisshapen;
  }

  Fit FitSquare(size_t i) {
    const Entry& entry = source_.at(pairing_[i]);
    const Parameter& parameter = parameters_[i];
    if (parameter.paddle_class == PaddleClass::kEmbedding ||
        parameter.paddle_class == PaddleClass::kRecurrent) {
      const bool is_linear_too =
          parameter.is_tied ? parameter.is_in_linear : entry.layer == LayerKind::kLinear;
      const bool conflicts = parameter.paddle_class == PaddleClass::kEmbedding && is_linear_too;
      return conflicts ? Fit::kConflictingClasses : Fit::kAsItIs;
    }
    const bool is_unnamed = parameter.paddle_class == PaddleClass::kUnknown;
    const bool is_linear = is_unnamed ? entry.layer == LayerKind::kLinear
                                      : parameter.paddle_class == PaddleClass::kLinear;
    if (!is_linear) {
      const bool needs_none = !IsFloating(entry.tensor.dtype());
      return needs_none || (is_unnamed && IsKeptClass(entry.layer)) ? Fit::kAsItIs
                                                                    : Fit::kUnknownClass;
    }
    if (IsKeptClass(entry.layer)) return Fit::kConflictingClasses;
    if (fits_.counterexample != nullptr) return Fit::kMixedLayouts;
    has_square_linear_ = true;
    if (LeafOf(keys_[i].name) == "weight_v") normed_square_ = &keys_[i];
    return Fit::kTransposed;
  }

  Fit FollowDecision(size_t i) {
    const Decision decision = source_.at(pairing_[i]).decision;
    if (parameters_[i].paddle_class == PaddleClass::kEmbedding &&
        decision == Decision::kTransposed) {
      transposed_table_ = &keys_[i];
    }
    return Fit::kAsItIs;
  }

  void AddNotes() {
    if (has_square_linear_ && !has_oblong_linear_) {
      fits_.notes.emplace_back(
          "every Linear weight is square, so no shape confirms transposing them; --keep those of "
          "paddle.compat.nn.Linear, or of Conv1D in transformers");
    }
    if (normed_square_ != nullptr) {
      fits_.notes.push_back(std::format(
          "{} is square, so no shape confirms that its weight_norm has the other dim than in "
          "PyTorch, as a Linear needs: dim=1 for PyTorch's default",
          Quote(normed_square_->name)));
    }
    if (transposed_table_ != nullptr) {
      fits_.notes.push_back(std::format("{} is transposed as asked, though it is an Embedding's",
                                        Quote(transposed_table_->name)));
    }
  }

  const SourceIndex& source_;
  const std::vector<TargetKey>& keys_;
  const Pairing& pairing_;
  bool by_order_;
  bool is_from_torch_;
  // This is indexed by TargetKey::parameter.
  std::vector<Parameter> parameters_;
  Fits fits_;
  bool has_oblong_linear_ = false;
  bool has_square_linear_ = false;
  const TargetKey* normed_square_ = nullptr;
  const TargetKey* transposed_table_ = nullptr;
};

}  // namespace

Fits FitShapes(const SourceIndex& source, const Target& target, const Pairing& pairing,
               bool by_order) {
  return Fitter(source, target, pairing, by_order).Run();
}

}  // namespace pdconv::like
