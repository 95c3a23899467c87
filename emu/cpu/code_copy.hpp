#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "emu/cpu/engine.hpp"

namespace doppel::emu {

/// The bytes that an engine fetches: the guest's code, or what has replaced it, under the patches
/// that make the engine stop or skip. The guest's own reads see none of these changes.
class CodeCopy {
 public:
  CodeCopy(const Memory& memory, const Arena& arena, const Engine& engine)
      : memory_(memory), arena_(arena), engine_(engine) {}

  /// Called before the engine first fetches from a page.
  void load_page(Address page);
  [[nodiscard]] bool has_loaded(Address page) const { return loaded_pages_.contains(page); }
  /// Puts `bytes` in place of the guest's code, and undoes earlier replacements unless `on_top`.
  void replace(Address address, std::span<const std::uint8_t> bytes, bool on_top);
  void patch(Address address, std::span<const std::uint8_t> bytes);
  void unpatch(AddressRange range);

  /// As it is without patches. Null for bytes that are no instruction, or are not in code.
  const Instruction* instruction_at(Address address) {
    const Instruction*& recent = recent_[address.value % recent_.size()];
    return recent != nullptr && recent->address == address ? recent : recent = look_up(address);
  }
  /// Bytes on which Unicorn would abort are hidden from it. This shows it those that turn out to be
  /// part of a harmless instruction, and returns whether there were any.
  bool reveal(const Instruction& instruction);

 private:
  [[nodiscard]] std::array<std::uint8_t, longest_instruction> bytes_at(Address address) const;
  const Instruction* look_up(Address address);
  void refresh(AddressRange range);

  const Memory& memory_;
  Arena arena_;
  const Engine& engine_;
  std::set<Address> loaded_pages_;
  std::map<Address, std::uint8_t> replacements_;
  std::map<Address, std::uint8_t> patches_;
  std::set<Address> hidden_;
  /// A traced run asks at every step.
  std::vector<const Instruction*> recent_ = std::vector<const Instruction*>(0x1000);
  std::unordered_map<std::uint32_t, std::optional<Instruction>> instructions_;
};

}  // namespace doppel::emu
