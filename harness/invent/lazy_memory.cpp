#include "harness/invent/lazy_memory.hpp"

#include <algorithm>
#include <ranges>

#include "emu/image/known_functions.hpp"
#include "emu/image/libraries.hpp"
#include "emu/support/words.hpp"
#include "emu/windows/characters.hpp"
#include "emu/windows/process.hpp"
#include "harness/pairing/names.hpp"

namespace doppel::diff {
namespace {

/// In dwords. A screen of 640 by 480 bytes fits.
constexpr std::size_t most_cells = 100'000;
constexpr std::size_t most_reads = 20'000;
constexpr std::string_view exhausted = "used more memory than a case may";

constexpr Address word_of(Address address) { return Address{address.value & ~3U}; }

/// The bytes of the dword at `word` that are in `range`, a bit each.
std::uint8_t bytes_in(Address word, AddressRange range) {
  const std::uint32_t first = range.begin > word ? range.begin - word : 0;
  const std::uint32_t end = std::min(range.end - word, 4U);
  return static_cast<std::uint8_t>((1U << end) - (1U << first));
}

/// Calls `visit(first, size)` for each run of set bits. It returns how many it has dealt with.
void for_each_run(std::uint8_t bytes, const auto& visit) {
  for (std::uint32_t left = bytes; left != 0;) {
    const auto first = static_cast<std::uint32_t>(std::countr_zero(left));
    const std::uint32_t done =
        visit(first, static_cast<std::uint32_t>(std::countr_one(left >> first)));
    left &= ~0U << (first + done);
  }
}

/// The same in both builds, whichever runtime each imports it from.
std::string name_of(const emu::Import& import) {
  const emu::KnownFunction* known = emu::find_known_function(import);
  const std::string name = known != nullptr ? known->name : import.name;
  const bool is_runtimes = known != nullptr || emu::runtime_version(import.library) ||
                           emu::is_gcc_library(import.library);
  if (const std::string usual = runtime_name(name); is_runtimes && !usual.empty()) return usual;
  // A DLL of the program's own may use the name of one of the runtime's functions.
  const bool is_borrowed =
      !is_runtimes && (!runtime_name(name).empty() || emu::find_known_function(name) != nullptr);
  return name.empty() || is_borrowed ? lower_case(import.label()) : printable(name);
}

std::uint32_t part_of(const Spot& spot, std::uint32_t size) {
  return std::min({size, spot.left, 4 - spot.byte()});
}

}  // namespace

LazyMemory::LazyMemory(const Pairing& pairing, Build build, const emu::Arena& arena,
                       const emu::Trace& trace)
    : pairing_(pairing),
      build_(build),
      image_(pairing.image(build)),
      arena_(arena),
      trace_(trace),
      lazy_pages_(image_.bytes.size() / emu::page_size),
      // An access that starts in the stack may end just past it.
      stack_cells_((arena.stack().size() + emu::page_size) / 4 * sizeof(Cell),
                   PROT_READ | PROT_WRITE),
      stack_(reinterpret_cast<Cell*>(stack_cells_.data())),
      stack_used_{arena.stack().end, arena.stack().end} {
  constexpr std::uint8_t unwatched = emu::Memory::readable | emu::Memory::scratch;
  emu::map_system(memory, arena);
  emu::map_image(memory, arena, image_);
  for (const AddressRange slot : InventedWorld::slots(arena)) memory.map(slot, unwatched);
  memory.map(arena.thread_block(), unwatched);
  for (const emu::Section& section : image_.sections) {
    if (!section.writable) continue;
    memory.map(section.range, unwatched);
    for (Address page = emu::page_of(section.range.begin); page < section.range.end;
         page = page + emu::page_size)
      lazy_pages_[(page - image_.base) / emu::page_size] = true;
  }
  for (const emu::Import& import : image_.imports) {
    imports_[import.slot.value] = {name_of(import) + "()",
                                   emu::find_runtime_constant(arena, import).value_or(Address{})};
    lazy_pages_[(import.slot - image_.base) / emu::page_size] = true;
  }
  memory.supplier = this;
}

void LazyMemory::begin(InventedWorld& world, std::uint8_t garbage, Address entry_esp,
                       std::function<std::uint32_t(std::uint32_t)> argument_at) {
  world_ = &world;
  garbage_ = garbage;
  entry_esp_ = entry_esp;
  argument_at_ = std::move(argument_at);
  forget_stack_below(stack_used_.end);
  stack_used_ = {entry_esp, entry_esp};
  // Clearing costs as much as the table has ever held.
  if (cells_.bucket_count() > 2048) cells_ = {};
  cells_.clear();
  unreported_.clear();
  exposed_.clear();
  calls_.clear();
  limits_.clear();
  loose_.clear();
  loose_reads_ = 0;
  reads.clear();
  fault.clear();
  is_in_library = false;
  constexpr std::uint32_t no_handler = 0xFFFFFFFF;
  memory.write_scratch(arena_.thread_block().begin, no_handler);
}

bool LazyMemory::has_cells(Address address) const {
  return arena_.objects().contains(address) ||
         (image_.range().contains(address) &&
          lazy_pages_[(address - image_.base) / emu::page_size]);
}

void LazyMemory::supply(AddressRange range, bool is_write) {
  const bool is_stack = arena_.stack().contains(range.begin);
  if (range.size() == 0 || (!is_stack && !has_cells(range.begin))) return;
  if (range.size() / 4 + cells_.size() > most_cells || reads.size() > most_reads) fault = exhausted;
  if (is_stack && range.end > arena_.stack().end) fault = "overran the stack";
  for (Address word = word_of(range.begin); word < range.end && fault.empty(); word = word + 4) {
    is_stack ? supply_stack(word, bytes_in(word, range), is_write)
             : supply_data(word, bytes_in(word, range), is_write);
  }
}

void LazyMemory::supply_stack(Address word, std::uint8_t bytes, bool is_write) {
  stack_used_ = {std::min(stack_used_.begin, word), std::max(stack_used_.end, word + 4)};
  Cell& cell = stack_cell(word);
  if (is_write) {
    cell.valid |= bytes;
    cell.written |= bytes;
    cell.step = now();
    return;
  }
  cell.role = Cell::Role::none;
  for_each_run(bytes & ~cell.valid, [&](std::uint32_t first, std::uint32_t size) {
    const Address address = word + first;
    Spot spot;
    if (word > entry_esp_) {
      spot = {Places::arguments,
              static_cast<std::int32_t>(4 * argument_at_(word - entry_esp_) + first), 4};
    }
    for (const auto& [range, region] : exposed_) {
      const auto offset = static_cast<std::int32_t>(address - range.begin);
      // The nearest pointer below it wins, and of equal ones the latest.
      const bool is_nearest = spot.region <= Places::arguments || offset <= spot.offset;
      if (range.contains(address) && is_nearest && (word < entry_esp_ || offset < 4))
        spot = {region, offset, range.end - address};
    }
    if (spot.region != Places::none) {
      size = part_of(spot, size);
      fill(word, cell, first, size, spot);
    } else {
      std::memset(memory.at(address), garbage_, size);
      if (cell.valid == 0) cell.tag = {.flags = Tag::garbage};
    }
    return size;
  });
}

bool LazyMemory::is_input(const Spot& spot) const {
  const std::optional<PairId> pair = world_->places[spot.region].pair;
  return spot.region != Places::none && (!pair || pairing_[*pair].is_input);
}

void LazyMemory::supply_data(Address word, std::uint8_t bytes, bool is_write) {
  const auto [known, is_new] = cells_.try_emplace(word.value);
  Cell& cell = known->second;
  if (!limits_.empty() && arena_.objects().contains(word)) {
    const Spot spot =
        world_->spot_at(word + static_cast<std::uint32_t>(std::countr_zero(bytes)), build_);
    // Reading a whole dword of which a part is inside does no harm, and compilers do it.
    const std::uint32_t more = is_write ? static_cast<std::uint32_t>(std::popcount(bytes)) - 1 : 0;
    if (const auto size = limit_of(spot.region);
        size && static_cast<std::uint32_t>(spot.offset) + more >= *size)
      fault = *size == 0 ? "used a block that it had freed" : "overran a block of the heap";
  }
  if (is_write) {
    if (cell.unreported == 0) unreported_.push_back(word);
    cell.valid |= bytes;
    cell.written |= bytes;
    cell.unreported |= bytes;
    cell.step = now();
  } else if (cell.calls != calls_.size() && (bytes & ~cell.valid) == 0) {
    read_again(word, cell, bytes);
  }
  cell.calls = static_cast<std::uint16_t>(calls_.size());
  for_each_run(bytes & ~cell.valid, [&](std::uint32_t first, std::uint32_t size) {
    const Spot spot = world_->spot_at(word + first, build_);
    if (is_input(spot)) {
      size = part_of(spot, size);
      fill(word, cell, first, size, spot);
    } else if (arena_.objects().contains(word)) {
      fault = "read outside its objects";
    } else {
      fill_from_file(word, cell, first, size);
    }
    return size;
  });
}

RegionId LazyMemory::last_call_over(RegionId region, std::size_t since) const {
  constexpr std::size_t most_searched = 8;
  const std::size_t oldest = calls_.size() - std::min(calls_.size(), most_searched);
  for (std::size_t at = calls_.size(); at-- > std::max(since, oldest);) {
    if (!calls_[at].only || std::ranges::contains(*calls_[at].only, region)) return calls_[at].call;
  }
  return Places::none;
}

Tag LazyMemory::add_read(const Read& read) {
  reads.push_back(read);
  return {.sources = 1ULL << (reads.size() - 1) % 64,
          .base = static_cast<std::uint16_t>(reads.size())};
}

void LazyMemory::read_again(Address word, Cell& cell, std::uint8_t bytes) {
  const Spot spot = world_->spot_at(word, build_);
  const RegionId call = is_input(spot) && spot.byte() == 0 && spot.left >= 4
                            ? last_call_over(spot.region, cell.calls)
                            : Places::none;
  if (call == Places::none || cell.valid != 0xF) return;
  const Tag again = add_read({spot.place(), site, now(), memory.read<std::uint32_t>(word),
                              static_cast<std::uint8_t>(std::countr_zero(bytes)),
                              static_cast<std::uint8_t>(std::popcount(bytes)), call, true});
  cell.tag.sources |= again.sources;
  if (cell.tag.base == 0 && !cell.tag.anchor) cell.tag.base = again.base;
}

const Counterparts::Shrunk* LazyMemory::shrinking_of(Place place) const {
  const std::optional<PairId> pair = world_->places[place.region].pair;
  return pair && place.offset == 0 && pairing_[*pair].shrunk ? &*pairing_[*pair].shrunk : nullptr;
}

std::pair<std::uint32_t, Address> LazyMemory::concrete(Input input, Place place) const {
  if (shrinking_of(place) != nullptr) return {input.bits & 1, {}};
  if (input.region == Places::none) return {input.bits, {}};
  if (input.region != Places::in_file) {
    const Address start = world_->address_of(input.region, build_);
    return {(start + input.bits).value, start};
  }
  const std::optional<PairId> pair = world_->places[place.region].pair;
  if (!pair) return {};
  const Address address = pairing_[*pair].start(build_) + static_cast<std::uint32_t>(place.offset);
  const Address value{image_.dword_at(address).value_or(0)};
  return {value.value, pairing_.binary(build_).holds_address(address, value) ? value : Address{}};
}

std::pair<std::uint32_t, Tag> LazyMemory::take(Place place, std::uint32_t byte,
                                               std::uint32_t size) {
  const auto [bits, anchor] = concrete(world_->input_at(place, site, size), place);
  const bool is_memory = place.region != Places::arguments && !calls_.empty();
  Tag tag = add_read({place, site, now(), bits, static_cast<std::uint8_t>(byte),
                      static_cast<std::uint8_t>(size),
                      is_memory ? last_call_over(place.region, 0) : Places::none});
  tag.flags = Tag::exact | Tag::loaded;
  if (size == 4) tag.anchor = anchor;
  return {bits, tag};
}

void LazyMemory::fill(Address word, Cell& cell, std::uint32_t first, std::uint32_t size,
                      Spot spot) {
  auto [bits, tag] = take(spot.place(), spot.byte(), size);
  if (arena_.stack().contains(word)) reads.back().call = Places::none;
  const Counterparts::Shrunk* shrunk = shrinking_of(spot.place());
  const bool is_widened = shrunk != nullptr && shrunk->wide == build_;
  if (is_widened) tag.flags = 0;
  const std::uint32_t part = (is_widened ? shrunk->values[bits] : bits) >> 8 * spot.byte();
  std::memcpy(memory.at(word + first), &part, size);
  const std::uint64_t earlier = cell.tag.sources;
  const bool was_empty = cell.valid == 0;
  cell.tag = tag;
  cell.tag.sources |= was_empty ? 0 : earlier;
  cell.valid |= bytes_in(word, {word + first, word + first + size});
  // A pointer that is read in parts is a pointer again once it is whole.
  if (cell.valid == 0xF && cell.written == 0 && spot.byte() == first && size < 4)
    cell.tag.anchor = concrete(world_->input_at(spot.place()), spot.place()).second;
}

void LazyMemory::fill_from_file(Address word, Cell& cell, std::uint32_t first, std::uint32_t size) {
  const Address address = word + first;
  Binary& binary = pairing_.binary(build_);
  if (const auto slot = imports_.find(word.value); slot != imports_.end()) {
    const auto& [name, constant] = slot->second;
    const Address target =
        constant ? constant : world_->address_of(world_->places.named(name), build_);
    memory.write_scratch(word, target);
    cell = {.tag = {.anchor = target}, .valid = 0xF};
    return;
  }
  const bool is_loose =
      !is_in_library && !pairing_.global_at(build_, address) && binary.is_variable(address);
  if (is_loose) loose_.push_back({address, size, false, now()});
  if (is_loose && loose_order != nullptr) {
    const std::uint32_t number =
        loose_reads_ < loose_order->size() ? (*loose_order)[loose_reads_] : loose_reads_;
    ++loose_reads_;
    if (image_.dword_at(word) == 0U) {
      fill(word, cell, first, size,
           {world_->places.named("(unpaired)"), static_cast<std::int32_t>(4 * number), 4});
      return;
    }
  }
  std::memcpy(memory.at(address), image_.from(address).data(), size);
  const auto value = Address{*image_.dword_at(word)};
  if (size == 4 && binary.holds_address(word, value))
    cell.tag = {.anchor = value, .flags = Tag::loaded};
  cell.valid |= bytes_in(word, {address, address + size});
}

LazyMemory::Cell* LazyMemory::find(Address word) {
  if (arena_.stack().contains(word)) return &stack_cell(word);
  const auto found = cells_.find(word.value);
  return found == cells_.end() ? nullptr : &found->second;
}

Tag LazyMemory::tag_at(AddressRange range) {
  const bool is_whole = range.size() == 4;
  if (!arena_.stack().contains(range.begin) && !has_cells(range.begin)) {
    const auto value = memory.read<Address>(range.begin);
    const bool is_address =
        is_whole && (arena_.range().contains(range.begin)
                         ? arena_.range().contains(value)
                         : pairing_.binary(build_).holds_address(range.begin, value));
    return is_address ? Tag{.anchor = value, .flags = Tag::loaded} : Tag{};
  }
  const Cell* first = find(word_of(range.begin));
  Tag tag = first != nullptr ? first->tag : Tag{};
  for (Address word = word_of(range.begin) + 4; word < range.end; word = word + 4) {
    if (const Cell* cell = find(word)) tag.sources |= cell->tag.sources;
  }
  if (!is_whole) tag.anchor = {};
  return tag;
}

void LazyMemory::set_tag(AddressRange range, const Tag& tag) {
  for (Address word = word_of(range.begin); word < range.end; word = word + 4) {
    Cell* cell = find(word);
    if (cell == nullptr) continue;
    const bool keeps_some = (cell->valid & ~bytes_in(word, range)) != 0 && range.size() != 4;
    cell->tag =
        keeps_some ? Tag{.sources = tag.sources | cell->tag.sources, .base = tag.base} : tag;
  }
}

void LazyMemory::put(Address address, std::uint32_t bits, const Tag& tag, std::uint32_t size) {
  std::memcpy(memory.for_writing(address, size).data(), &bits, size);
  set_tag({address, address + size}, tag);
}

void LazyMemory::apply(Address address, const Effect& effect) {
  if (shrinking_of(effect.place) != nullptr) return;
  const auto [bits, anchor] = concrete(effect.input, effect.place);
  Tag tag = add_read({effect.place, site, now(), bits, 0, 4, effect.call, true});
  tag.anchor = anchor;
  put(address, bits, tag);
}

void LazyMemory::forget_stack_below(Address esp) {
  const Address end = std::min(word_of(esp), stack_used_.end);
  if (stack_used_.begin >= end) return;
  std::fill_n(&stack_cell(stack_used_.begin), (end - stack_used_.begin) / 4, Cell{});
  stack_used_.begin = end;
  std::erase_if(exposed_, [&](const auto& each) { return each.first.begin < esp; });
}

void LazyMemory::expose(AddressRange range, RegionId region) {
  std::erase_if(exposed_, [&](const auto& each) { return each.first.begin == range.begin; });
  exposed_.emplace_back(range, region);
  // What an earlier callee left there is this one's to change.
  for (Address word = word_of(range.begin);
       word < std::min({range.end, stack_used_.end, entry_esp_}); word = word + 4) {
    const bool is_anothers =
        word > range.begin && std::ranges::any_of(exposed_, [&](const auto& each) {
          return word_of(each.first.begin) == word;
        });
    if (is_anothers) break;
    stack_cell(word).valid = stack_cell(word).written;
  }
}

bool LazyMemory::is_input(Address address) const {
  return address >= entry_esp_ + 4 || std::ranges::any_of(exposed_, [&](const auto& each) {
           return each.first.contains(address);
         });
}

void LazyMemory::note_call(RegionId call, std::optional<std::vector<RegionId>> only) {
  if (calls_.size() < UINT16_MAX) calls_.push_back({call, std::move(only)});
}

void LazyMemory::limit(RegionId region, std::uint32_t size) { limits_[region] = size; }

std::optional<std::uint32_t> LazyMemory::limit_of(RegionId region) const {
  const auto found = limits_.find(region);
  return found == limits_.end() ? std::nullopt : std::optional(found->second);
}

bool LazyMemory::is_exhausted() const { return fault == exhausted; }

void LazyMemory::report_stores(std::vector<Store>& stores) {
  for (const Address word : unreported_) {
    Cell& cell = cells_[word.value];
    for_each_run(std::exchange(cell.unreported, 0), [&](std::uint32_t first, std::uint32_t size) {
      const Spot spot = world_->spot_at(word + first, build_);
      if (spot.region == Places::none) {
        if (!is_in_library) loose_.push_back({word + first, size, true, cell.step});
        return size;
      }
      size = part_of(spot, size);
      const auto mask = static_cast<std::uint32_t>((1ULL << 8 * size) - 1);
      stores.push_back(
          {spot.place(),
           {.bits = (memory.read<std::uint32_t>(word + first) & mask) << 8 * spot.byte(),
            .mask = mask << 8 * spot.byte(),
            .anchor = cell.tag.is_pointer() ? cell.tag.anchor : Address{},
            .step = cell.step,
            .memory = word + first}});
      if (const Counterparts::Shrunk* shrunk = shrinking_of(spot.place());
          shrunk != nullptr && shrunk->wide == build_) {
        Word& flag = stores.back().word;
        flag.bits = static_cast<std::uint32_t>(std::ranges::find(shrunk->values, flag.bits) -
                                               shrunk->values.begin());
        flag.mask = 0xFF;
      }
      return size;
    });
  }
  unreported_.clear();
}

void LazyMemory::report_loose(std::vector<LooseAccess>& loose) {
  loose = loose_;
  for (LooseAccess& access : loose) {
    if (!access.is_write) continue;
    const Tag tag = tag_at({access.address, access.address + access.size});
    access.word = {.bits = memory.read<std::uint32_t>(access.address),
                   .mask = static_cast<std::uint32_t>((1ULL << 8 * access.size) - 1),
                   .anchor = tag.is_pointer() ? tag.anchor : Address{},
                   .step = access.step,
                   .memory = access.address};
  }
}

}  // namespace doppel::diff
