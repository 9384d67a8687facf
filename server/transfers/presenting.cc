#include "server/transfers/presenting.h"

#include <boost/algorithm/string/erase.hpp>

namespace pdconv::server {

std::string Present(const Workspace& workspace, std::string text) {
  for (const auto& transfer : workspace.holds()) boost::erase_all(text, transfer->files() + "/");
  return text;
}

v1::Report Present(const Workspace& workspace, v1::Report report) {
  report.set_input(Present(workspace, report.input()));
  report.set_output(Present(workspace, report.output()));
  for (std::string& note : *report.mutable_notes()) note = Present(workspace, note);
  return report;
}

v1::Listing Present(const Workspace& workspace, v1::Listing listing) {
  for (std::string& note : *listing.mutable_notes()) note = Present(workspace, note);
  return listing;
}

}  // namespace pdconv::server
