#pragma once

#include <cstdint>
#include <optional>

namespace doppel::emu {

/// The numbers that 1, 2 or 4 bytes may hold: those with certain bits set and clear that lie in a
/// range when read as unsigned, and in another when read as signed. Each operation may give too
/// many numbers, but never too few.
class NumberSet {
 public:
  struct Range {
    std::int64_t low = 0;
    std::int64_t high = 0;

    bool operator==(const Range&) const = default;
  };

  static NumberSet any(std::uint32_t size);
  static NumberSet only(std::uint32_t number, std::uint32_t size);
  static NumberSet with_bits(std::uint32_t zeros, std::uint32_t ones, std::uint32_t size);
  /// The parts of the range that `size` bytes cannot hold are left out.
  static NumberSet unsigned_in(Range range, std::uint32_t size);
  static NumberSet signed_in(Range range, std::uint32_t size);
  /// What is left of the numbers in `range` when they are cut to `size` bytes.
  static NumberSet wrapped(Range range, std::uint32_t size);

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::uint32_t mask() const { return ~0U >> (32 - 8 * size_); }
  [[nodiscard]] std::uint32_t sign_bit() const { return 1U << (8 * size_ - 1); }
  [[nodiscard]] std::uint32_t zeros() const { return zeros_; }
  [[nodiscard]] std::uint32_t ones() const { return ones_; }
  [[nodiscard]] Range as_unsigned() const { return unsigned_; }
  [[nodiscard]] Range as_signed() const { return signed_; }
  [[nodiscard]] bool empty() const;
  [[nodiscard]] std::optional<std::uint32_t> single() const;

  [[nodiscard]] NumberSet intersected(const NumberSet& other) const;
  [[nodiscard]] NumberSet united(const NumberSet& other) const;
  /// `united`, but a bound that moves goes all the way, so that a loop's counter soon settles.
  [[nodiscard]] NumberSet widened(const NumberSet& other) const;

  /// `size` of its bytes, from byte `offset` on.
  [[nodiscard]] NumberSet part(std::uint32_t offset, std::uint32_t size) const;
  /// With the bytes from `offset` on replaced.
  [[nodiscard]] NumberSet with_part(std::uint32_t offset, const NumberSet& part) const;
  [[nodiscard]] NumberSet zero_extended(std::uint32_t size) const;
  [[nodiscard]] NumberSet sign_extended(std::uint32_t size) const;

  /// `count` is below 32.
  [[nodiscard]] NumberSet shifted_left(std::uint32_t count) const;
  [[nodiscard]] NumberSet shifted_right(std::uint32_t count, bool keeps_sign) const;
  NumberSet operator+(const NumberSet& other) const;
  NumberSet operator-(const NumberSet& other) const;
  NumberSet operator*(const NumberSet& other) const;
  NumberSet operator&(const NumberSet& other) const;
  NumberSet operator|(const NumberSet& other) const;
  NumberSet operator^(const NumberSet& other) const;
  NumberSet operator~() const;

  bool operator==(const NumberSet&) const = default;

 private:
  /// Lets the bits and the two ranges narrow each other.
  [[nodiscard]] NumberSet tightened() const;

  std::uint32_t size_ = 4;
  std::uint32_t zeros_ = 0;
  std::uint32_t ones_ = 0;
  Range unsigned_;
  Range signed_;
};

}  // namespace doppel::emu
