#include "harness/search/generator.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "harness/judge/pair.hpp"
#include "harness/search/buffer_drawer.hpp"
#include "harness/search/chains.hpp"

namespace doppel {
namespace {

constexpr std::size_t most_drawn_each_case = 256;
constexpr std::uint64_t cases_a_noise = 1024;
constexpr std::uint64_t cases_a_renewal = 64;

}  // namespace

/// A scalar, as the inner loop needs it.
struct Cell {
  const DrawTable* table;
  std::uint32_t offset;
  std::uint32_t size;
  std::uint32_t reach = DrawTable::any;
  bool is_number = false;
  bool blamed = false;  ///< For making cases run long.

  [[nodiscard]] std::uint64_t get(const Case& in) const {
    return load_bits(in.bytes.data() + offset, size);
  }
  void set(Case& in, std::uint64_t bits) const { store_bits(in.bytes.data() + offset, size, bits); }
};

namespace {

Constants constants_of(const Pair& pair) {
  if (!pair.subject.image) return {};
  const Routine& routine = pair.subject.routine;
  std::set<Address> stops;
  for (const Routine::Exit& exit : routine.exits) stops.insert(exit.address);
  for (const Routine::Call& call : routine.calls) {
    if (call.answer == Routine::Call::Answer::stub) stops.insert(call.callee->target.address);
  }
  return constants_in(*pair.subject.image, pair.entry, stops);
}

/// Whether a case ran far longer than one that costs `usual`.
bool is_costly(std::int64_t cost, std::int64_t usual) { return cost > 2048 + 16 * usual; }

}  // namespace

struct Generator::State {
  State(const Pair& owner, Random& source)
      : judge(owner.judge), schema(owner.schema), random(source), constants(constants_of(owner)) {
    for (const Scalar& scalar : schema.scalars) {
      if (&scalar == &schema.noise()) continue;
      const bool is_number = scalar.role == Scalar::Role::number;
      const std::uint32_t zero_odds = scalar.role == Scalar::Role::placement ? 2
                                      : scalar.ends_chain                    ? 4
                                                                             : 32;
      const Cell cell{.table = table_for(*scalar.numbers, is_number ? 0 : zero_odds),
                      .offset = scalar.offset,
                      .size = scalar.size,
                      .is_number = is_number};
      const bool is_hot = !scalar.in_long_array && hot.size() < most_drawn_each_case;
      (is_hot ? hot : cold).push_back(cell);
    }
    // An input with one value keeps it, unless an adjuster changes it.
    if (schema.routine.adjusters.empty()) {
      std::erase_if(hot, [](const Cell& cell) { return cell.table->numbers.is_fixed(); });
    }
    for (Cell& cell : hot) {
      if (cell.is_number && !cell.table->numbers.is_fixed()) numbers.push_back(&cell);
    }
    for (std::size_t index = 0; index < schema.buffers.size(); ++index) {
      std::vector<const DrawTable*> leaves;
      for (const Buffer::Leaf& leaf : schema.buffers[index].leaves) {
        leaves.push_back(table_for(*leaf.numbers, 0));
      }
      buffers.emplace_back(schema, index, std::move(leaves), constants, random);
    }
  }

  /// `zero_odds` is 0 for a number.
  const DrawTable* table_for(const NumberSet& numbers, std::uint32_t zero_odds) {
    const DrawTable*& table = table_index[{&numbers, zero_odds}];
    if (table != nullptr) return table;
    return table = zero_odds == 0 ? &tables.emplace_back(numbers, constants, random)
                                  : &choices.emplace_back(numbers, zero_odds);
  }

  void draw(std::span<const Cell> cells, Case& values, std::uint32_t reach) {
    // A local copy stays in a register, although the stores could alias anything.
    Random local = random;
    std::uint8_t* bytes = values.bytes.data();
    for (const Cell cell : cells) {
      store_bits(bytes + cell.offset, cell.size, cell.table->draw(local, reach & cell.reach));
    }
    random = local;
  }

  void draw_cold(Case& values, std::size_t count, std::uint32_t reach) {
    count = std::min(count, cold.size());
    // A window that hangs over either end is pulled in, so the ends are not starved.
    const std::size_t end = std::clamp(random.below(cold.size() + count), count, cold.size());
    draw(std::span(cold).subspan(end - count, count), values, reach);
  }

