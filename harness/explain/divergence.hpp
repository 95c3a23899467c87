#pragma once

/// The slow work on a case that diverges: shrinking it, saving it and tracing its cause.

#include "harness/judge/pair.hpp"

namespace doppel {

/// Runs a case that diverges, and explains it. `file` holds the case, if it is saved.
Divergence explain(Pair& pair, const Case& values, const std::filesystem::path& file = {});
/// Saves a case as it is in the user's cache folder, and explains it.
Divergence save_and_explain(Pair& pair, const Case& smallest);
/// The same after shrinking it, for as long as it shows the same fault.
Divergence shrink_and_explain(Pair& pair, const Case& values);

struct Slice {
  const emu::Trace& trace;         ///< Valid until the side traces again.
  std::vector<std::size_t> steps;  ///< Latest first.
};

/// The steps that the original's differing value was computed from. For a different way out or a
/// missing call, they start at the last branch before it. None if the original never wrote it.
Slice slice_behind(EmulatedSide& original, const Case& values, const Difference& difference);

/// "ports/tile.cpp:41" for the innermost frame in the port's own source; empty if not known.
std::string port_source_line(const Outcome& failed);

}  // namespace doppel
