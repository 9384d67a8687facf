// What pdconvd and its clients agree on, beyond the .proto files.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/sizes.h"

namespace pdconv::rpc {

inline constexpr std::string_view kUploadPrefix = "upload:";
inline constexpr std::string_view kDownloadPrefix = "download:";
inline constexpr size_t kMaxChunkBytes = kMiB;

// The key of the metadata that carries the token, and the text that precedes the token there.
inline constexpr const char* kTokenKey = "authorization";
inline constexpr const char* kTokenScheme = "Bearer ";

// Starts the text of an UNAVAILABLE status from a daemon that is there, but has no room for a call.
inline constexpr std::string_view kBusyText = "the daemon is busy";

// Both ends ping a quiet connection this often, and drop it if no reply comes in time.
inline constexpr std::chrono::milliseconds kKeepaliveTime{30'000};
inline constexpr std::chrono::milliseconds kKeepaliveTimeout{20'000};

// `path` as a FileQuestion spells it, without parts that are empty or ".". Parts that are ".."
// stay, because what they mean depends on links.
std::string NormalPath(std::string_view path);

// $XDG_STATE_HOME/pdconv, or else ~/.local/state/pdconv. Fails with kUsage if there is no home.
std::string DefaultStateFolder();

// The socket pdconvd.sock in $XDG_RUNTIME_DIR, or else in DefaultStateFolder().
std::string DefaultAddress();

// Whether `address` is a well-formed "HOST:PORT".
bool IsHostAndPort(std::string_view address);

// Whether traffic to `address` ("unix:PATH" or "HOST:PORT") stays on this machine.
bool IsLocalAddress(std::string_view address);

// Reads a whole token, certificate or key file.
std::string ReadCredential(const std::string& path);

// The token in `token_file` or, if that is empty, in $PDCONV_TOKEN, without the blanks around it.
// It is empty if neither is given. Fails with kUsage if it is blank or not printable ASCII.
std::string LoadToken(const std::string& token_file);

}  // namespace pdconv::rpc
