#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace doppel {

/// A number that takes the place of some of an object's noise.
struct Patch {
  std::uint32_t object, offset, size;
  std::uint32_t bits;

  bool operator==(const Patch&) const = default;
};

/// One set of inputs. Only its Schema gives it meaning.
struct Case {
  /// Arguments and objects as they lie in memory, but with each pointer as the number of a choice.
  std::vector<std::uint8_t> bytes;
  std::vector<std::vector<std::uint8_t>> buffers;

  std::vector<Patch> patches;            ///< A later one wins.
  std::uint32_t failing_allocation = 0;  ///< Which of the original's, from 1; 0 for none.

  [[nodiscard]] bool is_only_bytes() const {
    return buffers.empty() && patches.empty() && failing_allocation == 0;
  }
  bool operator==(const Case&) const = default;
};

inline std::uint64_t load_bits(const std::uint8_t* from, std::uint32_t size) {
  const auto load = [from](auto value) -> std::uint64_t {
    std::memcpy(&value, from, sizeof value);
    return value;
  };
  if (size == 4) return load(std::uint32_t{});
  if (size == 2) return load(std::uint16_t{});
  return size == 1 ? *from : load(std::uint64_t{});
}

inline void store_bits(std::uint8_t* to, std::uint32_t size, std::uint64_t bits) {
  if (size == 4) [[likely]] {
    std::memcpy(to, &bits, 4);
  } else if (size == 2) {
    std::memcpy(to, &bits, 2);
  } else if (size == 1) {
    std::memcpy(to, &bits, 1);
  } else {
    std::memcpy(to, &bits, 8);
  }
}

}  // namespace doppel
