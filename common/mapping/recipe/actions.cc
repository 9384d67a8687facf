#include "common/mapping/recipe/actions.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"

namespace pdconv {
namespace {

constexpr size_t kMaxStepParts = 1024;

// An action that runs `edit(entry, subject)` on each part.
template <typename Edit>
Action EachPart(Edit edit) {
  return [edit = std::move(edit)](Subject& subject) {
    for (const Workspace::Id id : subject.parts) {
      Entry& entry = subject.facts.tensors.at(id);
      subject.facts.tensor = &entry.tensor;
      edit(entry, subject);
    }
  };
}

template <typename Compiled>
std::vector<Compiled> CompileEach(const Yaml& list, const Scope& scope) {
  if (std::max(list.children.size(), scope.patterns.size()) > kMaxStepParts) {
    Refuse("a step with {} is limited to {} patterns and as many items", Quote(list.key),
           kMaxStepParts);
  }
  std::vector<Compiled> compiled;
  for (const std::string& text : list.Texts()) compiled.emplace_back(text, scope);
  return compiled;
}

std::vector<int64_t> EvaluateEach(const std::vector<Expression>& expressions, Facts& facts) {
  std::vector<int64_t> values;
  values.reserve(expressions.size());
  for (const Expression& expression : expressions) values.push_back(expression.Integer(facts));
  return values;
}

Expression Argument(const Yaml& map, std::string_view key, std::string_view fallback,
                    const Scope& scope) {
  const Yaml* given = map.Find(key);
  return {given != nullptr ? given->Text() : fallback, scope};
}

struct InterleavingArguments {
  InterleavingArguments(const Yaml& map, const Scope& scope)
      : axis(Argument(map, "axis", "0", scope)), groups(Argument(map, "groups", "1", scope)) {}

  Interleaving Evaluate(Facts& facts) const { return {axis.Integer(facts), groups.Integer(facts)}; }

