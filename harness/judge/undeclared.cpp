#include "harness/judge/undeclared.hpp"

#include "emu/support/format.hpp"
#include "emu/trace/origins.hpp"

namespace doppel {
namespace {

struct Read {
  const emu::Instruction* instruction;
  AddressRange range;
  emu::Origin origin;
};

std::vector<Read> undeclared_reads(const World& world, const emu::Trace& trace) {
  constexpr std::size_t most = 64;
  const std::vector<emu::Origin> origins = emu::origins_of(trace, *world.image());
  std::vector<Read> reads;
  for (const emu::Step& step : trace.steps) {
    for (std::size_t at = step.first_access;
         at < step.first_access + step.access_count && reads.size() < most; ++at) {
      const AddressRange range = trace.accesses[at].range;
      const auto is_same = [&](const Read& read) { return read.range.begin == range.begin; };
      if (trace.accesses[at].write || std::ranges::any_of(reads, is_same)) continue;
      Address first = range.begin;
      while (first < range.end && !world.undeclared->contains(first)) first = first + 1;
      if (first < range.end) reads.push_back({step.instruction, {first, range.end}, origins[at]});
    }
  }
  return reads;
}

/// The whole variable, as far as the image shows it, short of any declared global.
AddressRange variable_around(World& world, const Read& read) {
  AddressRange range = read.range;
  if (read.origin.start) {
    const auto starts_another = [&](Address address, const emu::References::Use& use) {
      if (use.indexed) return address - read.origin.start >= read.origin.stride;
      // Code also names single elements, mostly the first few.
      return use.size != read.range.size() || address - read.range.begin >= 64;
    };
    range = {std::min(read.origin.start, range.begin),
             world.undeclared->references().next_start(range.end, starts_another)};

    constexpr std::uint32_t most = 64 << 10;
    range.end = std::min(range.end, std::max(read.range.end, range.begin + most));
  }
  for (const Routine::Global& global : world.schema.routine.globals) {
    if (global.address > read.range.begin) {
      range.end = std::min(range.end, global.address);
    } else {
      range.begin =
          std::max(range.begin, std::min(global.address + global.type().size, read.range.begin));
    }
  }
  return range;
}

std::string type_for(const Read& read, std::uint32_t size) {
  std::uint32_t unit = read.range.size();
  if (!std::has_single_bit(unit) || unit > 8 || size % unit != 0 || read.instruction->is_callee())
    unit = 1;
  std::string element = unit == 1 ? "std::uint8_t" : fmt::format("std::int{}_t", 8 * unit);
  if (read.instruction->accesses_real() && unit >= 4) element = unit == 4 ? "float" : "double";
  return size == unit ? element : fmt::format("std::array<{}, {}>", element, size / unit);
}

}  // namespace

std::string explain_undeclared_read(World& world, const emu::Trace& trace,
                                    const std::function<bool(AddressRange)>& matters) {
  const std::vector<Read> reads = undeclared_reads(world, trace);
  if (reads.empty()) {
    return "the outcome depends on a global that is not declared, and that the image may write, "
           "such as text that a stub is given; `scan` lists those that the routine uses; declare "
           "it or, if it never changes, add .constant(ADDRESS, SIZE)";
  }
  const auto culprit = std::ranges::find_if(reads, matters, &Read::range);
  const Read& read = culprit != reads.end() ? *culprit : reads.front();
  const AddressRange range = variable_around(world, read);
  return fmt::format(
      "the outcome depends on {}, which the binding does not declare and the image may write{}; "
      "add "
      ".global<{}>(\"global_{:X}\", {}) or, if it never changes, .constant({}, {})",
      world.image()->describe(read.range.begin),
      read.instruction->is_callee()
          ? ""
          : fmt::format(" (read by `{}` at {})", read.instruction->text, read.instruction->address),
      type_for(read, range.size()), range.begin.value, range.begin, range.begin, range.size());
}

}  // namespace doppel
