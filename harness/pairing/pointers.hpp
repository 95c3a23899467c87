#pragma once

/// Compares addresses in the two images, and the data that they lead to.

#include "harness/model/result.hpp"
#include "harness/pairing/pairing.hpp"

namespace doppel::diff {

enum class Likeness : std::uint8_t {
  same,
  unknown,  ///< Each is to a variable or a function that has no counterpart yet.
  different,
};

class Pointers {
 public:
  explicit Pointers(const Pairing& pairing) : pairing_(pairing) {}

  /// Pointers to constants are the same if the constants are.
  Likeness compare(Both<Address> pointers, Both<Address> anchors) {
    return compare(pointers, anchors, 0);
  }
  /// The offsets at which two runs of data differ, up to `most` of them.
  std::vector<std::uint32_t> differences(Both<Address> starts, std::uint32_t size,
                                         std::size_t most) {
    return differences(starts, size, most, 0);
  }
  /// `&player+0x8`, or a string in quotes.
  [[nodiscard]] std::string describe(Address pointer, Build build) const;

  std::vector<Both<Address>> unknown;  ///< All that have come out so.

 private:
  Likeness compare(Both<Address> pointers, Both<Address> anchors, int depth);
  Likeness compare_constants(Both<Address> pointers, int depth);
  std::vector<std::uint32_t> differences(Both<Address> starts, std::uint32_t size, std::size_t most,
                                         int depth);
  [[nodiscard]] std::string external_name(Address pointer, Build build) const;

  const Pairing& pairing_;
};

/// Whether a string seems to start there.
bool starts_text(const emu::Image& image, Address address);

/// Where the first values of a paired global differ, if they do.
std::optional<Divergence> compare_first_values(const Pairing& pairing, PairId global,
                                               Pointers& pointers);

}  // namespace doppel::diff
