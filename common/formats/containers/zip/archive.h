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

// Opens the stored and deflated members of a zip. Damage fails with kInvalid. An archive is for one
// thread.
class Archive {
 public:
  // `label` names the archive in errors that arise later, when a member's bytes are checked.
  Archive(SourcePtr file, std::string label, const Inputs& inputs, const NameListener& on_name);

  std::optional<Member> Find(std::string_view name) { return directory_.Find(name); }

  // Opens a member that holds tensor data, reading only its header. The job inflates it and checks
  // its CRC later. The same member always gives the same source, which is how tied tensors are
  // recognized.
  const SourcePtr& Open(const Member& member);
  // Opens a member that holds metadata. It is checked at once and, if deflated, held in memory.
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
