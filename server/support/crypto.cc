#include "server/support/crypto.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

namespace pdconv::server {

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
