#include "common/mapping/recipe/recipe.h"

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/recipe/builtin.h"
#include "common/mapping/recipe/step_compiler.h"
#include "common/mapping/recipe/verbs.h"
#include "common/mapping/tables/text_file.h"

namespace pdconv {
namespace {

constexpr size_t kMaxRecipeSteps = 10'000;
constexpr size_t kMaxRecipeDepth = 16;
constexpr size_t kMaxLets = 256;

// The state that a recipe shares with all the recipes that it uses, while they are compiled.
struct Compilation {
  const RecipeDocument& document;
  Inputs& inputs;
  RecipeBudget budget;
  Recipe recipe;
  // The files that are being compiled, outermost first.
  std::vector<std::string> open_paths;
  size_t step_count = 0;
  size_t slot_count = 0;
};

// The path that `name` means in the recipe at `user`.
std::string PathBeside(const std::string& user, const std::string& name) {
  const std::string folder = ParentPath(user);
  return name.starts_with('/') || folder == "." ? name : JoinPath(folder, name);
}

// Compiles one file. No other file sees the names that it sets with `let`.
class RecipeCompiler final : public FileCompiler {
 public:
  // `name` is the file's key in Recipe::used_files, or "" for the outermost recipe.
  RecipeCompiler(Compilation& shared, std::string name, std::string path, size_t depth)
      : shared_(shared), name_(std::move(name)), path_(std::move(path)), depth_(depth) {}

  // Returns the whole file as one step that holds the others.
  Step CompileFile(const Yaml& root) {
    shared_.open_paths.push_back(path_);
    Step whole;
    AtLineOf(root, [&] { CompileTopLevel(root, whole); });
    if (const Yaml* let = root.Find("let")) whole.children = CompileLets(*let);
    CompileList(*root.Find("steps"), whole.children);
    if (!overrides_.empty()) {
      Refuse("{} has no 'let' named {}", Quote(path_), Quote(overrides_.begin()->first));
    }
    shared_.open_paths.pop_back();
    return whole;
  }

  Scope ScopeOf(std::span<const Pattern> patterns) const override {
    return {lets_, shared_.recipe.settable, patterns};
  }

  std::vector<Step> CompileLets(const Yaml& map) override {
    std::vector<Step> steps;
    AtLineOf(map, [&] { map.Map(); });
    for (const Yaml& let : map.children) AtLineOf(let, [&] { steps.push_back(CompileLet(let)); });
    return steps;
  }

  std::vector<Step> CompileBlock(const Yaml& list) override {
    // A block may not run, so the steps after it must not read the names that it sets.
    const auto outer_lets = lets_;
    std::vector<Step> steps;
    ++depth_;
    CompileList(list, steps);
    --depth_;
    lets_ = outer_lets;
    return steps;
  }

  Step CompileUsed(const std::string& name, const Yaml* set) override {
    const bool is_file = IsRecipePath(name);
    const std::string path = is_file ? PathBeside(path_, name) : name;
    if (std::ranges::contains(shared_.open_paths, path)) {
      Refuse("{} includes itself; remove this 'use'", Quote(path));
    }
    RecipeCompiler used(shared_, PathBeside(name_, name), path, depth_ + 1);
    if (set != nullptr) {
      for (const Yaml& pair : set->Map()) {
        used.overrides_.emplace(pair.key, Expression(pair.Text(), ScopeOf({})));
      }
    }
    const std::string text =
        is_file ? used.ReadUsedFile() : std::string(BuiltinRecipeText(name, ErrorKind::kInvalid));
    return used.CompileFile(ParseRecipeYaml(text, path, shared_.budget));
  }

 private:
  template <typename Work>
  void AtLineOf(const Yaml& value, const Work& work) const {
    WithContext([&] { return FileLine(path_, std::max<size_t>(value.line, 1)); }, work);
  }

  void CompileTopLevel(const Yaml& root, Step& whole) {
    if (root.kind != Yaml::Kind::kMap || root.Find("steps") == nullptr) {
      Refuse("a recipe needs the key 'steps'; 'pdconv recipes paddle-names' prints an example");
    }
    root.AllowKeys({"about", "model_types", "format", "layout", "optional", "let", "steps"});
    if (const Yaml* optional = root.Find("optional")) whole.optional = optional->Boolean();
    if (const Yaml* layout = root.Find("layout")) {
      if (layout->Text() != "torch" && layout->Text() != "paddle") {
        Refuse("'layout' is torch or paddle");
      }
      // Only the recipe that the user named may switch off the check on undecided matrices.
      if (depth_ == 0) shared_.recipe.keeps_layout = layout->Text() == "torch";
    }
  }

