#pragma once

#include <cstdint>

/// The largest inputs that the bindings try, and so the largest seeds that ddp-extract writes.
namespace ddsystem::limits {

inline constexpr std::uint32_t packed = 64 << 10;
inline constexpr std::uint32_t plain = 128 << 10;
/// Enough to need all three bytes of a script's length.
inline constexpr std::uint32_t script = 65 << 10;

}  // namespace ddsystem::limits
