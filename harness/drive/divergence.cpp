#include "emu/trace/data_flow.hpp"
#include "harness/drive/check.hpp"
#include "harness/input/shrink.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/cache.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

namespace fs = std::filesystem;

/// "items[3].x" as "items[].x": a bug stays the same one when it moves to another element.
std::string without_numbers(std::string name) {
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

}  // namespace

bool is_same_fault(const Difference& first, const Difference& now) {
  return now.kind == first.kind && without_numbers(now.name) == without_numbers(first.name) &&
         (now.kind != Difference::Kind::port_failed || now.port == first.port);
}

Case shrink_divergence(Session& session, Case values) {
  if (session.image() == nullptr || session.run(values) != Verdict::diverge) return values;
  const Difference first = session.difference();
  return shrink(session.schema(), std::move(values), [&](const Case& candidate) {
    return session.run(candidate) == Verdict::diverge && is_same_fault(first, session.difference());
  });
}

Divergence explain(Session& session, const Case& values, const fs::path& file) {
  Divergence divergence{.inputs = named_values(session.schema(), values, true),
                        .file = file.string()};
  const std::string replay = session.settings().command_line("replay", session.routine());
  if (!file.empty()) divergence.replay = fmt::format("{} {}", replay, shell_word(file.string()));
  if (session.run(values) != Verdict::diverge) {
    divergence.name = "outcome";
    divergence.original = "the same on every run";
    divergence.port =
        "differed once, but not when run again: it depends on state outside the case, such as a "
        "static variable";
    return divergence;
  }
  const Difference difference = session.difference();
  divergence.name = difference.name;
  divergence.original = difference.original;
  divergence.port = difference.port;
  if (difference.kind == Difference::Kind::port_failed) {
    divergence.port_line = port_source_line(session.port_outcome());
  } else if (session.image() != nullptr) {
    const std::vector<std::size_t> steps = session.steps_behind(values, difference);
    const emu::Trace& trace = session.last_trace();
    if (const std::optional<std::size_t> step = emu::producer(trace, steps)) {
      const emu::Image& image = *session.image();
      const Address address = trace.steps[*step].instruction->address;
      divergence.instruction = trace.describe(trace.steps[*step]);
      if (const auto after = image.names.upper_bound(address); after != image.names.begin()) {
        divergence.instruction += fmt::format("  (in {})", std::prev(after)->second);
      }
      if (difference.kind == Difference::Kind::way_out) {
        divergence.instruction += "  (its last branch; triage looks for the one that matters)";
      }
    } else if (trace.complete && difference.kind == Difference::Kind::memory) {
      divergence.instruction = "none: the original does not write it";
    }
  }
  return divergence;
}

Divergence save_and_explain(Session& session, const Case& values) {
  return save_shrunk_and_explain(session, shrink_divergence(session, values));
}

Divergence save_shrunk_and_explain(Session& session, const Case& smallest) {
  try {
    return explain(session, smallest,
                   save_case(session.schema(), smallest, cache_folder() / session.routine().name));
  } catch (const Error& error) {
    Divergence divergence = explain(session, smallest);
    divergence.inputs = named_values(session.schema(), smallest);
    divergence.replay = fmt::format("(not saved: {})", error.what());
    return divergence;
  }
}

std::string format_divergence(const Divergence& divergence) {
  std::string text;
  const auto add = [&text](std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("  {:<10}{}\n", label, value);
  };
  for (const std::string& input : divergence.inputs)
    add(&input == divergence.inputs.data() ? "inputs" : "", input);
  add("differs", divergence.name);
  add("original", divergence.original);
  add("port", divergence.port);
  add("from", divergence.instruction);
  add("at", divergence.port_line);
  add("replay", divergence.replay);
  return text;
}

}  // namespace doppel
