#include "harness/diff/check.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "emu/support/files.hpp"
#include "harness/compare/tables.hpp"
#include "harness/diff/callers.hpp"
#include "harness/diff/case_text.hpp"
#include "harness/judge/pass_rule.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/cache.hpp"
#include "harness/support/text.hpp"

namespace doppel::diff {
namespace {

using Fate = PairSearch::Fate;

constexpr std::uint64_t usual_patience = 60'000;
constexpr std::size_t most_doubts_kept = 12;
/// Divergences of a cause that can be accepted, among which a plain mistake is looked for.
constexpr std::uint32_t most_divergences = 6;

}  // namespace

std::filesystem::path folder_of(const std::filesystem::path& corpus, const Counterparts& function) {
  std::string name = function.name.substr(0, 80);
  std::ranges::replace_if(
      name,
      [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_';
      },
      '-');
  return corpus / (name == function.name ? name : name + '.' + sha256(function.name).substr(0, 8));
}

PairCheck::PairCheck(Bench& bench, PairId function, const DiffOptions& options)
    : judge(bench, function, options.seed),
      search(judge, [this](InventedCase& values) { return count(values); }),
      options_(options),
      function_(bench.pairing[function]) {
  result_.name = function_.name;
  result_.provenance = name_of(Provenance::binary);
}

/// Which register stands for which argument is a guess where the builds' conventions differ.
bool PairCheck::fits_another_order(const InventedCase& values) {
  const Signature guessed = judge.plan.signature;
  for (Signature& other : has_changed_order_ ? std::vector<Signature>{} : other_orders(guessed)) {
    judge.plan.signature = std::move(other);
    int agreements = 0;
    bool fits = true;
    for (int turn = 0; turn < 24 && fits; ++turn) {
      InventedCase trial = turn == 0 ? values : search.fresh();
      const Ruling ruling = judge(trial);
      fits = !ruling.diverges();
      agreements += ruling.verdict != Verdict::out_of_domain ? 1 : 0;
    }
    if (!fits || agreements < 4) continue;
    ++judge.plan_changes;
    return has_changed_order_ = true;
  }
  judge.plan.signature = guessed;
  has_changed_order_ = true;
  return false;
}

std::set<PairId> PairCheck::callees_run(InventedCase values) {
  judge.as_it_is(values);
  std::set<PairId> callees;
  for (const InventedSide* side : judge.sides) {
    for (const InventedSide::Entered& entered : side->entered) {
      const std::optional<PairId> callee =
          judge.bench.pairing.function_at(side->build, entered.function);
      if (callee && *callee != judge.plan.function) callees.insert(*callee);
    }
  }
  return callees;
}

/// A callee that has had to run may bring a mistake of its own along.
std::optional<PairId> PairCheck::diverging_callee(const InventedCase& values) {
  Bench& bench = judge.bench;
  if (is_for_a_caller_ || !arises_in_a_callee(judge, values)) return {};
  for (const PairId callee : callees_run(values)) {
    const auto [known, added] = bench.findings.try_emplace(callee);
    if (added) {
      PairCheck check(bench, callee, options_);
      check.is_for_a_caller_ = true;
      check.run();
      if (!check.is_settled()) check.review_doubts();
      if (check.finding_) known->second = check.finding_->callees_run;
    }
    if (known->second && !known->second->contains(judge.plan.function)) return callee;
  }
  return {};
}

bool PairCheck::needs_unpassed_argument(const InventedCase& values) {
  if (!function_.is_local || std::exchange(has_run_callers_, true)) return false;
  judge.arguments_passed = arguments_passed_to(judge.bench, judge.plan.function);
  for (const auto& [offset, passed] : judge.arguments_passed) {
    const auto found = values.values.find({Places::arguments, offset});
    if (found == values.values.end() ||
        (found->second.region == Places::none && std::ranges::contains(passed, found->second.bits)))
      continue;
    ++result_.inconclusive;
    result_.object(fmt::format(
        "the builds differ where {} is {}, which no caller of this static function was seen to "
        "pass; a compiler may count on that",
        judge.world.places.name_of(found->first), judge.world.places.format(found->second)));
    return true;
  }
  judge.arguments_passed.clear();
  return false;
}

Fate PairCheck::count_divergence(InventedCase& values, const Ruling& ruling) {
  if (fits_another_order(values) || needs_unpassed_argument(values)) return Fate::dropped;
  const std::set<PairId> usual = judge.plan.runs;
  judge.plan.runs.insert_range(ruling.confirmed_by);
  // Shrinking takes out the large numbers that overflow without being what the difference needs.
  std::optional<Oddity> oddity = oddity_of(judge, values);
  Finding finding{oddity ? values : shrink(judge, values), judge.plan.runs, Cause::mistake};
  if (!oddity) oddity = oddity_of(judge, finding.values);
  if (const std::optional<PairId> callee =
          oddity ? std::nullopt : diverging_callee(finding.values)) {
    oddity = {fmt::format("the builds differ where {} has to run inside it, which diverges itself",
                          judge.bench.pairing[*callee].name)};
    ++divergences_;
  }
  if (oddity && oddity->is_impossible) {
    ++result_.out_of_domain;
  } else if (oddity) {
    if (result_.inconclusive++ == 0) result_.object(oddity->reason);
  } else {
    ++result_.cases;
    ++result_.diverged;
    ++divergences_;
    finding.callees_run = callees_run(finding.values);
    finding.cause = cause_of(judge, finding.values, usual);
    if (finding.cause == Cause::mistake || !finding_) finding_ = std::move(finding);
  }
  judge.plan.runs = usual;
  return is_settled() || divergences_ >= most_divergences ? Fate::last : Fate::dropped;
}

Fate PairCheck::count(InventedCase& values) {
  const Ruling ruling = judge(values);
  if (ruling.diverges()) return count_divergence(values, ruling);
  if (ruling.agrees()) {
    ++result_.cases;
    return Fate::compared;
  }
  if (ruling.verdict == Verdict::out_of_domain) {
    ++result_.out_of_domain;
    if (result_.out_of_domain == 1 || judge.random.one_in(result_.out_of_domain))
      result_.out_of_domain_reason = ruling.reason;
    return Fate::dropped;
  }
  const bool is_of_register = ruling.discrepancy &&
                              ruling.discrepancy->kind == Discrepancy::Kind::result &&
                              !ruling.discrepancy->doubt.empty();
  // What later cases show of the result's type may settle these.
  if (is_of_register) {
    ++result_.cases;
    if (doubts_.size() < most_doubts_kept) doubts_.push_back(values);
    return Fate::compared;
  }
  if (result_.inconclusive++ == 0) result_.object(ruling.reason);
  return judge.run_both(values) ? Fate::compared : Fate::dropped;
}

void PairCheck::review_doubts() {
  for (InventedCase& values : std::exchange(doubts_, {})) {
    const Ruling ruling = judge(values);
    if (ruling.diverges()) count_divergence(values, ruling);
    if (ruling.verdict == Verdict::inconclusive && result_.inconclusive++ == 0)
      result_.object(ruling.reason);
    if (is_settled()) return;
  }
}

void PairCheck::check_arrays() {
  const Pairing& pairing = judge.bench.pairing;
  std::set<Both<Address>> tables;
  std::set<Address> never_inside = judge.excusing_sites;
  const auto indexes_image = [&](const emu::Step& step) {
    return std::ranges::any_of(
        judge.sides[original]->trace.accesses_of(step), [&](const emu::Access& access) {
          return pairing.image(original).range().contains(access.range.begin) &&
                 !pairing.binary(original).is_variable(access.range.begin);
        });
  };
  const std::uint64_t limit = judge.effort + 4 * usual_patience;
  for (std::size_t at = 0;
       at < search.kept.size() + 8 && !is_settled() && (at == 0 || judge.effort < limit); ++at) {
    InventedCase values = at < search.kept.size() ? search.kept[at].values : search.fresh();
    if (!judge.run_both(values) ||
        (never_inside.empty() &&
         std::ranges::none_of(judge.sides[original]->trace.steps, indexes_image)))
      continue;
    const Both<std::vector<Indexing>> indexings =
        indexings_of(pairing, judge.bench.arena, judge.sides);
    for (const Indexing& indexing : indexings[original]) {
      if (indexing.reach <= Indexing::Reach::padding) never_inside.erase(indexing.site);
    }
    for (const auto& [indexing, entry] : wrong_entries(pairing, indexings, tables)) {
      judge.run(original, values);
      std::optional<InventedCase> steered = search.steering.steer_index(values, indexing, entry);
      if (steered && !search.take(*steered)) return;
      const std::vector<emu::Access>& accesses = judge.sides[original]->trace.accesses;
      const bool is_reached =
          steered && std::ranges::any_of(accesses, [&](const emu::Access& access) {
            return access.range.contains(entry);
          });
      // One that has been read and has made no difference may yet do so with other values.
      for (int turn = 0; is_reached && turn < 16; ++turn) {
        if (!search.take(search.mutant_of(*steered, judge.sides[original]->memory.reads))) return;
      }
      result_.object(
          fmt::format("the table that is read at {} differs at {}, but no case has shown that",
                      indexing.site, entry));
    }
  }
  if (!never_inside.empty())
    result_.object(
        fmt::format("the builds differ in cases where the original seems to overrun an array, at "
                    "{}, but it never seems not to",
                    *never_inside.begin()));
}

void PairCheck::run_saved() {
  if (options_.corpus.empty()) return;
  for (const std::filesystem::path& file : saved_cases(folder_of(options_.corpus, function_))) {
    if (file.extension() != ".case") continue;
    SavedCase saved = parse_case(judge, read_file(file, largest_case_file), file.string());
    // It may diverge only with its callees really run, and their answers are not in it.
    const std::set<PairId> usual = judge.plan.runs;
    judge.plan.runs.insert_range(saved.runs);
    InventedCase copy = saved.values;
    Ruling ruling = judge.as_it_is(copy);
    judge.plan.runs = usual;
    ruling.confirmed_by = saved.runs;
    if (ruling.diverges() && saved.values.seed == 0 && count_divergence(copy, ruling) == Fate::last)
      return;
    if (!search.take(std::move(saved.values))) return;
  }
}

void PairCheck::run() {
  if (judge.plan.signature.is_rewritten) {
    result_.object(
        "a compiler has changed the parameters of this static function, so it is only compared "
        "inside its callers");
    return;
  }
  run_saved();
  saved_cases_kept = search.kept.size();
  if (!is_settled()) search.run(options_.cases, usual_patience);
  if (!is_settled() && divergences_ == 0) check_arrays();
}

void PairCheck::add_explanation(const Finding& finding, const std::filesystem::path& file) {
  const std::set<PairId> usual = std::exchange(judge.plan.runs, finding.runs);
  std::set<PairId> shared;
  std::ranges::set_intersection(usual, finding.runs, std::inserter(shared, shared.end()));
  Explanation& explanation = result_.explanation.emplace(explain(judge, finding.values, shared));
  Divergence& divergence = explanation.divergence;
  divergence.file = file.string();
  try {
    if (file.empty()) {
      const std::string text = format_case(judge, finding.values, finding.runs);
      divergence.file =
          folder_of(cache_folder() / "diff", function_) / (sha256(text).substr(0, 16) + ".case");
      replace_file(divergence.file, text);
    }
    divergence.replay =
        fmt::format("{} --replay {}", options_.command, shell_word(divergence.file));
  } catch (const Error& error) {
    divergence.file.clear();
    divergence.replay = fmt::format("(not saved: {})", error.what());
  }
  result_.divergence = divergence;
  judge.plan.runs = usual;
}

PairResult PairCheck::replay(std::string_view text, const std::filesystem::path& file) {
  SavedCase saved = parse_case(judge, text, file.string());
  // The search finds out which registers are arguments and the result, and what callees return.
  search.run(options_.cases / 4, usual_patience / 4);
  result_ = {{.name = result_.name, .provenance = result_.provenance}};
  const std::set<PairId> usual = std::exchange(judge.plan.runs, saved.runs);
  InventedCase copy = saved.values;
  const Ruling ruling = judge.as_it_is(copy);
  judge.plan.runs = usual;
  if (ruling.diverges()) {
    ++result_.diverged;
    add_explanation({saved.values, saved.runs, Cause::mistake}, file);
  }
  if (ruling.agrees() || ruling.diverges()) {
    result_.cases = 1;
  } else {
    result_.object(ruling.reason);
  }
  result_.coverage = {1, 1};
  decide(result_, Aim::given_cases);
  result_.coverage = {};
  return result_;
}

PairResult PairCheck::close() {
  if (!is_settled()) review_doubts();
  result_.coverage = search.coverage[original].counts();
  result_.rebuilt_coverage = search.coverage[rebuilt].counts();
  for (const Build build : both_builds) {
    for (const Address guess : judge.plan.guesses[build]) {
      result_.object(fmt::format(
          "{} of {} is taken for {}, only because of where it is called; if it is, name it", guess,
          name_of(build), judge.bench.pairing.runtime_at(build, guess)->name));
    }
  }
  if (!judge.plan.modelled.empty())
    result_.notes.push_back(fmt::format("modelled: {}", fmt::join(judge.plan.modelled, ", ")));
  const bool has_no_objection = result_.message.empty() && result_.cases > 0;
  for (const BuildCoverage& coverage : search.coverage) {
    if (const std::string gap = coverage.describe_gap();
        !gap.empty() && result_.cases > 0 && !result_.lacks_only_coverage) {
      result_.object("not all code ran: " + gap);
      result_.lacks_only_coverage = true;
    }
  }
  result_.lacks_only_coverage &= has_no_objection && !finding_;
  if (finding_) {
    result_.message.clear();
    add_explanation(*finding_, {});
  }
  decide(result_, Aim::pass);
  return result_;
}

}  // namespace doppel::diff
