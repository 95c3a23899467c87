#include "emu/analysis/number_set.hpp"

#include <algorithm>
#include <bit>

namespace doppel::emu {
namespace {

using NumberRange = NumberSet::Range;

NumberRange overlap_of(NumberRange left, NumberRange right) {
  return {std::max(left.low, right.low), std::min(left.high, right.high)};
}

NumberRange hull_of(NumberRange left, NumberRange right) {
  if (left.low > left.high) return right;
  if (right.low > right.high) return left;
  return {std::min(left.low, right.low), std::max(left.high, right.high)};
}

NumberRange moved_by(NumberRange range, std::int64_t step) {
  return {range.low + step, range.high + step};
}

std::uint32_t lowest_bits(std::int32_t count) { return count >= 32 ? ~0U : (1U << count) - 1; }

/// The low bits of a sum, difference or product follow from the low bits of its operands.
NumberSet low_bits_of(std::uint32_t result, const NumberSet& left, const NumberSet& right) {
  const std::uint32_t known =
      lowest_bits(std::countr_one((left.zeros() | left.ones()) & (right.zeros() | right.ones())));
  return NumberSet::with_bits(~result & known, result & known, left.size());
}

}  // namespace

NumberSet NumberSet::any(std::uint32_t size) {
  NumberSet set;
  set.size_ = size;
  const std::int64_t half = set.sign_bit();
  set.unsigned_ = {0, 2 * half - 1};
  set.signed_ = {-half, half - 1};
  return set;
}

NumberSet NumberSet::only(std::uint32_t number, std::uint32_t size) {
  return with_bits(~number, number, size);
}

NumberSet NumberSet::with_bits(std::uint32_t zeros, std::uint32_t ones, std::uint32_t size) {
  NumberSet set = any(size);
  set.zeros_ = zeros & set.mask();
  set.ones_ = ones & set.mask();
  return set.tightened();
}

NumberSet NumberSet::unsigned_in(Range range, std::uint32_t size) {
  NumberSet set = any(size);
  set.unsigned_ = overlap_of(set.unsigned_, range);
  return set.tightened();
}

NumberSet NumberSet::signed_in(Range range, std::uint32_t size) {
  NumberSet set = any(size);
  set.signed_ = overlap_of(set.signed_, range);
  return set.tightened();
}

NumberSet NumberSet::wrapped(Range range, std::uint32_t size) {
  const std::int64_t span = std::int64_t{1} << (8 * size);
  if (range.high - range.low >= span) return any(size);
  const Range moved = moved_by(range, (range.low & (span - 1)) - range.low);
  return unsigned_in(moved, size).united(unsigned_in(moved_by(moved, -span), size));
}

bool NumberSet::empty() const {
  return (zeros_ & ones_) != 0 || unsigned_.low > unsigned_.high || signed_.low > signed_.high;
}

std::optional<std::uint32_t> NumberSet::single() const {
  if (unsigned_.low != unsigned_.high) return {};
  return static_cast<std::uint32_t>(unsigned_.low);
}

NumberSet NumberSet::tightened() const {
  const std::int64_t half = sign_bit();
  NumberSet set = *this;
  // Within each half, the signed and the unsigned order are the same.
  const auto within = [&](Range bounds, std::uint32_t sign) {
    const Range by_bits{ones_ | sign, (mask() & ~zeros_ & ~sign_bit()) | sign};
    const bool excluded = sign != 0 && (zeros_ & sign) != 0;
    return excluded ? Range{1, 0} : overlap_of(overlap_of(unsigned_, bounds), by_bits);
  };
  const Range lower = within(signed_, 0);
  const Range upper = within(moved_by(signed_, 2 * half), sign_bit());
  set.unsigned_ = hull_of(lower, upper);
  set.signed_ = hull_of(lower, moved_by(upper, -2 * half));
  if (set.empty()) return set;
  const auto low = static_cast<std::uint32_t>(set.unsigned_.low);
  const auto high = static_cast<std::uint32_t>(set.unsigned_.high);
  const std::uint32_t shared = mask() & ~lowest_bits(32 - std::countl_zero(low ^ high));
  set.zeros_ |= ~low & shared;
  set.ones_ |= low & shared;
  return set;
}

NumberSet NumberSet::intersected(const NumberSet& other) const {
  NumberSet set = *this;
  set.zeros_ |= other.zeros_;
  set.ones_ |= other.ones_;
  set.unsigned_ = overlap_of(unsigned_, other.unsigned_);
  set.signed_ = overlap_of(signed_, other.signed_);
  return set.empty() ? set : set.tightened();
}

NumberSet NumberSet::united(const NumberSet& other) const {
  if (empty()) return other;
  if (other.empty()) return *this;
  NumberSet set = *this;
  set.zeros_ &= other.zeros_;
  set.ones_ &= other.ones_;
  set.unsigned_ = hull_of(unsigned_, other.unsigned_);
  set.signed_ = hull_of(signed_, other.signed_);
  return set;
}

NumberSet NumberSet::widened(const NumberSet& other) const {
  NumberSet set = united(other);
  const NumberSet all = any(size_);
  const auto widen = [](Range& now, Range before, Range limit) {
    if (now.low < before.low) now.low = limit.low;
    if (now.high > before.high) now.high = limit.high;
  };
  widen(set.unsigned_, unsigned_, all.unsigned_);
  widen(set.signed_, signed_, all.signed_);
  return set;
}

NumberSet NumberSet::part(std::uint32_t offset, std::uint32_t size) const {
  if (size == size_) return *this;
  const std::uint32_t shift = 8 * offset;
  return with_bits(zeros_ >> shift, ones_ >> shift, size)
      .intersected(wrapped({unsigned_.low >> shift, unsigned_.high >> shift}, size))
      .intersected(wrapped({signed_.low >> shift, signed_.high >> shift}, size));
}

NumberSet NumberSet::with_part(std::uint32_t offset, const NumberSet& part) const {
  if (part.size_ == size_) return part;
  const std::uint32_t shift = 8 * offset;
  return (*this & only(~(part.mask() << shift), size_)) |
         part.zero_extended(size_).shifted_left(shift);
}

NumberSet NumberSet::zero_extended(std::uint32_t size) const {
  return unsigned_in(unsigned_, size).intersected(with_bits(zeros_, ones_, size));
}

NumberSet NumberSet::sign_extended(std::uint32_t size) const {
  return signed_in(signed_, size).intersected(with_bits(zeros_, ones_, size));
}

NumberSet NumberSet::shifted_left(std::uint32_t count) const {
  return with_bits(~(~zeros_ << count), ones_ << count, size_)
      .intersected(wrapped({unsigned_.low << count, unsigned_.high << count}, size_));
}

NumberSet NumberSet::shifted_right(std::uint32_t count, bool keeps_sign) const {
  const Range range = keeps_sign ? signed_ : unsigned_;
  return wrapped({range.low >> count, range.high >> count}, size_)
      .intersected(with_bits(zeros_ >> count, ones_ >> count, size_));
}

NumberSet NumberSet::operator+(const NumberSet& other) const {
  const auto add = [this](Range left, Range right) {
    return wrapped({left.low + right.low, left.high + right.high}, size_);
  };
  return add(unsigned_, other.unsigned_)
      .intersected(add(signed_, other.signed_))
      .intersected(low_bits_of(ones_ + other.ones_, *this, other));
}

NumberSet NumberSet::operator-(const NumberSet& other) const { return ~(~*this + other); }

NumberSet NumberSet::operator*(const NumberSet& other) const {
  // Products of signed 32-bit numbers, and the distance between two of them, fit in 64 bits.
  const auto [low, high] =
      std::minmax({signed_.low * other.signed_.low, signed_.low * other.signed_.high,
                   signed_.high * other.signed_.low, signed_.high * other.signed_.high});
  const std::uint32_t trailing_zeros =
      lowest_bits(std::countr_one(zeros_) + std::countr_one(other.zeros_));
  return wrapped({low, high}, size_)
      .intersected(low_bits_of(ones_ * other.ones_, *this, other))
      .intersected(with_bits(trailing_zeros, 0, size_));
}

NumberSet NumberSet::operator&(const NumberSet& other) const {
  // A mask that clears no bit which could be set keeps the ranges too.
  if ((zeros_ | other.ones_) == mask()) return *this;
  if ((other.zeros_ | ones_) == mask()) return other;
  return with_bits(zeros_ | other.zeros_, ones_ & other.ones_, size_)
      .intersected(unsigned_in({0, std::min(unsigned_.high, other.unsigned_.high)}, size_));
}

NumberSet NumberSet::operator|(const NumberSet& other) const { return ~(~*this & ~other); }

NumberSet NumberSet::operator^(const NumberSet& other) const {
  return (*this | other) & ~(*this & other);
}

NumberSet NumberSet::operator~() const {
  NumberSet set = *this;
  std::swap(set.zeros_, set.ones_);
  set.unsigned_ = {mask() - unsigned_.high, mask() - unsigned_.low};
  set.signed_ = {~signed_.high, ~signed_.low};
  return set;
}

}  // namespace doppel::emu
