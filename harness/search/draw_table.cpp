#include "harness/search/draw_table.hpp"

#include <algorithm>
#include <cmath>

namespace doppel {
namespace {

using Interval = NumberSet::Interval;

constexpr long double largest_small = 256;

/// After the small quarter, each further kind of run has an eighth of the table.
enum RunKind : std::uint8_t { edge = 2, constant, power, magnitude, step, uniform };
constexpr std::size_t runs_a_kind = (DrawTable::any + 1) / 8;

long double two_to(std::uint64_t exponent) { return static_cast<long double>(1ULL << exponent); }

/// Picks intervals of ranks inside one interval of a domain.
class Sampler {
 public:
  Sampler(const NumberSet& numbers, Interval within, Random& random)
      : numbers_(numbers),
        within_(within),
        low_(at(within.low)),
        high_(at(within.high)),
        random_(random) {}

  Interval small(bool negative) {
    const long double sign = negative ? -1 : 1;
    if (numbers_.is_float()) return small_float(sign);
    const long double start = std::clamp(0.0L, low_, high_);
    static constexpr std::array<long double, 8> widths{1, 2, 4, 8, 8, 16, 32, 100};
    const bool downwards = start == high_ || (negative && start != low_);
    return between(start, start + (downwards ? -1 : 1) * random_.pick(widths));
  }

  /// Every order of magnitude is as likely as another.
  Interval any_magnitude() {
    if (numbers_.is_float()) {
      const long double direction = sign();
      const long double low = direction * two_to(random_.below(56)) / two_to(22);
      return or_anywhere(low, 2 * low);
    }
    const long double direction = sign();
    const long double low = direction * two_to(random_.below(width()));
    const bool wraps = low < 0 && numbers_.kind != Type::Kind::signed_integer;
    const long double base = wraps ? static_cast<long double>(numbers_.mask()) + 1 : 0;
    return or_anywhere(base + low, base + 2 * low);
  }

  /// Where rounding and division step: an exact half, or beside a multiple of `unit`.
  Interval step(long double unit) {
    const long double direction = sign();
    const long double count = direction * below(std::uint64_t{2} << random_.below(22));
    if (numbers_.is_float()) return or_anywhere(count + 0.5L, count + 0.5L);
    return or_anywhere(count * unit - 1, count * unit + 1);
  }

  Interval anywhere() {
    const long double length = high_ - low_;
    if (!numbers_.is_float() || !std::isfinite(length) || random_.one_in(4)) return within_;
    // Most of a range's floats are tiny, so spread by value and not by rank.
    const long double start = low_ + length * below(64) / 64;
    return between(start, start + length / 64);
  }

  long double power_of_two() { return two_to(1 + random_.below(16)); }

 private:
  Interval small_float(long double sign) {
    static constexpr std::array<long double, 8> parts{1, 1, 2, 2, 4, 10, 10, 100};
    if (random_.one_in(3)) {
      const long double low = sign * two_to(random_.below(12)) / 16;
      return or_anywhere(low, 2 * low);
    }
    const long double whole = sign * below(random_.one_in(2) ? 12 : 200);
    const long double number = whole / random_.pick(parts);
    return or_anywhere(number, number);
  }

  Interval between(long double one, long double other) {
    const auto rank = [this](long double number) {
      const long double inside = std::clamp(number, low_, high_);
      return std::clamp(numbers_.rank(numbers_.bits_of(inside)), within_.low, within_.high);
    };
    return {rank(std::min(one, other)), rank(std::max(one, other))};
  }

  Interval or_anywhere(long double one, long double other) {
    const bool outside = std::max(one, other) < low_ || std::min(one, other) > high_;
    return outside ? anywhere() : between(one, other);
  }

  [[nodiscard]] long double at(std::uint64_t rank) const {
    return numbers_.number(numbers_.bits_at(rank));
  }
  [[nodiscard]] std::uint64_t width() const { return 8 * numbers_.size; }
  long double below(std::uint64_t bound) { return static_cast<long double>(random_.below(bound)); }
  long double sign() { return random_.one_in(2) ? -1 : 1; }

