#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "emu/call/layout.hpp"
#include "emu/call/model_runner.hpp"

namespace doppel::emu {

/// Calls functions of a mapped image, and answers the calls that they make.
class Caller {
 public:
  /// Tags for `machine.intercept` must be below this.
  static constexpr std::uint32_t tag_limit = 0x10000;

  /// Imports that the runtime models are answered by it; the others stop the machine.
  Caller(Memory& memory, const Arena& arena, const Image& image, Machine::Options options);

  /// Answers calls to `address`, a statically linked copy of `function`, with its model.
  void model(Address address, const RuntimeFunction& function);

  /// Runs from `entry` with these argument dwords, after `machine.begin`.
  const Stop& call(Address entry, const CallLayout& layout, const std::uint32_t* words) {
    const Address top = arena_.stack().end - layout.frame_size;
    machine.set(esp, top.value);
    // Nothing has been put in EAX yet, so it holds this run's garbage.
    runner_.begin(machine.get(eax));
    std::uint8_t* const frame = memory_.at(top);
    const Address back = arena_.return_thunk();
    if (layout.return_slot) std::memcpy(frame + *layout.return_slot, &back, sizeof back);
    if (layout.result_pointer) [[unlikely]] {
      prepare_result(layout, frame);
    }
    for (const Location& location : layout.words) put(location, *words++, frame);
    for (const Register reg : {ebx, ebp, esi, edi}) {
      entered_with_[static_cast<std::size_t>(reg)] = machine.get(reg);
    }
    return run(entry);
  }

  /// After a return: whether the stack, the saved registers and the x87 stack are as declared.
  [[nodiscard]] bool returned_as_declared(const CallLayout& layout) const {
    bool right = Address{machine.get(esp)} == arena_.stack().end - layout.left_on_return;
    for (const Register reg : layout.preserved) {
      right &= machine.get(reg) == entered_with_[static_cast<std::size_t>(reg)];
    }
    return right && machine.x87_depth() == (layout.returns_in_x87() ? 1 : 0);
  }
  /// If not: what is wrong, and the declaration that is likely right.
  [[nodiscard]] std::string explain_return(const CallLayout& layout) const;
  /// `bytes` has room for whole dwords.
  void take_result(const CallLayout& layout, std::uint8_t* bytes) {
    for (const Register reg : layout.result_registers) {
      const std::uint32_t word = machine.get(reg);
      std::memcpy(std::exchange(bytes, bytes + 4), &word, 4);
    }
    if (layout.result_pointer) {
      std::memcpy(bytes, memory_.at(result_area()), layout.result.size);
    } else if (layout.returns_in_x87()) {
      machine.pop_x87(layout.result.size, bytes);
    }
  }

  /// A register or stack slot as it is now. Throws BadAccess.
  [[nodiscard]] std::uint32_t get(const Location& location) const {
    if (location.reg) return machine.get(*location.reg);
    const Address address = address_of(location);
    if (!arena_.stack().contains(address)) throw BadAccess{address};
    return memory_.read<std::uint32_t>(address);
  }
  [[nodiscard]] Address address_of(const Location& slot) const {
    return Address{machine.get(esp)} + static_cast<std::uint32_t>(slot.offset);
  }

  /// At an intercepted callee: returns `result` from it and runs on. The registers that a callee
  /// may change, and the bits above a narrow result, get `garbage`. Throws BadAccess.
  const Stop& answer(const CallLayout& layout, const std::uint8_t* result, std::uint32_t garbage);
  /// In a trace, adds the step that stands for the intercepted callee at `address`.
  void trace_callee(Address address) { runner_.trace_stub(address); }

  [[nodiscard]] Address result_area() const { return arena_.scratch().begin; }
  /// The runtime models that have answered a call.
  [[nodiscard]] std::set<std::string> models_used() const;

  Machine machine;

 private:
  struct Model {
    const RuntimeFunction* function;
    RuntimeVersion version;
    bool used = false;
  };

  /// `frame` is where ESP points.
  void put(const Location& location, std::uint32_t word, std::uint8_t* frame) {
    if (location.reg) {
      machine.set(*location.reg, word);
    } else {
      std::memcpy(frame + location.offset, &word, sizeof word);
    }
  }
  const Stop& run(Address address) {
    const Stop& stop = machine.run(address);
    if (stop.kind == Stop::Kind::returned) return stop;
    return go_on(stop);
  }
  const Stop& go_on(const Stop& first);

  void prepare_result(const CallLayout& layout, std::uint8_t* frame);

  Memory& memory_;
  Arena arena_;

  std::size_t import_count_;
  RuntimeVersion linked_version_;
  ModelRunner runner_;
  std::vector<Model> models_;

  std::array<std::uint32_t, 8> entered_with_{};
  Stop stop_;
};

}  // namespace doppel::emu
