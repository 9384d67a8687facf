#pragma once

#include <functional>

#include "client/terminal/json.h"
#include "common/job/jobs.h"

namespace pdconv::client {

enum class ListingKind { kCheckpoint, kPlan };

// Feeds a listing to the sink that it is given.
using ListingSource = std::function<void(const ListingSink&)>;

// Both write each page of the listing as it arrives, so a longer listing needs no more memory.
void PrintListing(const ListingSource& source, ListingKind kind, bool json);
void WriteListingJson(const ListingSource& source, ListingKind kind,
                      const JsonListWriter::Sink& sink);

}  // namespace pdconv::client
