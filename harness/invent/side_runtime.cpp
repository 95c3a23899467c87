/// The runtime's functions that keep state, or that compilers swap for one another.

#include <algorithm>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "emu/support/words.hpp"
#include "emu/windows/guest_text.hpp"
#include "harness/invent/side.hpp"

namespace doppel::diff {
namespace {

constexpr std::uint32_t file_size = 32;  ///< Of a FILE, in the array that holds the standard ones.

}  // namespace

void InventedSide::count(RegionId tally, std::int32_t offset, std::uint32_t value) {
  world_->places[tally].kind = Region::Kind::tally;
  observation.stores.push_back({{tally, offset & ~3}, {.bits = value, .step = now()}});
}

/// A model has gone wrong, which one of its arguments must have caused.
void InventedSide::blame_arguments(Address bad) {
  constexpr std::uint32_t most = 12;
  observation.cure = {Repair::Kind::tame};
  for (Address word = stack() + 4; word < stack() + 4 + 4 * most; word = word + 4) {
    const Tag tag = memory.tag_at({word, word + 4});
    if (word < stack() + 20) observation.cure.sources |= tag.sources;
    const auto value = memory.memory.read<Address>(word);
    if (!tag.anchor && tag.base != 0 && memory.reads[tag.base - 1].size == 4 && value == bad &&
        observation.cure.read == 0 && memory.stack_cell(word).valid != 0) {
      observation.cure.kind = Repair::Kind::point;
      observation.cure.read = tag.base;
    }
  }
}

Address InventedSide::call_model(const emu::RuntimeFunction& model, const Callee& callee) {
  const Address back = models_.run(model, version_, callee.address);
  shadow.follow_model(trace.steps.size() - 1, *model.known, machine_.get(eax));
  return back;
}

/// A block is known by its size, so the order of requests does not matter.
std::uint32_t InventedSide::allocate(std::uint64_t size, bool may_fail) {
  if (size >= InventedWorld::after) throw emu::Inexact{"for more memory than a case may have"};
  Places& places = world_->places;
  const RegionId sized =
      places.derived(places.named("block"), " of ", static_cast<std::uint32_t>(size) + 1);
  const RegionId request = places.named(fmt::format("malloc({})#{}", size, ++call_counts_[sized]));
  shadow[eax] = {};
  if (may_fail) {
    const Place fails{places.derived(request, ".fails"), 0};
    world_->inventor.hint_for(fails, {}, 4) = {.kind = Hint::Kind::small};
    const auto [bits, tag] = memory.take(fails);
    memory.reads.back().call = Places::none;
    shadow[eax].sources = tag.sources;
    if (bits == 1) return 0;
  }
  const RegionId block = places.derived(request, "->");
  places[block].kind = Region::Kind::block;
  memory.limit(block, std::max(static_cast<std::uint32_t>(size), 1U));
  count(places.derived(block, " is allocated"), 0, 1);
  shadow[eax].anchor = world_->address_of(block, build);
  return shadow[eax].anchor.value;
}

void InventedSide::release(const Word& pointer) {
  if (pointer.bits == 0) return;
  const Spot spot = world_->spot_at(Address{pointer.bits}, build);
  if (!pointer.anchor || spot.region == Places::none || memory.limit_of(spot.region) == 0U)
    throw emu::BadAccess{Address{pointer.bits}};
  const bool is_new = memory.limit_of(spot.region).has_value() && spot.offset == 0;
  count(world_->places.derived(spot.region, is_new ? " is allocated" : " is freed"), spot.offset,
        is_new ? 0 : 1);
  if (spot.offset == 0) memory.limit(spot.region, 0);
  if (spot.offset == 0) observation.freed.push_back(spot.region);
}

bool InventedSide::call_heap(std::string_view name) {
  if (!is_one_of(name, "malloc new calloc realloc free _strdup")) return false;
  const Word first = word_at(slot(4));
  const std::uint32_t second =
      name.ends_with("alloc") && name != "malloc" ? word_at(slot(8)).bits : 0;
  const emu::RuntimeCall call{memory.memory, arena_, nullptr, &trace};
  Address block;
  if (name == "free" || (name == "realloc" && first.bits != 0 && second == 0)) {
    release(first);
    shadow[eax] = {};
  } else if (name == "calloc") {
    block = Address{allocate(std::uint64_t{first.bits} * second, true)};
    if (block) call.fill(block, 0, first.bits * second);
  } else if (name == "_strdup") {
    const std::string text = emu::read_text<char>(call, Address{first.bits});
    block = Address{allocate(text.size() + 1, true)};
    if (block) emu::write_text(call, block, text);
  } else {
    block = Address{allocate(name == "realloc" ? second : first.bits, name != "new")};
  }
  if (name == "realloc" && block && first.bits != 0) {
    if (!first.anchor) throw emu::BadAccess{Address{first.bits}};
    // The size of an invented object is not known, and what is not copied is an input anyway.
    constexpr std::uint32_t likely_size = 32;
    const Address old{first.bits};
    const std::uint32_t size =
        std::min(second, memory.limit_of(world_->spot_at(old, build).region).value_or(likely_size));
    for (std::uint32_t at = 0; at < size; at += 4) {
      const std::uint32_t part = std::min(size - at, 4U);
      call.copy(block + at, old + at, part);
      memory.set_tag({block + at, block + at + part}, memory.tag_at({old + at, old + at + part}));
    }
    release(first);
  }
  machine_.set(eax, block.value);
  return true;
}

/// All of them count as one call that writes some text to a stream.
bool InventedSide::call_output(std::string_view name, const emu::RuntimeCall& call) {
  if (!is_one_of(name, "printf vprintf fprintf vfprintf puts fputs putchar fputc fwrite"))
    return false;
  const auto word = [&](std::int32_t index) { return word_at(slot(4 + 4 * index)); };
  const auto pointer = [&](std::int32_t index) { return Address{word(index).bits}; };
  const Address standard_output =
      world_->address_of(world_->places.named("_iob()"), build) + file_size;
  Word stream{.bits = standard_output.value, .anchor = standard_output, .step = now()};
  std::string text;
  if (name.ends_with("printf")) {
    const std::int32_t format = name.contains("fprintf") ? 1 : 0;
    if (format == 1) stream = word(0);
    text = emu::print_text(call, pointer(format),
                           name.starts_with('v')
                               ? pointer(format + 1)
                               : stack() + 8 + 4 * static_cast<std::uint32_t>(format));
  } else if (name == "fwrite") {
    const std::uint64_t size = std::uint64_t{word(1).bits} * word(2).bits;
    if (size > InventedWorld::after) throw emu::Inexact{"for more bytes than a case may have"};
    text = as_text(call.read(pointer(0), static_cast<std::uint32_t>(size)));
    stream = word(3);
  } else {
    text = name.ends_with("puts") ? emu::read_text<char>(call, pointer(0))
                                  : std::string(1, static_cast<char>(word(0).bits));
    if (name == "puts") text += '\n';
    if (name.starts_with('f')) stream = word(1);
  }
  // Compilers drop a call that prints nothing.
  if (text.empty() && name != "fwrite") {
    machine_.set(eax, 0);
    shadow[eax] = {};
    return true;
  }
  Call& logged = log_call(world_->places.named("output"));
  logged.arguments = {stream};
  logged.text = std::move(text);
  give_result(logged, true, false);
  return true;
}

bool InventedSide::has_own_answer(std::string_view name) {
  return is_one_of(
      name,
      "malloc new calloc realloc free _strdup printf vprintf fprintf vfprintf puts fputs putchar "
      "fputc fwrite snprintf vsnprintf rand srand setjmp _errno __iob_func __acrt_iob_func");
}

void InventedSide::call_runtime(std::string_view name, const Callee& callee) {
  models_.trace_stub(callee.address);
  Places& places = world_->places;
  const emu::RuntimeCall call{memory.memory, arena_, nullptr, &trace, version_};
  if (call_heap(name) || call_output(name, call)) return;
  const auto argument_bits = [&](std::int32_t index) { return word_at(slot(4 + 4 * index)).bits; };
  std::uint32_t result = 0;
  Tag tag;
  if (name.ends_with("snprintf")) {
    const std::string text =
        emu::print_text(call, Address{argument_bits(2)},
                        name == "snprintf" ? stack() + 16 : Address{argument_bits(3)});
    if (argument_bits(1) != 0)
      emu::write_text(call, Address{argument_bits(0)}, text.substr(0, argument_bits(1) - 1));
    result = static_cast<std::uint32_t>(text.size());
  } else if (name == "rand") {
    const std::uint32_t number = ++call_counts_[callee.region];
    count(places.derived(callee.region, " calls"), 0, number);
    std::tie(result, tag) = memory.take({places.derived(callee.region, "#", number), 0});
    memory.reads.back().call = Places::none;
    result &= 0x7FFF;
    tag.anchor = {};
  } else if (name == "srand") {
    const std::uint32_t number = ++call_counts_[callee.region];
    const RegionId seeded = places.derived(callee.region, "#", number);
    count(places.derived(seeded, " seed"), 0, argument_bits(0));
    count(places.derived(seeded, " before rand"), 0, call_counts_[places.named("rand()")] + 1);
  } else if (name == "setjmp") {
    return give_result(log_call(callee.region), true, false);
  } else {
    tag.anchor = world_->address_of(places.named(name == "_errno" ? "errno" : "_iob()"), build);
    result = tag.anchor.value + (name == "__acrt_iob_func" ? argument_bits(0) * file_size : 0);
  }
  machine_.set(eax, result);
  shadow[eax] = tag;
}

}  // namespace doppel::diff
