#pragma once

#include "emu/image/headers.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// Adds the COFF symbols that GNU ld leaves in a file, as lld does if asked to. Throws Error if
/// their table is cut short.
void add_coff_symbols(Image& image, const PeBytes& file, const Headers& headers);

}  // namespace doppel::emu
