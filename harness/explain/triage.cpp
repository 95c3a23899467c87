#include "harness/explain/triage.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/cache.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

namespace fs = std::filesystem;
using Basis = Group::Basis;

constexpr std::size_t alternative_limit = 3;
/// A longer case is not pasted into a test.
constexpr std::size_t test_line_limit = 60;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string instruction_at(const emu::Image& image, Address address) {
  return fmt::format("`{}` at {}", emu::decode(image.from(address), address)->text, address);
}

std::string describe_change(const emu::Image& image, const emu::Mutant& change) {
  const std::string before = instruction_at(image, change.address);
  if (change.kind == emu::Mutant::Kind::removed) return before + " were removed";
  return fmt::format("{} were `{}`", before, change.text);
}

std::string summary_of(const Pair& pair, const Group& group, const Divergence& smallest) {
  switch (group.basis) {
    case Basis::port_failure:
      return fmt::format("the port {}{}", smallest.port,
                         smallest.port_line.empty() ? "" : ", at " + smallest.port_line);
    case Basis::repair:
      return "the port behaves as if " +
             describe_change(*pair.subject.image, group.changes.front());
    case Basis::branch:
      return "the port behaves as if it went the other way at " +
             instruction_at(*pair.subject.image, group.address);
    case Basis::value: break;
  }
  if (!group.address) return smallest.name + " differs";
  return fmt::format("{} differs; the original gets it from {}", smallest.name,
                     instruction_at(*pair.subject.image, group.address));
}

std::string test_for(const Pair& pair, const Case& values) {
  const std::string& routine = pair.subject.routine.name;
  std::string suite;
  for (std::size_t index = 0; index < routine.size(); ++index) {
    const bool starts_word = index == 0 || std::isalnum(routine[index - 1]) == 0;
    if (std::isalnum(routine[index]) == 0) continue;
    suite += starts_word ? static_cast<char>(std::toupper(routine[index])) : routine[index];
  }
  std::string inputs;
  for (const std::string& value : named_values(pair.schema, values)) {
    for (const std::string& line : lines_of(value + ";"))
      inputs += "\n      " + quote(as_bytes(line));
  }
  if (std::ranges::count(inputs, '\n') > std::ptrdiff_t{test_line_limit}) {
    return "// This case is too long to paste. Promote it, and ctest replays it.";
  }
  return fmt::format(
      "#include <doppel/gtest.hpp>\n"
      "TEST({}, Case{}) {{\n  EXPECT_TRUE(doppel::agrees(\"{}\",{}));\n}}",
      suite, sha256(inputs).substr(0, 8), routine, inputs.empty() ? " \"\"" : inputs);
}

Cause explain_group(Pair& pair, const Group& group, const fs::path& file) {
  constexpr std::array bases{"port failure", "repair", "branch", "value"};
  Cause cause{.basis = bases[static_cast<std::size_t>(group.basis)], .address = group.address};
  cause.smallest = explain(pair, group.smallest, file);
  cause.summary = summary_of(pair, group, cause.smallest);
  cause.hint = hint_for(pair, group);
  cause.comparison = compare_in_full(pair, group.smallest);
  if (pair.subject.image != nullptr) {
    if (group.basis != Basis::port_failure) {
      cause.trace = trace_lines(pair, group.smallest, group.address);
    }
    cause.nearest = nearest_agreeing(pair, group.smallest);
  }
  for (std::size_t index = 1; index < std::min(group.changes.size(), alternative_limit + 1);
       ++index) {
    cause.alternatives.push_back(describe_change(*pair.subject.image, group.changes[index]));
  }
  cause.test = test_for(pair, group.smallest);
  // The harness forks, and uses SIGSEGV to see which pages the port writes.
  // Prototype::invoke is what calls it.
  cause.debug =
      "gdb -ex 'set follow-fork-mode child' -ex 'handle SIGSEGV nostop noprint' "
      "-ex 'tbreak invoke' -ex run --args " +
      cause.smallest.replay;
  cause.promote = fmt::format("{} --promote {}", pair.subject.command_line("triage"),
                              shell_word(file.string()));
  return cause;
}

bool is_a_finding(const fs::path& file, const fs::path& corpus) {
  return file.extension() != ".case" || is_inside(file, CorpusFolders(corpus).findings);
}

}  // namespace

