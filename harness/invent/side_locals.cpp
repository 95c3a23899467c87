#include <algorithm>

#include "harness/invent/side.hpp"

namespace doppel::diff {
namespace {

constexpr std::uint32_t largest_local = 0x2000;
constexpr int deepest_local = 2;

}  // namespace

Word InventedSide::word_at(const Location& location) {
  Word word{.step = now()};
  Tag tag;
  if (location.reg) {
    word.reg = *location.reg;
    word.bits = machine_.get(word.reg);
    tag = shadow[word.reg];
  } else {
    word.memory = stack() + static_cast<std::uint32_t>(location.offset);
    memory.supply({word.memory, word.memory + 4}, false);
    word.bits = memory.memory.read<std::uint32_t>(word.memory);
    tag = memory.tag_at({word.memory, word.memory + 4});
  }
  if (tag.is_pointer()) word.anchor = tag.is(Tag::frame) ? Address{word.bits} : tag.anchor;
  word.is_garbage = tag.is(Tag::garbage);
  word.is_constant = tag.sources == 0 && !word.is_garbage;
  return word;
}

Word InventedSide::argument(const Location& location, RegionId answer, std::uint32_t index,
                            const Reach& reach) {
  Word word = word_at(location);
  --word.step;
  if (arena_.stack().contains(word.anchor))
    show_local(word,
               world_->places.derived(world_->places.derived(answer, ".arg", index + 1), "->"),
               reach, 0);
  return word;
}

const std::vector<emu::FrameMark>& InventedSide::marks_of(const Frame& frame) {
  const Address site = frame.last != nullptr ? frame.last->address : frame.function;
  const auto [known, added] =
      marks_.try_emplace({site.value, frame.entry_esp.value, frame.esp.value});
  if (added && frame.function) {
    binary_.locals.add_marks(frame.function, frame.entry_esp, site, frame.esp, known->second);
    std::ranges::sort(known->second, {}, &emu::FrameMark::address);
  }
  return known->second;
}

InventedSide::LocalExtent InventedSide::extent_of(Address local) {
  const auto frame =
      std::ranges::find_last_if(frames_, [&](const Frame& each) { return each.entry_esp > local; });
  if (frame.empty()) return {.frame_end = local + 4};
  LocalExtent extent{0, 0, frame.front().entry_esp};
  for (const emu::FrameMark& mark : marks_of(frame.front())) {
    if (mark.address <= local) continue;
    if (extent.certain == 0) extent.certain = mark.address - local;
    if (extent.possible == 0 && mark.kind != emu::FrameMark::Kind::read)
      extent.possible = mark.address - local;
    if (mark.kind >= emu::FrameMark::Kind::saved) {
      extent.frame_end = std::min(extent.frame_end, mark.address);
      break;
    }
  }
  const std::uint32_t rest = extent.frame_end - local;
  extent.certain = std::min(extent.certain != 0 ? extent.certain : rest, rest);
  extent.possible = std::min(extent.possible != 0 ? extent.possible : rest, rest);
  return extent;
}

/// Notes what a callee could read through a pointer to a local, and lets it change that local.
void InventedSide::show_local(Word& pointer, RegionId name, const Reach& reach, int depth) {
  const Address local{pointer.bits};
  if (!arena_.stack().contains(local) || local < stack()) return;
  const LocalExtent extent = extent_of(local);
  const std::uint32_t room =
      std::min({std::max(extent.frame_end - local,
                         frames_.empty() || local > frames_[0].entry_esp ? reach.read : 0),
                arena_.stack().end - local - 4, largest_local});
  std::uint32_t size =
      std::min(reach.is_exact ? reach.read : std::max(extent.possible, reach.read), room);
  Pointee pointee{.certain_size = reach.is_exact ? size : std::max(extent.certain, reach.read)};
  // An argument is set although the function has not written it.
  const bool is_argument = local > arena_.stack().end - 0x400;
  if (is_argument) memory.supply({local, local + size}, false);
  for (std::uint32_t at = 0; at < size; ++at) {
    const Address address = local + at;
    if (at % 4 == 0) pointee.words.push_back({.mask = 0, .step = pointer.step, .memory = address});
    Word& word = pointee.words.back();
    const LazyMemory::Cell& cell = memory.stack_cell(address);
    if (((is_argument ? cell.valid : cell.written) >> address.value % 4 & 1) == 0 ||
        cell.tag.is(Tag::garbage)) {
      word.is_garbage |= !memory.is_input(address);
      if (reach.is_text) break;
      continue;
    }
    word.mask |= 0xFFU << at % 4 * 8;
    word.bits |= std::uint32_t{*memory.memory.at(address)} << at % 4 * 8;
    if (at % 4 == 0 && cell.tag.is_pointer()) word.anchor = cell.tag.anchor;
    if (reach.is_text && *memory.memory.at(address) == 0) break;
  }
  for (std::uint32_t at = 0;
       at < pointee.words.size() && 4 * at < pointee.certain_size && depth < deepest_local; ++at) {
    Word& word = pointee.words[at];
    if (word.mask == ~0U && arena_.stack().contains(word.anchor) && word.bits - local.value >= size)
      show_local(word, world_->places.behind({name, static_cast<std::int32_t>(4 * at)}), {},
                 depth + 1);
  }
  pointer.pointee = static_cast<std::uint32_t>(observation.pointees.size());

  std::uint32_t overwritten = std::min(reach.written, room);
  if (reach.is_unknown && !pointee.words.empty()) {
    // Only the first byte is sure to be this variable's, unless the dword looks like one value.
    const Word& first = pointee.words[0];
    overwritten = first.mask == ~0U && (first.anchor || first.bits + 1 <= 0x100) ? 4 : 1;
  }
  observation.pointees.push_back(std::move(pointee));
  if (reach.never_writes || (reach.is_exact && !reach.is_text && reach.written == 0)) return;
  for (Address address = local; address < local + overwritten; address = address + 1) {
    LazyMemory::Cell& cell = memory.stack_cell(address);
    cell.valid &= cell.written &= static_cast<std::uint8_t>(~(1U << address.value % 4));
  }
  memory.expose({local, extent.frame_end}, name);
}

}  // namespace doppel::diff
