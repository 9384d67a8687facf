#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/containers/zip/directory.h"
#include "common/storage/bytes/checksum.h"

namespace pdconv::zip {

bool IsZip(std::string_view head);

// Opens the stored and deflated members of a zip. Damage fails with kInvalid. For one thread.
class Archive {
 public:
  // `label` names the archive in errors that arise later, when a member's bytes are checked.
  Archive(SourcePtr file, std::string label, const Inputs& inputs, const NameListener& on_name);

  std::optional<Member> Find(std::string_view name) { return directory_.Find(name); }

  // For payloads: reads only the member's header. The engine inflates it and checks its CRC.
  // A member always gives the same source, which is how tied tensors are known.
  const SourcePtr& Open(const Member& member);
  // For metadata: checked at once and, if deflated, held in memory.
  SourcePtr Load(const Member& member);

 private:
  SourcePtr StoredBytes(const Member& member);
  Checksum ChecksumOf(const Member& member) const;

  SourcePtr file_;
  std::shared_ptr<const std::string> label_;
  Directory directory_;
  std::vector<SourcePtr> opened_;
};

}  // namespace pdconv::zip
