#pragma once

#include <cstdint>

/// The largest inputs that the bindings try, and so the largest seeds that ddp-extract writes.
namespace ddsystem::limits {

inline constexpr std::uint32_t packed = 64 << 10;
inline constexpr std::uint32_t plain = 128 << 10;
/// Enough to set the top bit of a script's 24-bit length.
inline constexpr std::uint32_t script = 8 << 20;

}  // namespace ddsystem::limits
