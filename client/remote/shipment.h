#pragma once

#include <string>
#include <vector>

#include "client/remote/daemon.h"
#include "client/remote/parcel.h"

namespace pdconv::client {

// Rewrites one request so that it means on the daemon what it means here: it gets this working
// directory and the local files that steer it and, with --upload, its input is sent ahead.
class Shipment {
 public:
  Shipment(Session& session, Daemon& daemon) : session_(session), daemon_(daemon) {}

  v1::Inspection Prepare(v1::Inspection inspection);
  v1::Conversion Prepare(v1::Conversion conversion);
  // With --upload, an output that is on this machine is sent too.
  v1::Conversion PrepareVerification(v1::Conversion conversion);

  // Lets the daemon drop the uploads once its jobs are done with them. Without this they stay
  // until they expire, so that a command that failed can be mended and run again at no cost.
  void Release();

 private:
  Parcel PackInput(const v1::Conversion& conversion) const;
  void PlaceInputs(v1::Conversion& conversion, const Parcel& input);
  void PlaceText(v1::TextFile& file);
  void PlaceTarget(v1::TextFile& target);
  std::string Send(const Parcel& parcel);

  Session& session_;
  Daemon& daemon_;
  // Keeps the uploads of different commands apart, so that one cannot release another's.
  std::string purpose_;
  std::vector<std::string> upload_ids_;
};

}  // namespace pdconv::client
