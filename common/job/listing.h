#pragma once

#include <string>

#include "common/job/jobs.h"
#include "common/tensor/table.h"

namespace pdconv {

// Describes `table`, of the given format, in messages of bounded size.
void SendListing(const Table& table, const std::string& format, const JobContext& context,
                 const ListingSink& sink);

}  // namespace pdconv
