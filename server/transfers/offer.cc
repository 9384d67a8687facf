#include "server/transfers/offer.h"

#include <algorithm>
#include <format>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/base/error.h"
#include "common/base/random_id.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/worker_thread.h"
#include "common/job/jobs.h"
#include "common/job/request_paths.h"
#include "proto/rpc/conventions.h"
#include "server/memory_shares.h"
#include "server/transfers/offered_files.h"
#include "server/transfers/request_files.h"

namespace pdconv::server {
namespace {

// A request holds at most two such files, which any daemon takes. Larger ones stay in the offer.
constexpr uint64_t kMaxInlineBytes = 512 * kKiB;
// A message of questions or of inputs is sent once it has grown to this size.
constexpr size_t kBatchBytes = 64 * kKiB;
// Each round doubles what the next may ask for, so a real offer needs far fewer.
constexpr int kMaxOfferUploads = 64;

const std::string& InputOf(const v1::Work& work) {
  if (work.has_inspect()) return work.inspect().input();
  return (work.has_verify() ? work.verify() : work.convert()).input();
}

// Puts questions to the caller, and logs the answers.
class Questioner {
 public:
  Questioner(OfferLog& log, OfferStream& stream, MemoryQuota& memory, Cancellation& cancellation)
      : log_(log), stream_(stream), memory_(memory), cancellation_(cancellation) {}

  // The planning thread's allocations are metered and may be refused, which neither gRPC nor the
  // locks of the transfer space would survive. So the exchange runs on another thread.
  void Ask(std::span<const v1::FileQuestion> questions) {
    network_.Start([this, questions] {
      for (auto rest = questions; !rest.empty();) rest = rest.subspan(AskSome(rest));
    });
    network_.Wait();
  }

 private:
  // Returns how many of the questions it has dealt with.
  size_t AskSome(std::span<const v1::FileQuestion> questions) {
    v1::OfferResponse response;
    size_t count = 0;
    uint64_t bytes = 0;
    uint64_t largest_answer = 0;
    for (; count < questions.size() && bytes < kBatchBytes; ++count) {
      const v1::FileQuestion& question = questions[count];
      *response.mutable_questions()->add_questions() = question;
      bytes += question.ByteSizeLong();
      const bool is_list = question.kind() == v1::FileQuestion::LIST;
      largest_answer = std::max(largest_answer, is_list ? rpc::kMaxChunkBytes : question.length());
    }
    const MemoryQuota::Reservation reservation(memory_, kMessageCopies * (bytes + largest_answer),
                                               cancellation_);
    stream_.Send(response);
    for (const v1::FileQuestion& question : questions.first(count)) LogAnswer(question);
    return count;
  }

  void LogAnswer(v1::FileQuestion question) {
    for (bool more = true; more; question.set_offset(question.offset() + 1)) {
      v1::OfferRequest request = stream_.Receive();
      if (!request.has_answer()) Fail(ErrorKind::kUsage, "only answers may follow an offer");
      v1::FileAnswer& answer = *request.mutable_answer();
      if (Crc32(0, std::as_bytes(std::span(answer.data()))) != answer.crc32()) {
        Fail(ErrorKind::kRetry, "a part of {} was damaged on the way; try again",
             Quote(question.path()));
      }
      more = question.kind() == v1::FileQuestion::LIST && answer.more();
      log_.Append(question, std::move(answer));
    }
  }

  OfferLog& log_;
  OfferStream& stream_;
  MemoryQuota& memory_;
  Cancellation& cancellation_;
  WorkerThread network_;
};

class OfferRound {
 public:
  OfferRound(const v1::Offer& offer, const JobServices& services, OfferStream& stream,
             MemoryQuota& memory, Cancellation& cancellation, std::unique_ptr<OfferLog> log)
      : offer_(offer),
        services_(services),
        stream_(stream),
        cancellation_(cancellation),
        upload_ids_(offer.upload_ids().begin(), offer.upload_ids().end()),
        questioner_(*log, stream, memory, cancellation),
        files_(std::make_shared<OfferedFiles>(
            services.transfers, std::move(log), upload_ids_,
            [this](std::span<const v1::FileQuestion> questions) { questioner_.Ask(questions); })) {}

  void Run() {
    {
      const Runtime::PlanMemory memory = services_.runtime.RunMetered(
          cancellation_, InputOf(offer_.work()), [&] { PlaceInputs(); });
      files_->Unload();
    }
    if (offer_.upload()) OpenInputs();
    v1::OfferResponse response;
    v1::OfferResult& result = *response.mutable_result();
    if (SendInputs()) {
      files_->log().Save();
    } else {
      if (uses_offer_) files_->log().Seal(upload_ids_);
      *result.mutable_work() = std::move(work_);
    }
    if (uses_offer_) result.set_offer_id(files_->log().id());
    stream_.Send(response);
  }

 private:
  // Step 1. It starts afresh if it is run again for lack of memory.
  void PlaceInputs() {
    work_ = offer_.work();
    std::vector<InputField> fields;
    std::vector<std::string> paths;
    for (const InputField& field : InputFieldsOf(work_)) {
      const bool may_be_offered = offer_.upload() || field.text_file != nullptr;
      if (!may_be_offered || field.path.empty() || field.path.starts_with(rpc::kUploadPrefix)) {
        continue;
      }
      fields.push_back(field);
      paths.push_back(field.path);
    }
    const FileSystem callers = FileSystem().Mounting("", files_);
    files_->Examine(paths);
    if (work_.has_convert()) AddUsedFiles(*work_.mutable_convert(), callers);
    if (work_.has_verify()) AddUsedFiles(*work_.mutable_verify(), callers);
    for (const InputField& field : fields) Place(field, callers);
  }