  void renew() {
    if (!tables.empty()) random.pick(tables).renew(random);
  }

  void draw_noise(Case& values) { schema.noise().set(values, random.below(Schema::noise_kinds)); }

  /// Some other number of the case: a scalar, or the length or an element of a buffer.
  long double other_number(const Case& values) {
    const std::size_t choice = random.below(numbers.size() + buffers.size());
    if (choice < numbers.size()) {
      return numbers[choice]->table->numbers.number(numbers[choice]->get(values));
    }
    const Buffer& buffer = schema.buffers[choice - numbers.size()];
    const std::vector<std::uint8_t>& bytes = values.buffers[choice - numbers.size()];
    const std::size_t count = bytes.size() / buffer.element_size;
    if (count == 0 || buffer.leaves.empty() || random.one_in(2)) {
      return static_cast<long double>(count);
    }
    const auto [offset, leaf] = random.pick(buffer.leaves);
    return leaf->number(
        load_bits(&bytes[random.below(count) * buffer.element_size + offset], leaf->size));
  }

  /// Makes `cell` equal to another number, or that number shifted, negated or off by one.
  void relate(const Cell& cell, Case& values) {
    if (numbers.empty() && buffers.empty()) return;
    const std::uint64_t choice = random.next();
    const auto power = static_cast<long double>(2U << (choice & 15));
    const std::array<long double, 8> factors{1, 1, 1, 1, -1, power, power, 1 / power};
    static constexpr std::array<long double, 4> offsets{0, 0, -1, 1};
    const NumberSet& allowed = cell.table->numbers;
    const std::uint64_t bits =
        allowed.bits_of(other_number(values) * factors[choice >> 4 & 7] + offsets[choice >> 8 & 3]);
    if (allowed.contains(bits) && (cell.reach == DrawTable::any || cell.table->is_tiny(bits))) {
      cell.set(values, bits);
    }
  }

  void nudge(const Cell& cell, Case& values) {
    const NumberSet& allowed = cell.table->numbers;
    const std::uint64_t old = cell.get(values);
    const auto distance = static_cast<long double>(1 + random.below(1U << random.below(6)));
    const std::uint64_t bits =
        random.one_in(2)
            ? old ^ std::uint64_t{1} << random.below(8 * cell.size)
            : allowed.bits_of(allowed.number(old) + (random.one_in(2) ? distance : -distance));
    cell.set(values, allowed.contains(bits) ? bits : cell.table->draw(random));
  }

  /// A case that ran long probably looped over one of its large numbers. This marks the suspects,
  /// which then stay tiny until the time is made up for.
  void blame(const Case& values, std::int64_t cost) {
    const auto is_large = [&](const Cell* cell) {
      return !cell->table->is_tiny(cell->get(values));
    };
    const bool suspects_were_tiny = tiny_cases > 0;
    const bool suspect_is_large_again = std::ranges::any_of(
        numbers, [&](const Cell* cell) { return cell->blamed && is_large(cell); });
    // With no large number, there is nothing to hold back.
    if (suspects_were_tiny && std::ranges::none_of(numbers, is_large)) return;
    for (Cell* cell : numbers) {
      if (suspects_were_tiny) {
        cell->blamed |= is_large(cell);  // Holding them back did not help, so there are more.
      } else if (suspect_is_large_again) {
        cell->blamed &= is_large(cell);  // The culprit is large every time.
      } else {
        cell->blamed = is_large(cell);
      }
      cell->reach = cell->blamed ? DrawTable::tiny : DrawTable::any;
    }
    if (!suspects_were_tiny) tiny_cases = std::min<std::int64_t>(cost / (64 + usual_cost), 4096);
  }

  void pace(const Case& values, std::int64_t cost) {
    if (tiny_cases == 1) {
      for (Cell* cell : numbers) cell->reach = DrawTable::any;
    }
    if (tiny_cases > 0) --tiny_cases;
    // Follows the median of the small cases.
    if (was_small) usual_cost += cost > usual_cost ? usual_cost / 4 + 1 : -usual_cost / 5;
    if (is_costly(cost, usual_cost)) [[unlikely]] {
      blame(values, cost);
    }
  }

