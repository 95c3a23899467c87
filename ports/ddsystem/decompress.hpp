#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <span>

namespace ddsystem {

enum class StreamError : std::uint8_t {
  truncated,     ///< The stream ends before the output is full.
  bad_distance,  ///< A match starts before the output does.
  overflow,      ///< A token runs past the end of the output.
};

/// Fills `plain` from the stream in `packed`, and returns how many bytes of the stream that took.
/// Touches nothing outside the two buffers, which must not overlap. After an error, what `plain`
/// holds is unspecified.
std::expected<std::size_t, StreamError> decompress(std::span<std::uint8_t> plain,
                                                   std::span<const std::uint8_t> packed);

/// The same, except that a last token which runs past the end of the output is cut to fit.
std::expected<std::size_t, StreamError> decompress_clamping(std::span<std::uint8_t> plain,
                                                            std::span<const std::uint8_t> packed);

}  // namespace ddsystem
