#include "emu/windows/process.hpp"

namespace doppel::emu {
namespace {

constexpr std::uint8_t data = Memory::readable | Memory::writable;

void fill_thread_block(Memory& memory, const Arena& arena) {
  const Address block = arena.thread_block().begin;
  const auto set = [&](std::uint32_t offset, std::uint32_t value) {
    memory.set(block + offset, &value, sizeof value);
  };
  set(0x00, 0xFFFFFFFF);  // The end of the chain of exception handlers.
  set(0x04, arena.stack().end.value);
  set(0x08, arena.stack().begin.value);
  set(0x18, block.value);
  set(0x20, 0x100);  // Process and thread ids.
  set(0x24, 0x104);
}

}  // namespace

void map_system(Memory& memory, const Arena& arena) {
  for (const AddressRange range : {arena.cpu_page(), arena.scratch(), arena.stack()}) {
    memory.map(range, Memory::readable | Memory::scratch);
  }
  for (const AddressRange range : {arena.thread_block(), arena.runtime_state(), arena.heap()}) {
    memory.map(range, data);
  }
  fill_thread_block(memory, arena);
}

void map_image(Memory& memory, const Arena& arena, const Image& image) {
  if (image.range().overlaps(arena.range())) {
    fail("{} spans {} to {}, and doppel needs {} to {} for its own objects", image.name, image.base,
         image.range().end, arena.range().begin, arena.range().end);
  }
  if (image.imports.size() > Arena::import_limit) {
    fail("{} has {} imports, over the limit of {}", image.name, image.imports.size(),
         Arena::import_limit);
  }
  memory.set(image.base, image.bytes.data(), image.range().size());
  memory.map({image.base, image.base + page_size}, Memory::readable);
  for (const Section& section : image.sections) {
    std::uint8_t rights = Memory::readable;
    if (section.writable) rights |= Memory::writable;
    if (section.executable) rights |= Memory::executable;
    memory.map(section.range, rights);
  }
  for (std::uint32_t index = 0; index < image.imports.size(); ++index) {
    const Address thunk = arena.import_thunk(index);
    memory.set(image.imports[index].slot, &thunk, sizeof thunk);
  }
}

}  // namespace doppel::emu
