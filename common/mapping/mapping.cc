#include "common/mapping/mapping.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/mapping/edit/finish.h"
#include "common/mapping/edit/layer_kinds.h"
#include "common/mapping/edit/table_editor.h"
#include "common/mapping/like/emit_map.h"
#include "common/mapping/like/like.h"
#include "common/mapping/recipe/builtin.h"
#include "common/mapping/recipe/default_recipe.h"
#include "common/mapping/recipe/document.h"
#include "common/mapping/recipe/flags.h"
#include "common/mapping/recipe/model_config.h"
#include "common/mapping/recipe/recipe.h"
#include "common/mapping/tables/layer_list.h"
#include "common/mapping/tables/name_map.h"

namespace pdconv {
namespace {

// One call of Map().
class Mapper {
 public:
  Mapper(Table table, const MappingOptions& options, const Target* target, Inputs& inputs)
      : table_(std::move(table)),
        options_(options),
        target_(target),
        inputs_(inputs),
        config_(options.model_folder, inputs),
        // A target sets every dtype, and casting to another type on the way would lose bits.
        dtype_(target != nullptr ? std::nullopt : options.dtype) {}

  MappedTable Run() && {
    if (dtype_ != options_.dtype) {
      table_.notes.emplace_back("--dtype changes nothing, since the target's dtypes win");
    }
    for (Entry& entry : table_.entries) entry.sources.assign(1, entry.name);
    const std::vector<Step> flags = FlagSteps(options_, dtype_);
    document_ = ChooseRecipe();
    if (options_.emit_map) emitter_.emplace(options_, document_.get());
    Recipe recipe = document_ ? CompileRecipe(*document_, inputs_) : Recipe();
    CheckSetNames(options_.set, recipe);

    Edit(recipe, flags);
    NoteWhatWasNotApplied();
    std::vector<like::Origin> origins;
    if (target_ != nullptr) {
      const std::string builtin = document_ && document_->is_builtin ? document_->path : "";
      origins = like::FitToTarget(table_, *target_, options_.like, builtin, inputs_);
    }
    FinishTable(table_, recipe.keeps_layout, options_.layers ? kLayerListHint : "");

    std::string emitted_map = emitter_ ? emitter_->Text(table_, origins) : "";
    return {std::move(table_), std::move(emitted_map), std::move(recipe.used_files)};
  }

 private:
  // Returns null if no recipe is to run.
  std::shared_ptr<const RecipeDocument> ChooseRecipe() {
    if (options_.recipe) return options_.recipe;
    if (options_.name_map || options_.layers || table_.layout == Layout::kPaddle) return nullptr;
    std::shared_ptr<const RecipeDocument> family = RecipeOfFamily(config_);
    if (!TargetPrefersInputNames(family.get())) {
      ExplainDefaultRecipe(family.get(), config_, options_.output_carries_config, table_);
      if (family) return family;
    }
    return ReadBuiltinRecipe(kDefaultRecipe);
  }

  // A target may be PaddleNLP's model, which needs the recipe of the family in config.json, or the
  // user's own port, which has the input's names. `family` is null if no recipe serves the family.
  bool TargetPrefersInputNames(const RecipeDocument* family) {
    // Only a family's recipe has variables for --set to give.
    if (target_ == nullptr || !options_.set.empty()) return false;
    if (family == nullptr) return true;
    // The output's config.json needs the recipe's changes, whatever the names are.
    if (options_.output_carries_config) return false;
    const like::PairCounts without = like::CountPairs(table_, *target_);
    if (without.without_prefix == target_->keys.size()) return true;
    const std::optional<Table> renamed = TryRecipe(*family);
    return !renamed || like::CountPairs(*renamed, *target_) <= without;
  }

  // Runs a recipe on a copy of the table. Returns nothing if the recipe refuses the model.
  std::optional<Table> TryRecipe(const RecipeDocument& document) {
    try {
      Table copy = table_;
      TableEditor tensors(copy, inputs_);
      RecognizeLayers(tensors);
      Variables variables(options_.set, config_);
      RunRecipe(CompileRecipe(document, inputs_), tensors, variables);
      tensors.Close();
      return copy;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      return std::nullopt;
    }
  }

  void Edit(const Recipe& recipe, const std::vector<Step>& flags) {
    TableEditor tensors(table_, inputs_);
    RecognizeLayers(tensors);
    Variables variables(options_.set, config_);
    RunRecipe(recipe, tensors, variables);
    // --emit-map writes the recipe, and then rows that reproduce all the edits after this point.
    if (emitter_) emitter_->RecordSources(tensors);
    if (options_.name_map) {
      ApplyNameMap(ReadNameMap(*options_.name_map, inputs_), /*keeps_layout=*/false, tensors);
    }
    if (options_.layers) ApplyLayerList(*options_.layers, /*to_float32=*/!dtype_, tensors, inputs_);
    RunSteps(flags, tensors, variables);
    tensors.Close();
  }

  void NoteWhatWasNotApplied() {
    if (!table_.config_fields.empty() && !options_.output_carries_config) {
      table_.notes.emplace_back(
          "these weights need changes to config.json, which only --format paddlenlp writes");
    }
    if (dtype_) NoteUncastBatchNorm(table_, *dtype_);
  }

  Table table_;
  const MappingOptions& options_;
  const Target* target_;
  Inputs& inputs_;
  ModelConfig config_;
  std::optional<DType> dtype_;
  std::shared_ptr<const RecipeDocument> document_;
  std::optional<like::MapEmitter> emitter_;
};

}  // namespace

MappedTable Map(Table table, const MappingOptions& options, const Target* target, Inputs& inputs) {
  return Mapper(std::move(table), options, target, inputs).Run();
}

bool LooksLikeRecipeFile(std::string_view name) { return IsRecipePath(name); }

std::shared_ptr<const RecipeDocument> ReadRecipe(const TextFile& file, Inputs& inputs) {
  return std::make_shared<RecipeDocument>(ReadRecipeFile(file, inputs));
}

std::shared_ptr<const RecipeDocument> ReadBuiltinRecipe(std::string_view name) {
  return std::make_shared<RecipeDocument>(ParseBuiltinRecipe(name));
}

std::string FormatOfRecipe(const RecipeDocument& recipe) { return recipe.TextAt("format"); }

std::optional<std::string> PeekFormatOfRecipe(const TextFile& file, const FileSystem& files) {
  if (!file.content && !files.Status(file.path)) return "";
  return ReadShortRecipeFile(file, files).transform(FormatOfRecipe);
}

UsedRecipes RecipesUsedBy(const RecipeDocument& recipe, Inputs& inputs) {
  return CompileRecipe(recipe, inputs).used_files;
}

std::string BuiltinRecipe::About() const { return ParseBuiltinRecipe(name).TextAt("about"); }

std::vector<BuiltinRecipe> BuiltinRecipes() {
  std::vector<BuiltinRecipe> recipes;
  for (const auto& [name, text] : EmbeddedRecipes()) recipes.push_back({name, text});
  std::ranges::sort(recipes, {}, &BuiltinRecipe::name);
  return recipes;
}

}  // namespace pdconv
