#pragma once

/// Changes that bring an invented case nearer to one that the program could meet. The inventor
/// learns from each, so later cases need fewer.

#include "harness/invent/side.hpp"

namespace doppel::diff {

/// The input that a read took, which may be one of the case's effects.
Input& input_of(InventedCase& values, const Read& read);

/// The reads of a side's last run that `sources` may stand for, from `step` backwards.
std::vector<Read> reads_among(const InventedSide& side, std::uint64_t sources, std::size_t step,
                              std::size_t most);

/// The places that have decided a branch in a side's last run, sorted.
std::vector<Place> places_tested(const InventedSide& side);

/// Applies a repair that the side's last run has asked for. False if it changes nothing.
bool apply(const Repair& repair, InventedWorld& world, InventedSide& side, Random& random);

/// Takes out pointers into the images that the two builds cannot both have meant: a number that is
/// an address in one of them, and a pointer into a global that they do not both use.
bool redraw_odd_pointers(InventedWorld& world, const Both<InventedSide*>& sides);

/// Integers that were drawn before a place was known to hold a float are odd NaNs and denormals.
bool redraw_odd_floats(InventedWorld& world, Random& random);

}  // namespace doppel::diff
