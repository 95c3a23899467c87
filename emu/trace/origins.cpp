#include "emu/trace/origins.hpp"

#include <map>
#include <utility>

namespace doppel::emu {
namespace {

/// What is known of a value: a pointer into an array, or a number that is a multiple of `stride`.
struct Derivation {
  Address start;
  std::uint32_t stride = 1;
  bool is_frame = false;  ///< ESP or a frame pointer, so that a displacement names a local.
  bool wraps = false;
};

bool overflows(std::uint32_t value, std::uint32_t factor) {
  return !std::in_range<std::int32_t>(std::int64_t{static_cast<std::int32_t>(value)} * factor);
}

class Follower {
 public:
  Follower(const Trace& trace, const Image& image)
      : trace_(trace), file_(image), image_(image.range()), origins_(trace.accesses.size()) {}

  std::vector<Origin> follow() && {
    for (const Step& step : trace_.steps) {
      of(Register::esp) = {.is_frame = true};
      note_accesses(step);
      run(step);
    }
    return std::move(origins_);
  }

 private:
  Derivation& of(Register reg) { return registers_[static_cast<std::size_t>(reg)]; }

  Derivation address_of(const Step& step, const Operand& operand) {
    Derivation address = array_of(step, operand);
    address.wraps =
        (operand.base && of(*operand.base).wraps) ||
        (operand.index &&
         (of(*operand.index).wraps ||
          overflows(step.registers[static_cast<std::size_t>(*operand.index)], operand.scale)));
    return address;
  }

  Derivation array_of(const Step& step, const Operand& operand) {
    Derivation base = operand.base ? of(*operand.base) : Derivation{.stride = 0};
    Derivation index = operand.index ? of(*operand.index) : Derivation{.stride = 0};
    index.stride *= operand.scale;
    if (image_.contains(Address{operand.value}) && !base.start && !base.is_frame) {
      return {Address{operand.value}, multiple(operand, base, index)};
    }
    if (base.is_frame) {
      return {Address{step.registers[static_cast<std::size_t>(*operand.base)] + operand.value},
              index.stride};
    }
    if (index.start && operand.scale == 1) std::swap(base, index);
    if (base.start) return {base.start, std::max(base.stride, index.stride)};
    return {{}, multiple(operand, base, index)};
  }

  /// `[eax + eax*2]` triples one index; otherwise the largest step is that of the outer array.
  static std::uint32_t multiple(const Operand& operand, const Derivation& base,
                                const Derivation& index) {
    return operand.base == operand.index ? base.stride + index.stride
                                         : std::max(base.stride, index.stride);
  }

  void note_accesses(const Step& step) {
    const std::span<const Access> accesses = trace_.accesses_of(step);
    for (const Operand& operand : step.instruction->operands) {
      if (operand.kind != Operand::Kind::memory || (!operand.read && !operand.written)) continue;
      if (!operand.index && (!operand.base || of(*operand.base).is_frame)) continue;
      const Derivation address = address_of(step, operand);
      for (std::size_t at = 0; at < accesses.size(); ++at) {
        if (accesses[at].write ? !operand.written : !operand.read) continue;
        origins_[step.first_access + at] = {address.start, std::max(address.stride, 1U),
                                            address.wraps};
      }
    }
  }

  Derivation value_of(const Step& step, const Operand& operand) {
    if (operand.kind == Operand::Kind::general_register) return of(operand.reg);
    if (operand.kind == Operand::Kind::immediate) {
      return image_.contains(Address{operand.value}) ? Derivation{Address{operand.value}}
                                                     : Derivation{};
    }
    // Clang keeps the address of another file's global in read-only data.
    if (operand.is_absolute() && operand.size == 4) {
      const Section* section = file_.section_at(Address{operand.value});
      const Address value{file_.dword_at(Address{operand.value}).value_or(0)};
      if (section != nullptr && !section->writable && image_.contains(value)) return {value};
    }
    return loaded(step);
  }

  Derivation loaded(const Step& step) {
    for (const Access& access : trace_.accesses_of(step)) {
      if (const auto found = stored_.find(access.range.begin);
          !access.write && found != stored_.end())
        return found->second;
    }
    return {};
  }

  Derivation result_of(const Step& step) {
    const Instruction& instruction = *step.instruction;
    const std::vector<Operand>& operands = instruction.operands;
    if (instruction.is(Op::pop)) return loaded(step);
    if (operands.empty() || operands[0].size != 4) return {};
    Derivation left = value_of(step, operands[0]);
    const Operand& source = operands.back();
    const Derivation right = value_of(step, source);
    const bool is_constant = source.kind == Operand::Kind::immediate;
    const auto scaled = [&](const Operand& operand, std::uint32_t stride, std::uint32_t factor) {
      const auto value = static_cast<std::uint32_t>(trace_.value_of(step, operand).value_or(0));
      return Derivation{.stride = stride * factor,
                        .wraps = value_of(step, operand).wraps || overflows(value, factor)};
    };
    switch (instruction.op) {
      case Op::lea: return address_of(step, source);
      case Op::push: return left;
      case Op::inc:
      case Op::dec:
      case Op::sub: return right.start && operands.size() > 1 ? Derivation{} : left;
      case Op::mov:
        // A copy of ESP is a frame pointer in EBP, and anywhere else the address of a local.
        if (right.is_frame && !operands[0].is_register(Register::ebp)) {
          return {Address{static_cast<std::uint32_t>(trace_.value_of(step, source).value_or(0))}};
        }
        return right;
      case Op::cmovcc: {
        const Step* next = &step + 1;
        const bool moved = next != trace_.steps.data() + trace_.steps.size() &&
                           trace_.value_of(*next, operands[0]) == trace_.value_of(step, source);
        return moved ? right : left;
      }
      case Op::add:
        if (operands[0].same_as(source)) return scaled(source, left.stride, 2);
        return {left.start ? left.start : right.start, std::max(left.stride, right.stride), false,
                left.wraps || right.wraps};
      case Op::shl:
        return is_constant ? scaled(operands[0], left.stride, 1U << source.value % 32)
                           : Derivation{};
      case Op::imul:
        return is_constant ? scaled(operands[operands.size() - 2], 1, source.value) : Derivation{};
      default: return {};
    }
  }

  void run(const Step& step) {
    const Instruction& instruction = *step.instruction;
    const Derivation result = result_of(step);
    for (const Access& access : trace_.accesses_of(step)) {
      if (access.write) stored_[access.range.begin] = result;
    }
    // String instructions move their pointers along, but within the same arrays.
    if (instruction.is(Op::movs, Op::stos, Op::scas, Op::cmps)) return;
    for (const Register reg : all_registers) {
      if ((instruction.writes & state_of(reg)) == 0) continue;
      of(reg) = !instruction.operands.empty() && instruction.operands[0].is_register(reg)
                    ? result
                    : Derivation{};
    }
  }

  const Trace& trace_;
  const Image& file_;
  AddressRange image_;
  std::array<Derivation, 8> registers_{};
  std::map<Address, Derivation> stored_;
  std::vector<Origin> origins_;
};

}  // namespace

std::vector<Origin> origins_of(const Trace& trace, const Image& image) {
  return Follower(trace, image).follow();
}

}  // namespace doppel::emu
