#include "emu/decode/jump_table.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

// Compilers spell a switch in many ways, so no pattern is matched. Each short path to the jump is
// run on sets of values instead: a range check makes the index a finite set, and the arithmetic
// and loads after it turn that into the set of targets.

namespace doppel::emu {
namespace {

constexpr std::uint32_t entry_limit = 4096;
constexpr std::size_t path_length = 20;
constexpr std::size_t path_limit = 32;

using Numbers = std::set<std::uint32_t>;
using Transform = std::function<std::optional<std::uint32_t>(std::uint32_t)>;

/// What no run can change: a function pointer in writable data is not a jump table.
std::optional<std::uint32_t> constant_at(const Image& image, Address address, std::uint32_t size) {
  const Section* section = image.section_at(address);
  if (section == nullptr || (section->writable && !section->executable) || size > 4 ||
      image.from(address).size() < size || image.import_at(address) != nullptr) {
    return {};
  }
  std::uint32_t number = 0;
  std::memcpy(&number, image.from(address).data(), size);
  return number;
}

/// Runs one path. Copies share a value, so that a check on one bounds them all.
class PathValues {
 public:
  using Id = std::size_t;

  explicit PathValues(const Image& image) : image_(image) {
    for (Id& id : registers_) id = add({});
  }

  void run(const Instruction& instruction, Address next) {
    if (instruction.flow == Flow::branch) bound(instruction, next == instruction.target);
    const std::optional<Id> result = result_of(instruction);
    if ((instruction.writes & flags_state) != 0 || instruction.flow == Flow::call) compared_ = {};
    if (instruction.is(Op::cmp, Op::sub)) {
      compared_ = {read(instruction.operands[0]), read(instruction.operands[1])};
    }
    pushed_ =
        instruction.op == Op::push ? std::optional(read(instruction.operands[0])) : std::nullopt;
    forget(instruction);
    if (!result) return;
    const Operand& target = instruction.operands[0];
    if (target.kind == Operand::Kind::memory) {
      slots_.emplace_back(&target, *result);
    } else if (target.kind == Operand::Kind::general_register && !target.high_byte) {
      registers_[static_cast<std::size_t>(target.reg)] = *result;
    }
  }

  Id read(const Operand& operand) {
    if (operand.kind == Operand::Kind::immediate) return add({.numbers = Numbers{operand.value}});
    if (operand.kind == Operand::Kind::general_register && !operand.high_byte)
      return of(operand.reg);
    if (operand.kind != Operand::Kind::memory) return add({});
    for (const auto& [slot, id] : slots_) {
      if (slot->same_as(operand)) return id;
    }
    const Id loaded = derive(address_of(operand), [this, size = operand.size](std::uint32_t at) {
      return constant_at(image_, Address{at}, size);
    });
    if (operand.size == 4 && !operand.base && operand.scale == 4)
      values_[loaded].table = operand.value;
    slots_.emplace_back(&operand, loaded);
    return loaded;
  }

  [[nodiscard]] std::optional<Numbers> numbers(Id id) const {
    const Value& value = values_[id];
    if (value.numbers || !value.step) return value.numbers;
    const std::optional<Numbers> inputs = numbers(value.source);
    if (!inputs) return {};
    Numbers results;
    for (const std::uint32_t input : *inputs) {
      const std::optional<std::uint32_t> result = value.step(input);
      if (!result) return {};
      results.insert(*result);
    }
    return results;
  }

  /// The start of the table that a value was loaded from, or null.
  [[nodiscard]] Address table(Id id) const { return Address{values_[id].table}; }

 private:
  struct Value {
    std::optional<Numbers> numbers;
    Id source = 0;
    Transform step;
    std::uint32_t table = 0;
  };

  Id add(Value value) {
    values_.push_back(std::move(value));
    return values_.size() - 1;
  }
  Id derive(Id source, Transform step) { return add({.source = source, .step = std::move(step)}); }
  [[nodiscard]] Id of(Register reg) const { return registers_[static_cast<std::size_t>(reg)]; }

  [[nodiscard]] std::optional<std::uint32_t> single(Id id) const {
    const std::optional<Numbers> all = numbers(id);
    return all && all->size() == 1 ? std::optional(*all->begin()) : std::nullopt;
  }

  Id address_of(const Operand& operand) {
    std::uint32_t offset = operand.value;
    if (operand.in_fs) return add({});
    if (!operand.base && !operand.index) return add({.numbers = Numbers{offset}});
    if (operand.base && operand.index) {
      const std::optional<std::uint32_t> base = single(of(*operand.base));
      if (!base) return add({});
      offset += *base;
    }
    const std::uint32_t scale = operand.index ? operand.scale : 1;
    return derive(of(operand.index ? *operand.index : *operand.base),
                  [=](std::uint32_t index) { return offset + index * scale; });
  }

  /// Widths are ignored: a compiler that checks or loads AL has made sure of the rest of EAX.
  std::optional<Id> result_of(const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    if (instruction.op == Op::pop) return pushed_;
    if (instruction.is(Op::mov, Op::movzx, Op::movsx)) return read(operands[1]);
    if (instruction.op == Op::lea) return address_of(operands[1]);
    if (!instruction.is(Op::add, Op::sub, Op::and_, Op::shl, Op::shr, Op::inc, Op::dec, Op::neg))
      return {};
    const std::optional<std::uint32_t> known = operands.size() == 1 ? 1 : single(read(operands[1]));
    if (!known) return {};
    const std::uint32_t right = *known;
    const Id left = read(operands[0]);
    if (instruction.op == Op::and_ && right < entry_limit && !numbers(left)) {
      Numbers masked;
      for (std::uint32_t number = 0; number <= right; ++number) masked.insert(number & right);
      return add({.numbers = masked});
    }
    return derive(left, [op = instruction.op, right](std::uint32_t number) {
      switch (op) {
        case Op::and_: return number & right;
        case Op::shl: return number << (right & 31);
        case Op::shr: return number >> (right & 31);
        case Op::neg: return 0 - number;
        case Op::add:
        case Op::inc: return number + right;
        default: return number - right;
      }
    });
  }

