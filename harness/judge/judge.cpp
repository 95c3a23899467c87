#include "harness/judge/judge.hpp"

#include "emu/call/garbage_cause.hpp"

namespace doppel {
namespace {

using Ending = Outcome::Ending;

/// What a case is run with to see whether the original's outcome follows from it.
constexpr std::array<std::uint32_t, 6> garbage_kinds{0xCCCCCCCC, 0, 0xFFFFFFFF,
                                                     0x7F7F7F7F, 1, 0x9E3779B9};

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array names{"agree", "diverge", "out of domain", "inconclusive",
                             "differs as declared"};
  return names[static_cast<std::size_t>(verdict)];
}

Judge::Judge(World& world, const CallLog& calls, Side& original, Side& port)
    : differ(world, calls, calls.routine),
      world_(world),
      original_side_(original),
      port_side_(port),
      emulated_(dynamic_cast<EmulatedSide*>(&original)) {}

Judgement Judge::operator()(const Case& values) {
  world_.load(values);
  original_side_.run(values, original_);
  if (original_.ending != Ending::finished) [[unlikely]] {
    return {original_.ending == Ending::failed ? Verdict::out_of_domain : Verdict::inconclusive,
            false, original_.cost, "the original " + original_.problem};
  }
  port_side_.run(values, port_);
  if (original_.same_as(port_) && !original_.took_new_edge) [[likely]] {
    return {.cost = original_.cost};
  }
  return examine(values);
}

// Before the port is blamed, or new code is counted as covered, the original must have stayed
// inside its objects and given an outcome that follows from the case alone.
Judgement Judge::examine(const Case& values) {
  Judgement judgement{.cost = original_.cost};
  const auto refuse = [&](Verdict verdict, std::string reason) {
    return Judgement{verdict, false, original_.cost, std::move(reason)};
  };
  std::optional<Difference> difference = differ.first(original_, port_);
  const std::vector<Routine::Excuse>& excuses = world_.schema.routine.excuses;
  const auto excuse = std::ranges::find_if(excuses, [&](const Routine::Excuse& each) {
    return difference && each.applies(Inputs(world_.schema, const_cast<Case&>(values)));
  });
  const bool excused = excuse != excuses.end();
  if (emulated_ != nullptr && !excused && (difference || original_.took_new_edge)) {
    if (std::string why = stray_access(emulated_->trace(values, 200'000).trace); !why.empty()) {
      return refuse(Verdict::out_of_domain, why);
    }
    if (std::string why = garbage_in(values); !why.empty())
      return refuse(Verdict::inconclusive, why);
    difference = differ.first(original_, port_);
  }
  if (port_.ending == Ending::unknown)
    return refuse(Verdict::inconclusive, "the port " + port_.problem);
  if (original_.took_new_edge) {
    judgement.covers_more = true;
    emulated_->machine().edges.accept();
  }
  if (!difference) return judgement;
  judgement.mismatch = std::make_shared<Mismatch>(std::move(*difference), original_, port_);
  judgement.verdict = excused ? Verdict::excused : Verdict::diverge;
  if (excused) judgement.reason = excuse->reason;
  return judgement;
}

/// Why the trace is out of domain, if it left its objects without faulting.
std::string Judge::stray_access(const emu::Trace& trace) const {
  for (const emu::Step& step : trace.steps) {
    for (const emu::Access& access : trace.accesses_of(step)) {
      if (!world_.arena.objects().contains(access.range.begin)) continue;
      const auto inside = [&](Address address) { return world_.object_at(address) != none; };
      if (inside(access.range.begin) && inside(access.range.end - 1)) continue;
      // Reading the rest of an aligned word cannot fault, and string functions rely on that.
      const std::uint32_t unit =
          step.instruction->uses_fpu ? 16 : std::min(access.range.size(), 16U);
      const Address word{access.range.begin.value / unit * unit};
      bool excused = false;
      for (std::uint32_t at = 0; at < unit; ++at) excused |= inside(word + at);
      if (excused && !access.write && access.range.end <= word + unit) continue;
      const std::vector<Object>& objects = world_.schema.objects;
      const auto owner = std::ranges::find_if(objects, [&](const Object& object) {
        return object.region.contains(access.range.begin);
      });
      return fmt::format(
          "the original {} outside {}, at {}; enlarge it, or narrow the inputs that index it",
          access.write ? "wrote" : "read", owner != objects.end() ? owner->name : "its objects",
          step.instruction->address);
    }
  }
  return {};
}

/// Why the original's outcome does not follow from the case alone, if it does not.
std::string Judge::garbage_in(const Case& values) {
  for (const std::uint32_t garbage : garbage_kinds) {
    emulated_->run_with(garbage, spare_);
    std::optional<Difference> difference;
    while ((difference = differ.first(original_, spare_)) ||
           (spare_.ending == Ending::finished && (difference = differ.first(spare_, original_)))) {
      if (difference->kind != Difference::Kind::memory ||
          world_.spot_at(difference->memory.begin).type != nullptr) {
        return explain_garbage(values, *difference);
      }
      differ.garbage_padding.insert(difference->memory.begin);
    }
  }
  return {};
}

std::string Judge::explain_garbage(const Case& values, const Difference& seen) {
  std::string source;
  const TracedRun first = emulated_->trace(values, 200'000);
  for (const std::uint32_t garbage : std::span(garbage_kinds).subspan(1)) {
    const auto& [trace, outcome] = emulated_->trace(values, 200'000, garbage);
    const bool finished = outcome.ending == Ending::finished;
    if (!finished && first.outcome.ending != Ending::finished) continue;
    const std::optional<Difference> difference =
        finished ? differ.first(outcome, first.outcome) : differ.first(first.outcome, outcome);
    if (!difference) continue;
    const auto [end, place] = finished ? emulated_->locate(*difference)
                                       : std::pair{trace.steps.size(), std::optional<emu::Place>{}};
    const auto step = emu::garbage_source(trace, first.trace, end, place.value_or(emu::Place{}));
    if (const std::string cause = emu::name_garbage_cause(trace, step, world_.arena);
        !cause.empty()) {
      return fmt::format("the original's {} depends on {}", seen.name, cause);
    }
    if (step) {
      const emu::Instruction& reader = *trace.steps[*step].instruction;
      source = fmt::format(
          "uninitialised stack or an unset register, read by `{}` at {}; if that is an argument, "
          "declare it",
          reader.text, reader.address);
    } else if (difference->kind == Difference::Kind::result) {
      source =
          "the original does not set all of it; if it returns nothing or a narrower type, make "
          "the port do the same";
    }
    break;
  }
  return fmt::format(
      "the original's {} depends on garbage: {}", seen.name,
      source.empty()
          ? "uninitialised stack or an unset register; if a stub fills it in, declare writes()"
          : source);
}

}  // namespace doppel
