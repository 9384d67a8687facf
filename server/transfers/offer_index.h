#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/job/files.h"
#include "pdconv/v1/converter.pb.h"
#include "server/transfers/offer_log.h"

namespace pdconv::server {

// What an OfferLog says about the caller's files, arranged for looking up. The files' bytes stay in
// the log. Paths are spelled as in a FileQuestion.
class OfferIndex {
 public:
  // A v1::FileInfo in less memory, since a folder may have very many.
  struct Info {
    v1::FileInfo::Kind kind = v1::FileInfo::ABSENT;
    FileStatus status;
  };
  struct Entry {
    std::string name;
    Info info;
  };

  explicit OfferIndex(const OfferLog& log) : log_(log) { CatchUp(); }

  // Takes in the records that were appended since the last call. Fails with kRetry if one shows
  // that a file has changed.
  void CatchUp();

  // Each of these is null if the caller has not been asked yet.
  const Info* FindInfo(const std::string& path) const;
  const std::string* FindRealPath(const std::string& path) const;
  // The entries are sorted by name.
  const std::vector<Entry>* FindEntries(const std::string& path) const;

  // Adds to `questions` those that ask for the bytes from `begin` to `end` that the log lacks.
  void AddMissing(const std::string& path, uint64_t begin, uint64_t end,
                  std::vector<v1::FileQuestion>& questions) const;
  // The log must have all these bytes.
  void Read(const std::string& path, uint64_t offset, std::span<std::byte> out) const;

 private:
  struct Examined {
    Info info;
    std::string real_path;
  };
  struct Listing {
    std::vector<Entry> entries;
    bool is_complete = false;
  };
  struct Range {
    uint64_t begin;
    uint64_t log_offset;
  };
  // The ranges of one file that are in the log, each under its end. They never overlap.
  using Ranges = std::map<uint64_t, Range>;

  void AddPage(const OfferLog::Record& record);
  void AddRange(const OfferLog::Record& record);

  const OfferLog& log_;
  uint64_t next_record_ = 0;
  std::map<std::string, Examined> examined_;
  std::map<std::string, Listing> listings_;
  std::map<std::string, Ranges> ranges_;
};

v1::FileQuestion MakeQuestion(v1::FileQuestion::Kind kind, const std::string& path);

}  // namespace pdconv::server
