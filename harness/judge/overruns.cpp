#include "harness/judge/overruns.hpp"

#include "emu/support/format.hpp"

namespace doppel {
namespace {

using emu::Op;
using Mark = emu::FrameMark;

/// The most that a compiler or a linker leaves between two variables.
constexpr std::uint32_t widest_gap = 16;

bool fails_on_bounds(const Outcome& port) {
  constexpr std::array signs{"an index is out",
                             "size()",
                             "::at",
                             "bad access",
                             "outside its objects",
                             "a pointer is null or",
                             "pointer arithmetic"};
  return port.ending == Outcome::Ending::failed &&
         std::ranges::any_of(signs, [&](const char* sign) { return port.problem.contains(sign); });
}

/// A model has no code, so it goes by its caller's instruction.
Address site_of(const emu::Trace& trace, std::size_t step) {
  return trace.steps[step > 0 && trace.steps[step].instruction->is_callee() ? step - 1 : step]
      .instruction->address;
}

}  // namespace

std::vector<Overruns::Indexing> Overruns::indexings_in(const emu::Trace& trace) const {
  const std::vector<emu::Origin> origins = emu::origins_of(trace, *world_.image());
  std::vector<Indexing> indexings;
  for (std::size_t index = 0; index < trace.steps.size(); ++index) {
    const emu::Step& step = trace.steps[index];
    for (std::size_t at = step.first_access; at < step.first_access + step.access_count; ++at) {
      const emu::Access& access = trace.accesses[at];
      const bool is_own = world_.arena.stack().contains(access.range.begin) ||
                          world_.image()->range().contains(access.range.begin);
      if (step.instruction->is_callee() && access.write && is_own && access.range.size() > 4) {
        indexings.push_back({index, &access, {access.range.begin}, access.range.end - 1});
      } else if (origins[at].start || origins[at].wraps) {
        indexings.push_back({index, &access, origins[at], access.range.begin});
      }
    }
  }
  return indexings;
}

const std::vector<Mark>& Overruns::marks_for(const emu::Trace& trace, const Indexing& indexing) {
  const auto [known, added] =
      marks_.try_emplace({site_of(trace, indexing.step).value,
                          trace.steps[indexing.step].esp().value, indexing.origin.start.value});
  if (added) known->second = locals_.marks_at(trace, indexing.step);
  return known->second;
}

bool Overruns::leaves_frame(const emu::Trace& trace, const Indexing& indexing) {
  const Address start = indexing.origin.start;
  // A stack probe touches the pages below ESP, and a pointer that starts above a return address
  // walks arguments.
  if (!world_.arena.stack().contains(start) || indexing.place == start) return false;
  if (!world_.arena.stack().contains(indexing.place)) return true;
  const emu::Step& step = trace.steps[indexing.step];
  if (indexing.place < step.esp()) return !step.instruction->is(Op::test);
  const AddressRange touched = indexing.access->range;
  const bool is_indexed =
      step.instruction->is_callee() || indexing.origin.stride > 1 || indexing.access->write;
  for (const auto [address, kind] : marks_for(trace, indexing)) {
    if (kind >= Mark::Kind::saved && is_indexed && address < touched.end &&
        touched.begin < address + 4)
      return true;
    // An index that does not start at 0 moves the start a little.
    if (kind == Mark::Kind::back && start + widest_gap < address && address <= indexing.place)
      return true;
  }
  return false;
}

Address Overruns::next_end(const emu::Trace& trace, const Indexing& indexing, Address from) {
  if (world_.arena.stack().contains(indexing.origin.start)) {
    const std::vector<Mark>& marks = marks_for(trace, indexing);
    const auto next = std::ranges::lower_bound(marks, from, {}, &Mark::address);
    return next != marks.end() ? next->address : world_.arena.stack().end;
  }
  Address end =
      world_.undeclared->references().next_start(from, [](Address, const auto&) { return true; });
  for (const Routine::Global& global : world_.schema.routine.globals) {
    if (global.address >= from) end = std::min(end, global.address);
  }
  return end;
}

std::string Overruns::describe(const emu::Trace& trace, const Indexing& indexing) const {
  const Address start = indexing.origin.start;
  const std::uint32_t object = world_.object_at(start);
  return fmt::format("{} at {}",
                     world_.arena.stack().contains(start) ? "a local array"
                     : object != none ? world_.schema.objects[object].name
                                      : "the array " + world_.image()->describe(start),
                     site_of(trace, indexing.step));
}

std::optional<Overruns::Finding> Overruns::plain_in(const emu::Trace& trace) {
  for (const Indexing& indexing : indexings_in(trace)) {
    if (leaves_frame(trace, indexing))
      return Finding{true, "the original overran " + describe(trace, indexing)};
    // A port that did the same would write over the harness, so it is not asked.
    const std::uint32_t object = world_.is_stretched() && indexing.access->write
                                     ? world_.object_at(indexing.origin.start)
                                     : none;
    if (object == none || indexing.place < world_.extent(object).end) continue;
    const Address end = world_.extent(object).end;
    if (next_end(trace, indexing, end) - end < widest_gap)
      return Finding{true, "the original overran " + describe(trace, indexing)};
    return Finding{
        false, fmt::format("with a long input, the original wrote past {}; enlarge that global, or "
                           "give the input a length with text(n) or buffer(min, max)",
                           describe(trace, indexing))};
  }
  return {};
}

std::optional<Overruns::Finding> Overruns::likely_in(const emu::Trace& trace, const Outcome& port) {
  // A port that overflows a local of its own can fail in any way.
  const bool port_failed =
      fails_on_bounds(port) || (world_.is_stretched() && port.ending == Outcome::Ending::failed);
  std::optional<Finding> doubtful;
  for (const Indexing& indexing : indexings_in(trace)) {
    const auto [start, stride, wraps] = indexing.origin;
    if (wraps && port_failed)
      return Finding{true, fmt::format("the original's index overflowed at {}",
                                       site_of(trace, indexing.step))};
    const std::uint32_t object = world_.object_at(indexing.place);
    // Compilers fold an index's offset into the start, which may then lie outside its array.
    const bool stays_inside =
        object != none && (world_.object_at(start) == object || world_.object_at(start) == none ||
                           world_.extent(object).end == start);
    if (!start || stays_inside) continue;
    const std::pair key{site_of(trace, indexing.step), start};
    const auto impossible = [&] {
      return Finding{true, "the original overran " + describe(trace, indexing)};
    };
    const auto unclear = [&] {
      return fmt::format(
          "the sides differ where the original may have overrun {}; if it has, keep that out with "
          ".input(NAME, range(low, high))",
          describe(trace, indexing));
    };
    if (indexing.place < start) {
      if (!port_failed || failures_[key].agreed_below_start) continue;
      failures_[key].below_start = true;
      failures_[key].what = unclear();
      return impossible();
    }
    const std::uint32_t offset = indexing.place - start;
    if (const auto known = failures_.find(key);
        known != failures_.end() && offset >= known->second.at_an_end &&
        (port.ending == Outcome::Ending::failed || known->second.is_unchecked))
      return impossible();
    if (!port_failed || offset < stride) continue;

    // What lies within the first element is a field.
    if (next_end(trace, indexing, start + stride) > indexing.place) {
      const bool is_gap = next_end(trace, indexing, indexing.place) - indexing.place < widest_gap;
      if (is_gap && world_.arena.stack().contains(start) && !indexing.access->write &&
          static_cast<std::uint8_t>(indexing.access->value) == 0xCC) {
        failures_[key].at_an_end = offset;
        return impossible();
      }
      const auto is_blank = [&] {
        const std::span<const std::uint8_t> rest = world_.image()->from(indexing.place);
        return !rest.empty() && world_.object_at(indexing.place) == none &&
               std::ranges::all_of(
                   rest.first(next_end(trace, indexing, indexing.place) - indexing.place),
                   [](std::uint8_t byte) { return byte == 0; });
      };
      if (is_gap && is_blank()) doubtful = Finding{false, unclear()};
      continue;
    }
    Failures& failures = failures_[key];
    failures.what = unclear();
    failures.least = std::min(failures.least, offset);
    failures.is_unchecked |= port.problem.starts_with("crashed");
    // A port's own overflow only shows once it is large, so lengths cannot be held to an end.
    if (next_end(trace, indexing, indexing.place - stride + 1) <= indexing.place ||
        world_.is_stretched())
      failures.at_an_end = offset;
    return impossible();
  }
  return doubtful;
}

void Overruns::note_agreement(const emu::Trace& trace) {
  for (const Indexing& indexing : indexings_in(trace)) {
    if (indexing.place < indexing.origin.start)
      failures_[{site_of(trace, indexing.step), indexing.origin.start}].agreed_below_start = true;
  }
}

std::vector<std::string> Overruns::objections() const {
  std::vector<std::string> objections;
  for (const auto& [key, failures] : failures_) {
    if (failures.least < failures.at_an_end ||
        (failures.below_start && failures.agreed_below_start))
      objections.push_back(failures.what);
  }
  return objections;
}

}  // namespace doppel
