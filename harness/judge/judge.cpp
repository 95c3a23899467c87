#include "harness/judge/judge.hpp"

#include <ranges>

#include "harness/judge/examiner.hpp"

namespace doppel {

using Ending = Outcome::Ending;

std::string_view name_of(Verdict verdict) {
  constexpr std::array names{"agree", "diverge", "out of domain", "inconclusive",
                             "differs as declared"};
  return names[static_cast<std::size_t>(verdict)];
}

Judge::Judge(World& world, CallLog& calls, Side& original, Side& port)
    : differ(world, calls, calls.routine),
      world_(world),
      pointees_(calls.pointees),
      original_side_(original),
      port_side_(port),
      emulated_(dynamic_cast<EmulatedSide*>(&original)),
      examiner_(emulated_ != nullptr ? std::make_unique<Examiner>(*this, world, calls, *emulated_)
                                     : nullptr) {}

Judge::~Judge() = default;

Judgement Judge::operator()(const Case& values) {
  world_.load(values);
  original_side_.run(values, original_);
  if (original_.ending != Ending::finished) [[unlikely]] {
    std::optional<Judgement> judgement =
        examiner_ ? examiner_->examine_unfinished(values) : std::nullopt;
    return judgement ? std::move(*judgement) : unfinished();
  }
  if (world_.is_stretched() && examiner_) [[unlikely]] {
    if (std::optional<Judgement> judgement = examiner_->examine_overflow(values))
      return std::move(*judgement);
    world_.load(values);
  }
  port_side_.run(values, port_);
  if (original_.same_as(port_) && !original_.took_new_edge && world_.memory.first_used.empty() &&
      !pointees_.met_unknown_site()) [[likely]] {
    return {.cost = original_.cost};
  }
  return look_closer(values);
}

bool Judge::is_safe_for_port(const Case& values) {
  if (!examiner_ || !world_.schema.is_stretched(values)) return true;
  world_.load(values);
  original_side_.run(values, original_);
  return !examiner_->examine_overflow(values);
}

Judgement Judge::look_closer(const Case& values) {
  const bool is_new =
      original_.took_new_edge || !world_.memory.first_used.empty() || pointees_.met_unknown_site();
  // A fast run leaves old values in some of the stack, and they pass for part of a pointee.
  const bool may_be_stale = examiner_ && original_.pointees != port_.pointees;
  Judgement judgement = may_be_stale ? run_both(values) : compare(values);
  if (!examiner_ || judgement.verdict == Verdict::excused || (judgement.agrees() && !is_new))
    return judgement;
  return examiner_->examine(values, !judgement.agrees());
}

Judgement Judge::unfinished() const {
  return refuse(original_.ending == Ending::failed ? Verdict::out_of_domain : Verdict::inconclusive,
                "the original " + original_.problem);
}

Judgement Judge::run_both(const Case& values) {
  world_.load(values);
  emulated_->run_with(EmulatedSide::usual_garbage, original_);
  if (original_.ending != Ending::finished) return unfinished();
  port_side_.run(values, port_);
  return compare(values);
}

Judgement Judge::compare(const Case& values) {
  if (port_.ending == Ending::unknown)
    return refuse(Verdict::inconclusive, "the port " + port_.problem);
  std::optional<Difference> difference = differ.first(original_, port_);
  if (!difference) return {.cost = original_.cost};
  if (values.failing_allocation != 0 && examiner_) {
    if (std::optional<Judgement> judgement = match_failed_allocation(values))
      return std::move(*judgement);
  }
  return conclude(values, std::move(*difference));
}

// The sides may allocate in different orders. So what either does when a request fails must be what
// the other does when some request of its own fails.
std::optional<Judgement> Judge::match_failed_allocation(const Case& values) {
  Outcome original;
  Outcome port;
  bool original_ever_fails = false;
  const auto agree = [&](std::uint32_t in_original, std::uint32_t in_port) {
    world_.memory.heap.failing_request = in_original;
    emulated_->run_with(EmulatedSide::usual_garbage, original);
    original_ever_fails |= original.ending != Ending::finished;
    world_.memory.heap.failing_request = in_port;
    if (original.ending == Ending::finished) port_side_.run(values, port);
    world_.memory.heap.failing_request = values.failing_allocation;
    return original.ending == Ending::finished && !differ.first(original, port);
  };
  if (!agree(0, 0)) return {};
  const std::uint32_t failing = values.failing_allocation;
  const std::uint32_t of_original = original.allocations;
  const std::uint32_t of_port = port.allocations;
  const auto any_up_to = [failing](std::uint32_t last, const auto& matches) {
    constexpr std::uint32_t reach = 16;
    const std::uint32_t first = failing - std::min(failing - 1, reach);
    return std::ranges::any_of(
        std::views::iota(first, std::max(first, std::min(last, failing + reach) + 1)), matches);
  };
  const bool port_is_matched =
      failing > of_port ||
      any_up_to(of_original, [&](std::uint32_t other) { return agree(other, failing); });
  const bool original_is_matched =
      failing > of_original ||
      any_up_to(of_port, [&](std::uint32_t other) { return agree(failing, other); });
  if (port_is_matched && original_is_matched) return Judgement{.cost = original_.cost};
  if ((!port_is_matched && of_port <= of_original && !original_ever_fails) ||
      (!original_is_matched && of_port >= of_original))
    return {};
  // The code that handles such a failure is not code that the port replaces.
  Judgement judgement =
      refuse(Verdict::out_of_domain, "an allocation failed that only one side makes");
  judgement.covers_more = true;
  return judgement;
}

Judgement Judge::conclude(const Case& values, Difference difference) {
  Judgement judgement = refuse(Verdict::diverge, {});
  for (const Routine::Excuse& excuse : world_.schema.routine.excuses) {
    if (judgement.diverges() && excuse.applies(Inputs(world_.schema, const_cast<Case&>(values))))
      judgement = refuse(Verdict::excused, excuse.reason);
  }
  if (judgement.diverges() && difference.is_uncertain) {
    return refuse(
        Verdict::inconclusive,
        fmt::format("the sides differ in {}, but maybe only past what the callee reads (original: "
                    "{}; port: {}); pass the same, or add reads(\"ARGUMENT\", bytes) to the stub",
                    difference.name, difference.original, difference.port));
  }
  judgement.mismatch = std::make_shared<Mismatch>(std::move(difference), original_, port_);
  return judgement;
}

std::vector<std::string> Judge::objections() {
  std::vector<std::string> objections = port_side_.objections();
  if (examiner_) objections.append_range(examiner_->objections());
  return objections;
}

std::uint32_t Judge::most_allocations() const {
  return examiner_ ? examiner_->most_allocations : 0;
}

}  // namespace doppel
