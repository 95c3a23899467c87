#include "harness/search/steering.hpp"

#include <algorithm>
#include <map>

#include "emu/trace/data_flow.hpp"
#include "harness/search/solver.hpp"
#include "harness/search/splices.hpp"

namespace doppel {
namespace {

constexpr std::size_t most_steps = 8192;
/// What a run costs before its first step, and the bytes that are laid out in the time of one.
constexpr std::uint64_t steps_a_run = 32;
constexpr std::uint64_t bytes_a_step = 256;

bool decides(const Comparison& comparison, const std::set<Address>& branches) {
  return std::ranges::any_of(comparison.branches,
                             [&](Address branch) { return branches.contains(branch); });
}

}  // namespace

struct Steering::State {
  State(Pair& owner, Random& source) : pair(owner), random(source), variables(owner.world) {}

  /// Runs the original at full speed first: one that never ends must not be traced.
  bool ends(const Case& values) {
    const Outcome& outcome = pair.run(*pair.original, values);
    effort += steps_a_run + static_cast<std::uint64_t>(outcome.cost) / 8;
    for (const auto& bytes : values.buffers) effort += bytes.size() / bytes_a_step;
    effort += values.bytes.size() / bytes_a_step;
    finished = outcome.ending == Outcome::Ending::finished;
    return finished || outcome.stop.kind != emu::Stop::Kind::out_of_budget;
  }

  const emu::Trace& trace(const Case& values) {
    const auto& [traced, outcome, calls] = pair.emulated().trace(values, most_steps);
    effort += traced.steps.size();
    if (!traced.complete) effort += 4 * static_cast<std::uint64_t>(outcome.cost);
    return traced;
  }

  std::vector<Comparison> port_comparisons(const Case& values) {
    static std::vector<PortCompare> log;
    static std::vector<emu::ByteComparison>* byte_log = nullptr;
    log.clear();
    (byte_log = &port_bytes)->clear();
    if (!pair.judge.is_safe_for_port(values)) return {};
    probes.on_byte_compare = [](const PortByteCompare& compare) {
      if (*port_is_running && byte_log->size() < 256)
        byte_log->push_back(byte_comparison(*loaded_world, compare));
    };
    const auto outer = std::exchange(probes.on_compare, [](const PortCompare& compare) {
      if (log.size() < 4096) log.push_back(compare);
    });
    const bool port_finished = pair.run(*pair.port, values).ending == Outcome::Ending::finished;
    probes.on_compare = outer;
    probes.on_byte_compare = nullptr;
    if (!port_finished) failing = values;
    effort += log.size();
    return comparisons_in(log);
  }

  static std::vector<Comparison> at_site(const emu::Trace& traced, const Comparison& like) {
    const Address site{static_cast<std::uint32_t>(like.site)};
    if (!like.is_term) return comparisons_in(traced, site);
    std::vector<Comparison> terms;
    for (std::size_t step = 0; step < traced.steps.size(); ++step) {
      if (traced.steps[step].instruction->address != site) continue;
      if (std::optional<Comparison> term = term_at(traced, step)) terms.push_back(std::move(*term));
    }
    return terms;
  }

  /// The same turn of the same comparison.
  std::optional<Comparison> observe(const Case& values, const Comparison& like, std::size_t turn) {
    if (failing || !ends(values) || (like.in_port && !finished)) return {};
    std::vector<Comparison> all =
        like.in_port ? port_comparisons(values) : at_site(trace(values), like);
    std::erase_if(all, [&](const Comparison& other) { return !other.same_place(like); });
    if (turn >= all.size()) return {};
    return all[turn];
  }

