#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "doppel/register.hpp"
#include "emu/cpu/edges.hpp"
#include "emu/cpu/stop.hpp"
#include "emu/memory/memory.hpp"
#include "emu/trace/trace.hpp"

namespace doppel::emu {

/// How floating-point instructions round, and which exceptions they mask.
struct FloatModes {
  std::uint16_t x87 = 0x027F;  ///< The control word, with its unused bits as hardware has them.
  std::uint16_t sse = 0x1F80;  ///< MXCSR, without the bits that record exceptions.

  bool operator==(const FloatModes&) const = default;
};

/// Follows a traced machine, and can stop it before any instruction.
class Escort {
 public:
  /// The tag of the `intercepted` stop that follows a refusal.
  static constexpr std::uint32_t tag = 0xE5C0;

  virtual ~Escort() = default;
  /// Every earlier step is in the trace, with its accesses. It must not throw.
  virtual bool admits(const Instruction& next) = 0;
};

/// An x86 CPU that runs code in a Memory until something stops it.
class Machine {
 public:
  struct Options {
    std::uint16_t fpu_control = 0x027F;
    /// If set, every step is appended to it, at about a thirtieth of the speed.
    Trace* trace = nullptr;
    Escort* escort = nullptr;  ///< Needs a trace.
  };

  Machine(Memory& memory, const Arena& arena, Options options);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  /// Stops before the instruction at `address`. Call it before the first run.
  void intercept(Address address, std::uint32_t tag, Stop::Kind kind = Stop::Kind::intercepted);
  /// Runs `bytes` in place of the code at `address`, and undoes earlier changes unless `on_top`.
  /// Reads of the code still see the original. Coverage starts afresh.
  void replace_code(Address address, std::span<const std::uint8_t> bytes, bool on_top = false);

  /// Stops looking for outcomes of the instruction at `address`. One that `selects()` is slow
  /// until both are accepted, so this is for those that do not count or can have only one.
  void ignore_outcomes(Address address);

  /// Starts a case: a fresh FPU, and `garbage` in the registers and the stack. `thorough` is slow,
  /// and also reaches flags, SSE registers and stack that the code has not been seen to use.
  void begin(std::uint32_t garbage, bool thorough = false);
  /// Runs from `address`, with the registers as they are.
  const Stop& run(Address address);

  [[nodiscard]] std::uint32_t get(Register reg) const {
    return static_cast<std::uint32_t>(registers_[static_cast<std::size_t>(reg)]);
  }
  void set(Register reg, std::uint32_t value) { registers_[static_cast<std::size_t>(reg)] = value; }

  [[nodiscard]] FloatModes float_modes() const;
  /// For the case that has begun.
  void set_x87_control(std::uint16_t control);
  /// Those with which every case begins.
  [[nodiscard]] FloatModes initial_float_modes() const { return initial_modes_; }

  /// The low half of an SSE register. Setting it clears the high half.
  [[nodiscard]] double sse_double(std::uint32_t index) const;
  void set_sse_double(std::uint32_t index, double value);

  [[nodiscard]] std::uint32_t x87_depth() const;
  void push_x87(long double value);
  long double pop_x87();
  /// Pops ST(0) into `size` bytes, rounding as the guest's `fstp` would.
  void pop_x87(std::uint32_t size, std::uint8_t* bytes);

  /// The blocks that may still run. Each turn of a `rep` instruction is one.
  std::int64_t budget = 0;
  Edges edges;
  /// If set, every edge and outcome adds to one of the `Edges::counter_count` bytes here.
  std::uint8_t* counters = nullptr;

 private:
  class Core;

  std::unique_ptr<Core> core_;
  std::uint64_t* registers_;
  FloatModes initial_modes_;
};

}  // namespace doppel::emu
