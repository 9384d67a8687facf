#include "common/mapping/recipe/step_compiler.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

struct WrittenVerb {
  const Verb* verb;
  const Yaml* value;
};

// Returns the step's verbs in the order written.
std::vector<WrittenVerb> VerbsOf(const Yaml& yaml) {
  std::vector<WrittenVerb> verbs;
  for (const Yaml& value : yaml.Map()) {
    if (const Verb* verb = FindVerb(value.key)) verbs.push_back({verb, &value});
  }
  return verbs;
}

// The keys that any step may have, beside its verbs.
constexpr std::string_view kChoosingKeys[] = {"match", "except", "when", "optional"};

// Returns a text such as "concat, rename".
std::string LabelOf(const Yaml& yaml) {
  std::vector<std::string_view> words;
  for (const Yaml& value : yaml.Map()) {
    if (std::ranges::contains(kChoosingKeys, value.key)) continue;
    const Verb* verb = FindVerb(value.key);
    const bool has_label = verb != nullptr && !verb->label.empty();
    words.push_back(has_label ? verb->label : std::string_view(value.key));
  }
  return Join(words, ", ");
}

void CheckKeys(const Yaml& yaml, const std::vector<WrittenVerb>& verbs) {
  for (const auto& [verb, value] : verbs) {
    if (verb->only_keys.size() != 0) return yaml.AllowKeys(verb->only_keys);
  }
  std::vector<std::string_view> keys(std::from_range, kChoosingKeys);
  for (const Verb& verb : Verbs()) keys.push_back(verb.key);
  yaml.AllowKeys(keys);
}

void CheckCombination(const std::vector<WrittenVerb>& verbs) {
  for (const auto& [verb, value] : verbs) {
    const bool excludes_all = std::ranges::contains(verb->not_with, "*");
    for (const auto& [other, other_value] : verbs) {
      if (other != verb && (excludes_all || std::ranges::contains(verb->not_with, other->key))) {
        Refuse("'{}' and '{}' need a step each", verb->key, other->key);
      }
    }
  }
}

std::vector<Pattern> ParsePatterns(const Yaml& value) {
  std::vector<Pattern> patterns;
  for (const std::string& text : value.Texts()) patterns.emplace_back(text);
  if (patterns.empty()) Refuse("{} needs at least one pattern", Quote(value.key));
  return patterns;
}

// The step's patterns come from `match`, or from a verb that stands in for it.
std::vector<Pattern> PatternsOf(const Yaml& yaml, const std::vector<WrittenVerb>& verbs) {
  using enum Verb::Patterns;
  std::vector<Pattern> patterns;
  const Yaml* match = yaml.Find("match");
  if (match != nullptr) patterns = ParsePatterns(*match);
  const bool is_given = match != nullptr || std::ranges::any_of(verbs, [](WrittenVerb written) {
                          return written.verb->patterns == kKeys;
                        });
  for (const auto& [verb, value] : verbs) {
    if (verb->patterns != kValue) continue;
    const bool is_true = LowerCase(value->scalar) == "true";
    if (is_true && is_given) continue;
    if (is_true || is_given || !patterns.empty()) {
      Refuse("write '{0}: PATTERN', or 'match: PATTERN' with '{0}: true'", verb->key);
    }
    patterns = ParsePatterns(*value);
  }
  for (const auto& [verb, value] : verbs) {
    if (!patterns.empty() || (verb->patterns != kKeys && verb->patterns != kSubstrings)) continue;
    for (const Yaml& pair : value->Map()) {
      patterns.emplace_back(verb->patterns == kKeys ? pair.key
                                                    : "*" + Pattern::Exactly(pair.key) + "*");
    }
  }
  return patterns;
}

void CheckCapturesAreNew(const Scope& scope) {
  for (const Pattern& pattern : scope.patterns) {
    for (const std::string& name : pattern.capture_names()) {
      if (!scope.lets.contains(name)) continue;
      Refuse(
          "a pattern cannot use the 'let' value {}; capture under another name, and compare "
          "the two in 'when'",
          Quote(name));
    }
  }
}

void CompileActions(const std::vector<WrittenVerb>& verbs, StepDraft& draft) {
  Step& step = draft.step;
  if (step.match.empty()) Refuse("the step needs 'match', to say which tensors it is for");
  CheckCapturesAreNew(draft.scope());
  CheckCombination(verbs);
  if (verbs.empty()) Refuse("the step does nothing; add an action such as 'to'");
  for (const auto& [verb, value] : verbs) verb->compile(*value, draft);
  for (Action& action : draft.naming_actions) step.actions.push_back(std::move(action));
}

}  // namespace

void CompileStep(const Yaml& yaml, FileCompiler& compiler, Step& step) {
  const std::vector<WrittenVerb> verbs = VerbsOf(yaml);
  CheckKeys(yaml, verbs);
  step.label += LabelOf(yaml);
  step.match = PatternsOf(yaml, verbs);
  StepDraft draft{compiler, yaml, step};
  // CheckKeys() has made sure that a verb of any other kind than kAction stands alone.
  if (verbs.empty() || verbs[0].verb->kind == Verb::Kind::kAction) {
    CompileActions(verbs, draft);
  } else if (verbs[0].verb->kind == Verb::Kind::kStatement) {
    verbs[0].verb->compile(*verbs[0].value, draft);
  }
  if (const Yaml* when = yaml.Find("when")) step.when.emplace(when->Text(), draft.scope());
  if (const Yaml* except = yaml.Find("except")) step.except = ParsePatterns(*except);
  if (const Yaml* optional = yaml.Find("optional")) step.optional = optional->Boolean();
}

void CompileBlockItems(const Yaml& yaml, FileCompiler& compiler, Step& step) {
  StepDraft draft{compiler, yaml, step};
  for (const auto& [verb, value] : VerbsOf(yaml)) {
    if (verb->kind == Verb::Kind::kBlock) verb->compile(*value, draft);
  }
}

}  // namespace pdconv
