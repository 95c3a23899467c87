#pragma once

/// What port code reports as it runs: the edges that it takes and the values that it compares.
/// This is a library of its own, because a port may be linked without the harness.

#include <cstddef>
#include <cstdint>
#include <span>

namespace doppel {

/// An integer comparison, or one arm of a switch, that instrumented port code has made.
struct PortCompare {
  std::uintptr_t site;
  std::uint64_t left, right;
  std::uint32_t size;  ///< In bytes.
};

/// A call to `strcmp`, `memcmp` or one of their kin.
struct PortByteCompare {
  const char *left, *right;
  std::size_t most;  ///< Bytes.
  bool is_text;
};

/// Where the reports go. With nothing set, each costs a call and a test.
struct Probes {
  /// GCC reports blocks, whose edges are hashed into this many counters.
  static constexpr std::size_t counter_count = 4096;

  void (*on_compare)(const PortCompare&) = nullptr;
  void (*on_byte_compare)(const PortByteCompare&) = nullptr;
  std::uint8_t* counters = nullptr;
  std::uint32_t last_block = 0;  ///< Set it to 0 before a run, so that the run counts the same.
};

extern Probes probes;

/// The edge counters that Clang puts in the port's own code. Empty under GCC.
std::span<std::uint8_t> inline_counters();

}  // namespace doppel
