#include "emu/windows/process.hpp"

#include "emu/windows/characters.hpp"

namespace doppel::emu {
namespace {

constexpr std::uint8_t data = Memory::readable | Memory::writable;

/// A pointer for each module, in a part of the process block's page that Windows leaves free.
Address thread_local_blocks(const Arena& arena) { return arena.process_block().begin + 0xF00; }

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
  set(0x2C, thread_local_blocks(arena).value);
  set(0x30, arena.process_block().begin.value);
}

// The one thread uses the image's first values in place, so a thread-local variable has the
// address that the map file gives, and can be declared like any other global.
void map_thread_locals(Memory& memory, const Arena& arena, const Image& image) {
  if (image.thread_locals.size() == 0) return;
  memory.map(image.thread_locals, data);
  // The image's index among the modules is 0, as its `_tls_index` is in the file.
  memory.set(thread_local_blocks(arena), &image.thread_locals.begin, sizeof(Address));
}

}  // namespace

void map_system(Memory& memory, const Arena& arena) {
  for (const AddressRange range : {arena.cpu_page(), arena.scratch(), arena.stack()}) {
    memory.map(range, Memory::readable | Memory::scratch);
  }
  for (const AddressRange range : {arena.thread_block(), arena.runtime_state(), arena.heap()}) {
    memory.map(range, data);
  }
  memory.map(arena.beyond_stack(), Memory::readable);
  memory.map(arena.process_block(), Memory::readable);
  fill_thread_block(memory, arena);
  map_runtime_constants(memory, arena);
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
    if (image.can_run(section.range.begin)) rights |= Memory::executable;
    memory.map(section.range, rights);
  }
  for (std::uint32_t index = 0; index < image.imports.size(); ++index) {
    const Import& import = image.imports[index];
    const Address target = find_runtime_constant(arena, import).value_or(arena.import_thunk(index));
    memory.set(import.slot, &target, sizeof target);
  }
  // The rest of the process block is zero, which also says that no debugger is attached.
  constexpr std::uint32_t image_base_offset = 8;
  memory.set(arena.process_block().begin + image_base_offset, &image.base, sizeof image.base);
  map_thread_locals(memory, arena, image);
}

}  // namespace doppel::emu
