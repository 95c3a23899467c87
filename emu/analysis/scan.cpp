#include "emu/analysis/scan.hpp"

#include <algorithm>
#include <array>

#include "emu/analysis/image_text.hpp"
#include "emu/support/format.hpp"

namespace doppel::emu {
namespace {

class Scanner {
 public:
  Scanner(const Image& image, Scan& scan) : image_(image), scan_(scan) {
    for (const auto& [address, instruction] : scan.flow.instructions) {
      for (const Address next : scan.flow.successors(instruction))
        before_.emplace(next, &instruction);
    }
  }

  void list_facts(AddressRange window) {
    for (const auto& [address, instruction] : scan_.flow.instructions) {
      site_ = address;
      list_transfer(instruction);
      list_exits(instruction, window);
      if (instruction.target || instruction.is_padding()) continue;
      for (const Operand& operand : instruction.operands) list_data(instruction, operand);
    }
    if (scan_.flow.instructions.empty()) {
      site_ = scan_.entry;
      add(Fact::Kind::unknown, scan_.entry,
          "no code: filler, or bytes that are not an instruction");
    }
  }

  void list_gaps(AddressRange window) {
    Address at = window.begin;
    for (const auto& [address, instruction] : scan_.flow.instructions) {
      list_gap({at, std::max(at, address)});
      at = std::max(at, instruction.next());
    }
    list_gap({at, std::max(at, window.end)});
    std::ranges::stable_sort(scan_.facts, {}, &Fact::site);
  }

 private:
  Fact& add(Fact::Kind kind, Address target, std::string text) {
    return scan_.facts.emplace_back(
        Fact{.kind = kind, .site = site_, .target = target, .text = std::move(text)});
  }

  /// What a register holds at `user`, if every path there loads it with a constant or an import.
  std::optional<std::set<Address>> loaded_targets(const Instruction& user, Register reg) const {
    const bool scratch = reg == Register::eax || reg == Register::ecx || reg == Register::edx;
    std::set<Address> targets;
    std::set<Address> seen;
    for (std::vector open{user.address}; !open.empty();) {
      const Address address = open.back();
      open.pop_back();
      const auto [first, last] = before_.equal_range(address);
      if (address == scan_.entry || first == last) return {};
      for (auto edge = first; edge != last; ++edge) {
        const Instruction& earlier = *edge->second;
        if (earlier.flow == Flow::call && scratch) return {};
        if ((earlier.writes & state_of(reg)) == 0) {
          if (seen.insert(earlier.address).second) open.push_back(earlier.address);
          continue;
        }
        if (earlier.op != Op::mov) return {};
        const Operand& source = earlier.operands[1];
        const Address value{source.value};
        const bool slot = source.is_absolute() && image_.import_at(value) != nullptr;
        if (!slot && (source.kind != Operand::Kind::immediate || !image_.is_code(value))) return {};
        targets.insert(value);
      }
    }
    return targets;
  }

  void list_transfer(const Instruction& instruction) {
    const bool calls = instruction.flow == Flow::call;
    const Import* import = import_reached(image_, instruction);
    if (import != nullptr && (calls || !instruction.target)) {
      add(Fact::Kind::import, import->slot, import->label());
    } else if (calls && instruction.target) {
      add(Fact::Kind::call, *instruction.target, image_.describe(*instruction.target));
    } else if (calls || scan_.flow.unresolved.contains(site_)) {
      const Operand& operand = instruction.operands.front();
      const auto targets = operand.kind == Operand::Kind::general_register
                               ? loaded_targets(instruction, operand.reg)
                               : std::nullopt;
      if (!targets) add(Fact::Kind::unknown, {}, instruction.text);
      for (const Address target : targets.value_or(std::set<Address>{})) {
        import = image_.import_at(target);
        add(import != nullptr ? Fact::Kind::import : Fact::Kind::call, target,
            import != nullptr ? import->label() : image_.describe(target));
      }
    }
  }

  void list_exits(const Instruction& instruction, AddressRange window) {
    const std::vector<Address> successors = scan_.flow.successors(instruction);
    if (successors.empty() && !scan_.flow.unresolved.contains(site_)) {
      add(Fact::Kind::exit, {},
          instruction.text + (instruction.flow == Flow::call ? " (does not return)" : ""));
    }
    for (const Address next : successors) {
      if (scan_.flow.instructions.contains(next)) continue;
      const bool runs_on = next == instruction.next();
      if (!window.contains(next)) {
        add(Fact::Kind::exit, next,
            fmt::format("{} to {}", runs_on ? "runs on" : instruction.mnemonic,
                        image_.describe(next)));
      } else if (runs_on && image_.is_code(next) && image_.from(next).front() == 0xCC) {
        add(Fact::Kind::exit, {}, "runs into int3");
      } else {
        add(Fact::Kind::unknown, next, fmt::format("goes to {}, where there is no code", next));
      }
    }
  }

