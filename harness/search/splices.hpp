#pragma once

#include "harness/probes/probes.hpp"
#include "harness/search/variables.hpp"

namespace doppel {

/// The comparison of two runs of bytes that a port's call makes. An operand in the port's own
/// memory has no address.
emu::ByteComparison byte_comparison(const World& world, const PortByteCompare& compare);

/// If the code compares a byte of an input with one of the image, as an inlined `strcmp` does: the
/// comparison of all that follows them.
std::optional<emu::ByteComparison> byte_comparison(const World& world, const emu::Trace& trace,
                                                   const Comparison& comparison);

/// Gives whichever operand comes from the loaded case the other's bytes, or nearly. False if
/// neither does.
bool splice(const World& world, const VariableFinder& variables, emu::ByteComparison comparison,
            Case& values, Random& random);

}  // namespace doppel
