#include "common/pipeline/request.h"

#include "common/base/text.h"
#include "common/pipeline/jobs.h"

namespace pdconv {
namespace {

TextFile TextFileOf(const v1::TextFile& file) {
  return {file.path(), file.has_content() ? std::optional(file.content()) : std::nullopt};
}

std::optional<DType> DTypeOf(const v1::Conversion& conversion) {
  if (conversion.dtype().empty()) return std::nullopt;
  const auto dtype = DTypeNamed(conversion.dtype());
  if (!dtype || !IsFloating(*dtype) || ElementBytes(*dtype) == 1) {
    Fail(ErrorKind::kUsage, "--dtype {} is not one of float16, bfloat16, float32 and float64",
         Quote(conversion.dtype()));
  }
  return dtype;
}

}  // namespace

MappingOptions MappingOptionsOf(const v1::Conversion& conversion) {
  const v1::Mapping& mapping = conversion.mapping();
  MappingOptions options{.recipe = mapping.recipe(),
                         .set = {mapping.set().begin(), mapping.set().end()},
                         .transpose = {mapping.transpose().begin(), mapping.transpose().end()},
                         .keep = {mapping.keep().begin(), mapping.keep().end()},
                         .drop = {mapping.drop().begin(), mapping.drop().end()},
                         .dtype = DTypeOf(conversion)};
  if (mapping.has_recipe_file()) options.recipe_file = TextFileOf(mapping.recipe_file());
  if (mapping.has_name_map()) options.name_map = TextFileOf(mapping.name_map());
  if (mapping.has_layers()) options.layers = TextFileOf(mapping.layers());
  options.output_format =
      ChooseOutputFormat(conversion.format(), conversion.output(), DefaultOutputFormat(options));
  return options;
}

WriteOptions WriteOptionsOf(const v1::Conversion& conversion, const MappingOptions& mapping) {
  WriteOptions options{.format = mapping.output_format,
                       .max_shard_bytes = conversion.max_shard_size(),
                       .model_folder = mapping.model_folder};
  CheckWriteOptions(options);
  return options;
}

void CheckRequest(const v1::Conversion& conversion, const FileSystem& files) {
  if (conversion.input().empty() || conversion.output().empty()) {
    Fail(ErrorKind::kUsage, "name both an input and an output");
  }
  const v1::Part& part = conversion.part();
  if (conversion.has_part() && part.index() >= part.count()) {
    Fail(ErrorKind::kUsage, "there is no part {}/{}; parts count from 0 to one less than N",
         part.index(), part.count());
  }
  const FileSystem here = files.At(conversion.working_directory());
  here.CheckAccess(conversion.input(), Access::kRead);
  here.CheckAccess(conversion.output(), Access::kWrite);
  if (!conversion.emit_map().empty()) here.CheckAccess(conversion.emit_map(), Access::kWrite);
  const v1::Mapping& mapping = conversion.mapping();
  for (const v1::TextFile* file :
       {&mapping.recipe_file(), &mapping.name_map(), &mapping.layers(), &mapping.like()}) {
    if (!file->path().empty() && !file->has_content())
      here.CheckAccess(file->path(), Access::kRead);
  }
  WriteOptionsOf(conversion, MappingOptionsOf(conversion));
}

}  // namespace pdconv
