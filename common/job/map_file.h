#pragma once

#include <string>

#include "common/storage/publishing/destination.h"
#include "pdconv/v1/conversion.pb.h"

namespace pdconv {

// Fails with kUsage if the map and the output are one, or one lies inside the other.
void CheckMapIsApartFromOutput(const v1::Conversion& request, const FileSystem& files);

// The file that --emit-map names. It is published as an output is, and under the same rules, except
// that one which already holds the text is left alone: a dry run, a retry or another part wrote it.
class MapFile {
 public:
  // Refuses a place where it may not be written. `text` must outlive this.
  MapFile(const v1::Conversion& request, const std::string& text, const Inputs& inputs);

  void Write() const;

 private:
  bool IsCurrent() const;

  FileSystem files_;
  Destination destination_;
  const std::string& text_;
  bool overwrite_;
};

}  // namespace pdconv
