#include "server/support/crypto.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "common/base/error.h"

namespace pdconv::server {

std::string RandomId() {
  uint64_t number = 0;
  if (getentropy(&number, sizeof number) != 0) FailSystem(errno, "read", "random bytes");
  return fmt::format("{:016x}", number);
}

std::string Sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

bool SameSecret(std::string_view left, std::string_view right) {
  return CRYPTO_memcmp(Sha256(left).data(), Sha256(right).data(), SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace pdconv::server
