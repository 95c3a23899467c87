#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "emu/cpu/engine.hpp"
#include "emu/cpu/host_fpu.hpp"
#include "emu/cpu/stop.hpp"

namespace doppel::emu {

/// An instruction at which the host steps in.
struct Site {
  Stop stop;
  X87Repair repair;  ///< If it has one, the machine applies it and goes on.
  std::uint16_t index = 0;
  bool hooked = false;  ///< It can be reached inside a block, so it has a hook of its own.
};

/// The code that an engine runs: a copy of the guest's, in which each site is patched, and every
/// block is read once before it runs to find instructions that cannot be left to Unicorn.
class CodeCache {
 public:
  CodeCache(const Memory& memory, const Arena& arena, const Engine& engine);

  /// The word that the return thunk jumps through.
  [[nodiscard]] Address mailbox() const { return arena_.cpu_page().begin + 0x100; }

  void load_page(Address page);
  /// The machine stops at a site with a `ret` next, by which the host sends it anywhere.
  Site& add_site(const Stop& stop, X87Repair repair = {});
  [[nodiscard]] Site* site_at(Address address);
  [[nodiscard]] Site& site(std::uint16_t index) { return *sites_[index]; }
  void replace(Address address, std::span<const std::uint8_t> bytes, bool on_top);

  /// What in a block needs a hook. Once it has one, the block has to be translated again.
  struct Inspection {
    std::vector<Site*> unhooked;
    std::vector<const Instruction*> selections;
  };
  /// Reads a block that is about to run, unless it has been read before.
  Inspection inspect(AddressRange block);
  /// Null for bytes that are no instruction.
  const Instruction* instruction_at(Address address);
  /// Code that has run and that the guest has since overwritten.
  [[nodiscard]] std::optional<Address> overwritten() const;

  bool uses_fpu = false;
  bool sets_float_modes = false;
  bool sets_direction = false;
  /// Some code can leave a segment register, or flags of its own choice, changed.
  bool changes_modes = false;

 private:
  void patch(const Site& site);

  const Memory& memory_;
  Arena arena_;
  const Engine& engine_;
  std::unordered_set<std::uint32_t> loaded_pages_;
  std::vector<std::unique_ptr<Site>> sites_;
  std::unordered_map<std::uint32_t, Site*> sites_by_address_;
  std::map<Address, Address> inspected_;  ///< Each block's start and end.
  std::unordered_map<std::uint32_t, std::optional<Instruction>> instructions_;
  std::vector<AddressRange> replaced_;
};

}  // namespace doppel::emu
