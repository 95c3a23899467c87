#pragma once

#include "emu/image/headers.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// Reads the imports and exports of a freshly mapped image, and relocates it if it is not at its
/// preferred base. Throws Error if a table that Windows needs is damaged.
void apply_tables(Image& image, const Headers& headers);

/// Fills in `image.relocations`.
void list_relocations(Image& image, const Headers& headers);

}  // namespace doppel::emu