  const NumberSet& numbers_;
  Interval within_;
  long double low_, high_;
  Random& random_;
};

}  // namespace

DrawTable::DrawTable(const NumberSet& allowed, const Constants& constants, Random& random)
    : numbers(allowed), boundaries(allowed, constants) {
  for (std::size_t index = 0; index < runs_.size(); ++index) runs_[index] = sample(index, random);
}

DrawTable::DrawTable(const NumberSet& allowed, std::uint32_t zero_odds)
    : numbers(allowed), boundaries(allowed, {}), is_choice_(true) {
  const auto [low, high] = numbers.usual.front();
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const bool zero = low == 0 && (high == 0 || index % zero_odds == 0);
    runs_[index] = zero ? Run{} : Run{1, high};
  }
  // Where null is common the pointer is a link, and an alias makes a list that never ends.
  const std::uint64_t others = numbers.allowed.front().high - high;
  for (std::size_t index = runs_.size() - 1; others > 0 && index < runs_.size();
       index -= zero_odds < 8 ? runs_.size() : 32) {
    runs_[index] = {high + 1, others};
  }
}

void DrawTable::renew(Random& random) {
  const std::size_t index = random.below(runs_.size());
  runs_[index] = sample(index, random);
  // There are far more of these than runs to hold them, and they cost nothing to sample.
  for (std::size_t turn = 0; turn < 8 && !is_mostly_; ++turn) {
    const auto& points = turn < 2 ? boundaries.constants : boundaries.powers;
    const std::size_t first = (turn < 2 ? constant : power) * runs_a_kind;
    if (points.empty()) continue;
    // Drawn apart, since compilers evaluate the two sides of an assignment in different orders.
    const Run run{random.pick(points)};
    runs_[first + random.below(runs_a_kind)] = run;
  }
}

bool DrawTable::is_tiny(std::uint64_t bits) const {
  const long double distance = numbers.number(bits) - numbers.number(numbers.simplest());
  return is_choice_ || (distance >= 0 && distance <= largest_small);
}

DrawTable::Run DrawTable::sample(std::size_t index, Random& random) const {
  const std::size_t kind = index / runs_a_kind;
  const bool usual = index <= small || !random.one_in(4);
  Sampler sampler(numbers, random.pick(usual ? numbers.usual : numbers.allowed), random);

  const std::vector<std::uint64_t>& points = kind == edge       ? boundaries.edges
                                             : kind == constant ? boundaries.constants
                                                                : boundaries.powers;
  // For mostly(), the usual values must stay the most frequent.
  if (kind >= edge && kind <= power && !points.empty() && !(is_mostly_ && random.one_in(2))) {
    return {random.pick(points)};
  }

  Interval ranks{};
  if (index <= small) {
    ranks = sampler.small(index > tiny && !random.one_in(4));
  } else if (kind == step && index % 2 == 0) {
    const bool own = !boundaries.constants.empty() && random.one_in(2) && !numbers.is_float();
    ranks = sampler.step(own ? numbers.number(random.pick(boundaries.constants))
                             : sampler.power_of_two());
  } else {
    ranks = kind == uniform ? sampler.anywhere() : sampler.any_magnitude();
  }
  if (!numbers.is_float()) return {numbers.bits_at(ranks.low), ranks.high - ranks.low + 1};
  // The bits of floats are in order only on one side of zero.
  const std::uint64_t zero = numbers.rank(0);
  if (ranks.low < zero && ranks.high >= zero) {
    ranks = random.one_in(2) ? Interval{ranks.low, zero - 1} : Interval{zero, ranks.high};
  }
  return {std::min(numbers.bits_at(ranks.low), numbers.bits_at(ranks.high)),
          ranks.high - ranks.low + 1};
}

}  // namespace doppel
