// One round of an offer, which is one OfferFiles call:
//
//   1. Each path in the work is found to be the caller's or the daemon's. The caller's small text
//      files, and those that its recipe uses, are put into the request.
//   2. If checkpoints are offered, the work is planned by the ordinary engine over OfferedFiles, up
//      to the point where it has opened all its inputs.
//   3. The caller is told which files were opened. If the daemon lacks some that it needs whole,
//      the caller uploads them and starts another round. Otherwise the log is sealed, and the
//      caller gets the request to submit.
#pragma once

#include "common/base/cancellation.h"
#include "pdconv/v1/converter.pb.h"
#include "server/jobs/job_services.h"
#include "server/support/memory_quota.h"

namespace pdconv::server {

// The caller's end of the call. Both methods fail with kCancelled if the caller has left or has
// stalled for too long.
class OfferStream {
 public:
  virtual ~OfferStream() = default;

  virtual void Send(const v1::OfferResponse& response) = 0;
  virtual v1::OfferRequest Receive() = 0;
};

// `message_memory` covers the messages in flight. Errors spell paths as the caller does.
void RunOffer(const v1::Offer& offer, const JobServices& services, OfferStream& stream,
              MemoryQuota& message_memory, Cancellation& cancellation);

}  // namespace pdconv::server
