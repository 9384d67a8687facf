#include "server/transfers/presenting.h"

#include <boost/algorithm/string/erase.hpp>

namespace pdconv::server {

std::string Present(const RequestFiles& request_files, std::string text) {
  for (const auto& transfer : request_files.holds())
    boost::erase_all(text, transfer->files() + "/");
  return text;
}

v1::Report Present(const RequestFiles& request_files, v1::Report report) {
  report.set_input(Present(request_files, report.input()));
  report.set_output(Present(request_files, report.output()));
  for (std::string& note : *report.mutable_notes()) note = Present(request_files, note);
  return report;
}

v1::Listing Present(const RequestFiles& request_files, v1::Listing listing) {
  for (std::string& note : *listing.mutable_notes()) note = Present(request_files, note);
  return listing;
}

}  // namespace pdconv::server
