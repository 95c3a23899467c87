#include "harness/diff/summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "emu/support/format.hpp"
#include "harness/model/result_json.hpp"

namespace doppel::diff {
using nlohmann::json;
namespace {

constexpr std::array build_keys{"original", "rebuilt"};
constexpr std::size_t most_names_listed = 8;
constexpr std::size_t most_lines_listed = 20;

std::string some_of(const Lines& names) {
  std::string text =
      fmt::format("{}", fmt::join(names | std::views::take(most_names_listed), ", "));
  if (names.size() > most_names_listed)
    text += fmt::format(" and {} more", names.size() - most_names_listed);
  return text;
}

/// A cell that a spreadsheet, and doppel, read back. A name has its backslashes escaped already.
std::string csv_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char letter : text) {
    if (letter == '"') cell.back() = '"';
    cell += letter;
  }
  const bool is_formula = text.find_first_of("=+-@") == 0;
  return is_formula ? "\" " + cell.substr(1) + '"' : cell + '"';
}

std::string section(std::string_view title, const Lines& lines) {
  if (lines.empty()) return {};
  std::string text = fmt::format("{}\n", title);
  for (const std::string& line : lines | std::views::take(most_lines_listed))
    text += fmt::format("  {}\n", line);
  if (lines.size() > most_lines_listed)
    text +=
        fmt::format("  ... and {} more, which --json lists\n", lines.size() - most_lines_listed);
  return text + '\n';
}

std::string format_pairing(const json& all) {
  Lines inferred;
  for (const json& pair : all["inferred"]) {
    const std::string name = pair["name"];
    inferred.push_back(
        pair["kind"] == "runtime"
            ? fmt::format("{} at {} of the {}, by its {}", name, pair["address"].get<std::string>(),
                          pair["in"].get<std::string>(), pair["basis"].get<std::string>())
            : fmt::format("{} at {} and {}", name, pair["address"].get<std::string>(),
                          pair["rebuilt_address"].get<std::string>()));
  }
  std::map<std::string, Lines> unpaired;
  for (const json& name : all["unpaired"]) {
    unpaired[fmt::format("{}s {} the {}", name["kind"].get<std::string>(),
                         name["ambiguous"] ? "whose name is not unique, in" : "only in",
                         name["in"].get<std::string>())]
        .push_back(name["name"]);
  }
  Lines lines;
  for (const auto& [kind, names] : unpaired)
    lines.push_back(fmt::format("{}: {}", kind, some_of(names)));
  return section("Worked out from the code (--save-names writes them as a CSV)", inferred) +
         section("Not paired", lines);
}

}  // namespace

json json_of(const Pairing& pairing) {
  json all{{"unpaired", json::array()}, {"inferred", json::array()}};
  const auto kind_of = [](bool is_code) { return is_code ? "function" : "global"; };
  for (const Unpaired& name : pairing.unpaired) {
    all["unpaired"].push_back({{"name", name.name},
                               {"in", build_keys[name.build]},
                               {"kind", kind_of(name.is_code)},
                               {"address", format_as(name.address)},
                               {"ambiguous", name.is_ambiguous}});
  }
  for (const Build build : both_builds) {
    for (const auto& [address, copy] : pairing.runtime[build]) {
      if (copy.basis == RuntimeCopy::Basis::name) continue;
      all["inferred"].push_back(
          {{"name", copy.name},
           {"in", build_keys[build]},
           {"kind", "runtime"},
           {"address", format_as(address)},
           {"basis", copy.basis == RuntimeCopy::Basis::behaviour ? "behaviour" : "callers"}});
    }
  }
  for (const Counterparts& pair : pairing.all | std::views::filter(&Counterparts::is_inferred)) {
    all["inferred"].push_back({{"name", pair.name},
                               {"kind", kind_of(pair.is_code)},
                               {"address", format_as(pair.start(original))},
                               {"rebuilt_address", format_as(pair.start(rebuilt))}});
  }
  return all;
}

std::string inferred_names_csv(const Pairing& pairing, Build build) {
  std::string text = "address,name,type\n";
  const auto add = [&](Address address, std::string_view name, std::string_view type) {
    text += fmt::format("{},{},{}\n", address, csv_cell(name), type);
  };
  for (const auto& [address, copy] : pairing.runtime[build]) {
    if (copy.basis != RuntimeCopy::Basis::name) add(address, copy.name, "library");
  }
  for (const Counterparts& pair : pairing.all | std::views::filter(&Counterparts::is_inferred))
    add(pair.start(build), pair.name, pair.is_code ? "function" : "global");
  return text;
}

std::string format_summary(const json& all) {
  std::map<std::string, std::string>
      divergences;  // By cause. Plain mistakes have none, and come first.
  Lines errors, doubts, uncovered, replayed;
  std::map<Status, std::size_t> counts;
  std::size_t functions = 0, globals = 0;
  std::uint64_t cases = 0;
  for (const json& answer : all["routines"]) {
    const auto result = answer.get<Result>();
    const bool is_function = answer["kind"] == "function";
    ++(is_function ? functions : globals);
    counts[result.status] += is_function ? 1 : 0;
    cases += result.cases;
    const std::string line =
        fmt::format("{}: {}", result.name, result.message.substr(0, result.message.find('\n')));
    if (result.divergence) {
      divergences[answer["divergence"]["cause"]] +=
          fmt::format("{} diverges\n{}\n", result.name, answer["text"].get<std::string>());
    } else if (answer["lacks_only_coverage"]) {
      uncovered.push_back(fmt::format(
          "{} ({}/{} instructions){}", result.name, result.coverage.instructions_covered,
          result.coverage.instructions, line.substr(line.find(": ", result.name.size() + 2))));
    } else if (result.status != Status::pass) {
      (result.status == Status::error          ? errors
       : result.status == Status::inconclusive ? doubts
                                               : replayed)
          .push_back(result.status == Status::no_divergence
                         ? fmt::format("{}: {}", result.name, result.verdict())
                         : line);
    }
  }
  if (!replayed.empty()) return replayed[0] + '\n';
  std::string text;
  for (const auto& [cause, explained] : divergences) text += explained;
  text += section("Errors", errors) + section("Inconclusive", doubts) +
          section("Inconclusive: no difference, but not all code ran", uncovered);
  if (all.contains("unpaired")) text += format_pairing(all);

  std::string others;
  const auto add = [&](std::size_t count, std::string_view words) {
    others += count > 0 ? fmt::format(", {} {}", count, words) : "";
  };
  add(counts[Status::diverge], "diverging");
  add(counts[Status::inconclusive] - uncovered.size(), "inconclusive");
  add(counts[Status::error], "with an error");
  text += fmt::format("{} of {} functions agree{}; {} cases compared.\n", counts[Status::pass],
                      functions, others, cases);
  if (!uncovered.empty())
    text += fmt::format(
        "{} more showed no difference, but not all of their code ran, so they are inconclusive.\n",
        uncovered.size());
  if (globals > 0)
    text += fmt::format("The first values of {} {} differ.\n", globals,
                        globals == 1 ? "global" : "globals");
  return text;
}

}  // namespace doppel::diff
