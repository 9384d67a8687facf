#include "common/mapping/recipe/recipe.h"

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/mapping/recipe/actions.h"
#include "common/mapping/recipe/builtin.h"
#include "common/mapping/recipe/yaml.h"
#include "common/mapping/tables/text_file.h"

namespace pdconv {
namespace {

constexpr size_t kMaxRecipeSteps = 10'000;
constexpr size_t kMaxRecipeDepth = 16;
constexpr size_t kMaxLets = 256;

// What all the files of one recipe share.
struct RecipeLoad {
  Inputs& inputs;
  // If the recipe came from another machine: the files that came with it.
  const std::vector<TextFile>* sent_files;
  Recipe recipe;
  // The files being parsed, outermost first.
  std::vector<std::string> open_paths;
  size_t yaml_bytes_left = kMaxRecipeBytes;
  size_t text_bytes = 0;
  size_t step_count = 0;
  size_t slot_count = 0;
};

// Where `name` leads from the recipe at `user`.
std::string PathBeside(const std::string& user, const std::string& name) {
  const std::string folder = ParentPath(user);
  return name.starts_with('/') || folder == "." ? name : JoinPath(folder, name);
}

std::vector<Pattern> ParsePatterns(const Yaml& value) {
  std::vector<Pattern> patterns;
  for (const std::string& text : value.Texts()) patterns.emplace_back(text);
  if (patterns.empty()) Refuse("{} needs at least one pattern", Quote(value.key));
  return patterns;
}

// From `match`, from an action that stands for it, or from what `rename` and `replace` look for.
std::vector<Pattern> PatternsOfStep(const Yaml& step) {
  std::vector<Pattern> patterns;
  if (const Yaml* match = step.Find("match")) patterns = ParsePatterns(*match);
  for (const Yaml& value : step.Map()) {
    if (value.key != "transpose" && value.key != "keep" && value.key != "drop") continue;
    const bool is_true = LowerCase(value.scalar) == "true";
    if (is_true && (step.Find("match") != nullptr || step.Find("rename") != nullptr)) continue;
    if (is_true || !patterns.empty() || step.Find("rename") != nullptr) {
      Refuse("write '{0}: PATTERN', or 'match: PATTERN' with '{0}: true'", value.key);
    }
    patterns = ParsePatterns(value);
  }
  if (const Yaml* rename = step.Find("rename")) {
    for (const Yaml& pair : rename->Map()) patterns.emplace_back(pair.key);
  } else if (const Yaml* replace = step.Find("replace"); replace != nullptr && patterns.empty()) {
    for (const Yaml& pair : replace->Map()) {
      patterns.emplace_back("*" + Pattern::Exactly(pair.key) + "*");
    }
  }
  return patterns;
}

// "concat, rename".
std::string VerbsOfStep(const Yaml& step) {
  std::vector<std::string_view> verbs;
  for (const Yaml& value : step.Map()) {
    const std::string_view key = value.key;
    if (key == "match" || key == "except" || key == "when" || key == "optional") continue;
    verbs.push_back(key == "to" ? "rename" : key);
  }
  return std::format("{}", Join(verbs, ", "));
}

// Parses one file. Its `let` names are its own.
class RecipeParser {
 public:
  // `name` is as in Recipe::used_files, and empty for the recipe itself.
  RecipeParser(RecipeLoad& load, std::string name, std::string path, size_t depth)
      : load_(load), name_(std::move(name)), path_(std::move(path)), depth_(depth) {}

  // Replaces the value of one of the file's `let` names.
  void Override(const std::string& name, Expression value) {
    overrides_.emplace(name, std::move(value));
  }

