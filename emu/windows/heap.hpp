#pragma once

#include <cstdint>

#include "emu/windows/runtime_call.hpp"

namespace doppel::emu {

/// The address of a new block that is filled with `filler`, or 0 if there is no room.
std::uint32_t allocate(const RuntimeCall& call, std::uint64_t size, std::uint8_t filler = 0xCD);

/// `free`, of the call's first argument.
std::uint64_t release(const RuntimeCall& call);

/// `realloc`, of the call's two arguments.
std::uint64_t reallocate(const RuntimeCall& call);

}  // namespace doppel::emu
