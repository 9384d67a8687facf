#pragma once

namespace pdconv {

// The release, such as "0.2.0".
const char* Version();
// The release and the commit that it was built from, such as "0.2.0 (1a2b3c4)".
const char* VersionAndCommit();

}  // namespace pdconv
