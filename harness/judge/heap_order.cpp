#include "harness/judge/heap_order.hpp"

#include "emu/windows/heap.hpp"
#include "harness/side/pointee_log.hpp"

namespace doppel {
namespace {

using Bytes = std::vector<std::uint8_t>;
constexpr std::uint32_t header_size = sizeof(emu::BlockHeader);

class Reorderer {
 public:
  Reorderer(const World& world, const Outcome& outcome) : heap_(world.arena.heap().begin) {
    const auto word_at = [&](Address address) {
      return static_cast<std::uint32_t>(
          load_bits(world.bytes_after(outcome.changes, {address, address + 4}).data(), 4));
    };
    used_ = std::min(word_at(emu::heap_used(world.arena)), world.arena.heap().size());
    for (std::uint32_t at = 0; at < used_;) {
      const emu::BlockHeader header{std::min(word_at(heap_ + at), used_ - at - header_size),
                                    word_at(heap_ + at + 4)};
      const Address begin = heap_ + at + header_size;
      // The rounding is part of the content, so that a store just past a block shows.
      const std::uint32_t kept = header.is_freed != 0 ? 0 : header.span() - header_size;
      blocks_.push_back({begin, header, world.bytes_after(outcome.changes, {begin, begin + kept})});
      at += header.span();
    }
  }

  /// `start` is what the bytes held before the run, if they are memory.
  void move_pointers(std::span<std::uint8_t> bytes, const std::uint8_t* start = nullptr) {
    for (std::size_t at = 0; at + 4 <= bytes.size(); ++at) {
      const Address address{static_cast<std::uint32_t>(load_bits(&bytes[at], 4))};
      if (address - heap_ > used_ ||
          (start != nullptr && load_bits(start + at, 4) == address.value))
        continue;
      const auto after = std::ranges::upper_bound(blocks_, address, {}, &Block::begin);
      if (after == blocks_.begin()) continue;
      Block& block = *std::prev(after);
      store_bits(&bytes[at], 4, (place(block) + (address - block.begin)).value);
      at += 3;
    }
  }

  /// The whole heap. Call it once the pointers from outside have been moved.
  Bytes finish() {
    follow_blocks();
    std::vector<Block*> leaked;
    for (Block& block : blocks_) {
      if (!block.moved && block.header.is_freed == 0) leaked.push_back(&block);
    }
    std::ranges::stable_sort(
        leaked, {}, [](const Block* block) { return std::tie(block->header.size, block->bytes); });
    for (Block* block : leaked) {
      place(*block);
      follow_blocks();
    }
    Bytes heap;
    for (const Block* block : order_) {
      heap.append_range(std::bit_cast<std::array<std::uint8_t, header_size>>(block->header));
      heap.append_range(block->bytes);
    }
    return heap;
  }

 private:
  struct Block {
    Address begin;
    emu::BlockHeader header;
    Bytes bytes;
    Address moved;
  };

  Address place(Block& block) {
    if (block.moved) return block.moved;
    if (block.header.is_freed != 0) block.header.size = 0;
    order_.push_back(&block);
    return block.moved =
               heap_ + header_size + std::exchange(placed_, placed_ + block.header.span());
  }

  void follow_blocks() {
    while (followed_ < order_.size()) move_pointers(order_[followed_++]->bytes);
  }

  Address heap_;
  std::uint32_t used_ = 0, placed_ = 0;
  std::vector<Block> blocks_;
  std::vector<Block*> order_;
  std::size_t followed_ = 0;
};

}  // namespace

Outcome in_heap_order(const World& world, Outcome outcome) {
  Reorderer reorderer(world, outcome);
  const AddressRange heap = world.arena.heap();
  std::erase_if(outcome.freed, [&](AddressRange range) { return heap.contains(range.begin); });
  std::ranges::sort(outcome.freed, {}, &AddressRange::begin);

  reorderer.move_pointers(outcome.calls);
  for (const PointeeLog::Entry& entry : PointeeLog::read(outcome.pointees)) {
    for (const std::span<const std::uint8_t> part : {entry.bytes, entry.changes}) {
      reorderer.move_pointers(
          std::span(outcome.pointees)
              .subspan(static_cast<std::size_t>(part.data() - outcome.pointees.data()),
                       part.size()));
    }
  }
  reorderer.move_pointers(outcome.result);

  emu::Changes changes;
  const AddressRange ledger{emu::heap_used(world.arena), emu::freed_objects_hash(world.arena) + 4};
  for (emu::ChangedLine line : outcome.changes) {
    if (heap.contains(line.address)) continue;
    const std::uint8_t* const start = world.memory.at(line.address);
    for (std::uint32_t at = 0; at < line.size; ++at) {
      const auto holds_it = [&](AddressRange range) { return range.contains(line.address + at); };
      if (holds_it(ledger) || std::ranges::any_of(outcome.freed, holds_it))
        line.bytes[at] = start[at];
    }
    reorderer.move_pointers(line.bytes, start);
    if (!std::ranges::equal(line.bytes, std::span(start, line.size))) changes.push_back(line);
  }
  const Bytes blocks = reorderer.finish();
  for (std::uint32_t at = 0; at < blocks.size(); at += emu::ChangedLine::size) {
    emu::ChangedLine& line = changes.emplace_back(heap.begin + at);
    std::copy_n(&blocks[at], std::min<std::size_t>(line.size, blocks.size() - at),
                line.bytes.begin());
  }
  std::ranges::sort(changes, {}, &emu::ChangedLine::address);
  outcome.changes = std::move(changes);
  return outcome;
}

}  // namespace doppel
