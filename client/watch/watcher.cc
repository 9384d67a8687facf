#include "client/watch/watcher.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <format>

#include "client/files/file_tree.h"
#include "client/terminal/output.h"
#include "client/terminal/report.h"
#include "common/base/text.h"
#include "common/job/request_paths.h"

namespace pdconv::client {
namespace {

constexpr std::chrono::duration<double> kLongestPause = std::chrono::minutes(1);

// A checkpoint that cannot be read gets a blank snapshot. It then counts as unchanging, so we try
// to convert it, and that reports the cause.
Snapshot SnapshotOrBlank(const std::string& input, const std::string& output) {
  try {
    return TakeSnapshot(input, output);
  } catch (const Error&) {
    return {};
  }
}

// Returns a digest that changes whenever one of the mapping's files changes or appears.
size_t DigestOfMapping(const v1::Conversion& conversion) {
  size_t digest = 0;
  const auto add = [&](const std::string& path) {
    boost::hash_combine(digest, SnapshotOrBlank(path, conversion.output()).digest);
  };
  for (const std::string& path : MappingPathsOf(conversion.mapping())) add(path);
  const std::string& recipe = conversion.mapping().recipe_file().path();
  if (!IsRegularFile(recipe)) return digest;
  try {
    for (const auto& [name, path] : FilesUsedByRecipe(recipe, FileSystem())) add(path);
  } catch (const Error& error) {
    boost::hash_combine(digest, std::string_view(error.what()));
  }
  return digest;
}

// Whether we would notice a change to any of the mapping's files. We would not if only the daemon
// has one of them.
bool CanSeeMappingFiles(const Options& options) {
  return options.server.address.empty() ||
         std::ranges::none_of(MappingPathsOf(options.conversion.mapping()), IsAbsent);
}

bool HaveSameMessage(const Error& left, const Error& right) {
  return std::string_view(left.what()) == right.what();
}

}  // namespace

Watcher::Watcher(Session& session, Backend& backend)
    : session_(session),
      backend_(backend),
      pattern_(session.options.conversion.input(), session.options.conversion.output()),
      conversion_(session.options.conversion) {
  conversion_.set_skip_done(true);
  conversion_.set_overwrite(true);
  conversion_.set_output(pattern_.SampleOutput());
  CheckRequest(conversion_, FileSystem());
}

bool Watcher::Look() {
  DropDeleted();
  PathPattern::Found found = pattern_.Find();
  for (const Error& problem : found.problems) {
    const auto is_same = [&](const Error& known) { return HaveSameMessage(known, problem); };
    if (std::ranges::none_of(search_problems_, is_same)) Say(problem.what());
  }
  search_problems_ = std::move(found.problems);

  bool changed = false;
  for (auto& [input, output] : found.pairs) {
    const Snapshot snapshot = SnapshotOrBlank(input, output);
    const auto known = entries_.find(input);
    if (known != entries_.end() && known->second.snapshot == snapshot) continue;
    entries_[input] = {.output = std::move(output), .snapshot = snapshot};
    changed = true;
  }
  // A checkpoint may have failed because of the mapping, so try again when the mapping changes.
  if (!AllDone()) {
    const size_t digest = DigestOfMapping(session_.options.conversion);
    if (std::exchange(mapping_digest_, digest) != digest) ForgiveFailures();
  }
  return changed;
}

void Watcher::DropDeleted() {
  std::erase_if(entries_, [](const auto& known) {
    const auto& [input, entry] = known;
    if (!IsAbsent(input)) return false;
    if (!entry.done) Say(Quote(input) + " was deleted before it was converted");
    return true;
  });
}

void Watcher::ConvertSettled(Order order, const std::stop_token& stop) {
  std::vector<std::pair<int64_t, std::string>> due;
  for (const auto& [input, entry] : entries_) {
    if (!entry.done && entry.next_attempt <= Clock::now()) {
      due.emplace_back(entry.snapshot.modified_ns, input);
    }
  }
  std::ranges::sort(due);
  if (order == Order::kNewestFirst) std::ranges::reverse(due);
  for (const auto& [modified, input] : due) {
    if (stop.stop_requested()) return;
    Attempt(input, entries_.at(input));
  }
}

void Watcher::ForgiveFailures() {
  for (auto& [input, entry] : entries_) entry.next_attempt = {};
}

bool Watcher::AllDone() const {
  return std::ranges::all_of(entries_, [](const auto& known) { return known.second.done; });
}

void Watcher::CheckAllDone() const {
  if (!search_problems_.empty()) {
    Fail(search_problems_.front().kind(), "some folders could not be searched for checkpoints");
  }
  if (entries_.empty()) Say("nothing fits " + Quote(session_.options.conversion.input()));
  std::optional<ErrorKind> worst;
  size_t left = 0;
  for (const auto& [input, entry] : entries_) {
    if (entry.done) continue;
    ++left;
    if (!entry.failure) Say(Quote(input) + " is still being written");
    // If running again could convert even one more checkpoint, the exit code must be that of
    // kRetry.
    if (worst != ErrorKind::kRetry)
      worst = entry.failure ? entry.failure->kind() : ErrorKind::kRetry;
  }
  if (worst) Fail(*worst, "{} of {} not converted", left, Count(entries_.size(), "checkpoint"));
}

void Watcher::Attempt(const std::string& input, Entry& entry) {
  const auto is_unchanged = [&] { return SnapshotOrBlank(input, entry.output) == entry.snapshot; };
  v1::Report report;
  try {
    if (!is_unchanged() || HasWriter(input)) return;
    CheckOutputIsOwn(input, entry);
    conversion_.set_input(input);
    conversion_.set_output(entry.output);
    report = backend_.Convert(conversion_);
  } catch (const Error& error) {
    session_.progress.Clear();
    if (error.kind() == ErrorKind::kUsage || error.kind() == ErrorKind::kCancelled) throw;
    // If the checkpoint changed meanwhile, the trainer was still writing it. That is no failure,
    // and the next Look() will pick it up again.
    if (is_unchanged()) NoteFailure(input, entry, error);
    return;
  }
  entry.done = true;
  PrintConversion(report, session_.options.json);
  FlushResults();
}

void Watcher::NoteFailure(const std::string& input, Entry& entry, const Error& error) {
  if (!entry.failure || !HaveSameMessage(*entry.failure, error)) {
    Say(std::format("{} is not converted: {}", Quote(input), error.what()));
  }
  entry.failure = error;
  const std::chrono::duration<double> interval(session_.options.interval_seconds);
  entry.pause = std::min(std::max(2 * entry.pause, interval), kLongestPause);
  entry.next_attempt = error.kind() == ErrorKind::kInvalid && CanSeeMappingFiles(session_.options)
                           ? Clock::time_point::max()
                           : Clock::now() + std::chrono::ceil<Clock::duration>(entry.pause);
}

// Refuses two checkpoints with the same output. That can happen when captures are adjacent:
// "{a}{b}" is the same for 1 and 23 as for 12 and 3.
void Watcher::CheckOutputIsOwn(const std::string& input, const Entry& entry) const {
  for (const auto& [other_input, other] : entries_) {
    if (other.output == entry.output && other_input != input) {
      Refuse("{} would also be the output of {}; put some text between the captures",
             Quote(entry.output), Quote(other_input));
    }
  }
}

}  // namespace pdconv::client
