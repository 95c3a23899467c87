#include "harness/explain/causes.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <map>

#include "emu/support/format.hpp"
#include "emu/trace/data_flow.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/search/generator.hpp"
#include "harness/search/shrink.hpp"

namespace doppel {
namespace {

using Basis = Group::Basis;
using Indices = std::vector<std::size_t>;
using Changes = std::vector<emu::Mutant>;
using namespace std::chrono_literals;

/// Two mistakes can cancel out, so a true repair may break a few agreeing cases. Each one counts
/// against it as this many findings count for it.
constexpr std::size_t weight_of_a_break = 8;
constexpr std::size_t break_limit = 8;
constexpr std::size_t control_count = 3000;
/// For the whole search for repairs. What is left then is grouped by value.
constexpr auto search_time = 20s;

/// Processor time, so that a busy machine gives the same groups.
std::chrono::microseconds time_used() { return std::chrono::microseconds(std::clock()); }

/// A case, and what the port did with it. No change to the original alters that.
struct Sample {
  Case values;
  Outcome port;
};

struct Candidate {
  emu::Mutant mutant;
  Indices explained;
  std::size_t breaks = 0;

  [[nodiscard]] std::int64_t score() const {
    return std::ssize(explained) - static_cast<std::int64_t>(weight_of_a_break * breaks);
  }
};

/// How many bytes are set: a rough size, to choose where shrinking starts.
std::size_t weight_of(const Case& values) {
  std::size_t weight =
      values.bytes.size() - static_cast<std::size_t>(std::ranges::count(values.bytes, 0));
  for (const auto& buffer : values.buffers) weight += buffer.size();
  return weight;
}

std::string place_of(const Outcome& failed) {
  // A loop is interrupted on any of its lines.
  if (failed.problem == "did not return" || failed.port_stack.empty()) return failed.problem;
  const std::string line = port_source_line(failed);
  return line.empty() ? fmt::to_string(failed.port_stack.front()) : line;
}

class Sorter {
 public:
  Sorter(Pair& pair, const std::vector<Case>& findings) : pair_(pair) {
    for (const Case& values : findings) {
      const Outcome& port = pair.run(*pair.port, values);
      (port.ending == Outcome::Ending::finished ? left_ : crashes_).push_back(findings_.size());
      findings_.push_back({values, port});
    }
  }

  std::vector<Group> sort() && {
    if (!left_.empty() && pair_.subject.image != nullptr) {
      const Changes mutants = mutants_of_code_run();
      for (const emu::Mutant& mutant : mutants) {
        if (mutant.kind == emu::Mutant::Kind::negated) negations_.push_back(mutant);
      }
      gather_controls();
      cover(mutants, Basis::repair);
      isolate_repairs();
      blame_crashes_on_repairs();
      controls_.clear();
      cover(negations_, Basis::branch);
    }
    left_.append_range(crashes_);
    group_by_key(Basis::port_failure);
    group_by_key(Basis::value);
    if (pair_.subject.image != nullptr) apply({});
    std::ranges::stable_sort(groups_, std::greater{},
                             [](const Group& group) { return group.members.size(); });
    return std::move(groups_);
  }

 private:
  /// Runs the original with `changes`, and `extra` on top.
  void apply(const Changes& changes, const emu::Mutant* extra = nullptr) {
    pair_.emulated().mutate({}, {});
    for (const emu::Mutant& change : changes)
      pair_.emulated().mutate(change.address, change.bytes, true);
    if (extra != nullptr) pair_.emulated().mutate(extra->address, extra->bytes, true);
  }

  bool agrees(const Sample& sample) {
    const Outcome& original = pair_.run(*pair_.original, sample.values);
    return original.ending == Outcome::Ending::finished &&
           (original.same_as(sample.port) || !pair_.judge.differ.first(original, sample.port));
  }

