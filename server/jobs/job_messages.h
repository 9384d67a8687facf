// Helpers for the API's messages about jobs.
#pragma once

#include "pdconv/v1/converter.pb.h"

namespace pdconv::server {

bool IsFinished(const v1::Job& job);

// What a request converts or verifies.
v1::Conversion& WorkOf(v1::SubmitJobRequest& request);

google::protobuf::Timestamp Now();

}  // namespace pdconv::server
