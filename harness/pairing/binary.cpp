#include "harness/pairing/binary.hpp"

#include <algorithm>
#include <ranges>

#include "emu/decode/final_calls.hpp"
#include "emu/image/known_functions.hpp"
#include "emu/support/format.hpp"

namespace doppel::diff {
namespace {

using Use = emu::References::Use;

constexpr std::uint8_t near_jump = 0xE9;
constexpr std::uint32_t near_size = 5;

/// Whether nothing but filler lies between `address` and the next function.
bool is_end_of_function(const emu::Image& image, Address address) {
  for (Address at = address; at - address < 32;) {
    if (image.names_every_object ? image.names.contains(at) : at == address + 2) return true;
    const std::span<const std::uint8_t> bytes = image.from(at);
    // Few bytes can start filler, and decoding is slow.
    if (bytes.empty() ||
        !std::ranges::contains(std::array{0x0F, 0x2E, 0x66, 0x8D, 0x90, 0xCC}, bytes[0]))
      return false;
    const std::optional<emu::Instruction> next = emu::decode(bytes, at);
    if (!next || !(next->is(emu::Op::int3, emu::Op::ud2) ||
                   (image.names_every_object && next->is_padding())))
      return false;
    at = next->next();
  }
  return false;
}

/// A compiler only ends a function with a call if it knows that the callee does not return.
emu::Image with_final_callees(emu::Image image) {
  for (const auto& [callee, sites] : emu::direct_calls(image)) {
    const auto ends = std::ranges::count_if(
        sites, [&](Address site) { return is_end_of_function(image, site + near_size); });
    if (ends == 0 || !image.is_code(callee)) continue;
    const bool returns = std::ranges::any_of(
        emu::follow(image, callee).instructions | std::views::values,
        [](const emu::Instruction& instruction) { return instruction.flow == emu::Flow::ret; });
    const emu::Import* import =
        emu::import_reached(image, {.flow = emu::Flow::call, .target = callee});
    if (returns || (import != nullptr && emu::find_known_function(*import) != nullptr)) continue;
    image.final_callees.insert(callee);
    if (import != nullptr) image.final_callees.insert(import->slot);
  }
  return image;
}

}  // namespace

Binary::Binary(emu::Image loaded)
    : image(with_final_callees(std::move(loaded))), callers_(emu::direct_calls(image)) {
  for (const emu::Symbol& symbol : image.symbol_rows) starts_.insert(symbol.address);
  for (const auto& [name, address] : image.exports) starts_.insert(address);
  relocated_.resize(image.relocations.empty() ? 0 : image.bytes.size());
  for (const Address place : image.relocations) {
    if (image.range().contains(place)) relocated_[place - image.base] = true;
  }
}

bool Binary::holds_address(Address place, Address value) const {
  if (relocated_.empty())
    return image.range().contains(value) && image.section_at(value) != nullptr;
  return image.range().contains(place) && relocated_[place - image.base];
}

bool Binary::holds_address(const emu::Instruction& instruction, Address value) const {
  if (value.value < 0x10000) return false;
  if (relocated_.empty()) return holds_address(instruction.address, value);
  for (Address at = instruction.address + 1; at + 4 <= instruction.next(); at = at + 1) {
    if (holds_address(at, value) && image.dword_at(at) == value.value) return true;
  }
  return false;
}

AddressRange Binary::symbol_around(Address address) const {
  const emu::Section* section = image.section_at(address);
  if (section == nullptr) return {address, address};
  AddressRange range = section->range;
  const auto next = starts_.upper_bound(address);
  if (next != starts_.end()) range.end = std::min(range.end, *next);
  if (next != starts_.begin()) range.begin = std::max(range.begin, *std::prev(next));
  return range;
}

Address Binary::next_start(Address address) {
  return std::min(symbol_around(address).end,
                  references.next_start(address + 1, [](Address, const Use&) { return true; }));
}

Address Binary::next_array(Address address) {
  const Address end = symbol_around(address).end;
  return std::min(end, references.next_start(address + 1, [end](Address target, const Use& use) {
    return target >= end || use.indexed || use.kind == Use::Kind::taken;
  }));
}

std::string Binary::describe(Address address) const {
  const Address start = image.names_every_object ? symbol_around(address).begin : address;
  const auto name = image.names.find(start);
  if (name == image.names.end()) return format_as(address);
  return address == start ? name->second : fmt::format("{}+0x{:X}", name->second, address - start);
}

bool Binary::is_writable(Address address) const {
  const emu::Section* section = image.section_at(address);
  return section != nullptr && section->writable;
}

bool Binary::is_variable(Address address) {
  if (!is_writable(address)) return false;
  const auto [known, added] = variables_.try_emplace(address);
  if (!added) return known->second;
  const AddressRange symbol = symbol_around(address);
  if (image.names_every_object && image.names.contains(symbol.begin)) {
    return known->second = references.any_to(
               symbol, [](const Use& use) { return use.kind != Use::Kind::read; });
  }
  return known->second =
             references.may_be_written({address, address + 1}, [](Address) { return false; })[0];
}

Address Binary::function_before(Address site) const {
  const auto named = image.names.upper_bound(site);
  Address start = named == image.names.begin() ? Address{} : std::prev(named)->first;
  if (image.names_every_object) return start;
  // Bytes that only look like a call lead into the middle of a function, and a real one does not.
  for (auto called = callers_.upper_bound(site);
       called != callers_.begin() && (--called)->first > start;) {
    const std::uint8_t before = image.from(called->first - 1)[0];
    if (called->second.size() > 1 || called->first.value % 16 == 0 || before == 0xC3 ||
        before == 0xCC || before == 0x90)
      return called->first;
  }
  return start;
}

Address Binary::skip_thunks(Address address) const {
  const auto is_jump = [this](Address at) {
    return image.is_code(at) && image.from(at).size() >= near_size &&
           image.from(at)[0] == near_jump;
  };
  if (!is_jump(address) || !(is_jump(address + near_size) || is_jump(address - near_size)))
    return address;
  const Address target = address + near_size + *image.dword_at(address + 1);
  // A function that is only a tail call can lie beside another such.
  const bool is_a_function = image.names_every_object && image.names.contains(address);
  return image.is_code(target) && !is_a_function ? target : address;
}

std::span<const Address> Binary::callers_of(Address function) const {
  const auto found = callers_.find(function);
  return found == callers_.end() ? std::span<const Address>{} : found->second;
}

bool Binary::never_returns(Address function) {
  const auto [known, added] = final_.try_emplace(function);
  if (added)
    known->second = emu::FinalCalls(image).is_final({.flow = emu::Flow::call, .target = function});
  return known->second;
}

bool Binary::is_result_dropped(Address function, int depth) {
  constexpr int deepest = 3;
  if (const auto known = dropped_.find(function); known != dropped_.end()) return known->second;
  const emu::CallerUse use = emu::use_by_callers(image, callers_of(function));
  const bool is_read = (use.read & emu::state_of(Register::eax)) != 0;
  const bool is_dropped =
      !is_read &&
      (use.ignoring > 0 ||
       (depth < deepest &&
        std::ranges::any_of(
            callers_of(function),
            [&](Address site) { return is_result_dropped(function_before(site), depth + 1); })));
  if (depth == 0) dropped_[function] = is_dropped;
  return is_dropped;
}

bool Binary::writes_memory(Address function) {
  // A recursive call finds `true`, which is the safe answer.
  const auto [known, added] = writers_.try_emplace(function, true);
  if (!added) return known->second;
  const auto is_store = [](const emu::Operand& operand) {
    return operand.kind == emu::Operand::Kind::memory && operand.written &&
           operand.base != Register::esp;
  };
  const emu::ControlFlow& flow = usage.flow_of(function);
  const bool has_frame = std::ranges::any_of(
      flow.instructions | std::views::values, [](const emu::Instruction& instruction) {
        return instruction.is(emu::Op::mov) && instruction.operands[0].is_register(Register::ebp) &&
               instruction.operands[1].is_register(Register::esp);
      });
  for (const auto& [address, instruction] : flow.instructions) {
    const auto store = std::ranges::find_if(instruction.operands, is_store);
    if (store != instruction.operands.end() && !(has_frame && store->base == Register::ebp))
      return true;
    if (instruction.flow == emu::Flow::jump && !instruction.target &&
        !flow.directions.contains(address))
      return true;
    if (instruction.flow == emu::Flow::call && !flow.final_calls.contains(address) &&
        (!instruction.target || writes_memory(*instruction.target)))
      return true;
  }
  return known->second = false;
}

}  // namespace doppel::diff
