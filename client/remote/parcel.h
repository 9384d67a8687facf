// Which local files to send to a daemon that shares no disk, and under what names.
#pragma once

#include <string>
#include <vector>

#include "client/session/session.h"
#include "common/formats/readers.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv::client {

// The files of one upload.
struct Parcel {
  struct File {
    // Within the upload.
    std::string path;
    SourcePtr bytes;
  };

  // The path, within the upload, that stands for what the user named.
  std::string entry;
  std::vector<File> files;
  // Has opened those of `files` that are on disk.
  Inputs inputs = Inputs();
};

// What a local path is called in an upload or a download: itself if it can be, so that the
// daemon's messages read like local ones, and otherwise its last part.
std::string TransferName(const std::string& path);

// The files that reading a checkpoint takes, and its config and tokenizer: not the same weights in
// other formats, nor a git history. A checkpoint that cannot be read fails here.
std::vector<std::string> FilesOfCheckpoint(const std::string& path, const ReadOptions& options,
                                           const Session& session);

// Those files.
Parcel PackCheckpoint(const std::string& path, const ReadOptions& options, const Session& session);

// A file, or all the files below a folder.
Parcel PackWhole(const std::string& path);

// One file that exists only in memory.
Parcel PackBytes(const std::string& path, std::string bytes);

}  // namespace pdconv::client