  /// What most cases have none of: a long list, an allocation that fails.
  void draw_rarities(Case& values) {
    for (const Chain& chain : chains) {
      if (random.below(chain.links.size()) < 32)
        chain.set_length(values, random.below(chain.links.size() + 1));
    }
    const std::uint32_t most = judge.most_allocations();
    if (most > 0 && random.one_in(2))
      values.failing_allocation = static_cast<std::uint32_t>(1 + random.below(most));
  }

  const Judge& judge;
  const Schema& schema;
  Random& random;
  Constants constants;
  std::deque<DrawTable> tables;   ///< For numbers.
  std::deque<DrawTable> choices;  ///< For pointers and slack.
  std::map<std::pair<const NumberSet*, std::uint32_t>, const DrawTable*> table_index;
  std::vector<Cell> hot;       ///< Drawn for every case.
  std::vector<Cell> cold;      ///< Drawn a few at a time.
  std::vector<Cell*> numbers;  ///< Of `hot`.
  std::vector<BufferDrawer> buffers;
  std::vector<Chain> chains = long_chains(schema);
  std::uint64_t count = 0;
  std::int64_t usual_cost = 0;
  std::int64_t tiny_cases = 0;
  bool was_small = false;
};

Generator::Generator(const Pair& pair, std::uint64_t seed)
    : random(seed), state_(std::make_unique<State>(pair, random)) {}

Generator::~Generator() = default;

void Generator::fresh(Case& values) {
  State& state = *state_;
  const std::uint32_t reach = random.one_in(4) ? DrawTable::small : DrawTable::any;
  state.renew();
  state.draw(state.hot, values, reach);
  state.draw(state.cold, values, reach);
  state.draw_noise(values);
  for (const BufferDrawer& buffer : state.buffers) {
    buffer.fill(values, buffer.draw_length(reach), reach);
  }
  if (!state.numbers.empty() && random.one_in(4)) state.relate(*random.pick(state.numbers), values);
  values.patches.clear();
  values.failing_allocation = 0;
  if ((!state.chains.empty() || state.judge.most_allocations() > 0) && random.one_in(4))
    state.draw_rarities(values);
  state.schema.adjust(values);
}

void Generator::next(Case& values, std::int64_t last_cost) {
  State& state = *state_;
  state.pace(values, last_cost);
  // The kinds of case take turns, which the host's branch predictor can follow.
  const std::uint64_t turn = state.count++;
  state.was_small = turn % 8 == 0;
  const std::uint32_t reach = turn % 16 == 0    ? DrawTable::tiny
                              : state.was_small ? DrawTable::small
                                                : DrawTable::any;
  if (turn % cases_a_renewal == 0) state.renew();
  if (turn % cases_a_noise == 0) {
    state.draw_noise(values);
    state.draw_cold(values, 4 * cases_a_noise,
                    random.one_in(2) ? DrawTable::small : DrawTable::any);
  }
  state.draw(state.hot, values, reach);
  if (!state.cold.empty())
    state.draw_cold(values, std::min<std::size_t>(state.cold.size() / 32 + 1, 8), reach);
  for (const BufferDrawer& buffer : state.buffers) buffer.next(values, reach);
  values.patches.clear();
  values.failing_allocation = 0;
  if (turn % 13 == 0) state.draw_rarities(values);
  if (turn % 11 == 0 && state.numbers.size() + state.buffers.size() > 1 && !state.numbers.empty()) {
    state.relate(*random.pick(state.numbers), values);
  }
  state.schema.adjust(values);
}

void Generator::mutate(Case& values) {
  State& state = *state_;
  if (random.one_in(256)) state.draw_noise(values);
  if (random.one_in(cases_a_renewal)) state.renew();
  if ((!state.chains.empty() || state.judge.most_allocations() > 0) && random.one_in(8)) {
    values.failing_allocation = 0;
    state.draw_rarities(values);
  }
  do {
    const bool is_cold = !state.cold.empty() && (state.hot.empty() || random.one_in(3));
    const std::vector<Cell>& cells = is_cold ? state.cold : state.hot;
    if (!state.buffers.empty() && random.below(8) < (state.numbers.empty() ? 7U : 4U)) {
      random.pick(state.buffers).mutate(values);
    } else if (!cells.empty()) {
      const Cell& cell = random.pick(cells);
      switch (cell.is_number ? random.below(5) : 0) {
        case 0:
        case 1: cell.set(values, cell.table->draw(random)); break;
        case 2: state.relate(cell, values); break;
        default: state.nudge(cell, values);
      }
    }
  } while (random.one_in(3));
  state.schema.adjust(values);
}

void Generator::for_each_boundary(
    const std::function<std::optional<std::int64_t>(const Case&)>& visit) {
  constexpr std::size_t most_with_all_values = 24;
  constexpr std::size_t most_in_pairs = 5;
  constexpr std::size_t most_paired_values = 12;
  constexpr std::size_t most_costly = 6;
  constexpr std::size_t longest_middling_buffer = 1U << 17;

  State& state = *state_;
  const Case simplest = state.schema.simplest();
  const std::optional<std::int64_t> usual_cost = visit(simplest);
  if (!usual_cost) return;
  Case values;
  std::size_t costly = 0;
  const auto offer = [&] {
    state.schema.adjust(values);
    const std::optional<std::int64_t> cost = visit(values);
    costly += cost && is_costly(*cost / 8, *usual_cost) ? 1 : 0;
    return cost.has_value();
  };
  // Zeros hide most faults, so the other inputs are mostly small and random instead.
  const auto start = [&](bool plain) {
    values = simplest;
    if (plain) return;
    state.draw(state.hot, values, DrawTable::tiny);
    for (const BufferDrawer& buffer : state.buffers) buffer.next(values, DrawTable::small);
  };

  for (std::size_t index = 0; index < state.hot.size(); ++index) {
    const Cell& cell = state.hot[index];
    const Boundaries& boundaries = cell.table->boundaries;
    costly = 0;
    for (const auto* list : {&boundaries.edges, &boundaries.constants, &boundaries.powers}) {
      if (index >= most_with_all_values && list != &boundaries.edges) break;
      for (const std::uint64_t bits : *list) {
        for (const bool plain : {true, false}) {
          if (costly >= most_costly && !cell.table->is_tiny(bits)) break;
          if (plain && list != &boundaries.edges) continue;
          start(plain);
          cell.set(values, bits);
          if (!offer()) return;
        }
      }
    }
  }

  const auto paired = std::span(state.numbers).first(std::min(state.numbers.size(), most_in_pairs));
  const auto edges_of = [&](const Cell* cell) {
    const std::span edges(cell->table->boundaries.edges);
    return edges.first(std::min(edges.size(), most_paired_values));
  };
  for (std::size_t first = 0; first < paired.size(); ++first) {
    for (const Cell* second : paired.subspan(first + 1)) {
      costly = 0;
      for (const std::uint64_t one : edges_of(paired[first])) {
        for (const std::uint64_t other : edges_of(second)) {
          if (costly >= most_costly) break;
          start(false);
          paired[first]->set(values, one);
          second->set(values, other);
          if (!offer()) return;
        }
      }
    }
  }

  for (std::size_t index = 0; index < state.buffers.size(); ++index) {
    const Buffer& buffer = state.schema.buffers[index];
    for (const std::size_t length : state.buffers[index].boundary_lengths()) {
      const bool is_end = length == buffer.shortest || length == buffer.longest;
      if (length * buffer.element_size > longest_middling_buffer && !is_end) continue;
      start(false);
      state.buffers[index].fill(values, length, DrawTable::any);
      if (!offer()) return;
    }
    for (const std::size_t length : state.buffers[index].stretched_lengths()) {
      start(false);
      state.buffers[index].fill(values, length, DrawTable::any);
      if (!offer()) return;
    }
  }

  for (const Chain& chain : state.chains) {
    const NumberSet counts(Type::Kind::unsigned_integer, 4, range(0, chain.links.size()));
    const Boundaries found(counts, state.constants);
    for (const auto* list : {&found.edges, &found.constants, &found.powers}) {
      for (const std::uint64_t count : *list) {
        // The node that the list starts from counts too.
        for (const std::uint64_t links : {count, count - std::min<std::uint64_t>(count, 2)}) {
          start(links % 2 == 0);
          chain.set_length(values, links);
          if (!offer()) return;
        }
      }
    }
  }
}

}  // namespace doppel
