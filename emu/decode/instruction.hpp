#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "doppel/guest/address.hpp"
#include "doppel/register.hpp"
#include "emu/decode/condition.hpp"
#include "emu/decode/op.hpp"

namespace doppel::emu {

/// The state that instructions read and write, a bit each. Bits 0 to 31 are the bytes of the
/// general registers (4 * register + byte).
using StateSet = std::uint64_t;
inline constexpr StateSet al_state = 1;
inline constexpr StateSet ah_state = 2;
inline constexpr StateSet general_state = 0xFFFFFFFF;
inline constexpr StateSet flags_state = StateSet{1} << 32;  ///< The arithmetic flags, as one.
inline constexpr StateSet x87_state = StateSet{1} << 33;    ///< The x87 stack and status, as one.
constexpr StateSet xmm_state(std::uint32_t index) { return StateSet{1} << (34 + index); }
constexpr StateSet state_of(Register reg) { return StateSet{0xF} << (4 * static_cast<int>(reg)); }

struct Operand {
  enum class Kind : std::uint8_t { general_register, other_register, immediate, memory };
  enum class Bank : std::uint8_t { none, x87, mmx, xmm, segment, system };

  Kind kind = Kind::immediate;
  std::uint8_t size = 0;  ///< In bytes.
  bool read = false;      ///< Neither flag is set for the memory operand of `lea` or `nop`.
  bool written = false;
  std::string text;

  Register reg{};          ///< A general register, or the one that this is a part of.
  bool high_byte = false;  ///< AH, CH, DH or BH.

  Bank bank = Bank::none;   ///< Of any other register,
  std::uint8_t number = 0;  ///< and which of the x87, MMX or XMM registers it is.

  std::uint32_t value = 0;  ///< An immediate, or a memory operand's displacement.
  std::optional<Register> base;
  std::optional<Register> index;
  std::uint8_t scale = 1;
  bool in_fs = false;

  [[nodiscard]] bool is_register(Register whole) const {
    return kind == Kind::general_register && reg == whole && size == 4;
  }
  /// Memory at a fixed address.
  [[nodiscard]] bool is_absolute() const {
    return kind == Kind::memory && !base && !index && !in_fs;
  }
  /// Whether both name the same register, number or memory.
  [[nodiscard]] bool same_as(const Operand& other) const;
};

/// Where control goes after an instruction.
enum class Flow : std::uint8_t {
  next,
  branch,  ///< To `target` or the next instruction.
  jump,
  call,
  ret,
  trap,  ///< int3, ud2, hlt, int n.
};

struct Instruction {
  Address address;
  std::uint8_t size = 0;
  Op op = Op::unknown;
  /// What `jcc`, `setcc`, `cmovcc` and `fcmovcc` test; for `sbb` and `adc`, the carry.
  std::optional<Condition> condition;
  std::string mnemonic;  ///< For messages. Lower case, without prefixes: "movsd".
  std::string text;      ///< Intel syntax: "rep movsd dword ptr es:[edi], dword ptr [esi]".
  Flow flow = Flow::next;
  std::optional<Address> target;  ///< Of a direct branch, jump or call.
  std::vector<Operand> operands;
  StateSet reads = 0;  ///< Implicit state and address registers too; `xor eax, eax` reads nothing.
  StateSet writes = 0;
  bool repeats = false;  ///< A string instruction with a `rep` prefix.
  bool locked = false;
  bool varies = false;      ///< Its result differs between CPUs or runs: `rdtsc`, `cpuid`, `rcpss`.
  bool uses_fpu = false;    ///< x87, MMX or SSE.
  bool privileged = false;  ///< Faults in a Windows program: `cli`, `in`, `lgdt`, `mov cr0`.

  [[nodiscard]] Address next() const { return address + size; }
  template <class... Ops>
  [[nodiscard]] bool is(Ops... ops) const {
    return ((op == ops) || ...);
  }
  /// Whether it turns its `condition` into a value, and so chooses as a branch would: `setcc`,
  /// `cmovcc`, `fcmovcc`, `sbb`, and `adc` of a constant or of a register with itself.
  [[nodiscard]] bool selects() const;
  /// Whether it compares floating-point numbers into the x87's status word,
  [[nodiscard]] bool compares_into_status() const;
  /// into EFLAGS,
  [[nodiscard]] bool compares_into_flags() const;
  /// or into a mask in an SSE register.
  [[nodiscard]] bool compares_into_mask() const {
    return is(Op::cmpss, Op::cmpsd, Op::cmpps, Op::cmppd);
  }
  /// Whether it is `fld` or one of its kin, which push a number on the x87 stack.
  [[nodiscard]] bool loads_x87() const;
  /// How many numbers it adds to the x87 stack; negative if it pops.
  [[nodiscard]] std::int32_t x87_change() const;
  /// Whether it stands for a stub or a model in a trace, and is no code.
  [[nodiscard]] bool is_callee() const { return size == 0; }
  /// Whether it changes nothing: `nop`, `mov edi, edi`, `lea ecx, [ecx]`.
  [[nodiscard]] bool is_padding() const;
  /// Whether its memory operand is a float or a double.
  [[nodiscard]] bool accesses_real() const;
};

inline constexpr std::uint32_t longest_instruction = 15;
inline constexpr std::uint8_t lock_prefix = 0xF0;

/// The prefixes that `code` starts with.
std::span<const std::uint8_t> prefixes_of(std::span<const std::uint8_t> code);

/// Decodes the instruction that `code` starts with; nothing if the bytes are not one.
std::optional<Instruction> decode(std::span<const std::uint8_t> code, Address address);

}  // namespace doppel::emu
