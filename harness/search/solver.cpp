#include "harness/search/solver.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace doppel {
namespace {

constexpr std::size_t most_replacements = 4;
constexpr std::size_t most_variables_tried = 12;
constexpr std::size_t most_variables_searched = 2;
constexpr std::size_t most_secant_steps = 10;

/// One setting of a variable, and how far the comparison then is from the goal.
struct Point {
  std::uint64_t bits = 0;
  long double distance = 0;
  std::uint64_t wrong_bits = 0;  ///< Zero when the goal is met.
};

/// The allowed value that is nearest to `number`.
std::uint64_t nearest(const NumberSet& numbers, long double number) {
  const auto at = [&](std::uint64_t rank) { return numbers.number(numbers.bits_at(rank)); };
  if (!numbers.is_float()) number = std::round(number);
  long double best = at(numbers.allowed[0].low);
  for (const auto [low, high] : numbers.allowed) {
    const long double inside = std::clamp(number, at(low), at(high));
    if (!(std::fabs(best - number) <= std::fabs(inside - number))) best = inside;
  }
  return numbers.bits_of(best);
}

class Solver {
 public:
  Solver(const Goal& goal, Random& random) : goal_(goal), now_(goal.comparison), random_(random) {}

  std::optional<Setting> run(const std::vector<Setting>& variables) {
    for (const Setting& variable : variables) {
      variable_ = &variable;
      if (const auto bits = replace()) return turned(*bits);
    }
    std::optional<Setting> best;
    std::size_t searched = 0;
    for (const Setting& variable :
         std::span(variables).first(std::min(variables.size(), most_variables_tried))) {
      variable_ = &variable;
      const Point start = point(variable.bits, now_);
      const std::optional<Point> moved = find_influence(start);
      if (!moved) continue;
      Point end = approach(start, *moved);
      if (end.wrong_bits != 0 && !is_float() && !variable.numbers->is_float()) {
        // An end that crossed the goal flips the branch, and may be all that can be had.
        const Point lifted = lift(start);
        if (lifted.wrong_bits == 0) end = lifted;
      }
      if (end.wrong_bits == 0) return turned(end.bits);
      if (end.bits != start.bits && (!best || crossed_)) best = turned(end.bits);
      if (crossed_ || ++searched == most_variables_searched) break;
    }
    return best;
  }

 private:
  [[nodiscard]] bool is_float() const { return now_.kind == Comparison::Kind::floating; }

  [[nodiscard]] Point point(std::uint64_t bits, const Comparison& seen) const {
    const long double difference = now_.number(seen.left) - now_.number(seen.right);
    if (is_float()) return {bits, difference, difference == 0 ? 0U : 1U};
    const std::uint64_t wanted = seen.right + static_cast<std::uint64_t>(goal_.difference);
    const std::uint64_t wrong = (seen.left ^ wanted) & now_.all_bits();
    return {bits, now_.number(seen.left) - now_.number(wanted & now_.all_bits()), wrong};
  }

  [[nodiscard]] Setting turned(std::uint64_t bits) const {
    const NumberSet& allowed = *variable_->numbers;
    // No sum gives "just above" for floats, so the variable goes one step on instead.
    if (is_float() && goal_.difference != 0) {
      const std::uint64_t rank = allowed.rank(bits) + (goal_.difference > 0 ? 1 : allowed.mask());
      const std::uint64_t beside = allowed.bits_at(rank & allowed.mask());
      if (allowed.contains(beside)) bits = beside;
    }
    return with(bits);
  }

  [[nodiscard]] Setting with(std::uint64_t bits) const {
    return {variable_->variable, variable_->numbers, bits};
  }

  [[nodiscard]] std::optional<Point> probe(std::uint64_t bits) const {
    if (!variable_->numbers->contains(bits)) return {};
    const std::optional<Comparison> seen = goal_.observe(with(bits));
    if (!seen) return {};
    const Point found = point(bits, *seen);
    return std::isnan(found.distance) ? std::optional<Point>{} : found;
  }

  /// If an operand is the variable's value itself, gives the variable the other operand's.
  std::optional<std::uint64_t> replace() {
    const NumberSet& allowed = *variable_->numbers;
    const long double value = allowed.number(variable_->bits);
    const auto difference = static_cast<std::uint64_t>(is_float() ? 0 : goal_.difference);
    for (const auto& [own, other] : {std::pair{now_.left, now_.right + difference},
                                     std::pair{now_.right, now_.left - difference}}) {
      const std::uint64_t bits = variable_->bits;
      const bool same =
          now_.number(own) == value || (!is_float() && (bits & now_.all_bits()) == own);
      if (!same || replacements_ == most_replacements) continue;
      const std::uint64_t wanted =
          is_float() ? allowed.bits_of(now_.number(other))
                     : ((bits & ~now_.all_bits()) | (other & now_.all_bits())) & allowed.mask();
      if (wanted == bits || !allowed.contains(wanted)) continue;
      ++replacements_;
      const std::optional<Point> found = probe(wanted);
      if (found && found->wrong_bits == 0) return wanted;
    }
    return {};
  }

