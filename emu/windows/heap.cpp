#include "emu/windows/heap.hpp"

#include <algorithm>

namespace doppel::emu {
namespace {

// The heap never reuses a block, so both sides get the same addresses for the same requests. A
// header holds the block's size and whether it was freed, which makes both part of the outcome.
constexpr std::uint32_t header_size = 8;

}  // namespace

std::uint32_t allocate(const RuntimeCall& call, std::uint64_t size, std::uint8_t filler) {
  const Address used_at = call.arena.runtime_state().begin + 4;
  const std::uint32_t used = call.get(used_at);
  if (size + 2ULL * header_size > call.arena.heap().size() - used) return 0;
  const Address block = call.arena.heap().begin + used + header_size;
  const auto bytes = static_cast<std::uint32_t>(size);
  call.put(used_at, used + header_size + round_up(bytes, header_size));
  call.put(block - header_size, bytes);
  call.fill(block, filler, bytes);
  return block.value;
}

std::uint64_t release(const RuntimeCall& call) {
  const Address block = call.pointer(0);
  if (!block) return 0;
  if (call.arena.heap().contains(block)) {
    if (call.get(block - 4) != 0) throw BadAccess{block};
    call.put(block - 4, std::uint32_t{1});
  } else {
    // One of the case's own objects: a running hash makes what was freed part of the outcome.
    const Address freed_at = call.arena.runtime_state().begin + 8;
    call.put(freed_at, call.get(freed_at) * 31 + block.value);
  }
  return 0;
}

std::uint64_t reallocate(const RuntimeCall& call) {
  const Address old = call.pointer(0);
  const Address block{allocate(call, call.words[1])};
  if (!old || !block) return block.value;
  call.copy(block, old, std::min(call.words[1], call.get(old - header_size)));
  release(call);
  return block.value;
}

}  // namespace doppel::emu