  // The whole file, as a step that holds the others.
  Step Parse(const std::string& text) {
    load_.text_bytes += text.size();
    if (load_.text_bytes > kMaxRecipeBytes) {
      Refuse("{}: with the recipes it uses, it is over the limit of 1 MiB", Quote(path_));
    }
    load_.open_paths.push_back(path_);
    const Yaml root = ParseYaml(text, path_, load_.yaml_bytes_left);
    Step whole;
    At(root, [&] { ParseHeader(root, whole); });
    if (const Yaml* let = root.Find("let")) whole.children = ParseLets(*let);
    ParseSteps(*root.Find("steps"), whole.children);
    if (!overrides_.empty()) {
      Refuse("{} has no 'let' named {}", Quote(path_), Quote(overrides_.begin()->first));
    }
    load_.open_paths.pop_back();
    return whole;
  }

 private:
  template <typename Work>
  void At(const Yaml& value, const Work& work) const {
    WithContext([&] { return FileLine(path_, std::max<size_t>(value.line, 1)); }, work);
  }

  Scope ScopeOf(std::span<const Pattern> patterns) const {
    return {lets_, load_.recipe.settable, patterns};
  }

  void ParseHeader(const Yaml& root, Step& whole) {
    if (root.kind != Yaml::Kind::kMap || root.Find("steps") == nullptr) {
      Refuse("a recipe needs the key 'steps'; 'pdconv recipes paddle-names' prints an example");
    }
    root.AllowKeys({"about", "model_types", "format", "layout", "optional", "let", "steps"});
    if (const Yaml* optional = root.Find("optional")) whole.optional = optional->Boolean();
    if (const Yaml* layout = root.Find("layout")) {
      if (layout->Text() != "torch" && layout->Text() != "paddle") {
        Refuse("'layout' is torch or paddle");
      }
      // A recipe that is merely used must not switch off the check on undecided matrices.
      if (depth_ == 0) load_.recipe.keeps_layout = layout->Text() == "torch";
    }
  }

  Step NewStep(const Yaml& value) {
    load_.inputs.CheckCancelled();
    if (++load_.step_count > kMaxRecipeSteps) {
      Refuse("the recipe has more than the limit of {} steps; put exact names in a name map",
             kMaxRecipeSteps);
    }
    return {.origin = FileLine(path_, value.line)};
  }

  std::vector<Step> ParseLets(const Yaml& map) {
    std::vector<Step> steps;
    At(map, [&] { map.Map(); });
    for (const Yaml& let : map.children) At(let, [&] { steps.push_back(ParseLet(let)); });
    return steps;
  }

  Step ParseLet(const Yaml& let) {
    if (!IsIdentifier(let.key) || lets_.contains(let.key)) {
      Refuse("{} is not a new name of letters, digits and underscores", Quote(let.key));
    }
    if (lets_.size() == kMaxLets) Refuse("a recipe is limited to {} 'let' values", kMaxLets);
    Expression value(let.Text(), ScopeOf({}));
    if (auto replaced = overrides_.extract(let.key)) value = std::move(replaced.mapped());
    const size_t slot = lets_[let.key] = load_.slot_count++;
    load_.recipe.settable.insert(let.key);
    Step step = NewStep(let);
    step.effect = [name = let.key, value, slot](Facts& facts) {
      const std::optional<RecipeValue> given = facts.variables.Given(name);
      RecipeValue result = given ? *given : value.Evaluate(facts);
      facts.variables.slot(slot) = std::move(result);
    };
    return step;
  }

  void ParseSteps(const Yaml& list, std::vector<Step>& steps) {
    At(list, [&] { list.List(); });
    for (const Yaml& value : list.children) {
      At(value, [&] { steps.push_back(ParseStep(value)); });
      if (const Yaml* let = value.Find("let")) steps.back().children = ParseLets(*let);
      if (const Yaml* inner = value.Find("steps")) {
        // A name that is set in a block ends with it, since the block may not run.
        const auto outer_lets = lets_;
        ++depth_;
        ParseSteps(*inner, steps.back().children);
        --depth_;
        lets_ = outer_lets;
      }
    }
  }