  std::size_t choose(const std::vector<Comparison>& all, const std::set<Address>& wanted) {
    std::map<std::pair<std::uintptr_t, Comparison::Kind>, std::vector<std::size_t>> turns;
    const bool aims = !random.one_in(4) && std::ranges::any_of(all, [&](const Comparison& one) {
      return decides(one, wanted);
    });
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (!aims || decides(all[index], wanted))
        turns[{all[index].site, all[index].kind}].push_back(index);
    }
    // The less tried of two places, so that every place gets its turn. Ordering them by their first
    // turn keeps the choice free of where the port was loaded.
    std::vector<const std::vector<std::size_t>*> places;
    places.reserve(turns.size());
    for (const auto& [place, indices] : turns) places.push_back(&indices);
    std::ranges::sort(places, {}, [](const auto* indices) { return indices->front(); });
    const std::vector<std::size_t>* place = random.pick(places);
    const std::vector<std::size_t>* rival = random.pick(places);
    if (tries[all[rival->front()].site] < tries[all[place->front()].site]) place = rival;
    ++tries[all[place->front()].site];
    const std::size_t index = random.one_in(2) ? place->back() : random.pick(*place);
    // A branch on a flag or on a callee's result was really decided a little earlier.
    return aims && random.one_in(4) ? index - random.below(std::min<std::size_t>(index, 4) + 1)
                                    : index;
  }

  std::int64_t choose_difference(const Comparison& comparison) {
    using Kind = Comparison::Kind;
    const std::int64_t beside = random.one_in(2) ? 1 : -1;
    if (comparison.kind == Kind::sign) return 0;
    if (comparison.kind == Kind::bits) {
      const std::uint64_t some = comparison.mask & random.next();
      if (comparison.left != 0) return 0;
      return static_cast<std::int64_t>(some != 0 ? some : comparison.mask);
    }
    if (comparison.kind == Kind::order) {
      // The bound before a jump table: every value below it has an arm of its own.
      if (comparison.is_unsigned && comparison.right < 256 && random.one_in(2)) {
        return -static_cast<std::int64_t>(random.below(comparison.right + 1));
      }
      if (comparison.right == 0 && random.one_in(6)) {
        return static_cast<std::int64_t>(comparison.all_bits() / 2 + 1);
      }
    }
    return comparison.left == comparison.right || random.one_in(2) ? beside : 0;
  }

  /// A comparison, in a form that finds it again in another run.
  struct Turn {
    Comparison comparison;
    std::size_t number;
  };

  static Turn turn_of(const std::vector<Comparison>& all, std::size_t index) {
    const auto is_same = [&](const Comparison& other) { return other.same_place(all[index]); };
    return {all[index],
            static_cast<std::size_t>(std::ranges::count_if(std::span(all).first(index), is_same))};
  }

  /// `traced` is of `values`.
  bool move(Case& values, const emu::Trace& traced, const Turn& turn, std::int64_t difference) {
    const std::vector<Variable> found = variables.find(traced, turn.comparison, values, random);
    std::vector<Setting> now;
    now.reserve(found.size());
    for (const Variable& variable : found)
      now.push_back({now.size(), variable.numbers, variable.get(pair.schema, values)});
    const auto with = [&](const Setting& setting) {
      Case changed = values;
      found[setting.variable].set(pair.schema, changed, setting.bits);
      pair.schema.adjust(changed);
      return changed;
    };
    const Goal goal{turn.comparison, difference, [&](const Setting& setting) {
                      return observe(with(setting), turn.comparison, turn.number);
                    }};
    std::optional<Case> solved = solve(now, goal, random).transform(with);
    if (failing) solved = failing;
    if (!solved || *solved == values) return false;
    values = std::move(*solved);
    return true;
  }

