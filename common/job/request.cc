#include "common/job/request.h"

#include "common/base/text.h"
#include "common/job/jobs.h"
#include "common/mapping/mapping.h"

namespace pdconv {
namespace {

std::optional<DType> DTypeOf(const v1::Conversion& conversion) {
  if (conversion.dtype().empty()) return std::nullopt;
  const auto dtype = DTypeNamed(conversion.dtype());
  if (!dtype || !IsFloating(*dtype) || IsFloat8(*dtype)) {
    Fail(ErrorKind::kUsage, "--dtype {} is not one of float16, bfloat16, float32 and float64",
         Quote(conversion.dtype()));
  }
  return dtype;
}

void CheckPaths(const v1::Conversion& conversion, const FileSystem& files, Access to_output) {
  if (conversion.input().empty() || conversion.output().empty()) {
    Fail(ErrorKind::kUsage, "name both an input and an output");
  }
  files.CheckAccess(conversion.input(), Access::kRead);
  files.CheckAccess(conversion.output(), to_output);
  const v1::Mapping& mapping = conversion.mapping();
  for (const v1::TextFile& used : mapping.used_files()) {
    if (mapping.has_recipe_file() && used.has_content()) continue;
    Fail(ErrorKind::kUsage, "the used file {} needs its content, and a recipe file that uses it",
         Quote(used.path()));
  }
  ForEachTextFile(mapping, [&](const v1::TextFile& file) {
    if (!file.path().empty() && !file.has_content()) files.CheckAccess(file.path(), Access::kRead);
  });
  if (!mapping.has_like() && (mapping.by_order() || !mapping.allow_missing().empty())) {
    Fail(ErrorKind::kUsage, "--by-order and --allow-missing need a target; add --like");
  }
}

// Returns the built-in recipe that the request names, or null.
std::shared_ptr<const RecipeDocument> BuiltinRecipeOf(const v1::Mapping& mapping) {
  return mapping.recipe().empty() ? nullptr : ReadBuiltinRecipe(mapping.recipe());
}

// Returns the format of an output for which neither --format nor the extension gives one, or "".
// Name maps and layer lists come from old scripts, and default to the formats that those wrote.
std::string DefaultOutputFormat(const v1::Mapping& mapping, const RecipeDocument* recipe) {
  if (mapping.has_name_map()) return "fluid";
  if (mapping.has_layers()) return "v1";
  return recipe != nullptr ? FormatOfRecipe(*recipe) : "";
}

WriteOptions WriteOptionsOf(const v1::Conversion& conversion, std::string_view default_format) {
  WriteOptions options{
      .format = ChooseOutputFormat(conversion.format(), conversion.output(), default_format),
      .max_shard_bytes = conversion.max_shard_size()};
  CheckWriteOptions(options);
  return options;
}

std::shared_ptr<const RecipeDocument> ReadRecipeOf(const v1::Conversion& conversion,
                                                   Inputs& inputs) {
  const v1::Mapping& mapping = conversion.mapping();
  if (!mapping.has_recipe_file()) return BuiltinRecipeOf(mapping);
  TextFile file = TextFileOf(mapping.recipe_file());
  for (const v1::TextFile& used : mapping.used_files()) file.used.push_back(TextFileOf(used));
  return WithContext([&] { return Quote(conversion.input()); },
                     [&] { return ReadRecipe(file, inputs); });
}

}  // namespace

void ForEachTextFile(v1::Mapping& mapping, const std::function<void(v1::TextFile&)>& visit) {
  if (mapping.has_recipe_file()) visit(*mapping.mutable_recipe_file());
  for (v1::TextFile& used : *mapping.mutable_used_files()) visit(used);
  if (mapping.has_name_map()) visit(*mapping.mutable_name_map());
  if (mapping.has_layers()) visit(*mapping.mutable_layers());
  if (mapping.has_like()) visit(*mapping.mutable_like());
}

// Protobuf names the getters of a constant message differently, so one template cannot serve both.
void ForEachTextFile(const v1::Mapping& mapping,
                     const std::function<void(const v1::TextFile&)>& visit) {
  if (mapping.has_recipe_file()) visit(mapping.recipe_file());
  for (const v1::TextFile& used : mapping.used_files()) visit(used);
  if (mapping.has_name_map()) visit(mapping.name_map());
  if (mapping.has_layers()) visit(mapping.layers());
  if (mapping.has_like()) visit(mapping.like());
}

TextFile TextFileOf(const v1::TextFile& file) {
  return {file.path(), file.has_content() ? std::optional(file.content()) : std::nullopt};
}

PlanOptions PlanOptionsOf(const v1::Conversion& conversion, Inputs& inputs) {
  const v1::Mapping& mapping = conversion.mapping();
  MappingOptions options{.set = {std::from_range, mapping.set()},
                         .transpose = {std::from_range, mapping.transpose()},
                         .keep = {std::from_range, mapping.keep()},
                         .drop = {std::from_range, mapping.drop()},
                         .dtype = DTypeOf(conversion),
                         .like = {mapping.by_order(), {std::from_range, mapping.allow_missing()}},
                         .emit_map = !conversion.emit_map().empty(),
                         .select = mapping.select()};
  options.recipe = ReadRecipeOf(conversion, inputs);
  if (mapping.has_name_map()) options.name_map = TextFileOf(mapping.name_map());
  if (mapping.has_layers()) options.layers = TextFileOf(mapping.layers());
  WriteOptions writing =
      WriteOptionsOf(conversion, DefaultOutputFormat(mapping, options.recipe.get()));
  options.output_carries_config = TraitsOfFormat(writing.format).carries_config;
  return {std::move(options), std::move(writing)};
}

void CheckRequestPaths(const v1::Conversion& conversion, const FileSystem& files) {
  const v1::Part& part = conversion.part();
  if (conversion.has_part() && part.index() >= part.count()) {
    Fail(ErrorKind::kUsage, "there is no part {}/{}; parts count from 0 to one less than N",
         part.index(), part.count());
  }
  const FileSystem here = files.At(conversion.working_directory());
  CheckPaths(conversion, here, Access::kWrite);
  if (!conversion.emit_map().empty()) here.CheckAccess(conversion.emit_map(), Access::kWrite);
}

void CheckRequest(const v1::Conversion& conversion, const FileSystem& files) {
  CheckRequestPaths(conversion, files);
  DTypeOf(conversion);
  const v1::Mapping& mapping = conversion.mapping();
  std::optional<std::string> default_format =
      DefaultOutputFormat(mapping, BuiltinRecipeOf(mapping).get());
  if (mapping.has_recipe_file() &&
      NamedOutputFormat(conversion.format(), conversion.output()).empty()) {
    default_format = PeekFormatOfRecipe(TextFileOf(mapping.recipe_file()),
                                        files.At(conversion.working_directory()));
  }
  // The format of a long or faulty recipe is left to the plan, which has the memory to parse it.
  if (default_format) WriteOptionsOf(conversion, *default_format);
}

void CheckVerifyRequest(const v1::Conversion& conversion, const FileSystem& files) {
  CheckPaths(conversion, files.At(conversion.working_directory()), Access::kRead);
  DTypeOf(conversion);
  BuiltinRecipeOf(conversion.mapping());
  // Without --format, the format is known only once the output has been read.
  if (!conversion.format().empty()) WriteOptionsOf(conversion, "");
}

}  // namespace pdconv