  /// In callees too. What the first findings' values came from goes first, in case time runs out.
  Changes mutants_of_code_run() {
    std::set<Address> seen;
    Changes mutants;
    const auto visit = [&](const emu::Step& step) {
      const emu::Instruction& instruction = *step.instruction;
      if (instruction.is_callee() || !seen.insert(instruction.address).second) return;
      for (emu::Mutant& mutant : emu::mutants_of(*pair_.subject.image, instruction)) {
        mutants.push_back(std::move(mutant));
      }
    };
    const auto end = time_used() + search_time / 5;
    for (std::size_t turn = 0; turn < std::min<std::size_t>(left_.size(), 16); ++turn) {
      const Case& values = findings_[left_[turn]].values;
      const Judgement judgement = pair_.judge(values);
      if (!judgement.diverges() || time_used() > end) break;
      const auto [trace, steps] = slice_behind(pair_.emulated(), values, judgement.difference());
      for (const std::size_t step : steps) visit(trace.steps[step]);
    }
    for (const std::size_t index : left_) {
      std::ranges::for_each(pair_.emulated().trace(findings_[index].values, 200'000).trace.steps,
                            visit);
      if (time_used() > end) break;
    }
    return mutants;
  }

  /// Cases that agree: random ones, and near neighbours of the findings.
  void gather_controls() {
    Generator generator(pair_, 1);
    Case random = pair_.world.initial_case();
    std::int64_t cost = 0;
    std::int64_t room = 2'000'000;  // Blocks and bytes.
    for (std::size_t turn = 0;
         turn < 4 * control_count && controls_.size() < control_count && room > 0; ++turn) {
      Case values;
      if (turn % 3 == 0) {
        generator.next(random, cost);
        values = random;
      } else {
        values = findings_[generator.random.pick(left_)].values;
        generator.mutate(values);
      }
      const Judgement judgement = pair_.judge(values);
      room -= cost = judgement.cost;
      if (!judgement.agrees()) continue;
      for (const auto& buffer : values.buffers) room -= std::ssize(buffer) / 16;
      controls_.push_back({values, pair_.run(*pair_.port, values)});
    }
  }

  /// False if the change breaks too much to be a repair.
  bool measure(Candidate& candidate) {
    apply(repairs_, &candidate.mutant);
    candidate.breaks = 0;
    candidate.explained.clear();
    const auto breaks_too_much = [&](std::size_t begin, std::size_t end) {
      for (std::size_t index = begin; index < std::min(end, controls_.size()); ++index) {
        if (!agrees(controls_[index]) && ++candidate.breaks > break_limit) return true;
      }
      return false;
    };
    // Most changes fail on the first few controls, and most of the rest explain nothing.
    constexpr std::size_t first_controls = 100;
    if (breaks_too_much(0, first_controls)) return false;
    for (const std::size_t index : left_) {
      if (agrees(findings_[index])) candidate.explained.push_back(index);
    }
    return candidate.explained.empty() || !breaks_too_much(first_controls, controls_.size());
  }

  /// Takes the change that explains most, again and again. Repairs stay on, so a finding with two
  /// causes is explained once both are known.
  void cover(const Changes& mutants, Basis basis) {
    while (!left_.empty()) {
      // A change that broke too much may not any more: one mistake can mask another.
      std::vector<Candidate> candidates;
      candidates.reserve(mutants.size());
      for (const emu::Mutant& mutant : mutants) candidates.push_back({mutant});
      std::erase_if(candidates, [&](Candidate& candidate) {
        const Address address = candidate.mutant.address;
        return time_used() > deadline_ ||
               std::ranges::count(repairs_, address, &emu::Mutant::address) > 0 ||
               !measure(candidate);
      });
      if (basis == Basis::repair) discount_coincidences(candidates);
      // Of equal changes, the likelier slip, and then the one nearer the result.
      const auto best = std::ranges::min_element(candidates, {}, [](const Candidate& candidate) {
        const emu::Mutant& mutant = candidate.mutant;
        const bool is_gross = mutant.kind == emu::Mutant::Kind::negated ||
                              mutant.kind == emu::Mutant::Kind::operation;
        return std::tuple(-candidate.score(), is_gross, mutant.kind, ~mutant.address.value);
      });
      if (best == candidates.end() || best->score() <= 0) break;
      Group group{basis, best->explained, best->mutant.address, {best->mutant}};
      for (const Candidate& other : candidates) {
        if (&other != &*best && other.explained == best->explained &&
            other.breaks == best->breaks) {
          group.changes.push_back(other.mutant);
        }
      }
      finish_with_change(std::move(group));
    }
  }

  /// A mistake that no change mimics turns a branch in many ways, and some change is bound to fit a
  /// few of them.
  void discount_coincidences(std::vector<Candidate>& candidates) {
    for (const emu::Mutant& negation : negations_) {
      if (time_used() > deadline_) return;
      apply(repairs_, &negation);
      Indices turned = left_;
      std::erase_if(turned, [&](std::size_t index) { return !agrees(findings_[index]); });
      for (Candidate& candidate : candidates) {
        if (candidate.explained.size() <= 3 && 4 * candidate.explained.size() < turned.size() &&
            std::ranges::includes(turned, candidate.explained)) {
          candidate.explained.clear();
        }
      }
    }
  }

  /// Now that all repairs are known, gives each an example on which no other would do.
  void isolate_repairs() {
    for (Group& group : groups_) {
      const emu::Mutant& change = group.changes.front();
      Changes others = repairs_;
      std::erase_if(others,
                    [&](const emu::Mutant& other) { return other.address == change.address; });
      const auto belongs = [&](const Case& values) {
        const auto gives = [&](const Changes& changes, Verdict verdict) {
          apply(changes);
          return pair_.judge(values).verdict == verdict;
        };
        return gives({}, Verdict::diverge) && gives({change}, Verdict::agree) &&
               gives(others, Verdict::diverge) && gives(repairs_, Verdict::agree);
      };
      if (belongs(group.smallest)) continue;
      const auto start = std::ranges::find_if(
          group.members, [&](std::size_t index) { return belongs(findings_[index].values); });
      if (start == group.members.end()) continue;
      group.smallest = shrink(pair_.schema, findings_[*start].values, belongs);
    }
  }

  /// Where a repair makes the original fault too, the port's crash follows from that mistake.
  void blame_crashes_on_repairs() {
    Changes so_far;
    for (Group& group : groups_) {
      so_far.push_back(group.changes.front());
      apply(so_far);
      std::erase_if(crashes_, [&](std::size_t index) {
        if (pair_.judge(findings_[index].values).verdict != Verdict::out_of_domain) return false;
        group.members.push_back(index);
        return true;
      });
    }
  }

  void finish_with_change(Group group) {
    const emu::Mutant change = group.changes.front();
    // A member with no other cause makes the plainest example.
    Indices starts = group.members;
    apply({}, &change);
    std::erase_if(starts, [&](std::size_t index) { return !agrees(findings_[index]); });
    const Changes others = starts.empty() ? repairs_ : Changes{};
    if (starts.empty()) starts = group.members;
    finish(std::move(group), starts, [&](const Case& values) {
      apply({});
      if (!pair_.judge(values).diverges()) return false;
      if (!others.empty()) {
        apply(others);
        if (!pair_.judge(values).diverges()) return false;
      }
      apply(others, &change);
      return pair_.judge(values).agrees();
    });
    if (groups_.back().basis != Basis::repair) return;
    repairs_.push_back(change);
    for (const std::size_t index : groups_.back().members) {
      if (controls_.size() < 2 * control_count) controls_.push_back(findings_[index]);
    }
    apply(repairs_);
    std::erase_if(controls_, [&](const Sample& sample) { return !agrees(sample); });
  }

  using Key = std::pair<std::string, Address>;

  /// With the repairs on. Nothing unless the case diverges in the way that `basis` is about.
  std::optional<Key> key_of(const Case& values, Basis basis) {
    const Judgement judgement = pair_.judge(values);
    if (!judgement.diverges()) return {};
    const Difference& difference = judgement.difference();
    if ((difference.kind == Difference::Kind::port_failed) != (basis == Basis::port_failure)) {
      return {};
    }
    if (basis == Basis::port_failure) return Key{place_of(judgement.mismatch->port), {}};
    Key key{difference.fault(), {}};
    if (pair_.subject.image == nullptr) return key;
    const auto [trace, steps] = slice_behind(pair_.emulated(), values, difference);
    if (const auto step = emu::producer(trace, steps))
      key.second = trace.steps[*step].instruction->address;
    return key;
  }

  void group_by_key(Basis basis) {
    if (pair_.subject.image != nullptr) apply(repairs_);
    std::map<Key, Indices> members;
    for (const std::size_t index : left_) {
      const bool failed = findings_[index].port.ending != Outcome::Ending::finished;
      if (basis == Basis::port_failure) {
        if (failed) members[{place_of(findings_[index].port), {}}].push_back(index);
      } else {
        members[key_of(findings_[index].values, basis).value_or(Key{})].push_back(index);
      }
    }
    for (const auto& [key, indices] : members) {
      finish({basis, indices, key.second}, indices, [&](const Case& values) {
        if (!repairs_.empty()) {
          apply({});
          if (!pair_.judge(values).diverges()) return false;
          apply(repairs_);
        }
        return key_of(values, basis) == key;
      });
    }
  }

  /// Shrinks the lightest of `starts`, through cases that `belongs` accepts.
  void finish(Group group, const Indices& starts, const std::function<bool(const Case&)>& belongs) {
    const auto began = time_used();
    group.smallest = findings_[std::ranges::min(starts, {}, [&](std::size_t index) {
                       return weight_of(findings_[index].values);
                     })].values;
    if (pair_.subject.image != nullptr) {
      group.smallest =
          shrink(pair_.schema, group.smallest, belongs, groups_.size() < 8 ? 3s : 200ms);
      apply(repairs_);
    }
    for (const std::size_t index : group.members) {
      const Sample& finding = findings_[index];
      const Outcome& original = pair_.run(*pair_.original, finding.values);
      if (group.basis == Basis::port_failure || original.ending != Outcome::Ending::finished)
        continue;
      if (auto difference = pair_.judge.differ.first(original, finding.port)) {
        group.differences.push_back(std::move(*difference));
      }
    }
    std::erase_if(
        left_, [&](std::size_t index) { return std::ranges::binary_search(group.members, index); });
    groups_.push_back(std::move(group));
    deadline_ += time_used() - began;
  }

  Pair& pair_;
  std::vector<Sample> findings_, controls_;
  Indices left_;     ///< The findings in no group yet, in order.
  Indices crashes_;  ///< Those on which the port fails. They join `left_` last.
  Changes repairs_, negations_;
  std::vector<Group> groups_;
  std::chrono::microseconds deadline_ = time_used() + search_time;
};

}  // namespace

std::vector<Group> group_by_cause(Pair& pair, const std::vector<Case>& findings) {
  return Sorter(pair, findings).sort();
}

}  // namespace doppel
