#include "harness/search/shrink.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

namespace doppel {
namespace {

constexpr std::size_t most_buffer_parts = 8192;
constexpr std::size_t most_lowered_leaves = 64;
/// The attempts that `lowered` knows: one negation, then three kinds for each bit.
constexpr std::size_t lowerings = 1 + 3 * 64;

struct Stretch {
  std::size_t begin, end;
};

/// Of `count` things: all, then each half, then each quarter, and so on down to each one.
std::optional<Stretch> stretch(std::size_t count, std::size_t attempt) {
  const std::size_t parts = std::bit_floor(attempt + 1);
  const std::size_t width = std::bit_ceil(count) / parts;
  if (count == 0 || width == 0) return {};
  const std::size_t begin = std::min(count, (attempt + 1 - parts) * width);
  return Stretch{begin, std::min(count, begin + width)};
}

/// Lower is simpler: near zero and positive; for a float, few digits first.
std::tuple<std::int32_t, long double, bool> complexity(const NumberSet& numbers,
                                                       std::uint64_t bits) {
  const long double number = numbers.number(bits);
  std::int32_t digits = 0;
  if (numbers.is_float() && !std::isfinite(number))
    return {1 << 20, std::isnan(number), number < 0};
  if (numbers.is_float() && number != 0) {
    const std::int32_t fraction = numbers.size == 4 ? 23 : 52;
    digits =
        1 + fraction - std::min(std::countr_zero(bits), fraction) + std::abs(std::ilogb(number));
  }
  return {digits, std::fabs(number), std::signbit(number)};
}

/// One simpler value in place of `bits`, if this attempt has one.
std::optional<std::uint64_t> lowered(const NumberSet& numbers, std::uint64_t bits,
                                     std::size_t attempt) {
  const long double number = numbers.number(bits);
  std::uint64_t lower = numbers.bits_of(-number);
  if (attempt > 0) {
    const std::size_t bit = (attempt - 1) % 64;
    const auto power = static_cast<long double>(std::uint64_t{1} << bit);
    if (bit >= 8 * numbers.size) return {};
    const std::size_t high_bit = 8 * numbers.size - 1 - bit;
    const auto step = static_cast<long double>(std::uint64_t{1} << high_bit);
    switch ((attempt - 1) / 64) {
      case 0: lower = numbers.bits_of(std::copysign(power, number)); break;
      case 1:
        lower = numbers.is_float() ? bits >> high_bit << high_bit
                                   : numbers.bits_of(number / (2 * step));
        break;
      default:
        lower = numbers.bits_of(numbers.is_float() && std::isnormal(number) && bit < 8
                                    ? std::ldexp(number, -std::ilogb(number) / (1 << bit))
                                    : number - std::copysign(step, number));
    }
  }
  if (!numbers.contains(lower) || complexity(numbers, lower) >= complexity(numbers, bits))
    return {};
  return lower;
}

}  // namespace

std::size_t Simplifier::item_count() const {
  if (move_ <= Move::reset) return 1;
  return move_ == Move::lower_scalar ? schema_->scalars.size() : schema_->buffers.size();
}

Simplifier::Result Simplifier::drop_extra(const Case& values, Case& simpler) const {
  if (attempt_ > values.patches.size()) return Result::exhausted;
  if (attempt_ == 0 && values.failing_allocation == 0) return Result::unchanged;
  simpler = values;
  if (attempt_ == 0) {
    simpler.failing_allocation = 0;
  } else {
    simpler.patches.erase(simpler.patches.begin() + static_cast<std::ptrdiff_t>(attempt_ - 1));
  }
  return Result::changed;
}

Simplifier::Result Simplifier::reset(const Case& values, Case& simpler) const {
  const std::optional<Stretch> part = stretch(schema_->scalars.size(), attempt_);
  if (!part) return Result::exhausted;
  const auto scalars = std::span(schema_->scalars).subspan(part->begin, part->end - part->begin);
  const auto is_simplest = [&](const Scalar& scalar) {
    return scalar.get(values) == scalar.simplest();
  };
  if (std::ranges::all_of(scalars, is_simplest)) return Result::unchanged;
  simpler = values;
  for (const Scalar& scalar : scalars) scalar.set(simpler, scalar.simplest());
  return Result::changed;
}

Simplifier::Result Simplifier::cut_or_blank(const Case& values, Case& simpler) const {
  const Buffer& buffer = schema_->buffers[item_];
  const std::size_t size = buffer.element_size;
  const std::size_t count = values.buffers[item_].size() / size;
  std::optional<Stretch> part = stretch(count, attempt_);
  if (!part || attempt_ >= most_buffer_parts) return Result::exhausted;
  if (move_ == Move::cut) {
    if (count <= buffer.shortest) return Result::exhausted;
    part->begin = part->end - std::min(part->end - part->begin, count - buffer.shortest);
  }
  if (part->begin == part->end) return Result::unchanged;

  std::vector<std::uint8_t> blank(size);
  for (const auto [offset, leaf] : buffer.leaves) {
    store_bits(&blank[offset], leaf->size, leaf->simplest());
  }
  std::size_t first = part->begin;
  while (move_ == Move::blank && first < part->end &&
         std::ranges::equal(blank, std::span(values.buffers[item_]).subspan(first * size, size))) {
    ++first;
  }
  if (first == part->end) return Result::unchanged;

  simpler = values;
  std::vector<std::uint8_t>& bytes = simpler.buffers[item_];
  const auto at = [&](std::size_t element) {
    return bytes.begin() + static_cast<std::ptrdiff_t>(element * size);
  };
  if (move_ == Move::cut) {
    bytes.erase(at(first), at(part->end));
  } else {
    for (; first < part->end; ++first) std::ranges::copy(blank, at(first));
  }
  return Result::changed;
}

Simplifier::Result Simplifier::lower_element(const Case& values, Case& simpler) const {
  const Buffer& buffer = schema_->buffers[item_];
  const std::size_t index = attempt_ / lowerings;
  if (index >= most_lowered_leaves || buffer.leaves.empty()) return Result::exhausted;
  const auto [offset, leaf] = buffer.leaves[index % buffer.leaves.size()];
  const std::size_t at = index / buffer.leaves.size() * buffer.element_size + offset;
  if (at >= values.buffers[item_].size()) return Result::exhausted;
  const auto bits =
      lowered(*leaf, load_bits(&values.buffers[item_][at], leaf->size), attempt_ % lowerings);
  if (!bits) return Result::unchanged;
  simpler = values;
  store_bits(&simpler.buffers[item_][at], leaf->size, *bits);
  return Result::changed;
}

Simplifier::Result Simplifier::attempt(const Case& values, Case& simpler) {
  if (move_ == Move::drop_extra) return drop_extra(values, simpler);
  if (move_ == Move::reset) return reset(values, simpler);
  if (move_ == Move::lower_element) return lower_element(values, simpler);
  if (move_ != Move::lower_scalar) return cut_or_blank(values, simpler);
  const Scalar& scalar = schema_->scalars[item_];
  if (scalar.role == Scalar::Role::pointer || attempt_ >= lowerings ||
      scalar.get(values) == scalar.simplest()) {
    return Result::exhausted;
  }
  const auto bits = lowered(*scalar.numbers, scalar.get(values), attempt_);
  if (!bits) return Result::unchanged;
  simpler = values;
  scalar.set(simpler, *bits);
  return Result::changed;
}

std::optional<Case> Simplifier::next(const Case& values) {
  Case simpler;
  while (move_ != Move::done) {
    if (item_ >= item_count()) {
      move_ = static_cast<Move>(std::to_underlying(move_) + 1);
      item_ = 0;
      continue;
    }
    const Result result = attempt(values, simpler);
    ++attempt_;
    if (result == Result::exhausted) {
      ++item_;
      attempt_ = 0;
    } else if (result == Result::changed) {
      schema_->adjust(simpler);
      if (simpler != values) return simpler;
    }
  }
  return {};
}

void Simplifier::repeat() {
  // A cut moves new elements into the same place. Lowering goes on from where it is, or it would
  // try its hopeless bold steps again after every small one.
  if (move_ == Move::cut || move_ == Move::drop_extra) --attempt_;
}

Case shrink(const Schema& schema, Case values, const std::function<bool(const Case&)>& keeps,
            std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (bool shrank = true; std::exchange(shrank, false);) {
    Simplifier simplifier(schema);
    while (std::optional<Case> simpler = simplifier.next(values)) {
      if (std::chrono::steady_clock::now() >= deadline) return values;
      if (!keeps(*simpler)) continue;
      values = std::move(*simpler);
      simplifier.repeat();
      shrank = true;
    }
  }
  return values;
}

}  // namespace doppel