  /// A setting near `start` at which the distance is another.
  std::optional<Point> find_influence(const Point& start) {
    const NumberSet& allowed = *variable_->numbers;
    const long double value =
        std::isfinite(allowed.number(start.bits)) ? allowed.number(start.bits) : 0;
    const long double unit = allowed.is_float() && value != 0 ? std::fabs(value) / 16 : 1;
    const auto far = static_cast<long double>(2 + random_.below(1ULL << (4 + random_.below(12))));
    const auto [low, high] = random_.pick(allowed.allowed);
    std::uint64_t last = start.bits;
    for (const long double step : {unit, far * unit, 0.0L}) {
      const long double signed_step = random_.one_in(2) ? step : -step;
      std::uint64_t bits = nearest(allowed, value + signed_step);
      if (bits == start.bits) bits = nearest(allowed, value - signed_step);
      if (step == 0) bits = allowed.bits_at(low + random_.below(high - low + 1));
      if (bits == start.bits || std::exchange(last, bits) == bits) continue;
      const std::optional<Point> found = probe(bits);
      if (found && found->distance != start.distance) return found;
    }
    return {};
  }

  /// Secant steps until the goal lies between two settings, then bisection.
  Point approach(Point older, Point newer) {
    const NumberSet& allowed = *variable_->numbers;
    const Point start = older;
    crossed_ = false;
    for (std::size_t step = 0; step < most_secant_steps; ++step) {
      if (newer.wrong_bits == 0) return newer;
      if ((older.distance < 0) != (newer.distance < 0) && older.wrong_bits != 0) {
        crossed_ = true;
        return (older.distance < 0) == (start.distance < 0) ? bisect(older, newer)
                                                            : bisect(newer, older);
      }
      if (!(std::fabs(newer.distance) <= std::fabs(older.distance))) std::swap(older, newer);
      const long double from = allowed.number(newer.bits);
      const long double stride = from - allowed.number(older.bits);
      long double move = stride * newer.distance / (older.distance - newer.distance);
      if (!std::isfinite(move)) move = 4 * stride;
      if (!allowed.is_float() && std::fabs(move) < 1) move = std::copysign(1.0L, move);
      std::optional<Point> next;
      for (std::size_t tries = 0; !next && tries < 3 && std::isfinite(from + move); ++tries) {
        const std::uint64_t bits = nearest(allowed, from + move);
        if (bits == newer.bits || bits == older.bits) break;
        next = probe(bits);
        move /= 4;
      }
      if (!next) break;
      older = std::exchange(newer, *next);
    }
    return newer.wrong_bits == 0 || std::fabs(newer.distance) <= std::fabs(older.distance) ? newer
                                                                                           : older;
  }

  /// Narrows two settings on either side of the goal down to neighbours.
  Point bisect(Point near, Point far) {
    const NumberSet& allowed = *variable_->numbers;
    for (bool interpolates = true;; interpolates = !interpolates) {
      const std::uint64_t low = std::min(allowed.rank(near.bits), allowed.rank(far.bits));
      const std::uint64_t high = std::max(allowed.rank(near.bits), allowed.rank(far.bits));
      if (high - low < 2) break;
      std::uint64_t rank = low + (high - low) / 2;
      const long double from = allowed.number(near.bits);
      const long double guess =
          from + (allowed.number(far.bits) - from) * near.distance / (near.distance - far.distance);
      if (interpolates && std::isfinite(guess)) {
        rank = std::clamp(allowed.rank(nearest(allowed, guess)), low + 1, high - 1);
      }
      const std::optional<Point> middle = probe(allowed.bits_at(rank));
      if (!middle) break;
      if (middle->wrong_bits == 0) return *middle;
      ((middle->distance < 0) == (near.distance < 0) ? near : far) = *middle;
    }
    return random_.one_in(4) ? near : far;
  }

  /// Flips each bit, lowest first, and keeps the flip if more low bits of the operand come right.
  /// That solves whatever is built of sums, products, masks and shifts, as random generators are.
  Point lift(Point best) {
    for (std::uint32_t bit = 0; bit < 8 * variable_->numbers->size && best.wrong_bits != 0; ++bit) {
      const std::optional<Point> next = probe(best.bits ^ std::uint64_t{1} << bit);
      if (next && std::countr_zero(next->wrong_bits) > std::countr_zero(best.wrong_bits))
        best = *next;
    }
    return best;
  }

  const Goal& goal_;
  const Comparison& now_;
  Random& random_;
  const Setting* variable_ = nullptr;
  std::size_t replacements_ = 0;
  bool crossed_ = false;  ///< The last approach passed the goal.
};

}  // namespace

std::optional<Setting> solve(const std::vector<Setting>& now, const Goal& goal, Random& random) {
  return Solver(goal, random).run(now);
}

}  // namespace doppel
