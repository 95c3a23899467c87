#pragma once

#include "emu/image/headers.hpp"

namespace doppel::emu {

/// Whether a program's code is compressed or encrypted. A packer's section names are no proof,
/// since a dump of the unpacked program keeps them.
bool is_packed(const Headers& headers);

}  // namespace doppel::emu
