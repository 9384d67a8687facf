#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <generator>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/job/files.h"
#include "common/job/request_paths.h"
#include "pdconv/v1/converter.pb.h"
#include "server/transfers/offer_index.h"
#include "server/transfers/offer_log.h"
#include "server/transfers/read_ahead.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

// A caller's files, as a Store that the engine's readers can use.
//
// During an offer, whatever the log lacks is asked of the caller. That suits headers, but each
// question costs a round trip, and some formats have a header before every tensor. A checkpoint has
// to be uploaded whole in any case, so once its headers have cost more round trips than its size
// justifies, planning is broken off until it has been. A target is only ever read by ranges.
//
// In the job there is no caller to ask. The sealed log and the uploads then answer everything.
class OfferedFiles final : public Store, public std::enable_shared_from_this<OfferedFiles> {
 public:
  // Gets the answers to the questions from the caller, and appends them to the log.
  using Ask = std::function<void(std::span<const v1::FileQuestion>)>;

  // Fails unless all the uploads are complete. `ask` is empty for a sealed log.
  OfferedFiles(TransferSpace& space, std::unique_ptr<OfferLog> log,
               const std::vector<std::string>& upload_ids, Ask ask);

  OfferLog& log() { return *log_; }
  const TransferList& uploads() const { return uploads_; }
  uint64_t uploaded_bytes() const { return uploaded_bytes_; }

  // Where this store is mounted beside the daemon's own files. It can also be mounted over all
  // paths, and then takes them as the caller spells them.
  const std::string& prefix() const { return prefix_; }
  // The path below prefix() for what the caller calls `path`.
  std::string MountedPath(std::string_view path, InputRole role) const;
  // Puts the caller's own spelling in place of every mounted path in `text`.
  void RestoreCallerPaths(std::string& text) const;

  // Asks about all of the caller's `paths` in one round trip.
  void Examine(const std::vector<std::string>& paths);
  v1::FileInfo::Kind KindOf(std::string_view path);
  // Notes that the job needs all of a regular file.
  void RequireWhole(std::string_view path);
  // Frees what was loaded from the log, so that the next plan loads it within its own memory. No
  // file may be open.
  void Unload() { index_.reset(); }

  // Whether a read has failed with kCancelled because an upload should come first.
  bool broke_off() const { return broke_off_; }
  // The files that were opened. Those that the daemon still needs whole have an `upload_path`.
  std::generator<v1::OfferedInput> OpenedInputs();

  std::optional<FileStatus> Status(std::string_view path) override;
  std::vector<std::string> List(std::string_view path) override;
  std::string Resolve(std::string_view path) override;
  std::string ReadHead(std::string_view path, uint64_t length) override;
  void ExpectHeads(std::string_view folder, std::span<const std::string> names,
                   uint64_t length) override;
  void ExpectInputs(std::string_view folder, std::span<const std::string> names) override;
  std::shared_ptr<const OpenedFile> Open(std::string_view path) override;

 private:
  class File;

  struct Location {
    // As a FileQuestion spells it.
    std::string path;
    bool is_needed_whole = false;
  };

  struct Input {
    FileStatus status;
    // The upload that has the whole file, if any does.
    const Transfer* upload = nullptr;
    bool is_wanted_whole = false;
    ReadAhead read_ahead;
  };
  using InputsByPath = std::map<std::string, Input>;

  Location Locate(std::string_view path) const;
  OfferIndex& index();
  void AskAndIndex(std::span<const v1::FileQuestion> questions);
  const OfferIndex::Info& InfoAt(const std::string& caller_path);
  FileStatus RegularFileAt(std::string_view path);
  InputsByPath::value_type& NoteInput(const Location& location, const FileStatus& status);
  bool IsWholeInLog(const std::string& caller_path, const Input& input);
  void ReadRange(const std::string& caller_path, Input& input, uint64_t offset,
                 std::span<std::byte> out);
  void SpendRoundTrips(uint64_t count);

  const std::unique_ptr<OfferLog> log_;
  const Ask ask_;
  const std::string prefix_;
  TransferList uploads_;
  uint64_t uploaded_bytes_ = 0;
  std::optional<OfferIndex> index_;
  InputsByPath inputs_;
  uint64_t wanted_bytes_ = 0;
  uint64_t round_trips_ = 0;
  bool broke_off_ = false;
};

}  // namespace pdconv::server
