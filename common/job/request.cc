#include "common/job/request.h"

#include "common/base/text.h"
#include "common/job/jobs.h"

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

}  // namespace

void ForEachTextFile(v1::Mapping& mapping, const std::function<void(v1::TextFile&)>& visit) {
  if (mapping.has_recipe_file()) visit(*mapping.mutable_recipe_file());
  for (v1::TextFile& used : *mapping.mutable_used_files()) visit(used);
  if (mapping.has_name_map()) visit(*mapping.mutable_name_map());
  if (mapping.has_layers()) visit(*mapping.mutable_layers());
  if (mapping.has_like()) visit(*mapping.mutable_like());
}

void ForEachTextFile(const v1::Mapping& mapping,
                     const std::function<void(const v1::TextFile&)>& visit) {
  // Protobuf's default instance is shared and must not be touched, but it names no file.
  if (&mapping == &v1::Mapping::default_instance()) return;
  ForEachTextFile(const_cast<v1::Mapping&>(mapping), [&](v1::TextFile& file) { visit(file); });
}

TextFile TextFileOf(const v1::TextFile& file) {
  return {file.path(), file.has_content() ? std::optional(file.content()) : std::nullopt};
}

like::LikeOptions LikeOptionsOf(const v1::Conversion& conversion) {
  const v1::Mapping& mapping = conversion.mapping();
  return {mapping.by_order(), {mapping.allow_missing().begin(), mapping.allow_missing().end()}};
}

MappingOptions MappingOptionsOf(const v1::Conversion& conversion, const FileSystem& files) {
  const v1::Mapping& mapping = conversion.mapping();
  MappingOptions options{.recipe = mapping.recipe(),
                         .set = {mapping.set().begin(), mapping.set().end()},
                         .transpose = {mapping.transpose().begin(), mapping.transpose().end()},
                         .keep = {mapping.keep().begin(), mapping.keep().end()},
                         .drop = {mapping.drop().begin(), mapping.drop().end()},
                         .dtype = DTypeOf(conversion)};
  if (mapping.has_recipe_file()) {
    options.recipe_file = TextFileOf(mapping.recipe_file());
    for (const v1::TextFile& used : mapping.used_files()) {
      options.recipe_file->used.push_back(TextFileOf(used));
    }
  }
  if (mapping.has_name_map()) options.name_map = TextFileOf(mapping.name_map());
  if (mapping.has_layers()) options.layers = TextFileOf(mapping.layers());
  options.output_format = ChooseOutputFormat(conversion.format(), conversion.output(),
                                             DefaultOutputFormat(options, files));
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
  const v1::Part& part = conversion.part();
  if (conversion.has_part() && part.index() >= part.count()) {
    Fail(ErrorKind::kUsage, "there is no part {}/{}; parts count from 0 to one less than N",
         part.index(), part.count());
  }
  const FileSystem here = files.At(conversion.working_directory());
  CheckPaths(conversion, here, Access::kWrite);
  if (!conversion.emit_map().empty()) here.CheckAccess(conversion.emit_map(), Access::kWrite);
  WriteOptionsOf(conversion, MappingOptionsOf(conversion, here));
}

void CheckVerifyRequest(const v1::Conversion& conversion, const FileSystem& files) {
  const FileSystem here = files.At(conversion.working_directory());
  CheckPaths(conversion, here, Access::kRead);
  v1::Conversion with_format = conversion;
  // The real one is known only once the output is read.
  if (conversion.format().empty()) with_format.set_format("pdparams");
  WriteOptionsOf(with_format, MappingOptionsOf(with_format, here));
}

}  // namespace pdconv