  Step ParseStep(const Yaml& value) {
    if (depth_ > kMaxRecipeDepth) {
      Refuse("steps and used recipes nest deeper than the limit of {}", kMaxRecipeDepth);
    }
    Step step = NewStep(value);
    step.label = std::format("{}:{} {}", BaseName(path_), value.line, VerbsOfStep(value));
    if (value.Find("let") != nullptr) {
      value.AllowKeys({"let"});
    } else if (value.Find("steps") != nullptr) {
      value.AllowKeys({"steps", "when", "optional"});
    } else if (value.Find("use") != nullptr) {
      value.AllowKeys({"use", "set", "when", "optional"});
      step.children.push_back(ParseUse(value));
    } else if (value.Find("fail") != nullptr || value.Find("note") != nullptr) {
      ParseMessage(value, step);
    } else if (const Yaml* fields = value.Find("config")) {
      value.AllowKeys({"config", "when"});
      step.effect = ParseFields(*fields, &Table::config_fields);
    } else if (const Yaml* defaults = value.Find("tokenizer")) {
      value.AllowKeys({"tokenizer", "when"});
      step.effect = ParseFields(*defaults, &Table::tokenizer_defaults);
    } else {
      ParseTensorStep(value, step);
    }
    if (const Yaml* when = value.Find("when")) step.when.emplace(when->Text(), ScopeOf(step.match));
    if (const Yaml* except = value.Find("except")) step.except = ParsePatterns(*except);
    if (const Yaml* optional = value.Find("optional")) step.optional = optional->Boolean();
    return step;
  }

  Step ParseUse(const Yaml& value) {
    const std::string& name = value.Find("use")->Text();
    const bool is_file = LooksLikeRecipeFile(name);
    const std::string path = is_file ? PathBeside(path_, name) : name;
    if (std::ranges::count(load_.open_paths, path) != 0) {
      Refuse("{} includes itself; remove this 'use'", Quote(path));
    }
    RecipeParser used(load_, PathBeside(name_, name), path, depth_ + 1);
    if (const Yaml* set = value.Find("set")) {
      for (const Yaml& pair : set->Map()) used.Override(pair.key, {pair.Text(), ScopeOf({})});
    }
    return used.Parse(is_file ? used.ReadUsedFile()
                              : std::string(BuiltinRecipeText(name, ErrorKind::kInvalid)));
  }

  std::string ReadUsedFile() {
    load_.recipe.used_files.emplace(name_, path_);
    TextFile file{path_};
    if (load_.sent_files != nullptr) {
      const auto sent = std::ranges::find(*load_.sent_files, name_, &TextFile::path);
      if (sent != load_.sent_files->end()) file.content = sent->content;
      // This machine's file of that name may be quite another.
      if (!file.content) {
        Refuse("{} was not sent with the recipe; check the path, or paste its steps here",
               Quote(name_));
      }
    }
    return ReadText(file, kMaxRecipeBytes, load_.inputs);
  }

  void ParseMessage(const Yaml& value, Step& step) {
    if (const Yaml* note = value.Find("note")) {
      value.AllowKeys({"note", "when"});
      step.effect = [text = NameTemplate(note->Text(), ScopeOf({}))](Facts& facts) {
        std::vector<std::string>& notes = facts.tensors.table().notes;
        if (notes.size() < kMaxListed) notes.push_back(Escape(text.Fill(facts).substr(0, kKiB)));
      };
      return;
    }
    value.AllowKeys({"fail", "match", "except", "when"});
    step.match = PatternsOfStep(value);
    step.optional = true;
    const auto fail = [text = NameTemplate(value.Find("fail")->Text(), ScopeOf(step.match))](
                          Facts& facts) { Refuse("{}", Escape(text.Fill(facts).substr(0, kKiB))); };
    if (step.match.empty()) {
      step.effect = fail;
    } else {
      step.actions = {[fail](Subject& subject) { fail(subject.facts); }};
    }
  }

