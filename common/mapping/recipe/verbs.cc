#include "common/mapping/recipe/verbs.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/recipe/actions.h"

namespace pdconv {
namespace {

constexpr size_t kMaxStepParts = 1024;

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

std::vector<int64_t> EvaluateEach(const std::vector<Expression>& expressions,
                                  EvaluationContext& context) {
  std::vector<int64_t> values;
  values.reserve(expressions.size());
  for (const Expression& expression : expressions) values.push_back(expression.Integer(context));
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

  Interleaving Evaluate(EvaluationContext& context) const {
    return {axis.Integer(context), groups.Integer(context)};
  }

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

// `names` has one name for each part, or one for all of them.
Action NamePartsAction(std::vector<NameTemplate> names) {
  return [names = std::move(names)](MatchedTensor& matched) {
    EvaluationContext& context = matched.context;
    for (size_t i = 0; i < matched.parts.size(); ++i) {
      context.part = static_cast<int64_t>(i);
      context.tensors.Rename(matched.parts[i], names[i % names.size()].Fill(context));
    }
    context.part = 0;
  };
}

// The verbs that give new names.

void CompileTo(const Yaml& value, StepDraft& draft) {
  std::vector<NameTemplate> names = CompileEach<NameTemplate>(value, draft.scope());
  if (names.size() != 1 && draft.yaml.Find("split") == nullptr) {
    Refuse("{} takes one name, unless the step has 'split'", Quote(value.key));
  }
  draft.naming_actions.push_back(NamePartsAction(std::move(names)));
}

void CompileRename(const Yaml& map, StepDraft& draft) {
  std::vector<NameTemplate> names;
  for (const Yaml& pair : map.Map()) {
    // Each new name sees the captures of its own pattern only.
    const Scope scope = draft.compiler.ScopeOf({&draft.step.match[names.size()], 1});
    names.emplace_back(pair.Text(), scope);
  }
  draft.naming_actions.emplace_back([names = std::move(names)](MatchedTensor& matched) {
    matched.context.tensors.Rename(matched.parts[0],
                                   names[matched.pattern_index].Fill(matched.context));
  });
}

void CompileReplace(const Yaml& map, StepDraft& draft) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const Yaml& pair : map.Map()) {
    if (pair.key.empty()) Refuse("'replace' cannot replace an empty text");
    pairs.emplace_back(pair.key, pair.Text());
  }
  draft.naming_actions.emplace_back([pairs](MatchedTensor& matched) {
    TableEditor& tensors = matched.context.tensors;
    const std::string_view name = tensors.at(matched.parts[0]).name;
    tensors.CountWork(name.size() * pairs.size() / 4);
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
    if (changed == name) matched.skip_reason = "names with nothing to replace";
    tensors.Rename(matched.parts[0], std::move(changed));
  });
}

// The verbs that change a tensor.

void CompileDrop(const Yaml& /*value*/, StepDraft& draft) {
  draft.step.actions.push_back(DropAction());
}

void CompileTranspose(const Yaml& /*value*/, StepDraft& draft) {
  draft.step.actions.push_back(TransposeAction());
}

void CompileKeep(const Yaml& /*value*/, StepDraft& draft) {
  draft.step.actions.push_back(KeepAction());
}

// Compiles a verb whose value is a list of integers.
template <void (*kEdit)(Entry&, const std::vector<int64_t>&)>
void CompileWithNumbers(const Yaml& list, StepDraft& draft) {
  draft.step.actions.push_back(EachPart([numbers = CompileEach<Expression>(list, draft.scope())](
                                            Entry& entry, MatchedTensor& matched) {
    kEdit(entry, EvaluateEach(numbers, matched.context));
  }));
}

void CompileCast(const Yaml& value, StepDraft& draft) {
  draft.step.actions.push_back(EachPart(
      [dtype = ParseDType(value)](Entry& entry, MatchedTensor&) { CastEntry(entry, dtype); }));
}

void CompileDType(const Yaml& value, StepDraft& draft) {
  draft.step.actions.push_back(PrecisionAction(ParseDType(value)));
}

void CompileSlice(const Yaml& map, StepDraft& draft) {
  const Scope scope = draft.scope();
  map.AllowKeys({"axis", "start", "stop", "step"});
  std::optional<Expression> stop;
  if (const Yaml* given = map.Find("stop")) stop.emplace(given->Text(), scope);
  draft.step.actions.push_back(EachPart(
      [axis = Argument(map, "axis", "0", scope), start = Argument(map, "start", "0", scope), stop,
       step = Argument(map, "step", "1", scope)](Entry& entry, MatchedTensor& matched) {
        EvaluationContext& context = matched.context;
        SliceEntry(entry, {axis.Integer(context), start.Integer(context),
                           stop ? std::optional(stop->Integer(context)) : std::nullopt,
                           step.Integer(context)});
      }));
}

// The verbs that join tensors or make new ones.

void CompileConcat(const Yaml& map, StepDraft& draft) {
  const Scope scope = draft.scope();
  map.AllowKeys({"with", "axis", "groups"});
  if (map.Find("with") == nullptr) Refuse("'concat' needs 'with', the tensors to append");
  draft.step.actions.push_back(
      EachPart([with = CompileEach<NameTemplate>(*map.Find("with"), scope),
                how = InterleavingArguments(map, scope)](Entry& entry, MatchedTensor& matched) {
        std::vector<const Entry*> rest;
        for (const NameTemplate& name : with) {
          matched.consumed.push_back(matched.context.tensors.Require(name.Fill(matched.context)));
          rest.push_back(&matched.context.tensors.at(matched.consumed.back()));
          if (rest.back() == &entry) Refuse("it cannot be joined to itself; make a 'copy' first");
        }
        ConcatEntries(entry, rest, how.Evaluate(matched.context));
      }));
}

void CompileSplit(const Yaml& map, StepDraft& draft) {
  const Scope scope = draft.scope();
  const Yaml* names = draft.yaml.Find("to");
  const size_t part_count = names != nullptr ? names->Texts().size() : 0;
  map.AllowKeys({"axis", "sizes", "groups"});
  std::vector<Expression> sizes(part_count, Expression("-1", scope));
  if (const Yaml* given = map.Find("sizes")) sizes = CompileEach<Expression>(*given, scope);
  if (part_count == 0 || sizes.size() != part_count) {
    Refuse("'split' needs 'to' with one name for each part");
  }
  draft.step.actions.emplace_back(
      [sizes, how = InterleavingArguments(map, scope)](MatchedTensor& matched) {
        EvaluationContext& context = matched.context;
        Entry& whole = context.tensors.at(matched.parts[0]);
        const std::vector<Tensor> parts =
            SplitTensor(whole.tensor, EvaluateEach(sizes, context), how.Evaluate(context));
        whole.internal_name.clear();
        whole.tensor = parts[0];
        for (size_t i = 1; i < parts.size(); ++i) {
          matched.parts.push_back(context.tensors.Add(matched.parts.back(), whole));
          context.tensors.at(matched.parts.back()).tensor = parts[i];
        }
      });
}

void Unstack(MatchedTensor& matched) {
  TableEditor& tensors = matched.context.tensors;
  Entry& whole = tensors.at(matched.parts[0]);
  const Tensor stack = whole.tensor;
  if (stack.rank() == 0 || stack.shape()[0] == 0) {
    Refuse("shape {} has nothing to unstack", FormatShape(stack.shape()));
  }
  whole.internal_name.clear();
  for (int64_t i = 0; i < stack.shape()[0]; ++i) {
    tensors.CountWork(stack.pieces().size());
    if (i > 0) matched.parts.push_back(tensors.Add(matched.parts.back(), whole));
    tensors.at(matched.parts.back()).tensor =
        stack.Slice(0, i, i + 1).Reshape({stack.shape().begin() + 1, stack.shape().end()});
  }
}

void MakeCopy(MatchedTensor& matched) {
  TableEditor& tensors = matched.context.tensors;
  matched.parts = {tensors.Add(matched.parts[0], CopyEntry(tensors.at(matched.parts[0])))};
}

// Compiles a verb whose value names the new tensors that `kMake` adds. The step's other verbs apply
// to those tensors, so `kMake` runs first wherever the verb is written.
template <void (*kMake)(MatchedTensor&)>
void CompileNewTensors(const Yaml& name, StepDraft& draft) {
  draft.step.actions.emplace(draft.step.actions.begin(), kMake);
  CompileTo(name, draft);
}

// The verbs that have a step to themselves.

void CompileLet(const Yaml& map, StepDraft& draft) {
  draft.step.children = draft.compiler.CompileLets(map);
}

void CompileSteps(const Yaml& list, StepDraft& draft) {
  draft.step.children = draft.compiler.CompileBlock(list);
}

void CompileUse(const Yaml& name, StepDraft& draft) {
  draft.step.children.push_back(draft.compiler.CompileUsed(name.Text(), draft.yaml.Find("set")));
}

std::string FillMessage(const NameTemplate& text, EvaluationContext& context) {
  return Escape(text.Fill(context).substr(0, kKiB));
}

void CompileFail(const Yaml& value, StepDraft& draft) {
  const auto fail = [text = NameTemplate(value.Text(), draft.scope())](EvaluationContext& context) {
    Refuse("{}", FillMessage(text, context));
  };
  draft.step.optional = true;
  if (draft.step.match.empty()) {
    draft.step.effect = fail;
  } else {
    draft.step.actions = {[fail](MatchedTensor& matched) { fail(matched.context); }};
  }
}

void CompileNote(const Yaml& value, StepDraft& draft) {
  draft.step.effect = [text =
                           NameTemplate(value.Text(), draft.scope())](EvaluationContext& context) {
    std::vector<std::string>& notes = context.tensors.table().notes;
    if (notes.size() < kMaxListed) notes.push_back(FillMessage(text, context));
  };
}

// Compiles a verb that sets fields of one of the JSON files beside the weights.
template <std::map<std::string, std::string> Table::* kFields>
void CompileFields(const Yaml& map, StepDraft& draft) {
  std::vector<std::pair<std::string, NameTemplate>> fields;
  for (const Yaml& field : map.Map()) {
    fields.emplace_back(field.key, NameTemplate(field.Text(), draft.scope()));
  }
  draft.step.effect = [fields = std::move(fields)](EvaluationContext& context) {
    for (const auto& [name, value] : fields) {
      std::string text = value.Fill(context);
      if (text.size() > kMaxNameBytes) {
        Refuse("the value of {} is over the limit of {} bytes", Quote(name), kMaxNameBytes);
      }
      (context.tensors.table().*kFields)[name] = std::move(text);
    }
  };
}

// The error for an unknown key lists the verbs in this order.
constexpr Verb kVerbs[] = {
    {.key = "to", .compile = CompileTo, .label = "rename"},
    {.key = "rename",
     .compile = CompileRename,
     .patterns = Verb::Patterns::kKeys,
     .only_keys = {"rename", "transpose", "keep", "except", "when", "optional"}},
    {.key = "replace",
     .compile = CompileReplace,
     .patterns = Verb::Patterns::kSubstrings,
     .not_with = {"to", "copy", "split"}},
    {.key = "drop", .compile = CompileDrop, .patterns = Verb::Patterns::kValue, .not_with = {"*"}},
    {.key = "transpose", .compile = CompileTranspose, .patterns = Verb::Patterns::kValue},
    {.key = "keep",
     .compile = CompileKeep,
     .patterns = Verb::Patterns::kValue,
     .not_with = {"transpose"}},
    {.key = "permute", .compile = CompileWithNumbers<PermuteEntry>},
    {.key = "reshape", .compile = CompileWithNumbers<ReshapeEntry>},
    {.key = "slice", .compile = CompileSlice},
    {.key = "split", .compile = CompileSplit, .not_with = {"concat"}},
    {.key = "concat", .compile = CompileConcat},
    {.key = "copy", .compile = CompileNewTensors<MakeCopy>, .not_with = {"to", "split", "concat"}},
    {.key = "cast", .compile = CompileCast},
    {.key = "dtype", .compile = CompileDType},
    {.key = "let", .compile = CompileLet, .kind = Verb::Kind::kBlock, .only_keys = {"let"}},
    {.key = "use",
     .compile = CompileUse,
     .kind = Verb::Kind::kStatement,
     .only_keys = {"use", "set", "when", "optional"}},
    {.key = "steps",
     .compile = CompileSteps,
     .kind = Verb::Kind::kBlock,
     .only_keys = {"steps", "when", "optional"}},
    {.key = "fail",
     .compile = CompileFail,
     .kind = Verb::Kind::kStatement,
     .only_keys = {"fail", "match", "except", "when"}},
    {.key = "note",
     .compile = CompileNote,
     .kind = Verb::Kind::kStatement,
     .only_keys = {"note", "when"}},
    {.key = "unstack",
     .compile = CompileNewTensors<Unstack>,
     .not_with = {"to", "copy", "replace", "split", "concat"}},
    {.key = "config",
     .compile = CompileFields<&Table::config_fields>,
     .kind = Verb::Kind::kStatement,
     .only_keys = {"config", "when"}},
    {.key = "tokenizer",
     .compile = CompileFields<&Table::tokenizer_defaults>,
     .kind = Verb::Kind::kStatement,
     .only_keys = {"tokenizer", "when"}},
};

}  // namespace

std::span<const Verb> Verbs() { return kVerbs; }

const Verb* FindVerb(std::string_view key) {
  const Verb* found = std::ranges::find(kVerbs, key, &Verb::key);
  return found == std::end(kVerbs) ? nullptr : found;
}

}  // namespace pdconv
