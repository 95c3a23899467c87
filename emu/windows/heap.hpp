#pragma once

#include <cstdint>

#include "emu/windows/runtime_call.hpp"

namespace doppel::emu {

/// The heap hands out its memory from the bottom, and never reuses it. Each block follows this.
/// Recordings hold these bytes, so a change here is a change of their format.
struct BlockHeader {
  std::uint32_t size;
  std::uint32_t is_freed;

  /// From this header to the next.
  [[nodiscard]] std::uint32_t span() const { return round_up(size, 8) + 8; }
};

/// Holds how many bytes of the heap are handed out.
inline Address heap_used(const Arena& arena) { return arena.runtime_state().begin + 4; }
/// Holds a hash of what was freed, in order, that is not a block of the heap.
inline Address freed_objects_hash(const Arena& arena) { return arena.runtime_state().begin + 8; }

/// The address of a new block that is filled with `filler`, or 0 if the request fails.
std::uint32_t allocate(const RuntimeCall& call, std::uint64_t size, std::uint8_t filler = 0xCD);

/// `free`, of the call's first argument.
std::uint64_t release(const RuntimeCall& call);

/// `realloc`, of the call's two arguments.
std::uint64_t reallocate(const RuntimeCall& call);

}  // namespace doppel::emu