TriageResult triage(const Subject& subject, const std::vector<fs::path>& files, bool promote) {
  const Routine& routine = subject.routine;
  TriageResult result{.name = routine.name};
  const fs::path corpus = subject.corpus;
  const auto keep = [&](const Pair& pair, const Case& values, std::string_view comment) {
    result.promoted.push_back(save_case(pair.schema, values, corpus, comment));
    return result.promoted.back();
  };
  const auto complain = [&](Status status, std::string problem) {
    result.status = worse(result.status, status);
    result.problems.push_back(std::move(problem));
  };

  result.provenance = name_of(subject.provenance());
  std::optional<Pair> unhurried(std::in_place, subject);
  std::vector<Case> findings;
  Lines sources;
  std::int64_t longest = 0;
  for (const fs::path& file : files.empty() ? saved_cases(corpus) : files) {
    Case values;
    try {
      values = load_case(unhurried->world, file).values;
    } catch (const Error& error) {
      complain(Status::error, error.what());
      continue;
    }
    const Judgement judgement = unhurried->judge(values);
    if (judgement.diverges()) {
      longest = std::max(longest, judgement.cost);
      findings.push_back(std::move(values));
      sources.push_back(file);
    } else if (files.empty() && !is_a_finding(file, corpus)) {
      continue;
    } else if (judgement.passes()) {
      result.fixed.push_back(file);
      if (promote && !files.empty()) keep(*unhurried, values, "It once diverged.");
    } else {
      complain(Status::inconclusive, fmt::format("{}: {}: {}", file.string(),
                                                 name_of(judgement.verdict), judgement.reason));
    }
  }
  if (findings.empty()) return result;

  result.status = Status::diverge;
  unhurried.reset();
  Pair pair(subject.with_small_budget(longest));
  for (const Group& group : group_by_cause(pair, findings)) {
    const std::string comment =
        "It diverged: " + summary_of(pair, group, explain(pair, group.smallest));
    const fs::path file =
        promote ? fs::path(keep(pair, group.smallest, comment))
                : save_case(pair.schema, group.smallest, cache_folder() / routine.name, comment);
    Cause& cause = result.causes.emplace_back(explain_group(pair, group, file));
    for (const std::size_t member : group.members) cause.findings.push_back(sources[member]);
    if (promote) cause.promote.clear();
  }
  return result;
}

Blocks blocks_of(const Cause& cause) {
  Divergence smallest = cause.smallest;
  smallest.instruction.clear();  // The trace shows it, with more.
  Blocks blocks{{"or if", cause.alternatives}, {"hint", lines_of(cause.hint)}};
  blocks.append_range(blocks_of(
      smallest,
      {{"compared", cause.comparison}, {"computed", cause.trace}, {"agrees if", cause.nearest}}));
  blocks.append_range(Blocks{{"debug", lines_of(cause.debug)},
                             {"promote", lines_of(cause.promote)},
                             {"test", lines_of(cause.test)}});
  std::erase_if(blocks, [](const auto& block) { return block.second.empty(); });
  return blocks;
}

std::string format_triage(const TriageResult& result) {
  std::size_t findings = 0;
  for (const Cause& cause : result.causes) findings += cause.findings.size();
  std::string text = result.name;
  if (!result.provenance.empty()) text += fmt::format(" ({})", result.provenance);
  text += fmt::format(": {} with {}; {} fixed\n", counted(findings, "diverging finding"),
                      counted(result.causes.size(), "cause"), result.fixed.size());
  for (std::size_t index = 0; index < result.causes.size(); ++index) {
    const Cause& cause = result.causes[index];
    text += fmt::format("\nCause {} ({}): {}\n", index + 1,
                        counted(cause.findings.size(), "finding"), cause.summary);
    text += format_blocks(blocks_of(cause));
  }
  if (!result.causes.empty()) text += '\n';
  constexpr std::size_t most = 10;
  for (const auto& [label, lines] : {std::pair{"fixed", &result.fixed},
                                     {"promoted", &result.promoted},
                                     {"problem", &result.problems}}) {
    for (std::size_t index = 0; index < std::min(lines->size(), most); ++index) {
      text += fmt::format("  {:<10}{}\n", label, (*lines)[index]);
    }
    if (lines->size() > most) {
      text += fmt::format("  {:<10}... and {} more; --json lists all\n", "", lines->size() - most);
    }
  }
  return text;
}

}  // namespace doppel