  /// The comparisons whose results are combined, with no branch, into `all[index]` or after it.
  std::vector<Turn> terms_around(const emu::Trace& traced, const std::vector<Comparison>& all,
                                 std::size_t index) {
    constexpr std::size_t most = 8;
    std::vector<Turn> terms;
    const Comparison& chosen = all[index];
    if (!chosen.in_port && traced.steps[chosen.step].instruction->is(emu::Op::or_, emu::Op::test)) {
      const emu::Place operands{traced.steps[chosen.step].instruction->reads & emu::general_state};
      for (const std::size_t step : emu::slice(traced, chosen.step, operands, 32)) {
        const std::optional<Comparison> term = term_at(traced, step);
        if (!term || terms.size() == most) continue;
        const std::vector<Comparison> turns = at_site(traced, *term);
        terms.push_back(
            {*term, static_cast<std::size_t>(std::ranges::find(turns, step, &Comparison::step) -
                                             turns.begin())});
      }
    }
    for (std::size_t at = index - std::min(index, random.below(most / 2 + 1));
         at < all.size() && terms.size() < most; ++at) {
      const auto is_branch = [&](Address address) {
        return emu::code_at(*pair.subject.image, address)->flow != emu::Flow::next;
      };
      const bool branches = std::ranges::any_of(all[at].branches, is_branch);
      if (!branches && all[at].kind != Comparison::Kind::sign) terms.push_back(turn_of(all, at));
      if (branches && at >= index) break;
    }
    return terms;
  }

  /// Meets each term in turn, since one alone changes nothing that a search could see.
  bool move_all(Case& values, const std::vector<Turn>& terms) {
    bool changed = false;
    for (const Turn& term : terms) {
      const std::optional<Comparison> now = observe(values, term.comparison, term.number);
      if (!now || (term.comparison.is_equality && now->left == now->right)) continue;
      const bool wants_equal = term.comparison.is_equality || (now->in_port && !random.one_in(4));
      changed |= move(values, trace(values), {*now, term.number},
                      wants_equal ? 0 : choose_difference(*now));
    }
    return changed;
  }

  Pair& pair;
  Random& random;
  VariableFinder variables;
  std::map<std::uintptr_t, std::uint64_t> tries;
  std::vector<emu::ByteComparison> port_bytes;  ///< Of its last run.
  std::optional<Case> failing;  ///< A case on which the port failed, met along the way.
  std::uint64_t effort = 0;
  bool finished = false;
};

Steering::Steering(Pair& pair, Random& random) : state_(std::make_unique<State>(pair, random)) {}

Steering::~Steering() = default;

bool Steering::steer(Case& values, Aim aim, const std::set<Address>& wanted) {
  State& state = *state_;
  state.failing.reset();
  if (!state.ends(values)) return false;
  std::vector<Comparison> all;
  state.port_bytes.clear();
  if (aim == Aim::port && state.finished) {
    all = state.port_comparisons(values);
  }
  if (state.failing) return false;
  const emu::Trace& trace = state.trace(values);
  if (all.empty()) all = comparisons_in(trace);
  Random& random = state.random;
  const World& world = state.pair.world;
  const std::vector<emu::ByteComparison>& of_bytes =
      state.port_bytes.empty() ? trace.byte_comparisons : state.port_bytes;
  if (!of_bytes.empty() && (all.empty() || random.one_in(2)) &&
      splice(world, state.variables, random.pick(of_bytes), values, random))
    return true;
  if (all.empty()) return false;

  const std::size_t index = state.choose(all, wanted);
  if (const auto inlined = byte_comparison(world, trace, all[index]); inlined && random.one_in(2)) {
    return splice(world, state.variables, *inlined, values, random);
  }
  if (const auto terms =
          random.one_in(4) ? state.terms_around(trace, all, index) : std::vector<State::Turn>{};
      terms.size() > 1) {
    return state.move_all(values, terms);
  }
  return state.move(values, trace, State::turn_of(all, index), state.choose_difference(all[index]));
}

std::string Steering::compared_at(const Case& values, Address branch) {
  if (!state_->ends(values)) return {};
  const std::vector<Comparison> all =
      comparisons_in(state_->pair.emulated().trace(values, 32 * most_steps).trace);
  const auto found = std::ranges::find_last_if(
      all, [branch](const Comparison& one) { return std::ranges::contains(one.branches, branch); });
  return found.empty() ? "" : found.front().describe();
}

std::uint64_t Steering::effort() const { return state_->effort; }

}  // namespace doppel
