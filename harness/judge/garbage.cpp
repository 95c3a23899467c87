#include "harness/judge/garbage.hpp"

#include "emu/call/garbage_cause.hpp"

namespace doppel {
namespace {

using Ending = Outcome::Ending;

constexpr std::array<std::uint32_t, 6> garbage_kinds{0xCCCCCCCC, 0, 0xFFFFFFFF,
                                                     0x7F7F7F7F, 1, 0x9E3779B9};

/// Pointees leave out the bytes that hold garbage, so they differ whenever it does.
Outcome without_pointees(Outcome outcome) {
  outcome.pointees.clear();
  return outcome;
}

std::string source_of(EmulatedSide& original, const Differ& differ, const World& world,
                      const Case& values) {
  const TracedRun first = original.trace(values, 200'000);
  const Outcome usual = without_pointees(first.outcome);
  for (const std::uint32_t garbage : std::span(garbage_kinds).subspan(1)) {
    const TracedRun& run = original.trace(values, 200'000, garbage);
    const Outcome outcome = without_pointees(run.outcome);
    const bool finished = outcome.ending == Ending::finished;
    if (!finished && usual.ending != Ending::finished) continue;
    const std::optional<Difference> difference =
        finished ? differ.first(outcome, usual) : differ.first(usual, outcome);
    if (!difference) continue;
    const auto [end, place] = finished
                                  ? original.locate(*difference)
                                  : std::pair{run.trace.steps.size(), std::optional<emu::Place>{}};
    const auto step =
        emu::garbage_source(run.trace, first.trace, end, place.value_or(emu::Place{}));
    if (std::string cause = emu::name_garbage_cause(run.trace, step, world.arena); !cause.empty())
      return cause;
    if (step) {
      const emu::Instruction& reader = *run.trace.steps[*step].instruction;
      return fmt::format(
          "garbage: uninitialised stack or an unset register, read by `{}` at {}; if that is an "
          "argument, declare it",
          reader.text, reader.address);
    }
    if (difference->kind != Difference::Kind::result) break;
    return "garbage: the original does not set all of it; if it returns nothing or a narrower "
           "type, make the port do the same";
  }
  return "garbage: uninitialised stack or an unset register; if a stub fills it in, declare "
         "writes()";
}

}  // namespace

std::string garbage_in(EmulatedSide& original, Differ& differ, const World& world,
                       const Case& values, const Outcome& outcome) {
  const Outcome usual = without_pointees(outcome);
  Outcome other;
  for (const std::uint32_t garbage : garbage_kinds) {
    original.run_with(garbage, other);
    other.pointees.clear();
    std::optional<Difference> difference;
    while ((difference = differ.first(usual, other)) ||
           (other.ending == Ending::finished && (difference = differ.first(other, usual)))) {
      if (difference->kind != Difference::Kind::memory ||
          world.spot_at(difference->memory.begin).type != nullptr) {
        return fmt::format("the original's {} depends on {}", difference->name,
                           source_of(original, differ, world, values));
      }
      differ.garbage_padding.insert(difference->memory.begin);
    }
  }
  return {};
}

}  // namespace doppel
