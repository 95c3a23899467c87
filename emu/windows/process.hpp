#pragma once

#include "emu/image/image.hpp"
#include "emu/memory/memory.hpp"

namespace doppel::emu {

/// Maps what a Windows thread finds around it: a stack, a thread block and a heap.
void map_system(Memory& memory, const Arena& arena);

/// Maps an image, with each import's slot pointing to its thunk.
void map_image(Memory& memory, const Arena& arena, const Image& image);

}  // namespace doppel::emu
