// Turns the messages of a request into the options of each stage of a plan.
#pragma once

#include <functional>

#include "common/formats/writers.h"
#include "common/mapping/options.h"
#include "common/storage/inputs/inputs.h"
#include "pdconv/v1/conversion.pb.h"

namespace pdconv {

// Visits each file that `mapping` names. The target of --like comes last.
void ForEachTextFile(v1::Mapping& mapping, const std::function<void(v1::TextFile&)>& visit);
void ForEachTextFile(const v1::Mapping& mapping,
                     const std::function<void(const v1::TextFile&)>& visit);

TextFile TextFileOf(const v1::TextFile& file);

// Makes the checks of CheckRequest() that PlanOptionsOf() does not repeat. It reads no file.
void CheckRequestPaths(const v1::Conversion& conversion, const FileSystem& files);

// The two `model_folder` fields are left empty, since only reading the input tells them.
struct PlanOptions {
  MappingOptions mapping;
  WriteOptions writing;
};
// Reads the recipe, which may name the output's format. Fails with kUsage on a bad option.
PlanOptions PlanOptionsOf(const v1::Conversion& conversion, Inputs& inputs);

}  // namespace pdconv
