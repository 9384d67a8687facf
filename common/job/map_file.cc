#include "common/job/map_file.h"

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/storage/bytes/checksum.h"
#include "common/storage/publishing/staging.h"

namespace pdconv {

void CheckMapIsApartFromOutput(const v1::Conversion& request, const FileSystem& files) {
  if (request.emit_map().empty()) return;
  const std::string map = files.Resolve(request.emit_map()) + "/";
  const std::string output = files.Resolve(request.output()) + "/";
  if (map.starts_with(output) || output.starts_with(map)) {
    Fail(ErrorKind::kUsage, "--emit-map {} overlaps the output; name a file beside it",
         Quote(request.emit_map()));
  }
}

MapFile::MapFile(const v1::Conversion& request, const std::string& text, const Inputs& inputs)
    : files_(inputs.files()),
      destination_(files_, request.emit_map()),
      text_(text),
      overwrite_(request.overwrite()) {
  CheckMapIsApartFromOutput(request, files_);
  WithContext([] { return "--emit-map"; },
              [&] {
                destination_.CheckApartFrom(inputs);
                if (!IsCurrent()) destination_.CheckReplaceable(/*is_folder=*/false, overwrite_);
              });
}

void MapFile::Write() const {
  if (IsCurrent()) return;
  try {
    Staging staging(destination_,
                    {.overwrite = overwrite_, .fingerprint = Digest().Add(text_).Text()});
    const std::unique_ptr<StagedFile> file = staging.Create("", text_.size());
    file->Write(0, std::as_bytes(std::span(text_)));
    staging.Finish(*file);
    staging.Publish([](const std::string& /*id*/) {});
  } catch (const Error&) {
    if (!IsCurrent()) throw;
  }
}

bool MapFile::IsCurrent() const {
  const std::optional<FileStatus> status = files_.Status(destination_.path());
  if (!status || status->kind != FileKind::kFile || status->size != text_.size()) return false;
  const SourcePtr file = Inputs(files_).Open(destination_.path());
  for (uint64_t at = 0; at < text_.size(); at += kMiB) {
    const std::string_view part = std::string_view(text_).substr(at, kMiB);
    if (ReadBytes(*file, at, part.size()) != part) return false;
  }
  return true;
}

}  // namespace pdconv
