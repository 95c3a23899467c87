#pragma once

#include <string_view>
#include <vector>

#include "emu/analysis/scan.hpp"

namespace doppel::emu {

/// Whether some path through the code, feasible or not, does a thing.
struct Answer {
  enum class Kind : std::uint8_t { yes, no, uncertain };

  Kind kind = Kind::no;
  /// For a yes, the calls that lead there and then the fact itself. An uncertain answer has one
  /// if the way leads through a function whose address is taken, and which may never be called.
  std::vector<Fact> path;
  std::vector<Fact> doubts;  ///< The code that could not be followed, nearest first.
};

enum class Depth : std::uint8_t { direct, through_callees };

/// Whether the code runs, calls or touches `target`: an address, a name, an import ("rand" or
/// "msvcrt.dll!rand") or a glob of names and imports. Throws Error if the image has no such thing.
Answer reaches(const Image& image, const Scan& start, std::string_view target, Depth depth);

/// Whether the code refers to a string of which some part matches `glob`, in any letter case.
Answer mentions(const Image& image, const Scan& start, std::string_view glob, Depth depth);

}  // namespace doppel::emu
