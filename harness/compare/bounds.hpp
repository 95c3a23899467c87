#pragma once

/// `rect = frames[state->frame]` allows any index, but no real run has one outside the table. What
/// lies there differs between two builds, so such a case shows nothing.

#include "harness/invent/side.hpp"

namespace doppel::diff {

/// An access to an array in the image or on the stack.
struct Indexing {
  enum class Reach : std::uint8_t {
    inside,
    padding,   ///< In the zeros before the next object.
    doubtful,  ///< Past a place that other code refers to, which may still be part of the array.
    outside,
  };

  std::uint32_t step;
  Address site, start, place;
  std::uint32_t stride, size;
  bool is_write;
  Reach reach = Reach::inside;
  std::uint32_t span =
      ~0U;  ///< It can reach no more bytes from `start`, since its index is masked.
};

/// Those of each side's last run.
Both<std::vector<Indexing>> indexings_of(const Pairing& pairing, const emu::Arena& arena,
                                         const Both<InventedSide*>& sides);

struct Overrun {
  Address site;  ///< In the original.
  bool is_certain = false;
};

/// For a case on which the sides differ. A table that is too short in the rebuilt code is none.
std::optional<Overrun> overrun_among(const Both<std::vector<Indexing>>& indexings);

}  // namespace doppel::diff
