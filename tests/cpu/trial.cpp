#include "tests/cpu/trial.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "emu/cpu/refusals.hpp"

namespace doppel::emu {
namespace {

constexpr Address slot = Rig::entry + 0x200;  ///< Of the instruction.
constexpr Address landing = slot + 0x40;      ///< Where it jumps to, if it does.

constexpr Address address_in_state(std::size_t offset) {
  return Rig::data + static_cast<std::uint32_t>(offset);
}
constexpr Address operand_area = address_in_state(offsetof(CpuState, memory) + 128);
constexpr Address stack_area = operand_area + 256;

template <class T>
void put(std::uint8_t* bytes, T value, std::size_t size = sizeof(T)) {
  std::memcpy(bytes, &value, size);
}

/// The code around the instruction.
class Wrapper {
 public:
  static Code around(const Code& instruction, bool compares_first) {
    constexpr Address saved_esp = address_in_state(sizeof(CpuState));
    constexpr Address eflags = address_in_state(offsetof(CpuState, eflags));
    Wrapper code;
    code.add("8925", saved_esp);                       // mov [], esp
    code.move_floating_point("DD25", "0FAE15", 0x10);  // frstor, ldmxcsr, movups
    code.add("FF35", eflags);                          // push []
    code.add("9D");                                    // popfd
    code.move_registers(0x8B);
    // Unicorn then holds the flags as the operands of that compare, and not as bits.
    code.jump_and_go_on_at(slot - 2);
    code.add(compares_first ? "39C8" : "9090");
    code.bytes_.append_range(instruction);
    code.add("C605", address_in_state(offsetof(CpuState, fell_through)));  // mov byte [], 1
    code.add("01");
    code.jump_and_go_on_at(landing);
    code.move_registers(0x89);
    code.add("8B25", saved_esp);                       // mov esp, []
    code.add("9C 8F05", eflags);                       // pushfd; pop []
    code.move_floating_point("DD35", "0FAE1D", 0x11);  // fnsave, stmxcsr, movups
    code.add("FC C3");                                 // cld; ret
    return code.bytes_;
  }

 private:
  void add(std::string_view hex) { bytes_.append_range(from_hex(hex)); }
  void add(std::string_view hex, Address address) {
    add(hex);
    bytes_.append_range(std::bit_cast<std::array<std::uint8_t, 4>>(address));
  }
  void add_move(std::uint8_t opcode, std::uint32_t reg, std::size_t offset) {
    bytes_.append_range(Code{opcode, static_cast<std::uint8_t>(8 * reg + 5)});
    add("", address_in_state(offset));
  }
  void move_registers(std::uint8_t opcode) {
    for (std::uint32_t reg = 0; reg < 8; ++reg) add_move(opcode, reg, std::size_t{4} * reg);
  }
  void move_floating_point(std::string_view x87, std::string_view mxcsr, std::uint8_t opcode) {
    add(x87, address_in_state(offsetof(CpuState, x87)));
    add(mxcsr, address_in_state(offsetof(CpuState, mxcsr)));
    for (std::uint32_t reg = 0; reg < 8; ++reg) {
      add("0F");
      add_move(opcode, reg, offsetof(CpuState, xmm) + sizeof(Vector) * reg);
    }
  }
  void jump_and_go_on_at(Address target) {
    add("E9", Address{target - (Rig::entry + static_cast<std::uint32_t>(bytes_.size()) + 5)});
    bytes_.resize(target - Rig::entry, 0xCC);
  }