  void list_data(const Instruction& instruction, const Operand& operand) {
    const Address target{operand.value};
    const bool memory = operand.kind == Operand::Kind::memory;
    if ((!memory && operand.kind != Operand::Kind::immediate) || operand.in_fs ||
        image_.section_at(target) == nullptr) {
      return;
    }
    const bool accessed = memory && (operand.read || operand.written);
    if (const Import* import = image_.import_at(target); import != nullptr && !operand.written) {
      if (instruction.flow == Flow::next) add(Fact::Kind::import, target, import->label());
      return;
    }
    const bool indexed = operand.base || operand.index;
    for (const Fact::Kind kind : {Fact::Kind::read, Fact::Kind::write}) {
      if (!memory || !(kind == Fact::Kind::read ? operand.read : operand.written)) continue;
      Fact& fact = add(kind, target, image_.describe(target));
      fact.size = operand.size;
      fact.indexed = indexed;
    }
    // Code copies a string a word at a time, but a number that spells one is no longer than a read.
    const std::optional<std::string> text = string_at(image_, target);
    const bool pointer =
        text && text->size() < 4 && string_at(image_, Address{image_.dword_at(target).value_or(0)});
    if (text && !pointer && (!accessed || indexed || text->size() > operand.size)) {
      add(Fact::Kind::string, target, *text);
      return;
    }
    if (!accessed) add(Fact::Kind::address, target, image_.describe(target));
    if (!accessed || (operand.read && operand.size == 4))
      list_pointed_strings(target, indexed || !accessed);
  }

  void list_pointed_strings(Address table, bool array) {
    for (std::uint32_t i = 0; i < (array ? 1024U : 1U); ++i) {
      const Address target{image_.dword_at(table + 4 * i).value_or(0)};
      const std::optional<std::string> text = string_at(image_, target);
      if (!text) return;
      add(Fact::Kind::string, target, *text).indexed = array;
    }
  }

  void list_gap(AddressRange gap) {
    for (const Fact& fact : scan_.facts) {
      if (fact.kind == Fact::Kind::read && fact.indexed && gap.contains(fact.target) &&
          is_table(fact, gap))
        return;
    }
    while (gap.size() != 0) {
      const auto filler = decode(image_.from(gap.begin).first(gap.size()), gap.begin);
      const bool zero = image_.from(gap.begin).front() == 0;
      if (!zero && (!filler || (!filler->is_padding() && filler->op != Op::int3))) break;
      gap.begin = zero ? gap.begin + 1 : filler->next();
    }
    if (gap.size() == 0) return;
    site_ = gap.begin;
    add(Fact::Kind::unknown, {},
        fmt::format("{} bytes up to {} that control does not reach", gap.size(), gap.end));
  }

  /// Whether a gap holds only a switch's tables: addresses of its cases, then small indexes.
  [[nodiscard]] bool is_table(const Fact& read, AddressRange gap) const {
    if (read.target - gap.begin >= 4) return false;
    Address at = read.target;
    while (gap.contains(at) && image_.is_code(Address{image_.dword_at(at).value_or(0)}))
      at = at + 4;
    const std::uint32_t cases = (at - read.target) / 4;
    while (gap.contains(at) && image_.from(at).front() < cases) at = at + 1;
    while (gap.contains(at) && (image_.from(at).front() == 0xCC || image_.from(at).front() == 0x90))
      at = at + 1;
    return !gap.contains(at);
  }

  const Image& image_;
  Scan& scan_;
  std::multimap<Address, const Instruction*> before_;
  Address site_;
};

}  // namespace

std::string_view name_of(Fact::Kind kind) {
  constexpr std::array names{"call",    "import", "read", "write",
                             "address", "string", "exit", "unknown"};
  return names[static_cast<std::size_t>(kind)];
}

Scan scan(const Image& image, Address function) {
  image.require_code(function);
  Scan result{.entry = function, .flow = follow(image, function)};
  Scanner(image, result).list_facts(image.range());
  return result;
}

Scan scan(const Image& image, AddressRange window) {
  if (window.end <= window.begin) {
    fail("the window {}..{} is empty; its end is the first address after it", window.begin,
         window.end);
  }
  image.require_code(window.begin);
  image.require_code(window.end - 1);
  Scan result{.entry = window.begin};
  for (std::vector open{window.begin}; !open.empty();) {
    const Address entry = open.back();
    open.pop_back();
    if (result.flow.instructions.contains(entry)) continue;
    ControlFlow part = follow_within(image, entry, window);
    for (const auto& [address, instruction] : part.instructions) {
      if (instruction.flow == Flow::call && instruction.target &&
          window.contains(*instruction.target)) {
        open.push_back(*instruction.target);
      }
    }
    result.flow.instructions.merge(part.instructions);
    result.flow.directions.merge(part.directions);
    result.flow.unresolved.merge(part.unresolved);
    result.flow.final_calls.merge(part.final_calls);
  }
  Scanner scanner(image, result);
  scanner.list_facts(window);
  scanner.list_gaps(window);
  return result;
}

}  // namespace doppel::emu