  Expression axis;
  Expression groups;
};

DType ParseDType(const Yaml& value) {
  const std::optional<DType> dtype = DTypeNamed(value.Text());
  if (!dtype) {
    Refuse("{} is not a dtype; write one such as float16, bfloat16, float32 or int64",
           Quote(value.Text()));
  }
  return *dtype;
}

Action SliceAction(const Yaml& map, const Scope& scope) {
  map.AllowKeys({"axis", "start", "stop", "step"});
  std::optional<Expression> stop;
  if (const Yaml* given = map.Find("stop")) stop.emplace(given->Text(), scope);
  return EachPart([axis = Argument(map, "axis", "0", scope),
                   start = Argument(map, "start", "0", scope), stop,
                   step = Argument(map, "step", "1", scope)](Entry& entry, Subject& subject) {
    Facts& facts = subject.facts;
    SliceEntry(entry,
               {axis.Integer(facts), start.Integer(facts),
                stop ? std::optional(stop->Integer(facts)) : std::nullopt, step.Integer(facts)});
  });
}

Action ConcatAction(const Yaml& map, const Scope& scope) {
  map.AllowKeys({"with", "axis", "groups"});
  if (map.Find("with") == nullptr) Refuse("'concat' needs 'with', the tensors to append");
  return EachPart([with = CompileEach<NameTemplate>(*map.Find("with"), scope),
                   how = InterleavingArguments(map, scope)](Entry& entry, Subject& subject) {
    std::vector<const Entry*> rest;
    for (const NameTemplate& name : with) {
      subject.consumed.push_back(subject.facts.tensors.Require(name.Fill(subject.facts)));
      rest.push_back(&subject.facts.tensors.at(subject.consumed.back()));
      if (rest.back() == &entry) Refuse("it cannot be joined to itself; make a 'copy' first");
    }
    ConcatEntries(entry, rest, how.Evaluate(subject.facts));
  });
}

Action SplitAction(const Yaml& map, size_t part_count, const Scope& scope) {
  map.AllowKeys({"axis", "sizes", "groups"});
  std::vector<Expression> sizes(part_count, Expression("-1", scope));
  if (const Yaml* given = map.Find("sizes")) sizes = CompileEach<Expression>(*given, scope);
  if (part_count == 0 || sizes.size() != part_count) {
    Refuse("'split' needs 'to' with one name for each part");
  }
  return [sizes, how = InterleavingArguments(map, scope)](Subject& subject) {
    Facts& facts = subject.facts;
    Entry& whole = facts.tensors.at(subject.parts[0]);
    const std::vector<Tensor> parts =
        SplitTensor(whole.tensor, EvaluateEach(sizes, facts), how.Evaluate(facts));
    whole.internal_name.clear();
    whole.tensor = parts[0];
    for (size_t i = 1; i < parts.size(); ++i) {
      subject.parts.push_back(facts.tensors.Add(subject.parts.back(), whole));
      facts.tensors.at(subject.parts.back()).tensor = parts[i];
    }
  };
}

void Unstack(Subject& subject) {
  Workspace& tensors = subject.facts.tensors;
  Entry& whole = tensors.at(subject.parts[0]);
  const Tensor stack = whole.tensor;
  if (stack.rank() == 0 || stack.shape()[0] == 0) {
    Refuse("shape {} has nothing to unstack", FormatShape(stack.shape()));
  }
  whole.internal_name.clear();
  for (int64_t i = 0; i < stack.shape()[0]; ++i) {
    tensors.Spend(stack.pieces().size());
    if (i > 0) subject.parts.push_back(tensors.Add(subject.parts.back(), whole));
    tensors.at(subject.parts.back()).tensor =
        stack.Slice(0, i, i + 1).Reshape({stack.shape().begin() + 1, stack.shape().end()});
  }
}

void MakeCopy(Subject& subject) {
  Workspace& tensors = subject.facts.tensors;
  subject.parts = {tensors.Add(subject.parts[0], CopyEntry(tensors.at(subject.parts[0])))};
}

// `names` has one for each part, or one for all.
Action NamePartsAction(std::vector<NameTemplate> names) {
  return [names = std::move(names)](Subject& subject) {
    Facts& facts = subject.facts;
    for (size_t i = 0; i < subject.parts.size(); ++i) {
      facts.part = static_cast<int64_t>(i);
      facts.tensors.Rename(subject.parts[i], names[i % names.size()].Fill(facts));
    }
    facts.part = 0;
  };
}

Action ReplaceAction(const Yaml& map) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const Yaml& pair : map.Map()) {
    if (pair.key.empty()) Refuse("'replace' cannot replace an empty text");
    pairs.emplace_back(pair.key, pair.Text());
  }
  return [pairs](Subject& subject) {
    Workspace& tensors = subject.facts.tensors;
    const std::string_view name = tensors.at(subject.parts[0]).name;
    tensors.Spend(name.size() * pairs.size() / 4);
    std::string changed;
    changed.reserve(name.size());
    for (size_t i = 0; i < name.size() && changed.size() <= kMaxNameBytes;) {
      const auto pair = std::ranges::find_if(pairs, [&](const auto& candidate) {
        return name[i] == candidate.first[0] && name.substr(i).starts_with(candidate.first);
      });
      if (pair == pairs.end()) {
        changed += name[i++];
      } else {
        changed += pair->second;
        i += pair->first.size();
      }
    }
    if (changed == name) subject.passed_over = "names with nothing to replace";
    tensors.Rename(subject.parts[0], std::move(changed));
  };
}

// Empty for a key that is not an action on the tensor itself.
Action TensorAction(const Yaml& value, size_t part_count, const Scope& scope) {
  const std::string& key = value.key;
  if (key == "transpose") return TransposeAction();
  if (key == "keep") return KeepAction();
  if (key == "slice") return SliceAction(value, scope);
  if (key == "concat") return ConcatAction(value, scope);
  if (key == "split") return SplitAction(value, part_count, scope);
  if (key == "dtype") return PrecisionAction(ParseDType(value));
  if (key == "cast") {
    return EachPart(
        [dtype = ParseDType(value)](Entry& entry, Subject&) { CastEntry(entry, dtype); });
  }
  if (key == "permute" || key == "reshape") {
    return EachPart(
        [edit = key == "permute" ? PermuteEntry : ReshapeEntry,
         numbers = CompileEach<Expression>(value, scope)](Entry& entry, Subject& subject) {
          edit(entry, EvaluateEach(numbers, subject.facts));
        });
  }
  return nullptr;
}