  void bound(const Instruction& branch, bool taken) {
    const std::optional<std::uint32_t> limit = compared_ ? single(compared_->second) : std::nullopt;
    if (!limit || *limit >= entry_limit) return;
    if (!branch.condition) return;
    const Condition held = taken ? *branch.condition : negated(*branch.condition);
    const bool inclusive = held == Condition::be;
    if (!inclusive && held != Condition::b) return;
    const std::optional<Numbers> before = numbers(compared_->first);
    Numbers allowed;
    for (std::uint32_t number = 0; number < *limit + (inclusive ? 1 : 0); ++number) {
      if (!before || before->contains(number)) allowed.insert(number);
    }
    values_[compared_->first].numbers = allowed;
  }

  void forget(const Instruction& instruction) {
    const bool calls = instruction.flow == Flow::call;
    const StateSet scratch =
        state_of(Register::eax) | state_of(Register::ecx) | state_of(Register::edx);
    const StateSet lost = instruction.writes | (calls ? scratch : 0);
    const auto is_lost = [&](std::optional<Register> reg) {
      return reg && (lost & state_of(*reg)) != 0;
    };
    std::erase_if(slots_, [&](const auto& entry) {
      const Operand& slot = *entry.first;
      const auto overwrites = [&](const Operand& store) {
        return store.kind == Operand::Kind::memory && store.written && store.base == slot.base &&
               (store.value - slot.value < slot.size || slot.value - store.value < store.size);
      };
      return calls || is_lost(slot.base) || is_lost(slot.index) ||
             std::ranges::any_of(instruction.operands, overwrites);
    });
    for (const Register reg : all_registers) {
      if (is_lost(reg)) registers_[static_cast<std::size_t>(reg)] = add({});
    }
  }

  const Image& image_;
  std::vector<Value> values_;
  std::array<Id, 8> registers_{};
  std::vector<std::pair<const Operand*, Id>> slots_;
  std::optional<std::pair<Id, Id>> compared_;
  std::optional<Id> pushed_;
};

/// Whether code near `jump` indexes a table that starts at `address`.
bool starts_table(const Image& image, Address jump, Address address) {
  constexpr std::uint32_t reach = 0x8000;
  const auto code = image.from(jump - std::min(jump - image.base, reach));
  for (std::size_t i = 0; i + 5 <= std::min<std::size_t>(code.size(), 2 * reach); ++i) {
    const bool scaled_by_four = (code[i] & 0xC7) == 0x85;
    if (scaled_by_four && std::memcmp(&code[i + 1], &address.value, 4) == 0) return true;
  }
  return false;
}

/// With no range check, a table lasts until another starts or its entries stop pointing at code.
/// Assembly code sometimes overlaps an entry 0 that it never uses with the code before it.
Numbers whole_table(const Image& image, Address jump, Address table) {
  Numbers targets;
  for (std::uint32_t i = 0; i < entry_limit; ++i) {
    const std::optional<std::uint32_t> entry = constant_at(image, table + 4 * i, 4);
    const bool sound = entry && image.is_code(Address{*entry});
    if (i > 0 && (!sound || starts_table(image, jump, table + 4 * i))) break;
    if (sound) targets.insert(*entry);
  }
  return targets;
}

}  // namespace

std::set<Address> table_targets(const Image& image, const ControlFlow& flow,
                                const Predecessors& predecessors, const Instruction& jump) {
  if (jump.operands.size() != 1) return {};
  Numbers found;
  Address unbounded;
  std::size_t paths = 1;
  // Each path runs backwards from the jump. It grows only until it decides the targets.
  std::vector<std::vector<const Instruction*>> open{{&jump}};
  while (!open.empty()) {
    const std::vector<const Instruction*> path = std::move(open.back());
    open.pop_back();
    PathValues values(image);
    for (std::size_t i = path.size() - 1; i > 0; --i) values.run(*path[i], path[i - 1]->address);
    const PathValues::Id target = values.read(jump.operands[0]);
    if (std::optional<Numbers> numbers = values.numbers(target)) {
      found.merge(*numbers);
      continue;
    }
    const auto before = predecessors.find(path.back()->address);
    if (before == predecessors.end() || path.size() == path_length ||
        paths + before->second.size() - 1 > path_limit) {
      unbounded = values.table(target);
      if (!unbounded) return {};
      continue;
    }
    paths += before->second.size() - 1;
    for (const Address address : before->second) {
      open.emplace_back(path).push_back(&flow.instructions.at(address));
    }
  }
  if (unbounded) {
    Numbers entries = whole_table(image, jump.address, unbounded);
    if (entries.empty()) return {};
    found.merge(entries);
  }
  std::set<Address> targets;
  for (const std::uint32_t number : found) {
    if (image.is_code(Address{number})) targets.emplace(number);
  }
  return targets;
}

}  // namespace doppel::emu
