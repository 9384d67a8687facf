#include "common/mapping/recipe/step.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"

namespace pdconv {
namespace {

// Changing one piece of a tensor takes about as long as comparing this many names.
constexpr uint64_t kEffortPerPiece = 16;

// One run of a step that has patterns. It chooses all its tensors before it changes any.
class StepRun {
 public:
  StepRun(const Step& step, EvaluationContext& context, bool optional)
      : step_(step), context_(context), tensors_(context.tensors), optional_(optional) {}

  void Run() {
    outcomes_.resize(step_.match.size());
    for (const Pattern& pattern : step_.except) MarkExcepted(pattern);
    for (size_t i = 0; i < step_.match.size(); ++i) Choose(i);
    if (!chosen_.empty()) step_index_ = AddStep(tensors_.table(), step_.label);
    MatchedTensor matched{context_};
    for (const auto& [id, pattern_index] : chosen_) {
      OnTensor(id, [&] { Change(id, pattern_index, matched); });
    }
    if (!optional_) CheckEveryPatternActed();
    tensors_.Commit();
  }

 private:
  using Id = TableEditor::Id;
  enum class Role : uint8_t { kNone, kExcepted, kChosen };

  struct Outcome {
    bool satisfied = false;
    std::string_view skip_reason;
    Id example = 0;
  };

  Role& RoleOf(Id id) {
    if (id >= roles_.size()) roles_.resize(2 * id + 1);
    return roles_[id];
  }

  // Describes a tensor for an error. Its last three steps are named too, since they may have given
  // it the name and shape that the user sees.
  std::string Describe(const Entry& entry) const {
    std::string history;
    for (size_t i = entry.steps.size() - std::min<size_t>(entry.steps.size(), 3);
         i < entry.steps.size(); ++i) {
      history +=
          (history.empty() ? " (after " : "; ") + Escape(tensors_.table().steps[entry.steps[i]]);
    }
    return "tensor " + Quote(entry.name) + history + (history.empty() ? "" : ")");
  }

  template <typename Work>
  void OnTensor(Id id, const Work& work) {
    WithContext([&] { return Describe(tensors_.at(id)); }, work);
  }

  [[noreturn]] void RefuseUnmatched(const Pattern& pattern) const {
    Refuse("{} matches no tensor{}{}", Quote(pattern.text()),
           NearestNamesHint(pattern.text(), tensors_.names()),
           step_.origin.starts_with("--") ? "" : "; if that is expected, add 'optional: true'");
  }

  void MarkExcepted(const Pattern& pattern) {
    const std::vector<Id> ids = tensors_.Matching(pattern);
    // If a mistyped exception were ignored, the step would change the very tensor that it should
    // leave alone.
    if (ids.empty() && !optional_) RefuseUnmatched(pattern);
    for (const Id id : ids) RoleOf(id) = Role::kExcepted;
  }

  void Bind(Id id, size_t pattern_index) {
    const Entry& entry = tensors_.at(id);
    context_.pattern = &step_.match[pattern_index];
    context_.pattern->Matches(entry.name, context_.captures);
    context_.tensor = &entry.tensor;
    tensors_.CountWork(std::exchange(context_.captures.effort, 0));
  }

  bool PassesCondition(Id id, size_t pattern_index) {
    if (!step_.when || !step_.when->depends_on_match()) return true;
    bool holds = false;
    Bind(id, pattern_index);
    OnTensor(id, [&] { holds = step_.when->Holds(context_); });
    return holds;
  }

  void Choose(size_t pattern_index) {
    const std::vector<Id> ids = tensors_.Matching(step_.match[pattern_index]);
    if (ids.empty() && !optional_) RefuseUnmatched(step_.match[pattern_index]);
    for (const Id id : ids) {
      if (RoleOf(id) == Role::kNone && PassesCondition(id, pattern_index)) {
        RoleOf(id) = Role::kChosen;
        chosen_.emplace_back(id, static_cast<uint32_t>(pattern_index));
      } else {
        outcomes_[pattern_index].satisfied = true;
      }
    }
  }

  void Change(Id id, size_t pattern_index, MatchedTensor& matched) {
    Bind(id, pattern_index);
    matched.pattern_index = pattern_index;
    matched.parts = {id};
    matched.consumed.clear();
    matched.skip_reason = {};
    for (const Action& action : step_.actions) {
      action(matched);
      for (const Id part : matched.parts) {
        const Entry& entry = tensors_.at(part);
        tensors_.CountWork(kEffortPerPiece * (entry.tensor.pieces().size() + entry.sources.size()));
      }
      if (!matched.parts.empty()) context_.tensor = &tensors_.at(matched.parts[0]).tensor;
    }
    for (const Id other : matched.consumed) {
      if (RoleOf(other) == Role::kChosen) {
        Refuse("the step both matches {} and joins it to another; narrow the pattern",
               Quote(tensors_.at(other).name));
      }
      tensors_.Remove(other);
    }
    Outcome& outcome = outcomes_[pattern_index];
    if (matched.skip_reason.empty()) {
      outcome.satisfied = true;
    } else if (outcome.skip_reason.empty()) {
      outcome = {outcome.satisfied, matched.skip_reason, id};
    }
    if (matched.skip_reason.empty() || step_.actions.size() > 1) {
      for (const Id part : matched.parts) RecordStep(tensors_.at(part), step_index_);
    }
  }

  void CheckEveryPatternActed() const {
    for (size_t i = 0; i < outcomes_.size(); ++i) {
      if (outcomes_[i].satisfied) continue;
      Refuse("{} matches only {}, such as {}; correct or remove it", Quote(step_.match[i].text()),
             outcomes_[i].skip_reason, Quote(tensors_.at(outcomes_[i].example).name));
    }
  }

  const Step& step_;
  EvaluationContext& context_;
  TableEditor& tensors_;
  bool optional_;
  uint32_t step_index_ = 0;
  std::vector<Role> roles_;
  std::vector<std::pair<Id, uint32_t>> chosen_;
  std::vector<Outcome> outcomes_;
};

void RunStep(const Step& step, TableEditor& tensors, Variables& variables, bool optional) {
  optional |= step.optional;
  const bool ran =
      WithContext([&] { return step.origin; },
                  [&] {
                    EvaluationContext context{tensors, variables};
                    if (step.when && !step.when->depends_on_match() && !step.when->Holds(context))
                      return false;
                    if (step.effect) step.effect(context);
                    if (!step.match.empty()) StepRun(step, context, optional).Run();
                    return true;
                  });
  if (!ran) return;
  for (const Step& child : step.children) RunStep(child, tensors, variables, optional);
}

}  // namespace

void RunSteps(const std::vector<Step>& steps, TableEditor& tensors, Variables& variables) {
  for (const Step& step : steps) RunStep(step, tensors, variables, false);
}

}  // namespace pdconv