void CheckCombination(const Yaml& step) {
  const auto has = [&](std::string_view key) { return step.Find(key) != nullptr; };
  const auto exclude = [&](std::string_view key, std::initializer_list<std::string_view> others) {
    for (const std::string_view other : others) {
      if (has(key) && has(other)) Refuse("'{}' and '{}' need a step each", key, other);
    }
  };
  exclude("replace", {"to", "copy", "split"});
  exclude("copy", {"to", "split", "concat"});
  exclude("split", {"concat"});
  exclude("unstack", {"to", "copy", "replace", "split", "concat", "drop"});
  exclude("keep", {"transpose"});
  exclude("drop", {"to", "copy", "replace", "transpose", "keep", "permute", "reshape", "slice",
                   "split", "concat", "cast", "dtype"});
}

bool SpellsOutRecurrentWeight(const Pattern& pattern) {
  return pattern.only_name() != nullptr || pattern.text().find("_ih") != std::string::npos ||
         pattern.text().find("_hh") != std::string::npos;
}

// Such as position_ids or relative_position_index, which a loose pattern never means.
bool IsIndexOrMask(const Entry& entry, const Subject& subject) {
  return !IsFloating(entry.tensor.dtype()) && subject.facts.pattern->ends_in_wildcard() &&
         !subject.facts.tensors.at(subject.parts[0]).name.ends_with("weight");
}

}  // namespace

Action TransposeAction() {
  return EachPart([](Entry& entry, Subject& subject) {
    if (entry.tensor.rank() != 2) {
      subject.passed_over = "tensors that are not 2-D, or that stay as they are";
    } else if (entry.decision == Decision::kKept) {
      subject.passed_over = "tensors that an earlier step keeps, or that are not 2-D";
    } else if (entry.layer == LayerKind::kRecurrent &&
               !SpellsOutRecurrentWeight(*subject.facts.pattern)) {
      subject.passed_over = "weights of recurrent layers, which Paddle stores as PyTorch does";
    } else if (IsIndexOrMask(entry, subject)) {
      subject.passed_over = "indices and masks, whose names a pattern must spell to their end";
    } else {
      TransposeEntry(entry);
    }
  });
}

Action KeepAction() {
  return EachPart([](Entry& entry, Subject& subject) {
    if (entry.decision == Decision::kTransposed && subject.facts.pattern->text() == "*") {
      subject.passed_over = "tensors that an earlier step transposed";
    } else if (entry.tensor.rank() == 2 || entry.decision == Decision::kTransposed) {
      KeepEntry(entry);
    }
  });
}

Action DropAction() {
  return [](Subject& subject) { subject.facts.tensors.Remove(subject.parts[0]); };
}

Action PrecisionAction(DType dtype) {
  if (!IsFloating(dtype)) Refuse("'dtype' takes a floating type; use 'cast' for {}", Name(dtype));
  return EachPart([dtype](Entry& entry, Subject& subject) {
    if (IsFloating(entry.tensor.dtype()) && entry.layer != LayerKind::kBatchNorm) {
      CastEntry(entry, dtype);
    } else {
      subject.passed_over = "integers and BatchNorm tensors";
    }
  });
}

Action RenameAction(std::vector<NameTemplate> names) {
  return [names = std::move(names)](Subject& subject) {
    subject.facts.tensors.Rename(subject.parts[0],
                                 names[subject.pattern_index].Fill(subject.facts));
  };
}

std::vector<Action> ParseActions(const Yaml& step, const Scope& scope) {
  CheckCombination(step);
  if (step.Find("drop") != nullptr) return {DropAction()};
  std::vector<Action> actions;
  const Yaml* to = step.Find("to");
  if (const Yaml* copy = step.Find("copy")) {
    actions.emplace_back(MakeCopy);
    to = copy;
  }
  if (const Yaml* unstack = step.Find("unstack")) {
    actions.emplace_back(Unstack);
    to = unstack;
  }
  std::vector<NameTemplate> names;
  if (to != nullptr) names = CompileEach<NameTemplate>(*to, scope);
  if (to != nullptr && names.size() != 1 && step.Find("split") == nullptr) {
    Refuse("{} takes one name, unless the step has 'split'", Quote(to->key));
  }
  for (const Yaml& value : step.Map()) {
    if (Action action = TensorAction(value, names.size(), scope)) {
      actions.push_back(std::move(action));
    }
  }
  if (to != nullptr) actions.push_back(NamePartsAction(std::move(names)));
  if (const Yaml* replace = step.Find("replace")) actions.push_back(ReplaceAction(*replace));
  return actions;
}

}  // namespace pdconv
