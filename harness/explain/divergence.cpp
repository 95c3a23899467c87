#include "harness/explain/divergence.hpp"

#include "emu/decode/enclosing_name.hpp"
#include "emu/trace/data_flow.hpp"
#include "harness/search/shrink.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/cache.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace fs = std::filesystem;
namespace {

std::string producing_instruction(EmulatedSide& original, const Case& values,
                                  const Difference& difference) {
  const auto [trace, steps] = slice_behind(original, values, difference);
  const std::optional<std::size_t> step = emu::producer(trace, steps);
  if (!step) {
    const bool unwritten = trace.complete && difference.kind == Difference::Kind::memory;
    return unwritten ? "none: the original does not write it" : "";
  }
  const emu::Image& image = original.image;
  const Address address = trace.steps[*step].instruction->address;
  std::string text = trace.describe(trace.steps[*step]);
  if (const auto name = emu::enclosing_name(image, address))
    text += fmt::format("  (in {})", *name);
  if (difference.kind == Difference::Kind::way_out) {
    text += "  (its last branch; triage looks for the one that matters)";
  }
  return text;
}

}  // namespace

Slice slice_behind(EmulatedSide& original, const Case& values, const Difference& difference) {
  const emu::Trace& trace = original.trace(values).trace;
  if (!trace.complete || trace.steps.empty() || difference.kind == Difference::Kind::port_failed)
    return {trace};
  auto [end, place] = original.locate(difference);
  if (place) return {trace, emu::slice(trace, end, *place)};
  while (end > 0 && trace.steps[end - 1].instruction->flow != emu::Flow::branch) --end;
  if (end == 0) return {trace};
  std::vector<std::size_t> behind =
      emu::slice(trace, end - 1, {trace.steps[end - 1].instruction->reads});
  behind.insert(behind.begin(), end - 1);
  return {trace, behind};
}

Divergence explain(Pair& pair, const Case& values, const fs::path& file) {
  Divergence divergence{.inputs = named_values(pair.schema, values, true), .file = file.string()};
  if (!file.empty()) {
    divergence.replay =
        fmt::format("{} {}", pair.subject.command_line("replay"), shell_word(file.string()));
  }
  const Judgement judgement = pair.judge(values);
  if (!judgement.diverges()) {
    divergence.name = "outcome";
    divergence.original = "the same on every run";
    divergence.port =
        "differed once, but not when run again: it depends on state outside the case, such as a "
        "static variable";
    return divergence;
  }
  const Difference& difference = judgement.difference();
  divergence.name = difference.name;
  divergence.original = difference.original;
  divergence.port = difference.port;
  if (difference.kind == Difference::Kind::port_failed) {
    divergence.port_line = port_source_line(judgement.mismatch->port);
  } else if (pair.subject.image) {
    divergence.instruction = producing_instruction(pair.emulated(), values, difference);
  }
  return divergence;
}

Divergence save_and_explain(Pair& pair, const Case& smallest) {
  try {
    return explain(pair, smallest,
                   save_case(pair.schema, smallest, cache_folder() / pair.subject.routine.name));
  } catch (const Error& error) {
    Divergence divergence = explain(pair, smallest);
    divergence.inputs = named_values(pair.schema, smallest);
    divergence.replay = fmt::format("(not saved: {})", error.what());
    return divergence;
  }
}

Divergence shrink_and_explain(Pair& pair, const Case& values) {
  const Judgement first = pair.judge(values);
  if (!pair.subject.image || !first.diverges()) return save_and_explain(pair, values);
  return save_and_explain(pair, shrink(pair.schema, values, [&](const Case& candidate) {
                            return pair.judge(candidate).shows(first.difference());
                          }));
}

}  // namespace doppel
