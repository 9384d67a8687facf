#include "common/base/version.h"

#include "commit.h"

namespace pdconv {

const char* Version() { return PDCONV_VERSION; }

const char* VersionAndCommit() { return PDCONV_VERSION " (" PDCONV_COMMIT ")"; }

}  // namespace pdconv
