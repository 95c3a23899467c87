#include "emu/cpu/code_copy.hpp"

#include <algorithm>
#include <ranges>

namespace doppel::emu {
namespace {

constexpr std::uint8_t int3 = 0xCC;

template <class Sorted>
auto entries_in(Sorted& sorted, AddressRange range) {
  return std::ranges::subrange(sorted.lower_bound(range.begin), sorted.lower_bound(range.end));
}

/// Whether these bytes, which follow a `lock` prefix, test a bit of a register. Unicorn aborts the
/// process as it translates that, which is before any hook could refuse it.
bool aborts_when_locked(std::span<const std::uint8_t> bytes) {
  constexpr std::array<std::uint8_t, 5> bit_tests{0xA3, 0xAB, 0xB3, 0xBA, 0xBB};
  bytes = bytes.subspan(prefixes_of(bytes).size());
  return bytes.size() >= 3 && bytes[0] == 0x0F && std::ranges::contains(bit_tests, bytes[1]) &&
         bytes[2] >= 0xC0;
}

}  // namespace

void CodeCopy::load_page(Address page) {
  if (loaded_pages_.insert(page).second) refresh({page, page + page_size});
}

void CodeCopy::refresh(AddressRange range) {
  std::uint8_t* const copy = engine_.code(range.begin);
  if (arena_.thunks().contains(range.begin)) {
    std::memset(copy, int3, range.size());
  } else {
    std::memcpy(copy, memory_.at(range.begin), range.size());
  }
  for (const auto& [at, byte] : entries_in(replacements_, range)) *engine_.code(at) = byte;
  hidden_.erase(hidden_.lower_bound(range.begin), hidden_.lower_bound(range.end));
  for (std::uint32_t offset = 0; offset < range.size(); ++offset) {
    if (copy[offset] != lock_prefix || !aborts_when_locked(bytes_at(range.begin + offset)))
      continue;
    copy[offset] = int3;
    hidden_.insert(range.begin + offset);
  }
  for (const auto& [at, byte] : entries_in(patches_, range)) *engine_.code(at) = byte;
}

bool CodeCopy::reveal(const Instruction& instruction) {
  const auto inside = entries_in(hidden_, {instruction.address, instruction.next()});
  if (inside.empty()) return false;
  for (const Address at : inside) {
    if (!patches_.contains(at)) *engine_.code(at) = lock_prefix;
  }
  hidden_.erase(inside.begin(), inside.end());
  return true;
}

void CodeCopy::replace(Address address, std::span<const std::uint8_t> bytes, bool on_top) {
  std::set<Address> changed;
  if (!on_top) {
    for (const auto& [at, byte] : std::exchange(replacements_, {})) changed.insert(at);
  }
  for (std::uint32_t offset = 0; offset < bytes.size(); ++offset) {
    replacements_[address + offset] = bytes[offset];
    changed.insert(address + offset);
  }
  std::set<Address> pages;
  for (const Address at : changed) {
    instructions_.erase(at.value);
    recent_[at.value % recent_.size()] = nullptr;
    pages.insert(page_of(at));
  }
  for (const Address page : pages) {
    if (loaded_pages_.contains(page)) refresh({page, page + page_size});
  }
}

void CodeCopy::patch(Address address, std::span<const std::uint8_t> bytes) {
  for (std::uint32_t offset = 0; offset < bytes.size(); ++offset) {
    const Address at = address + offset;
    patches_[at] = bytes[offset];
    if (loaded_pages_.contains(page_of(at))) *engine_.code(at) = bytes[offset];
  }
}

void CodeCopy::unpatch(AddressRange range) {
  patches_.erase(patches_.lower_bound(range.begin), patches_.lower_bound(range.end));
  refresh(range);
}

std::array<std::uint8_t, longest_instruction> CodeCopy::bytes_at(Address address) const {
  auto bytes = memory_.read<std::array<std::uint8_t, longest_instruction>>(address);
  for (const auto& [at, byte] :
       entries_in(replacements_, {address, address + longest_instruction})) {
    bytes[at - address] = byte;
  }
  return bytes;
}

const Instruction* CodeCopy::look_up(Address address) {
  if ((memory_.rights(address) & Memory::executable) == 0) return nullptr;
  const auto [entry, added] = instructions_.try_emplace(address.value);
  if (added) entry->second = decode(bytes_at(address), address);
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace doppel::emu
