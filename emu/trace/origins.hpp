#pragma once

#include <vector>

#include "emu/image/image.hpp"
#include "emu/trace/trace.hpp"

namespace doppel::emu {

/// The array that an access indexes or walks.
struct Origin {
  Address start;             ///< Null if the access is to a fixed place, or the array is not known.
  std::uint32_t stride = 1;  ///< What the index was multiplied by.
  bool wraps = false;        ///< That overflowed, so a huge index has come round to a small one.
};

/// One for each of the trace's accesses. An array is known if the code itself made its address:
/// from the stack pointer, or from a constant in `image`.
std::vector<Origin> origins_of(const Trace& trace, const Image& image);

}  // namespace doppel::emu