  Step NewStep(const Yaml& value) {
    shared_.inputs.CheckCancelled();
    if (++shared_.step_count > kMaxRecipeSteps) {
      Refuse("the recipe has more than the limit of {} steps; put exact names in a name map",
             kMaxRecipeSteps);
    }
    return {.origin = FileLine(path_, value.line)};
  }

  Step CompileLet(const Yaml& let) {
    if (!IsIdentifier(let.key) || lets_.contains(let.key)) {
      Refuse("{} is not a new name of letters, digits and underscores", Quote(let.key));
    }
    if (lets_.size() == kMaxLets) Refuse("a recipe is limited to {} 'let' values", kMaxLets);
    Expression value(let.Text(), ScopeOf({}));
    if (auto replaced = overrides_.extract(let.key)) value = std::move(replaced.mapped());
    const size_t slot = lets_[let.key] = shared_.slot_count++;
    shared_.recipe.settable.insert(let.key);
    Step step = NewStep(let);
    step.effect = [name = let.key, value, slot](EvaluationContext& context) {
      const std::optional<RecipeValue> given = context.variables.Given(name);
      RecipeValue result = given ? *given : value.Evaluate(context);
      context.variables.slot(slot) = std::move(result);
    };
    return step;
  }

  void CompileList(const Yaml& list, std::vector<Step>& steps) {
    AtLineOf(list, [&] { list.List(); });
    for (const Yaml& value : list.children) {
      AtLineOf(value, [&] {
        if (depth_ > kMaxRecipeDepth) {
          Refuse("steps and used recipes nest deeper than the limit of {}", kMaxRecipeDepth);
        }
        Step& step = steps.emplace_back(NewStep(value));
        step.label = std::format("{}:{} ", BaseName(path_), value.line);
        CompileStep(value, *this, step);
      });
      CompileBlockItems(value, *this, steps.back());
    }
  }

  std::string ReadUsedFile() {
    shared_.recipe.used_files.emplace(name_, path_);
    TextFile file{path_};
    if (const auto& sent_files = shared_.document.sent_files) {
      const auto sent = std::ranges::find(*sent_files, name_, &TextFile::path);
      if (sent != sent_files->end()) file.content = sent->content;
      // The recipe came from another machine, so a file of that name here may be a different one.
      if (!file.content) {
        Refuse("{} was not sent with the recipe; check the path, or paste its steps here",
               Quote(name_));
      }
    }
    return ReadText(file, kMaxRecipeBytes, shared_.inputs);
  }

  Compilation& shared_;
  std::string name_;
  std::string path_;
  size_t depth_;
  std::map<std::string, size_t, std::less<>> lets_;
  // The values that the `set` of a `use` step gives to this file's `let` names.
  std::map<std::string, Expression> overrides_;
};

}  // namespace

Recipe CompileRecipe(const RecipeDocument& document, Inputs& inputs) {
  Compilation shared{document, inputs, document.budget_left};
  Step whole = RecipeCompiler(shared, "", document.path, 0).CompileFile(document.root);
  shared.recipe.steps.push_back(std::move(whole));
  if (document.name_map) shared.recipe.name_map = &*document.name_map;
  return std::move(shared.recipe);
}

void CheckSetNames(const std::map<std::string, std::string>& set, const Recipe& recipe) {
  for (const auto& [name, value] : set) {
    if (recipe.settable.contains(name)) continue;
    Fail(ErrorKind::kUsage, "--set: the recipe has no variable {}{}", Quote(name),
         NearestNamesHint(name, {recipe.settable.begin(), recipe.settable.end()}));
  }
}

void RunRecipe(const Recipe& recipe, TableEditor& tensors, Variables& variables) {
  RunSteps(recipe.steps, tensors, variables);
  if (recipe.name_map != nullptr) ApplyNameMap(*recipe.name_map, recipe.keeps_layout, tensors);
}

}  // namespace pdconv
