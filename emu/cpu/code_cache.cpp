#include "emu/cpu/code_cache.hpp"

#include <algorithm>
#include <set>
#include <string_view>

namespace doppel::emu {
namespace {

constexpr std::uint8_t ret = 0xC3;
constexpr std::uint8_t nop = 0x90;
constexpr std::uint32_t longest_instruction = 15;
constexpr std::uint32_t general_protection = 13;

// Intel and AMD approximate reciprocals differently, so no result is "the hardware's".
bool varies_between_machines(const Instruction& instruction) {
  static const std::set<std::string_view> mnemonics{"rcpss",  "rcpps",   "rsqrtss",  "rsqrtps",
                                                    "pfrcp",  "pfrsqrt", "rdtsc",    "rdtscp",
                                                    "rdrand", "rdseed",  "sysenter", "syscall"};
  return mnemonics.contains(instruction.mnemonic);
}

bool changes_a_mode(const Instruction& instruction) {
  static const std::set<std::string_view> mnemonics{
      "popf", "popfd", "iretd", "retf", "lcall", "ljmp", "lds", "les", "lfs", "lgs", "lss"};
  static const std::set<std::string_view> segments{"ds", "es", "fs", "gs", "ss"};
  return mnemonics.contains(instruction.mnemonic) ||
         (!instruction.operands.empty() && instruction.mnemonic != "push" &&
          segments.contains(instruction.operands[0].text));
}

}  // namespace

CodeCache::CodeCache(const Memory& memory, const Arena& arena, const Engine& engine)
    : memory_(memory), arena_(arena), engine_(engine) {
  add_site({.kind = Stop::Kind::returned, .at = arena.return_thunk()});
}

void CodeCache::load_page(Address page) {
  if (!loaded_pages_.insert(page.value).second) return;
  if (arena_.thunks().contains(page)) {
    std::memset(engine_.code(page), 0xCC, page_size);
  } else {
    std::memcpy(engine_.code(page), memory_.at(page), page_size);
  }
  for (const std::unique_ptr<Site>& site : sites_) {
    if (page_of(site->stop.at) == page) patch(*site);
  }
}

void CodeCache::patch(const Site& site) {
  std::uint8_t* code = engine_.code(site.stop.at);
  if (site.stop.kind == Stop::Kind::returned) {
    // cmp eax, ecx; jmp [mailbox]. The compare puts garbage in the flags.
    constexpr std::array<std::uint8_t, 4> opcodes{0x39, 0xC8, 0xFF, 0x25};
    const Address target = mailbox();
    std::memcpy(std::ranges::copy(opcodes, code).out, &target, sizeof target);
  } else if (site.repair.apply == nullptr) {
    *code = ret;
  } else if (site.repair.replaces) {
    std::memset(code, nop, instruction_at(site.stop.at)->size);
  }
}

Site& CodeCache::add_site(const Stop& stop, X87Repair repair) {
  Site*& site = sites_by_address_[stop.at.value];
  if (site == nullptr) {
    sites_.push_back(
        std::make_unique<Site>(Site{.index = static_cast<std::uint16_t>(sites_.size())}));
    site = sites_.back().get();
  }
  site->stop = stop;
  site->repair = repair;
  if (loaded_pages_.contains(page_of(stop.at).value)) patch(*site);
  return *site;
}

Site* CodeCache::site_at(Address address) {
  const auto found = sites_by_address_.find(address.value);
  return found == sites_by_address_.end() ? nullptr : found->second;
}

void CodeCache::replace(Address address, std::span<const std::uint8_t> bytes, bool on_top) {
  std::vector<AddressRange> changing;
  if (!on_top) changing.swap(replaced_);
  replaced_.push_back({address, address + static_cast<std::uint32_t>(bytes.size())});
  changing.push_back(replaced_.back());
  // Sites that `inspect` found in the changed bytes are found again, if they are still there.
  for (const AddressRange range : changing) {
    if (range.size() == 0) continue;
    load_page(page_of(range.begin));
    load_page(page_of(range.end - 1));
    std::memcpy(engine_.code(range.begin), memory_.at(range.begin), range.size());
    for (Address at = range.begin; at < range.end; at = at + 1) {
      instructions_.erase(at.value);
      if (Site* site = site_at(at)) {
        site->repair = {.apply = [](const Engine&) {}};
        sites_by_address_.erase(at.value);
      }
    }
  }
  std::ranges::copy(bytes, engine_.code(address));
  inspected_.clear();
}

const Instruction* CodeCache::instruction_at(Address address) {
  const auto [entry, added] = instructions_.try_emplace(address.value);
  if (added) {
    const auto holds = [address](AddressRange range) { return range.contains(address); };
    const std::uint8_t* bytes =
        std::ranges::any_of(replaced_, holds) ? engine_.code(address) : memory_.at(address);
    entry->second = decode({bytes, longest_instruction}, address);
  }
  return entry->second ? &*entry->second : nullptr;
}

CodeCache::Inspection CodeCache::inspect(AddressRange block) {
  std::vector<Site*> unhooked;
  std::vector<const Instruction*> selections;
  if (arena_.thunks().contains(block.begin) || inspected_.contains(block.begin)) return {};
  inspected_[block.begin] = block.end;
  for (Address address = block.begin; address < block.end;) {
    Site* site = site_at(address);
    if (site != nullptr && site->repair.apply == nullptr) {
      if (address != block.begin && !site->hooked) unhooked.push_back(site);
      break;
    }
    const Instruction* instruction = instruction_at(address);
    if (instruction == nullptr) break;
    uses_fpu |= instruction->uses_fpu;
    sets_float_modes |= instruction->is(Op::fldcw, Op::fninit, Op::fldenv, Op::fnstenv, Op::frstor,
                                        Op::fnsave, Op::ldmxcsr, Op::unknown);
    sets_direction |= instruction->op == Op::std;
    if (instruction->selects()) selections.push_back(instruction);
    changes_modes |= changes_a_mode(*instruction);
    if (instruction->privileged || instruction->mnemonic == "hlt") {
      unhooked.push_back(
          &add_site({.kind = Stop::Kind::exception, .tag = general_protection, .at = address}));
    } else if (varies_between_machines(*instruction)) {
      unhooked.push_back(&add_site({.kind = Stop::Kind::unsupported, .at = address}));
    } else if (const X87Repair repair = repair_for(*instruction);
               site == nullptr && repair.apply != nullptr) {
      unhooked.push_back(&add_site({.kind = Stop::Kind::intercepted, .at = address}, repair));
    }
    address = instruction->next();
  }
  return {unhooked, selections};
}

std::optional<Address> CodeCache::overwritten() const {
  std::vector<std::uint8_t> changes;
  for (const auto& [begin, end] : inspected_) {
    memory_.log_changes({begin, end}, changes);
    if (!changes.empty()) return begin;
  }
  return {};
}

}  // namespace doppel::emu
