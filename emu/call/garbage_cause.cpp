#include "emu/call/garbage_cause.hpp"

#include <algorithm>

#include "emu/support/format.hpp"

namespace doppel::emu {

std::string name_garbage_cause(const Trace& trace, std::optional<std::size_t> reader,
                               const Arena& arena) {
  const auto is_beyond = [&](const Access& access) {
    return access.range.overlaps(arena.beyond_stack());
  };
  const bool model_came_first = trace.unsure_call && (!reader || trace.unsure_call->step < *reader);
  if (model_came_first) {
    return fmt::format(
        "the last bit of {0}, which the real function may round either way; to give both sides the "
        "same one, declare {0} as a Callee, with model()",
        trace.unsure_call->function);
  }
  if (!reader || !std::ranges::any_of(trace.accesses_of(trace.steps[*reader]), is_beyond))
    return {};
  return fmt::format(
      "the stack beyond its arguments, which it reads at {} (a wrong binding); give the port "
      "another "
      "parameter, check the convention, or give fragment() a larger frame",
      trace.steps[*reader].instruction->address);
}

}  // namespace doppel::emu