  std::function<void(Facts&)> ParseFields(const Yaml& map,
                                          std::map<std::string, std::string> Table::* target) {
    std::vector<std::pair<std::string, NameTemplate>> fields;
    for (const Yaml& field : map.Map()) {
      fields.emplace_back(field.key, NameTemplate(field.Text(), ScopeOf({})));
    }
    return [fields = std::move(fields), target](Facts& facts) {
      for (const auto& [name, value] : fields) {
        std::string text = value.Fill(facts);
        if (text.size() > kMaxNameBytes) {
          Refuse("the value of {} is over the limit of {} bytes", Quote(name), kMaxNameBytes);
        }
        (facts.tensors.table().*target)[name] = std::move(text);
      }
    };
  }

  void ParseTensorStep(const Yaml& value, Step& step) {
    const Yaml* rename = value.Find("rename");
    if (rename != nullptr) {
      value.AllowKeys({"rename", "transpose", "keep", "except", "when", "optional"});
    }
    value.AllowKeys({"match",  "except",    "when",    "optional", "to",       "rename", "replace",
                     "drop",   "transpose", "keep",    "permute",  "reshape",  "slice",  "split",
                     "concat", "copy",      "cast",    "dtype",    "let",      "use",    "steps",
                     "fail",   "note",      "unstack", "config",   "tokenizer"});
    step.match = PatternsOfStep(value);
    if (step.match.empty()) Refuse("the step needs 'match', to say which tensors it is for");
    CheckCapturesAreNew(step.match);
    step.actions = ParseActions(value, ScopeOf(step.match));
    if (rename != nullptr) {
      std::vector<NameTemplate> names;
      for (const Yaml& pair : rename->Map()) {
        names.emplace_back(pair.Text(), ScopeOf({&step.match[names.size()], 1}));
      }
      step.actions.push_back(RenameAction(std::move(names)));
    }
    if (step.actions.empty()) Refuse("the step does nothing; add an action such as 'to'");
  }

  void CheckCapturesAreNew(const std::vector<Pattern>& patterns) const {
    for (const Pattern& pattern : patterns) {
      for (const std::string& name : pattern.capture_names()) {
        if (!lets_.contains(name)) continue;
        Refuse(
            "a pattern cannot use the 'let' value {}; capture under another name, and compare "
            "the two in 'when'",
            Quote(name));
      }
    }
  }

  RecipeLoad& load_;
  std::string name_;
  std::string path_;
  size_t depth_;
  std::map<std::string, size_t, std::less<>> lets_;
  std::map<std::string, Expression> overrides_;
};

Recipe ParseRecipe(std::string text, const std::string& path, RecipeLoad load) {
  if (const size_t marker = text.find(kNameMapMarker); marker != std::string::npos) {
    const size_t rows = marker + kNameMapMarker.size();
    const size_t line = std::ranges::count(std::string_view(text).substr(0, rows), '\n') + 1;
    load.recipe.name_map = NameMap{path, text.substr(rows), line};
    text.resize(marker + 1);
  }
  load.recipe.steps.push_back(RecipeParser(load, "", path, 0).Parse(text));
  return std::move(load.recipe);
}

}  // namespace

bool LooksLikeRecipeFile(std::string_view name) {
  return name.find_first_of("./") != std::string_view::npos;
}

Recipe LoadRecipe(const TextFile& file, Inputs& inputs) {
  const bool was_sent = file.content || !file.used.empty();
  return ParseRecipe(ReadText(file, kMaxNameMapBytes, inputs), file.path,
                     {inputs, was_sent ? &file.used : nullptr});
}

Recipe LoadBuiltinRecipe(std::string_view name, Inputs& inputs) {
  return ParseRecipe(std::string(BuiltinRecipeText(name, ErrorKind::kUsage)), std::string(name),
                     {inputs, nullptr});
}

}  // namespace pdconv
