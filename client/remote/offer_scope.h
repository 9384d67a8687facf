#pragma once

#include <set>
#include <string>
#include <vector>

#include "pdconv/v1/converter.pb.h"

namespace pdconv::client {

// Which of this machine's files a command offers to the daemon. The daemon decides what it reads,
// but only within this, which depends on no format:
//
//   - A path that the command names.
//   - For a checkpoint that is a folder, all below it except what is inside hidden folders.
//   - For a checkpoint that is a file, the names in its folder and the files there that are not
//     hidden. Also a file further below that folder, if an offered file has its path as text.
//   - For a text file, any file whose path it has as text, and so on from there.
//   - Whether a name exists beside a checkpoint's folder.
//
// Paths are spelled as in a FileQuestion.
class OfferScope {
 public:
  enum class Grant { kNothing, kExistence, kEverything };

  void AddCheckpoint(const std::string& path);
  void AddText(const std::string& path);
  // Offers the path itself, and no file that its text names.
  void AddAlone(const std::string& path);
  // Notes where an offered folder really is, if a link leads to it.
  void AddRealFolder(const std::string& real_path);

  // How much of the answer to such a question the daemon may have.
  Grant GrantFor(v1::FileQuestion::Kind kind, const std::string& path);

 private:
  bool IsOffered(v1::FileQuestion::Kind kind, const std::string& path) const;
  bool AddIfSpelledOut(const std::string& path);

  std::set<std::string> named_;
  std::vector<std::string> checkpoint_folders_;
  std::vector<std::string> checkpoint_files_;
  std::vector<std::string> text_files_;
  // The folders that hold `checkpoint_files_`.
  std::set<std::string> neighbourhoods_;
  // The folders in which the daemon may ask whether a name exists.
  std::set<std::string> outer_folders_;
};

}  // namespace pdconv::client
