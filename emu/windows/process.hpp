#pragma once

#include "emu/image/image.hpp"
#include "emu/memory/memory.hpp"

namespace doppel::emu {

/// Maps what a Windows thread finds around it: a stack, a heap, and the blocks of thread and
/// process.
void map_system(Memory& memory, const Arena& arena);

/// Maps an image, with each import's slot pointing to its thunk, or to the runtime's variable.
void map_image(Memory& memory, const Arena& arena, const Image& image);

}  // namespace doppel::emu
