#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ddsystem {

struct StreamSize {
  std::size_t packed = 0;
  std::size_t plain = 0;
};

/// For testing: changes a few of any `bytes` so that they start with a valid stream that unpacks
/// to at most `max_plain` bytes. A stream that is already so stays as it is.
StreamSize repair_stream(std::span<std::uint8_t> bytes, std::size_t max_plain);

}  // namespace ddsystem