  // The recipe is loaded where every path is the caller's, so no `use` reaches a daemon's file.
  void AddUsedFiles(v1::Conversion& conversion, const FileSystem& callers) {
    const v1::TextFile& recipe = conversion.mapping().recipe_file();
    if (recipe.path().empty() || recipe.has_content() ||
        recipe.path().starts_with(rpc::kUploadPrefix) ||
        files_->KindOf(recipe.path()) != v1::FileInfo::FILE) {
      return;
    }
    // The context is the one in which the job itself would report a fault in the recipe.
    const auto used_files = WithContext([&] { return Quote(conversion.input()); },
                                        [&] { return FilesUsedByRecipe(recipe.path(), callers); });
    for (const auto& [name, path] : used_files) {
      v1::TextFile& used = *conversion.mutable_mapping()->add_used_files();
      used.set_path(name);
      used.set_content(ReadWhole(path));
    }
  }

  void Place(const InputField& field, const FileSystem& callers) {
    const v1::FileInfo::Kind kind = files_->KindOf(field.path);
    const bool is_text = kind == v1::FileInfo::FILE && field.text_file != nullptr &&
                         (field.role == InputRole::kText || IsListingFile(field.path, callers));
    if (is_text) {
      if (files_->Status(field.path)->size <= kMaxInlineBytes) {
        return field.text_file->set_content(ReadWhole(field.path));
      }
      files_->RequireWhole(field.path);
    } else if (!offer_.upload() || field.role == InputRole::kText ||
               (kind == v1::FileInfo::ABSENT && field.role != InputRole::kCheckpoint)) {
      return;
    }
    field.path = std::format("{}{}/{}", rpc::kUploadPrefix, files_->log().id(), field.path);
    uses_offer_ = true;
  }

  std::string ReadWhole(const std::string& path) {
    const SourcePtr file = files_->Open(path);
    return ReadBytes(*file, 0, file->size());
  }

  // Step 2.
  void OpenInputs() {
    RequestFiles request_files(services_.roots, services_.transfers, RandomId());
    request_files.Mount(files_);
    v1::Work work = work_;
    bool has_all_inputs = false;
    const JobContext context{.runtime = services_.runtime,
                             .files = {},
                             .cancellation = cancellation_,
                             .on_inputs_known = [&](const std::vector<std::string>& /*paths*/) {
                               has_all_inputs = true;
                               Fail(ErrorKind::kCancelled, "an offer only plans");
                             }};
    try {
      request_files.WithCallerPathsInErrors([&] { StartJob(work, request_files, context); });
    } catch (const Error&) {
      if (!has_all_inputs && !files_->broke_off()) throw;
    }
  }

  static void StartJob(v1::Work& work, RequestFiles& request_files, JobContext context) {
    const auto bind = [&](auto& request) {
      request_files.Bind(request);
      context.files = request_files.files();
    };
    if (work.has_inspect()) {
      bind(*work.mutable_inspect());
      Inspect(work.inspect(), context, {});
    } else if (work.has_verify()) {
      bind(*work.mutable_verify());
      Verify(work.verify(), context);
    } else {
      bind(*work.mutable_convert());
      DryRun(work.convert(), context, {});
    }
  }

  // Step 3. Returns whether any input is wanted whole.
  bool SendInputs() {
    bool wants_upload = false;
    v1::OfferResponse response;
    size_t bytes = 0;
    for (v1::OfferedInput&& input : files_->OpenedInputs()) {
      wants_upload = wants_upload || !input.upload_path().empty();
      bytes += input.ByteSizeLong();
      *response.mutable_inputs()->add_inputs() = std::move(input);
      if (bytes < kBatchBytes) continue;
      stream_.Send(std::exchange(response, {}));
      bytes = 0;
    }
    if (response.has_inputs()) stream_.Send(response);
    return wants_upload;
  }

  const v1::Offer& offer_;
  const JobServices& services_;
  OfferStream& stream_;
  Cancellation& cancellation_;
  // The offered work, with its paths rewritten so that it can be submitted.
  v1::Work work_;
  const std::vector<std::string> upload_ids_;
  Questioner questioner_;
  const std::shared_ptr<OfferedFiles> files_;
  // Whether any path in `work_` leads into the offer.
  bool uses_offer_ = false;
};

}  // namespace

void RunOffer(const v1::Offer& offer, const JobServices& services, OfferStream& stream,
              MemoryQuota& message_memory, Cancellation& cancellation) {
  if (offer.work().kind_case() == v1::Work::KIND_NOT_SET) {
    Fail(ErrorKind::kUsage,
         "the first message must be an offer with `convert`, `verify` or `inspect`");
  }
  if (offer.upload_ids_size() > kMaxOfferUploads) {
    Fail(ErrorKind::kUsage, "an offer has at most {} uploads; send all that a result wants in one",
         kMaxOfferUploads);
  }
  OfferRound(offer, services, stream, message_memory, cancellation,
             OfferLog::Continue(services.transfers, offer.offer_id()))
      .Run();
}

}  // namespace pdconv::server