  Code bytes_;
};

/// A number near one at which rounding, a conversion or a format has an edge.
template <class Real>
Real draw_real(Dice& dice) {
  using Limits = std::numeric_limits<Real>;
  const auto noise = std::ldexp(static_cast<Real>(dice.bits() | 1ULL << 63), -63);
  const auto scaled = [&](std::int32_t low, std::uint32_t count) {
    return std::ldexp(dice.one_in(2) ? noise : 1,
                      low + static_cast<std::int32_t>(dice.below(count)));
  };
  Real value = 0;
  switch (dice.below(10)) {
    case 0:
      value = dice.pick(std::array<Real, 6>{0, 0, Limits::infinity(), Limits::max(), Limits::min(),
                                            Limits::denorm_min()});
      break;
    case 1: value = static_cast<Real>(dice.below(16)) / 2; break;
    case 2:
      value = std::ldexp(Real{1}, dice.pick(std::array{15, 16, 24, 31, 32, 53, 63, 64})) -
              static_cast<Real>(dice.below(4)) / 2;
      break;
    case 3:
      value = scaled(
          dice.pick(std::array{-16446, -16390, -1076, -1030, -151, -134, 120, 1016, 16376}), 10);
      break;
    case 4: value = scaled(-70, 140); break;
    case 5: value = dice.one_in(2) ? Limits::quiet_NaN() : Limits::signaling_NaN(); break;
    default: value = scaled(-4, 10);
  }
  if (!std::isnan(value) && dice.one_in(6)) {
    value = std::nextafter(value, dice.one_in(2) ? Limits::infinity() : 0);
  }
  return dice.one_in(2) ? -value : value;
}

/// Sixteen bytes of integers, floats or doubles; or of one 80-bit number.
Vector draw_vector(Dice& dice, std::uint32_t real_size) {
  Vector bytes{};
  if (real_size == 10) put(bytes.data(), draw_real<long double>(dice), 10);
  const std::uint32_t integer_size = 1U << dice.below(3);
  for (std::size_t at = 0; at < bytes.size() && real_size != 10;) {
    if (real_size == 4) put(&bytes[at], draw_real<float>(dice));
    if (real_size == 8) put(&bytes[at], draw_real<double>(dice));
    if (real_size == 0) put(&bytes[at], dice.integer(), integer_size);
    at += real_size == 0 ? integer_size : real_size;
  }
  // A shift count has to be small as a whole.
  if (real_size == 0 && dice.one_in(6)) put(bytes.data(), std::uint64_t{dice.below(70)});
  return bytes;
}

/// The size of the floating-point numbers that the instruction reads from memory or XMM registers.
std::uint32_t real_size_of(const Instruction& instruction) {
  const std::string_view name = name_of(instruction.op);
  if (group_of(instruction.op) == OpGroup::x87) {
    const bool integers = name.starts_with("fi") || instruction.operands.empty();
    return integers || instruction.operands[0].size > 10 || instruction.operands[0].size < 4
               ? 0
               : instruction.operands[0].size;
  }
  if (group_of(instruction.op) != OpGroup::sse_arithmetic) return 0;
  const std::string_view source = name.substr(0, name.find('2'));
  if (source.ends_with("ss") || source.ends_with("ps")) return 4;
  return source.ends_with("sd") || source.ends_with("pd") ? 8 : 0;
}

std::uint32_t draw_x87_control(Dice& dice) {
  return 0x7F | dice.pick(std::array{0U, 2U, 3U}) << 8 | dice.below(4) << 10;
}

std::uint32_t draw_mxcsr(Dice& dice) {
  return 0x1F80 | dice.below(4) << 13 | (dice.one_in(4) ? dice.below(64) : 0);
}

/// Every register that the instruction reads is in use, and the next that it could push is free.
X87State draw_x87(const Instruction& instruction, Dice& dice) {
  const std::uint32_t top = dice.below(8);
  X87State x87{
      .control = draw_x87_control(dice),
      .status = top << 11 | (dice.integer() & 0x4700) | (dice.one_in(4) ? dice.below(64) : 0)};
  const bool is_x87 = group_of(instruction.op) == OpGroup::x87;
  const bool names_st7 = std::ranges::any_of(instruction.operands, [](const Operand& operand) {
    return operand.bank == Operand::Bank::x87 && operand.number == 7;
  });
  if (!names_st7) x87.tags = 3U << 2 * ((top + 7) % 8);
  for (auto& value : x87.stack) {
    std::memcpy(value.data(), draw_vector(dice, is_x87 ? 10 : real_size_of(instruction)).data(),
                value.size());
    if (is_x87 && dice.one_in(8)) value = x87.stack[0];
  }
  return x87;
}

std::uint8_t* bytes_at(CpuState& state, Address address) {
  return reinterpret_cast<std::uint8_t*>(&state) + (address - Rig::data);
}

/// Sets the operand's base register so that it lies in the state's memory, and returns where.
Address aim(const Operand& operand, CpuState& state, Dice& dice) {
  if (!operand.base) return Address{operand.value};
  const Address target = operand_area + (dice.one_in(8) ? dice.below(64) : 16 * dice.below(4));
  const std::uint32_t indexed = operand.index ? state[*operand.index] * operand.scale : 0;
  state[*operand.base] = target.value - operand.value - indexed;
  return target;
}

/// Gives the instructions that take only some values in memory such a value.
void fill_operand(const Instruction& instruction, std::uint8_t* bytes, Dice& dice) {
  switch (instruction.op) {
    case Op::jmp:
    case Op::call: return put(bytes, landing);
    case Op::fldcw: return put(bytes, draw_x87_control(dice));
    case Op::ldmxcsr: return put(bytes, draw_mxcsr(dice));
    case Op::fldenv:
    case Op::frstor: return put(bytes, draw_x87(instruction, dice));
    case Op::fbld:
      for (std::size_t at = 0; at < 9; ++at)
        bytes[at] = static_cast<std::uint8_t>(16 * dice.below(10) + dice.below(10));
      return put(bytes + 9, 0x80 * dice.below(2), 1);
    default: return put(bytes, draw_vector(dice, real_size_of(instruction)));
  }
}

/// Unicorn's `fld` and `fst` leave a signalling NaN as it is.
template <class Real>
void make_quiet(std::uint8_t* bytes) {
  constexpr std::size_t size = std::min<std::size_t>(sizeof(Real), 10);
  Real value = 0;
  std::memcpy(&value, bytes, size);
  if (std::isnan(value))
    put(bytes, std::copysign(std::numeric_limits<Real>::quiet_NaN(), value), size);
}

/// Of two different NaNs, Unicorn's SSE passes on the one that the x87 would.
template <class Real>
void make_nans_equal(const std::vector<std::uint8_t*>& vectors) {
  const std::uint8_t* first = nullptr;
  for (std::uint8_t* vector : vectors) {
    for (std::uint8_t* at = vector; at < vector + sizeof(Vector); at += sizeof(Real)) {
      Real value = 0;
      std::memcpy(&value, at, sizeof value);
      if (!std::isnan(value)) continue;
      if (first == nullptr) first = at;
      std::memmove(at, first, sizeof value);
    }
  }
}

/// Whether `aim` can place every operand, with the stack in a place of its own.
bool can_be_aimed(const Instruction& instruction) {
  return std::ranges::all_of(instruction.operands, [&](const Operand& operand) {
    if (operand.kind != Operand::Kind::memory || !(operand.read || operand.written)) return true;
    if (!operand.base) return !operand.index && Address{operand.value} == operand_area;
    // Aiming with ESP moves the stack too, and that has to stay inside the state.
    if (operand.base == Register::esp && instruction.is(Op::push, Op::pop, Op::call)) {
      const auto displacement = static_cast<std::int32_t>(operand.value);
      return !operand.index && displacement >= -64 && displacement <= 64;
    }
    const bool holds_bit_number = instruction.is(Op::bt, Op::btc, Op::btr, Op::bts) &&
                                  instruction.operands[1].kind == Operand::Kind::general_register &&
                                  instruction.operands[1].reg == operand.base;
    return operand.base != operand.index && !holds_bit_number;
  });
}

/// `call esp` would push onto the code, and `fld st7` always overflows or underflows the x87.
bool can_complete(const Instruction& instruction) {
  if (instruction.op == Op::call) return !instruction.operands[0].is_register(Register::esp);
  return instruction.op != Op::fld || instruction.operands[0].number != 7;
}

}  // namespace

std::optional<Trial> draw_trial(const Encoding& encoding, Dice& dice) {
  Code tail(10);
  for (std::size_t at = 0; at < tail.size(); at += 2) put(&tail[at], dice.integer(), 2);
  if (dice.one_in(2)) tail[0] = static_cast<std::uint8_t>(dice.bits());
  Code bytes = encoding.with(tail);
  std::optional<Instruction> instruction = decode(bytes, slot);
  if (!instruction) return {};
  // Without a ModRM byte, an address or a distance comes right after the opcode.
  std::uint8_t* const field = &bytes[encoding.head.size()];
  if (instruction->target) {
    put(field, landing - instruction->next());
  } else if (instruction->op == Op::enter) {
    put(field, dice.below(64) | dice.below(4) << 16);
  } else if (std::ranges::any_of(instruction->operands, [](const Operand& operand) {
               return operand.kind == Operand::Kind::memory && !operand.base;
             })) {
    put(instruction->op == Op::mov && (encoding.head.back() & 0xFC) == 0xA0 ? field : field + 1,
        operand_area);
  }
  instruction = decode(bytes, slot);
  if (!instruction || refusal_of(&*instruction, slot) || !can_be_aimed(*instruction) ||
      !can_complete(*instruction))
    return {};
  bytes.resize(instruction->size);
  return Trial{Wrapper::around(bytes, dice.one_in(2)), *instruction};
}

CpuState draw_state(const Instruction& instruction, Dice& dice) {
  using enum Register;
  CpuState state{
      .eflags = static_cast<std::uint32_t>(dice.bits()) & (flag::arithmetic | flag::direction),
      .mxcsr = draw_mxcsr(dice)};
  for (std::uint32_t& value : state.registers) value = dice.one_in(8) ? state[eax] : dice.integer();
  state.x87 = draw_x87(instruction, dice);
  if (instruction.uses_fpu) {
    for (Vector& value : state.xmm)
      value = dice.one_in(8) ? state.xmm[0] : draw_vector(dice, real_size_of(instruction));
  }
  for (std::size_t at = 0; at < state.memory.size(); at += 8) put(&state.memory[at], dice.bits());

  if (instruction.repeats) state[ecx] = dice.below(12);
  if (instruction.op == Op::xlatb) state[ebx] = operand_area.value;
  if (instruction.is(Op::enter, Op::leave)) state[ebp] = stack_area.value + 32;
  if (instruction.is(Op::div, Op::idiv) && dice.one_in(2)) state[edx] = dice.below(2) - 1;
  if (instruction.is(Op::push, Op::pop, Op::pusha, Op::popa, Op::pushf, Op::popf, Op::enter,
                     Op::call, Op::ret)) {
    state[esp] = stack_area.value;
  }
  if (instruction.op == Op::ret) put(bytes_at(state, stack_area), landing);
  if (instruction.op == Op::popf) {
    constexpr std::uint32_t refused_flags = 0x40100;
    put(bytes_at(state, stack_area), static_cast<std::uint32_t>(dice.bits()) & ~refused_flags);
  }
  const std::vector<Operand>& operands = instruction.operands;
  std::vector<std::uint8_t*> vectors;
  vectors.reserve(state.xmm.size() + 1);
  for (Vector& value : state.xmm) vectors.push_back(value.data());
  if (instruction.is(Op::bt, Op::btc, Op::btr, Op::bts) &&
      operands[0].kind == Operand::Kind::memory &&
      operands[1].kind == Operand::Kind::general_register) {
    state[operands[1].reg] = dice.below(512) - 256;
  }
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::general_register && instruction.is(Op::jmp, Op::call)) {
      state[operand.reg] = landing.value;
    }
    if (operand.kind != Operand::Kind::memory || !(operand.read || operand.written)) continue;
    std::uint8_t* const bytes = bytes_at(state, aim(operand, state, dice));
    fill_operand(instruction, bytes, dice);
    if (group_of(instruction.op) == OpGroup::sse_arithmetic) vectors.push_back(bytes);
    if (instruction.op == Op::fld && operand.size == 4) make_quiet<float>(bytes);
    if (instruction.op == Op::fld && operand.size == 8) make_quiet<double>(bytes);
    if (instruction.is(Op::cmpxchg, Op::cmpxchg8b, Op::scas, Op::cmps) && dice.one_in(2)) {
      put(bytes, std::array{state[eax], state[edx]});
    }
  }
  if (instruction.is(Op::fst, Op::fstp) && instruction.accesses_real())
    make_quiet<long double>(state.x87.stack[0].data());
  if (group_of(instruction.op) == OpGroup::sse_arithmetic) {
    if (real_size_of(instruction) == 4) make_nans_equal<float>(vectors);
    if (real_size_of(instruction) == 8) make_nans_equal<double>(vectors);
  }
  return state;
}

}  // namespace doppel::emu
