// Turns a request's messages into the options of each stage. All fail with kUsage.
#pragma once

#include <functional>

#include "common/formats/writers.h"
#include "common/mapping/like/like.h"
#include "common/mapping/mapping.h"
#include "pdconv/v1/conversion.pb.h"

namespace pdconv {

// Visits each file that `mapping` names, the target last.
void ForEachTextFile(v1::Mapping& mapping, const std::function<void(v1::TextFile&)>& visit);
void ForEachTextFile(const v1::Mapping& mapping,
                     const std::function<void(const v1::TextFile&)>& visit);

TextFile TextFileOf(const v1::TextFile& file);
like::LikeOptions LikeOptionsOf(const v1::Conversion& conversion);
// With `output_format` chosen, for which a recipe in `files` may be consulted.
MappingOptions MappingOptionsOf(const v1::Conversion& conversion, const FileSystem& files);
WriteOptions WriteOptionsOf(const v1::Conversion& conversion, const MappingOptions& mapping);

}  // namespace pdconv
