#pragma once

#include <cstdint>
#include <vector>

namespace doppel {

/// An integer comparison, or one arm of a switch, that instrumented port code has made.
struct PortCompare {
  std::uintptr_t site;
  std::uint64_t left, right;
  std::uint32_t size;  ///< In bytes.
};

/// Where the port's comparisons go. With neither set, they cost a call and a test.
struct PortCompareSinks {
  std::vector<PortCompare>* log = nullptr;  ///< Takes the first 4096.
  bool fuzzer = false;                      ///< libFuzzer's own tables.
};

inline PortCompareSinks port_compare_sinks;

}  // namespace doppel
