#include "harness/compare/results.hpp"

#include "emu/image/demangle.hpp"

namespace doppel::diff {
namespace {

using emu::Op;

/// The last instruction of a run that wrote a register.
struct LastWrite {
  const emu::Instruction* instruction = nullptr;
  std::size_t step = 0;
  /// Nothing used the value, and no branch followed at which something could have.
  bool is_for_caller = false;
};

LastWrite last_write(const emu::Trace& trace, emu::StateSet bytes, emu::StateSet whole,
                     std::size_t end) {
  bool is_for_caller = true;
  for (std::size_t step = end; step-- > 0;) {
    const emu::Instruction& instruction = *trace.steps[step].instruction;
    if (instruction.is_padding()) continue;
    if ((instruction.writes & bytes) != 0) {
      // Clang without optimisation loads every argument, whether it is needed or not.
      const bool is_incidental =
          instruction.is_callee() || instruction.is(Op::pop) ||
          (std::popcount(instruction.writes & emu::general_state) > 4 &&
           whole == emu::state_of(eax)) ||
          (instruction.is(Op::mov, Op::movzx, Op::movsx) && instruction.operands[1].base == ebp &&
           static_cast<std::int32_t>(instruction.operands[1].value) > 0 && step < 24 &&
           step + 6 < trace.steps.size());
      return {&instruction, step, is_for_caller && !is_incidental};
    }
    is_for_caller &= (instruction.reads & whole) == 0 && instruction.flow != emu::Flow::branch &&
                     instruction.flow != emu::Flow::ret;
    // The function's own return comes last.
    is_for_caller |= step + 1 == trace.steps.size() && instruction.flow == emu::Flow::ret;
  }
  return {};
}

std::uint32_t bytes_written(const emu::Instruction& instruction) {
  return static_cast<std::uint32_t>(std::bit_width(instruction.writes & emu::state_of(eax)));
}

/// How much of EAX the code has taken care to set.
std::uint32_t width_set(const emu::Trace& trace, LastWrite write) {
  constexpr emu::StateSet all = emu::state_of(eax);
  // `and al, 1` changes a value, and does not show how wide it is.
  while (write.instruction != nullptr && bytes_written(*write.instruction) < 4 &&
         (write.instruction->reads & emu::al_state) != 0 && !write.instruction->is(Op::mov))
    write = last_write(trace, all, all, write.step);
  if (write.instruction == nullptr || bytes_written(*write.instruction) == 4) return 4;
  const LastWrite upper = last_write(trace, all & ~0x3ULL, all, write.step);
  const bool was_cleared = upper.instruction != nullptr &&
                           upper.instruction->is(Op::xor_, Op::mov) &&
                           (upper.instruction->reads & emu::general_state) == 0 &&
                           upper.instruction->operands.back().kind != emu::Operand::Kind::memory;
  return was_cleared ? 4 : bytes_written(*write.instruction);
}

/// Whether the value in ST(0) at the end of a run has come from a stub.
bool is_left_by_stub(const emu::Trace& trace) {
  const auto last = std::ranges::find_last_if(trace.steps, [](const emu::Step& step) {
    return step.instruction->is_callee() || step.instruction->x87_change() > 0;
  });
  return !last.empty() && last.front().instruction->is_callee();
}

constexpr std::uint32_t mask_of(std::uint32_t bytes) {
  return static_cast<std::uint32_t>((1ULL << 8 * std::min(bytes, 4U)) - 1);
}

}  // namespace

ResultType::ResultType(const Pairing& pairing, PairId function) : pairing_(pairing) {
  const Counterparts& pair = pairing[function];
  Both<emu::CallerUse> use;
  for (const Build build : {rebuilt, original}) {
    const Binary& binary = pairing.binary(build);
    use[build] = emu::use_by_callers(binary.image, binary.callers_of(pair.start(build)));
    if (const auto size = emu::declared_result_size(pair.spelling[build]);
        size && (build == original || *size != 0))
      declared_ = size;
  }
  is_local_ = pair.is_local;
  callers_ = use[original];
  const bool is_used_in_rebuilt = (use[rebuilt].read & emu::state_of(eax)) != 0;
  if (callers_.sites == 0) callers_.read = use[rebuilt].read;
  is_ignored_ = !is_used_in_rebuilt && (callers_.read & emu::state_of(eax)) == 0 &&
                std::ranges::any_of(both_builds, [&](Build build) {
                  return pairing.binary(build).is_result_dropped(pair.start(build));
                });
  // GCC drops the result of a static function that nobody uses.
  if (is_ignored_ && pair.is_local) declared_ = 0;
  if (emu::declared_result_size(pair.spelling[rebuilt]) == 0U &&
      (callers_.read & emu::state_of(eax)) == 0)
    declared_ = declared_.value_or(0);
  // GCC's constructors and destructors return nothing.
  const std::size_t scope = pair.name.rfind("::");
  if (!declared_ && scope != std::string::npos && pair.spelling[original].starts_with("__Z")) {
    const std::string member = pair.name.substr(scope + 2);
    if (member.starts_with('~') || pair.name.substr(0, std::min(scope, pair.name.find('<')))
                                       .ends_with(member.substr(0, member.find(' '))))
      declared_ = 0;
  }
}

ResultType::Reading ResultType::read(const Both<InventedSide*>& sides) {
  // Clang returns a static function's float in XMM0, and a stub's answer may be one too many.
  for (const InventedSide* side : sides) {
    if (side->observation.real) return {.may_lack_real = is_local_ || is_left_by_stub(side->trace)};
  }
  if (declared_) return {.eax = mask_of(*declared_), .edx = *declared_ == 8 ? ~0U : 0};
  std::uint32_t extended_from = 4;
  std::uint32_t sets_eax = 0;
  std::uint32_t sets_edx = 0;
  bool is_edx_a_leftover = true;
  const bool has_garbage =
      sides[original]->observation.eax.is_garbage || sides[rebuilt]->observation.eax.is_garbage;
  for (const InventedSide* side : sides) {
    const emu::Trace& trace = side->trace;
    const LastWrite write =
        last_write(trace, emu::state_of(eax), emu::state_of(eax), trace.steps.size());
    sets_eax += write.is_for_caller && (!has_garbage || side->build == original) ? 1 : 0;
    if (write.instruction == nullptr) continue;
    // What a callee with no result has left there is no result either.
    if (side->build == original && write.instruction->is_callee() &&
        !side->observation.calls.empty() && side->observation.calls.back().step == write.step) {
      const std::span<const emu::Step> before = std::span(trace.steps).first(write.step);
      const Address callee = side->observation.calls.back().pair || before.empty()
                                 ? write.instruction->address
                                 : before.back().instruction->address;
      is_left_unset_ |= pairing_.binary(original).is_result_dropped(callee);
    }
    width_ = std::min(width_, width_set(trace, write));
    extended_from = std::min(extended_from, write.instruction->is(Op::movzx, Op::movsx)
                                                ? write.instruction->operands[1].size
                                            : write.instruction->is(Op::cwde)
                                                ? 2
                                                : bytes_written(*write.instruction));
    const LastWrite high =
        last_write(trace, emu::state_of(edx), emu::state_of(edx), trace.steps.size());
    sets_edx += high.is_for_caller && !high.instruction->is(Op::div, Op::idiv) ? 1 : 0;
    is_edx_a_leftover &=
        !high.is_for_caller || high.instruction->is(Op::mul, Op::imul, Op::div, Op::idiv);
  }
  // An optimiser may leave a value there by accident, so it takes both to gainsay the callers.
  is_set_for_caller_ |= sets_eax > (is_ignored_ ? 1 : 0);
  is_ever_garbage_ |= sides[original]->observation.eax.is_garbage;

  const emu::StateSet used = callers_.read & emu::state_of(eax);
  const bool is_wide = (callers_.tested & emu::state_of(eax)) == emu::state_of(eax);
  const std::uint32_t width =
      is_wide ? 4
              : std::min<std::uint32_t>(
                    width_, used != 0 ? static_cast<std::uint32_t>(std::bit_width(used)) : 4);
  Reading reading;
  if (sides[original]->observation.eax.is_garbage) return reading;
  // A caller in the same file may read EAX because it knows that the function leaves it alone.
  if (used != 0 ? !is_ever_garbage_ || is_set_for_caller_
                : is_set_for_caller_ && !is_ever_garbage_) {
    reading.eax = mask_of(is_wide ? 4 : std::min(width, extended_from));
    reading.maybe_eax = mask_of(width);
  } else if (!is_left_unset_ && !is_ever_garbage_ && !is_ignored_) {
    reading.maybe_eax = mask_of(width);
  }
  const bool callers_use_edx = (callers_.read & emu::state_of(edx)) != 0 && used != 0 &&
                               !sides[original]->observation.edx.is_garbage;
  if ((sets_edx == 2 && !is_edx_a_leftover) || (callers_use_edx && sets_edx > 0)) reading.edx = ~0U;
  if (sets_edx == 2 || (sets_edx == 1 && !is_edx_a_leftover && reading.eax != 0 &&
                        (sides[original]->observation.unread & sides[rebuilt]->observation.unread &
                         emu::state_of(edx)) != 0))
    reading.maybe_edx = ~0U;
  return reading;
}

}  // namespace doppel::diff
