#include "emu/analysis/references.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "emu/decode/instruction.hpp"

namespace doppel::emu {

References::References(const Image& image) : image_(image) {
  const AddressRange whole = image.range();
  for (const Section& section : image.sections) {
    const std::span<const std::uint8_t> bytes =
        image.from(section.range.begin).first(section.range.size());
    for (std::uint32_t at = 0; at + 4 <= bytes.size(); at += section.executable ? 1 : 4) {
      Address target;
      std::memcpy(&target.value, &bytes[at], 4);
      const Address site = section.range.begin + at;
      if (whole.contains(target) &&
          (image.relocations.empty() || std::ranges::binary_search(image.relocations, site)))
        references_.push_back({target, site});
    }
  }
  for (const auto& [name, address] : image.exports) references_.push_back({address});
  // The linker's tables lie among the data, and only the header refers to them.
  for (const Import& import : image.imports)
    references_.push_back({import.slot, {}, Use{Use::Kind::read}});
  const Address directories = image.base + image.dword_at(image.base + 0x3C).value_or(0) + 120;
  for (std::uint32_t index = 0; index < 16; ++index) {
    references_.push_back({image.base + image.dword_at(directories + 8 * index).value_or(0),
                           {},
                           Use{Use::Kind::read}});
  }
  std::ranges::sort(references_, {}, &Reference::target);
}

std::span<References::Reference> References::between(Address begin, Address end) {
  return {std::ranges::lower_bound(references_, begin, {}, &Reference::target),
          std::ranges::lower_bound(references_, end, {}, &Reference::target)};
}

const References::Use& References::use_of(Reference& reference) const {
  if (reference.use) return *reference.use;
  reference.use.emplace();
  if (!image_.is_code(reference.site)) return *reference.use;

  // Decoding from a little earlier falls into step with the real instructions. If it does not, the
  // address counts as taken.
  const Address first = image_.section_at(reference.site)->range.begin;
  std::optional<Instruction> instruction;
  for (const std::uint32_t run_up : {40U, 23U, 70U}) {
    for (Address at = std::max(first, reference.site - run_up); at <= reference.site;
         at = instruction ? instruction->next() : at + 1) {
      instruction = decode(image_.from(at), at);
    }
    if (instruction &&
        std::ranges::contains(instruction->operands, reference.target.value, &Operand::value))
      break;
  }
  if (!instruction) return *reference.use;
  for (const Operand& operand : instruction->operands) {
    if (operand.kind != Operand::Kind::memory || operand.value != reference.target.value ||
        (!operand.read && !operand.written))
      continue;
    reference.use = {operand.written ? Use::Kind::write : Use::Kind::read,
                     operand.base || operand.index, operand.size};
    if (instruction->is(Op::mov) && instruction->operands[1].kind == Operand::Kind::immediate)
      reference.use->stored = instruction->operands[1].value;
  }
  return *reference.use;
}

/// Visual C++ up to 6 puts them among the variables. An array that is to be written has room to
/// spare.
bool References::is_literal(Address address) const {
  const std::span<const std::uint8_t> bytes = image_.from(address);
  const auto end = std::ranges::find_if(bytes, [](std::uint8_t byte) {
    return (byte < ' ' || byte > '~') && byte != '\n' && byte != '\r' && byte != '\t';
  });
  if (end - bytes.begin() < 4 || bytes.end() - end < 9 || *end != 0) return false;
  return std::any_of(end, end + 9, [](std::uint8_t byte) { return byte != 0; });
}

std::vector<bool> References::may_be_written(AddressRange range,
                                             const std::function<bool(Address)>& is_harmless) {
  const Section& section = *image_.section_at(range.begin);
  // Whether the bytes from a reference's target on can be written; nothing if it does not bear on
  // that.
  const auto opens = [&](Reference& reference) -> std::optional<bool> {
    const Use& use = use_of(reference);
    if (use.kind == Use::Kind::write && use.indexed) return true;
    if (use.kind != Use::Kind::taken) return {};
    if (is_literal(reference.target)) return false;
    // Where code and data share a section, most addresses that are taken are those of functions.
    if (section.executable && image_.dword_at(reference.target) != 0U) return false;
    return is_harmless(reference.site) ? std::nullopt : std::optional(true);
  };

  bool open = false;
  for (Reference& reference : between(section.range.begin, range.begin) | std::views::reverse) {
    if (const std::optional<bool> state = opens(reference)) {
      open = *state;
      break;
    }
  }
  std::vector<bool> written(range.size());
  for (Address byte = range.begin; byte < range.end; byte = byte + 1) {
    std::optional<bool> here;
    for (Reference& reference : between(byte, byte + 1)) here = std::max(here, opens(reference));
    written[byte - range.begin] = open = here.value_or(open);
  }
  // A loop may also count up to zero from the end of its array, and so fill what lies before.
  const auto is_array = [&](Reference& reference) {
    return use_of(reference).indexed || use_of(reference).kind == Use::Kind::taken;
  };
  const std::span<Reference> later = between(range.end, section.range.end + 1);
  const auto next = std::ranges::find_if(later, is_array);
  bool fills_back = next != later.end() && use_of(*next).kind == Use::Kind::write;
  for (Address byte = range.end; byte > range.begin;) {
    byte = byte - 1;
    fills_back &= image_.from(byte)[0] == 0;
    if (fills_back) written[byte - range.begin] = true;
    for (Reference& reference : between(byte, byte + 1)) fills_back &= !is_array(reference);
    for (Reference& reference : between(byte, byte + 1))
      fills_back |= use_of(reference).indexed && use_of(reference).kind == Use::Kind::write;
  }
  constexpr std::uint32_t widest_store = 16;
  for (Reference& reference : between(range.begin - widest_store, range.end)) {
    const Use& use = use_of(reference);
    for (std::uint32_t at = 0; use.kind == Use::Kind::write && at < use.size; ++at) {
      if (range.contains(reference.target + at))
        written[reference.target + at - range.begin] = true;
    }
  }
  return written;
}

bool References::any_to(AddressRange range, const std::function<bool(const Use&)>& counts) {
  return std::ranges::any_of(between(range.begin, range.end),
                             [&](Reference& reference) { return counts(use_of(reference)); });
}

Address References::next_start(Address from,
                               const std::function<bool(Address, const Use&)>& counts) {
  const Section* section = image_.section_at(from - 1);
  if (section == nullptr) return from;
  for (Reference& reference : between(from, section->range.end)) {
    if (counts(reference.target, use_of(reference))) return reference.target;
  }
  return section->range.end;
}

}  // namespace doppel::emu
