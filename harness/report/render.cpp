#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "harness/report/markup.hpp"
#include "harness/report/report.hpp"

namespace doppel {
namespace {

using Fate = Trial::Fate;

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --line: #8884; --red: #e5484d }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 68rem; margin: 0 auto; padding: 0 1rem 3rem }
h1 { margin-bottom: 0 } h2, h3, p, li, td:first-child { overflow-wrap: anywhere }
h2 { margin-bottom: .2rem } h3 { font-size: 1rem; margin-bottom: .4rem }
section { border-top: 1px solid var(--line); margin-top: 2rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid var(--line) }
.number { text-align: right; font-variant-numeric: tabular-nums }
.quiet { opacity: .72; margin-top: .2rem }
.verdict { font-size: .85rem; font-weight: 600; padding: .1rem .55rem; border-radius: 1rem; white-space: nowrap }
.agree, .covered { background: #2da44e2b } .diverge, .error, .missed { background: #e5484d3d }
.inconclusive, .partly { background: #d4920a4d } .excluded { background: #8883 }
pre { font: 13px/1.4 ui-monospace, monospace; margin: 0; overflow-x: auto }
pre.prose { white-space: pre-wrap; overflow-wrap: anywhere }
.code { display: grid } .code > span { padding: 0 .5rem } .code i { opacity: .75 }
.code .blamed { font-weight: 700; box-shadow: inset 4px 0 var(--red) }
.legend span { padding: 0 .4rem; white-space: nowrap }
dl { display: grid; grid-template-columns: 6rem minmax(0, 1fr); gap: .35rem .5rem; margin: 0;
     border-left: 3px solid var(--red); padding-left: .7rem; align-items: baseline }
dt { opacity: .72 } dd { margin: 0 }
summary { cursor: pointer; font-weight: 600; margin: .8rem 0 .3rem }
@media (max-width: 44rem) {
  .wide { display: none } dl { grid-template-columns: minmax(0, 1fr); gap: .1rem } dd { margin-bottom: .4rem }
}
)";

std::string_view meaning_of(std::string_view provenance) {
  if (provenance == name_of(Provenance::stand_in)) {
    return "written from a description, so a pass shows only that two implementations agree";
  }
  if (provenance == name_of(Provenance::recording))
    return "outcomes that were saved from the binary";
  if (provenance == name_of(Provenance::listing))
    return "instruction bytes from a published disassembly";
  return "the real file";
}

std::string verdict_badge(Status status) {
  return fmt::format(R"(<span class="verdict {0}">{0}</span>)", name_of(status));
}

std::string ratio(std::size_t part, std::size_t whole) {
  return whole == 0 ? "&ndash;" : fmt::format("{}/{}", part, whole);
}

std::string joined(const Lines& lines) { return escaped(fmt::to_string(fmt::join(lines, "\n"))); }

std::string bullets(const Lines& lines) {
  std::string html;
  for (const std::string& line : lines) html += fmt::format("<li>{}</li>\n", escaped(line));
  return html.empty() ? html : "<ul>\n" + html + "</ul>\n";
}

std::string row_of(const RoutineReport& report) {
  const Result& check = report.check;
  const CoverageCounts& counts = check.coverage;
  return fmt::format(
      R"(<tr><td><a href="#{0}">{0}</a></td><td>{1}</td><td>{2}</td><td class="number wide">{3}</td>)"
      R"(<td class="number wide">{4}</td><td class="number wide">{5}</td><td class="number wide">{6}</td></tr>)"
      "\n",
      escaped(check.name), escaped(check.provenance), verdict_badge(check.status), check.cases,
      ratio(counts.instructions_covered, counts.instructions),
      ratio(counts.directions_covered, counts.directions),
      report.mutation ? ratio(report.mutation->killed(), report.mutation->trials.size())
                      : "&ndash;");
}

Lines facts_of(const RoutineReport& report) {
  const Result& check = report.check;
  const CoverageCounts& counts = check.coverage;
  Lines facts;
  if (check.provenance.empty()) return facts;
  facts.push_back(fmt::format("{}: {}", check.provenance, meaning_of(check.provenance)));
  facts.push_back(fmt::format("{} cases compared, {} out of domain, {} inconclusive{}", check.cases,
                              check.out_of_domain, check.inconclusive,
                              check.divergence ? ", up to the first divergence" : ""));
  facts.push_back(fmt::format("covered {} of {} instructions, and {} of {} branch directions",
                              counts.instructions_covered, counts.instructions,
                              counts.directions_covered, counts.directions));
  for (const auto& [reason, count] : check.excused) {
    facts.push_back(fmt::format("{} cases differ on purpose: {}", count, reason));
  }
  facts.append_range(check.notes);
  for (const std::string& range : report.unreachable)
    facts.push_back("declared unreachable: " + range);
  return facts;
}

std::string causes_of(const RoutineReport& report) {
  std::string html;
  for (const Cause& cause : report.causes) {
    html += fmt::format("<h3>Divergence: {}</h3>\n<dl>\n<dt>findings</dt><dd><pre>{}</pre></dd>\n",
                        escaped(cause.summary), cause.findings.size());
    for (const auto& [label, lines] : blocks_of(cause)) {
      html += fmt::format("<dt>{}</dt><dd><pre{}>{}</pre></dd>\n", label,
                          lines.size() == 1 ? R"( class="prose")" : "", joined(lines));
    }
    html += "</dl>\n";
  }
  if (!html.empty() || !report.check.divergence) return html;
  return fmt::format("<h3>Divergence</h3>\n<pre>{}</pre>\n",
                     escaped(format_divergence(*report.check.divergence)));
}

std::string mutants_of(const MutationResult& mutation) {
  Lines survivors = mutation.problems;
  Lines listed;
  for (const Trial& trial : mutation.trials) {
    if (trial.fate == Fate::diverged || trial.fate == Fate::inconclusive) continue;
    (trial.fate == Fate::equivalent ? listed : survivors)
        .push_back(fmt::format("{}: {} {} (was {}){}{}", name_of(trial.fate), trial.mutant.address,
                               trial.mutant.text, trial.instruction,
                               trial.reason.empty() ? "" : ": ", trial.reason));
  }
  std::string html = fmt::format("<h3>{}</h3>\n{}", escaped(mutation.score()), bullets(survivors));
  if (listed.empty()) return html;
  return html + fmt::format("<details><summary>Listed as equivalent</summary>\n{}</details>\n",
                            bullets(listed));
}

std::string listing_of(const RoutineReport& report) {
  if (report.listing.empty()) return {};
  // The marks say what the colours do.
  constexpr std::array states{std::pair{"covered", ' '}, std::pair{"partly", '~'},
                              std::pair{"missed", '!'}, std::pair{"excluded", '-'}};
  std::string lines;
  for (const ListedInstruction& line : report.listing) {
    const auto [style_name, mark] = states[static_cast<std::size_t>(line.state)];
    const bool blamed = std::ranges::count(report.causes, line.address, &Cause::address) > 0;
    if (!line.label.empty()) lines += fmt::format("<span><b>{}:</b></span>", escaped(line.label));
    lines +=
        fmt::format(R"(<span class="{}{}">{} {}  {}{}</span>)", style_name, blamed ? " blamed" : "",
                    blamed ? "&gt;" : std::string(1, mark), line.address, escaped(line.text),
                    line.remark.empty() ? "" : "  <i>; " + escaped(line.remark) + "</i>");
  }
  return fmt::format(
      R"(<details{}><summary>Disassembly</summary>
<p class="legend"><span class="covered">ran</span> <span class="partly">~ a direction never taken</span> <span class="missed">! never ran</span> <span class="excluded">- declared unreachable</span></p>
<pre class="code">{}</pre></details>
)",
      report.check.status == Status::pass ? "" : " open", lines);
}

std::string section_of(const RoutineReport& report) {
  const Result& check = report.check;
  std::string html =
      fmt::format("<section id=\"{0}\">\n<h2>{0} {1}</h2>\n<p class=\"quiet\">{2}</p>\n{3}",
                  escaped(check.name), verdict_badge(check.status), escaped(report.place),
                  bullets(facts_of(report)));
  if (!check.message.empty())
    html += fmt::format("<pre class=\"prose\">{}</pre>\n", escaped(check.message));
  html += causes_of(report);
  if (report.mutation) html += mutants_of(*report.mutation);
  return html + listing_of(report) + "</section>\n";
}

/// A divergence is a failure. An inconclusive routine is an error, so that no CI system takes it
/// for a pass.
std::string test_case_of(const RoutineReport& report) {
  const Result& check = report.check;
  std::string xml = fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n",
                                escaped(check.name.substr(0, check.name.find('.'))),
                                escaped(check.name), check.seconds);
  if (exit_code(check.status) != 0) {
    std::string message = check.message.substr(0, check.message.find('\n'));
    if (check.divergence) message = check.divergence->name + " differs";
    if (!report.causes.empty()) message = report.causes.front().summary;
    xml += fmt::format(
        "      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n",
        check.status == Status::diverge ? "failure" : "error", name_of(check.status),
        escaped(message),
        escaped(check.divergence ? format_divergence(*check.divergence) : check.message));
  }
  return xml + fmt::format("      <system-out>{}</system-out>\n    </testcase>\n",
                           joined(facts_of(report)));
}

std::size_t count(const std::vector<ReportParts>& routines, Status status) {
  return static_cast<std::size_t>(std::ranges::count(routines, status, &ReportParts::status));
}

std::string gathered(const std::vector<ReportParts>& routines, std::string ReportParts::* part) {
  std::string text;
  for (const ReportParts& routine : routines) text += routine.*part;
  return text;
}

}  // namespace

ReportParts render(const RoutineReport& report) {
  return {report.check.status, row_of(report), section_of(report), test_case_of(report)};
}

std::string html_page(const std::vector<ReportParts>& routines, const CheckOptions& options) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>doppel report</title>
<style>{}</style>
</head>
<body>
<h1>doppel report</h1>
<p class="quiet">{} of {} routines agree. Checked with --cases {} --seed {}.</p>
<table>
<tr><th>Routine</th><th>Provenance</th><th>Verdict</th><th class="number wide">Cases</th><th class="number wide">Instructions</th><th class="number wide">Branch directions</th><th class="number wide">Mutants killed</th></tr>
{}</table>
{}</body>
</html>
)",
                     style, count(routines, Status::pass), routines.size(), options.cases,
                     options.seed, gathered(routines, &ReportParts::row),
                     gathered(routines, &ReportParts::section));
}

std::string junit_xml(const std::vector<ReportParts>& routines) {
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="doppel" tests="{}" failures="{}" errors="{}" skipped="0">
{}  </testsuite>
</testsuites>
)",
                     routines.size(), count(routines, Status::diverge),
                     count(routines, Status::error) + count(routines, Status::inconclusive),
                     gathered(routines, &ReportParts::test_case));
}

}  // namespace doppel
