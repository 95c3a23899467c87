#pragma once

#include "harness/invent/places.hpp"

namespace doppel::diff {

/// What runs have shown of how the code uses a dword.
struct Hint {
  enum class Kind : std::uint8_t {
    number,
    small,  ///< An index or a count.
    flag,   ///< Its bytes are likely `bool`s.
    bytes,
    halves,
    single,
    double_low,
    double_high,
    pointer,
    near,  ///< A pointer into the array at `target`, whose elements are `stride` bytes apart.
  };

  Kind kind = Kind::number;
  Input target;
  std::int32_t stride = 4;
  std::optional<Input> compared_with;  ///< Such as the null that ends a list.
  bool is_an_end = false;              ///< That value ends a loop, so it is kept.
};

/// Draws the value of a place that a case has not read before.
class Inventor {
 public:
  explicit Inventor(Places& places) : places_(places) {}

  /// `site` is the instruction that reads it. The first time, the place gets what is known of the
  /// others that were read there, so a list needs no lesson for each of its links.
  Hint& hint_for(Place place, Address site, std::uint32_t size);
  /// Passes on a place's hint to those that `site` will read.
  void share(Place place, Address site);
  [[nodiscard]] Hint::Kind kind_of(Place place) const;

  /// `first` is a global's value in the file.
  Input draw(std::uint64_t seed, Place place, const Hint& hint, std::optional<Input> first = {});

  std::vector<std::uint32_t> constants;  ///< Those that are written in the code.

 private:
  std::uint32_t draw_number(std::uint64_t style, Random& random) const;

  Places& places_;
  boost::unordered_flat_map<Place, Hint> by_place_;
  boost::unordered_flat_map<std::uint32_t, Hint> by_site_;
};

}  // namespace doppel::diff
