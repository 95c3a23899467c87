#include "emu/windows/heap.hpp"

#include <algorithm>

namespace doppel::emu {
namespace {

constexpr std::uint32_t header_size = sizeof(BlockHeader);

/// Of a block, or of an object that the run began with. Throws BadAccess if it is freed already.
std::uint32_t size_while_alive(const RuntimeCall& call, Address block) {
  if (call.arena.heap().contains(block)) {
    const auto header = call.peek<BlockHeader>(block - header_size);
    if (header.is_freed != 0) throw BadAccess{block};
    return header.size;
  }
  if (std::ranges::contains(call.memory.heap.freed, block, &AddressRange::begin))
    throw BadAccess{block};
  return call.memory.heap.size_of_object(block);
}

}  // namespace

std::uint32_t allocate(const RuntimeCall& call, std::uint64_t size, std::uint8_t filler) {
  HeapLedger& ledger = call.memory.heap;
  const std::uint32_t used = call.get(heap_used(call.arena));
  if (++ledger.requests == ledger.failing_request ||
      size + 2ULL * header_size > call.arena.heap().size() - used)
    return 0;
  const BlockHeader header{static_cast<std::uint32_t>(size), 0};
  const Address block = call.arena.heap().begin + used + header_size;
  call.put(heap_used(call.arena), used + header.span());
  call.put(block - header_size, header);
  call.fill(block, filler, header.size);
  return block.value;
}

std::uint64_t release(const RuntimeCall& call) {
  const Address block = call.pointer(0);
  if (!block) return 0;
  const std::uint32_t size = size_while_alive(call, block);
  call.memory.heap.freed.push_back({block, block + size});
  if (call.arena.heap().contains(block)) {
    call.put(block - header_size, BlockHeader{size, 1});
  } else {
    const Address hash = freed_objects_hash(call.arena);
    call.put(hash, call.get(hash) * 31 + block.value);
  }
  return 0;
}

std::uint64_t reallocate(const RuntimeCall& call) {
  const Address old = call.pointer(0);
  if (!old) return allocate(call, call.words[1]);
  if (call.words[1] == 0) return release(call);
  const std::uint32_t size = size_while_alive(call, old);
  const Address block{allocate(call, call.words[1])};
  if (!block) return 0;
  call.copy(block, old, std::min(call.words[1], size));
  release(call);
  return block.value;
}

}  // namespace doppel::emu
