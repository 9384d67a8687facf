#pragma once

#include <string>

#include "common/storage/publishing/destination.h"
#include "pdconv/v1/conversion.pb.h"

namespace pdconv {

// Fails with kUsage if the map and the output are one, or one lies inside the other.
void CheckMapIsApartFromOutput(const v1::Conversion& request, const FileSystem& files);

// The file that --emit-map names. It is published as an output is, and under the same rules. The
// one exception is that a file which already holds the text is left alone, since a dry run, an
// earlier attempt or another part may have written it.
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
