#include "client/remote/remote_request.h"

#include <filesystem>
#include <ranges>
#include <utility>

#include "client/files/file_tree.h"
#include "client/remote/file_answers.h"
#include "client/remote/upload.h"
#include "common/base/text.h"
#include "common/job/files.h"
#include "common/job/received_output.h"
#include "common/job/request_paths.h"
#include "proto/rpc/conventions.h"

namespace pdconv::client {
namespace {

// Spells `path` so that the daemon does not take it for that of a transfer.
std::string PlainPath(const std::string& path) {
  const bool has_prefix =
      path.starts_with(rpc::kUploadPrefix) || path.starts_with(rpc::kDownloadPrefix);
  return has_prefix ? "./" + path : path;
}

// An output keeps its local path in the download if that stays below the working directory, so that
// the daemon's messages read like local ones. Otherwise it gets the last part of that path.
std::string DownloadPath(const std::string& path) {
  namespace fs = std::filesystem;
  const auto normal = [](const fs::path& any) {
    return (any / "").lexically_normal().parent_path();
  };
  const fs::path name = normal(path);
  const bool stays_below =
      name.is_relative() && !name.empty() && name != "." && *name.begin() != "..";
  return std::string(rpc::kDownloadPrefix) +
         (stays_below ? name : normal(fs::absolute(path)).filename()).string();
}

template <typename Request>
void SetWorkingDirectory(Request& request) {
  request.set_working_directory(std::filesystem::current_path());
  if (!IsUtf8(request.Utf8DebugString())) {
    Fail(ErrorKind::kUsage,
         "a daemon takes only UTF-8, and an argument or the working directory is not; rename it, "
         "or convert without --server");
  }
}

}  // namespace

RemoteRequest::~RemoteRequest() {
  if (!offer_.offer_id().empty()) daemon_.DeleteUpload(offer_.offer_id());
}

v1::Inspection RemoteRequest::Prepare(v1::Inspection inspection) {
  SetWorkingDirectory(inspection);
  v1::Work work;
  *work.mutable_inspect() = std::move(inspection);
  return Offer(std::move(work), {}).inspect();
}

v1::Conversion RemoteRequest::Prepare(v1::Conversion conversion) {
  const Options& options = session_.options;
  SetWorkingDirectory(conversion);
  purpose_ = JoinPath(conversion.working_directory(), conversion.output());
  // If nothing is transferred, the daemon sees the checkpoints itself and guards them.
  std::vector<std::string> named_inputs;
  for (const InputField& field : InputFieldsOf(conversion)) {
    if (options.upload || options.download || field.text_file != nullptr) {
      named_inputs.push_back(field.path);
    }
  }
  CheckApartFromInputs(conversion, named_inputs);
  if (options.download) CheckCanReceive(conversion);

  v1::Work work;
  v1::Conversion& sent = *work.mutable_convert() = conversion;
  for (std::string* path : {sent.mutable_output(), sent.mutable_emit_map()}) {
    if (!path->empty()) *path = options.download ? DownloadPath(*path) : PlainPath(*path);
  }
  return Offer(std::move(work), conversion).convert();
}

v1::Conversion RemoteRequest::PrepareVerification(v1::Conversion conversion) {
  SetWorkingDirectory(conversion);
  purpose_ = JoinPath(conversion.working_directory(), conversion.output());
  v1::Work work;
  *work.mutable_verify() = std::move(conversion);
  return Offer(std::move(work), {}).verify();
}

void RemoteRequest::ReleaseUploads() {
  for (const std::string& id : offer_.upload_ids()) daemon_.DeleteUpload(id);
  offer_.clear_upload_ids();
}

v1::Work RemoteRequest::Offer(v1::Work work, const v1::Conversion& local) {
  const bool upload = session_.options.upload;
  OfferScope scope;
  bool offers_any = upload;
  for (const InputField& field : InputFieldsOf(work)) {
    field.path = PlainPath(field.path);
    if (field.path.empty()) continue;
    if (upload && field.role != InputRole::kText) {
      scope.AddCheckpoint(field.path);
    } else if (field.text_file != nullptr) {
      if (field.role == InputRole::kText) scope.AddText(field.path);
      if (field.role == InputRole::kTarget) scope.AddAlone(field.path);
      offers_any = offers_any || IsRegularFile(field.path);
    }
  }
  if (!offers_any) return work;

  *offer_.mutable_work() = std::move(work);
  offer_.set_upload(upload);
  const auto answer = [&](const v1::FileQuestion& question) { return AnswersTo(question, scope); };
  for (;;) {
    Daemon::OfferOutcome outcome;
    daemon_.RetryWhileAway([&] { outcome = daemon_.OfferFiles(offer_, answer); });
    offer_.set_offer_id(outcome.result.offer_id());
    const auto path_of = [](const v1::OfferedInput& input) { return input.path(); };
    CheckApartFromInputs(
        local, outcome.inputs | std::views::transform(path_of) | std::ranges::to<std::vector>());
    if (outcome.result.has_work()) return outcome.result.work();
    UploadWanted(outcome.inputs, scope);
  }
}

void RemoteRequest::UploadWanted(const std::vector<v1::OfferedInput>& inputs, OfferScope& scope) {
  std::vector<v1::OfferedInput> wanted;
  for (const v1::OfferedInput& input : inputs) {
    if (input.upload_path().empty()) continue;
    RequireGrant(scope, v1::FileQuestion::READ, input.path());
    wanted.push_back(input);
  }
  offer_.add_upload_ids(Upload(wanted, purpose_, daemon_, session_.progress));
}

}  // namespace pdconv::client
