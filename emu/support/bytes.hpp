#pragma once

/// memcpy and memcmp for sizes that are only known at run time and are mostly a few words, where
/// the call into the C library would cost more than the work.

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace doppel {

[[gnu::always_inline]] inline void copy_bytes(void* target, const void* source, std::size_t size) {
  auto* to = static_cast<std::uint8_t*>(target);
  const auto* from = static_cast<const std::uint8_t*>(source);
  if (size - 4 <= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + size - 4, from + size - 4, 4);
  } else if (size - 8 <= 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size - 16 <= 16) {
    std::memcpy(to, from, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  } else if (size - 1 < 3) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

[[gnu::always_inline]] inline bool same_bytes(const void* left, const void* right,
                                              std::size_t size) {
  return size == 0 ||
         (size == 4 ? std::memcmp(left, right, 4) : std::memcmp(left, right, size)) == 0;
}

}  // namespace doppel
