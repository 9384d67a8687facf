// The verbs of the recipe language: the keys that say what a step does. To add one, write a
// function and a row in verbs.cc, and describe it in docs/recipes.md.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/edit/pattern.h"
#include "common/mapping/recipe/expression.h"
#include "common/mapping/recipe/step.h"
#include "common/mapping/recipe/yaml.h"

namespace pdconv {

// What a verb may ask of the compiler of its recipe file.
class FileCompiler {
 public:
  // Returns the variables and captures that the expressions of a step with these patterns may use.
  virtual Scope ScopeOf(std::span<const Pattern> patterns) const = 0;
  // Compiles a map of `let` values, and adds their names to the scope.
  virtual std::vector<Step> CompileLets(const Yaml& map) = 0;
  // Compiles a list of steps. The `let` values among them end with the list.
  virtual std::vector<Step> CompileBlock(const Yaml& list) = 0;
  // Compiles the recipe of this name or path. `set`, if not null, replaces its `let` values.
  virtual Step CompileUsed(const std::string& name, const Yaml* set) = 0;

 protected:
  ~FileCompiler() = default;
};

// A step while its verbs are compiled into it.
struct StepDraft {
  FileCompiler& compiler;
  // The whole step as it was written.
  const Yaml& yaml;
  // Its patterns are set before any verb is compiled. Most verbs append to its actions.
  Step& step;
  // These actions give new names, and so run after all the others.
  std::vector<Action> naming_actions;

  Scope scope() const { return compiler.ScopeOf(step.match); }
};

struct Verb {
  enum class Kind : uint8_t {
    // It acts on each tensor that the step matches, and may share the step with other such verbs.
    kAction,
    // It is the step's only verb.
    kStatement,
    // It is the step's only verb, and holds items that report their own lines in an error.
    kBlock,
  };
  // How a verb can choose the step's tensors in place of `match`.
  enum class Patterns : uint8_t {
    kNone,
    // Its value is the patterns, or `true` if another key gives them.
    kValue,
    // The keys of its map are the patterns.
    kKeys,
    // Without other patterns, the step matches the names that contain a key of its map.
    kSubstrings,
  };
  using Keys = std::initializer_list<std::string_view>;

  std::string_view key;
  // Adds what the verb does to the draft. `value` is what follows the key. Fails with kInvalid.
  void (*compile)(const Yaml& value, StepDraft& draft);
  Kind kind = Kind::kAction;
  Patterns patterns = Patterns::kNone;
  // If this is not empty, a step with this verb may have only these keys.
  Keys only_keys;
  // These verbs may not share a step with this one. "*" stands for all the others.
  Keys not_with;
  // A tensor's history calls the verb by this name, if it is not empty.
  std::string_view label;
};

std::span<const Verb> Verbs();
// Returns null for a key that is not a verb, such as `match`.
const Verb* FindVerb(std::string_view key);

}  // namespace pdconv
