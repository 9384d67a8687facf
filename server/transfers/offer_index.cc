#include "server/transfers/offer_index.h"

#include <algorithm>
#include <optional>

#include "proto/rpc/conventions.h"

namespace pdconv::server {
namespace {

OfferIndex::Info InfoOf(const v1::FileInfo& file) {
  FileKind kind = FileKind::kOther;
  if (file.kind() == v1::FileInfo::FILE) kind = FileKind::kFile;
  if (file.kind() == v1::FileInfo::FOLDER) kind = FileKind::kFolder;
  // The caller's device numbers are inverted, so that none of its files can be mistaken for one on
  // this machine that happens to have the same device and inode.
  return {file.kind(),
          {.kind = kind,
           .device = ~file.device(),
           .inode = file.inode(),
           .size = file.size(),
           .modified_ns = file.modified_ns()}};
}

void AddReads(const std::string& path, uint64_t begin, uint64_t end,
              std::vector<v1::FileQuestion>& questions) {
  while (begin < end) {
    v1::FileQuestion& read = questions.emplace_back(MakeQuestion(v1::FileQuestion::READ, path));
    read.set_offset(begin);
    read.set_length(std::min<uint64_t>(end - begin, rpc::kMaxChunkBytes));
    begin += read.length();
  }
}

}  // namespace

v1::FileQuestion MakeQuestion(v1::FileQuestion::Kind kind, const std::string& path) {
  v1::FileQuestion question;
  question.set_kind(kind);
  question.set_path(path);
  return question;
}

void OfferIndex::CatchUp() {
  while (const std::optional<OfferLog::Record> record = log_.RecordAt(next_record_)) {
    const v1::FileQuestion& question = record->question;
    if (question.kind() == v1::FileQuestion::LIST) {
      AddPage(*record);
    } else if (question.kind() == v1::FileQuestion::READ) {
      AddRange(*record);
    } else {
      // What was first said of a file stands, or else one job could mix two versions of it.
      const Info* known = FindInfo(question.path());
      const bool is_known = known != nullptr && known->kind == v1::FileInfo::FILE;
      examined_[question.path()] = {is_known ? *known : InfoOf(record->answer.file()),
                                    record->answer.real_path()};
    }
    next_record_ = record->end;
  }
}

// In the log, the `offset` of a LIST question is the number of the page that answers it.
void OfferIndex::AddPage(const OfferLog::Record& record) {
  Listing& listing = listings_[record.question.path()];
  if (record.question.offset() == 0) listing.entries.clear();
  for (const v1::FileInfo& entry : record.answer.entries()) {
    listing.entries.push_back({entry.name(), InfoOf(entry)});
  }
  listing.is_complete = !record.answer.more();
  if (listing.is_complete) std::ranges::sort(listing.entries, {}, &Entry::name);
}

void OfferIndex::AddRange(const OfferLog::Record& record) {
  const v1::FileQuestion& question = record.question;
  const Info* known = FindInfo(question.path());
  if (known == nullptr || known->status != InfoOf(record.answer.file()).status ||
      record.end - record.data_offset != question.length()) {
    FailChanged(question.path());
  }
  ranges_[question.path()][question.offset() + question.length()] = {question.offset(),
                                                                     record.data_offset};
}

const OfferIndex::Info* OfferIndex::FindInfo(const std::string& path) const {
  static constexpr Info kAbsent;
  if (const auto found = examined_.find(path); found != examined_.end()) return &found->second.info;
  const std::string name = BaseName(path);
  if (name.empty() || name == "." || name == "..") return nullptr;
  const std::string parent = ParentPath(path);
  const std::vector<Entry>* entries = FindEntries(parent);
  if (entries == nullptr) {
    // Nothing lies below a file. Asking would take the caller outside what it has offered.
    const Info* above = FindInfo(parent);
    return above != nullptr && above->kind == v1::FileInfo::FILE ? &kAbsent : nullptr;
  }
  const auto entry = std::ranges::lower_bound(*entries, name, {}, &Entry::name);
  return entry != entries->end() && entry->name == name ? &entry->info : &kAbsent;
}

const std::string* OfferIndex::FindRealPath(const std::string& path) const {
  const auto found = examined_.find(path);
  return found == examined_.end() ? nullptr : &found->second.real_path;
}

const std::vector<OfferIndex::Entry>* OfferIndex::FindEntries(const std::string& path) const {
  const auto found = listings_.find(path);
  return found != listings_.end() && found->second.is_complete ? &found->second.entries : nullptr;
}

void OfferIndex::AddMissing(const std::string& path, uint64_t begin, uint64_t end,
                            std::vector<v1::FileQuestion>& questions) const {
  if (const auto found = ranges_.find(path); found != ranges_.end()) {
    const Ranges& ranges = found->second;
    for (auto range = ranges.upper_bound(begin); range != ranges.end() && begin < end; ++range) {
      AddReads(path, begin, std::min(end, range->second.begin), questions);
      begin = range->first;
    }
  }
  AddReads(path, begin, end, questions);
}

void OfferIndex::Read(const std::string& path, uint64_t offset, std::span<std::byte> out) const {
  if (out.empty()) return;
  for (auto range = ranges_.at(path).upper_bound(offset); !out.empty(); ++range) {
    const auto part = out.first(std::min<uint64_t>(out.size(), range->first - offset));
    log_.Read(range->second.log_offset + (offset - range->second.begin), part);
    offset += part.size();
    out = out.subspan(part.size());
  }
}

}  // namespace pdconv::server
