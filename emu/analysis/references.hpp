#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "emu/image/image.hpp"

namespace doppel::emu {

/// Every place in an image that holds an address of that image. With no symbols, they are the only
/// evidence of where its variables start, and of which ones change.
class References {
 public:
  struct Use {
    enum class Kind : std::uint8_t { read, write, taken };

    Kind kind = Kind::taken;  ///< An address that is taken may be used for anything.
    bool indexed = false;
    std::uint8_t size = 0;                ///< Of a read or a write.
    std::optional<std::uint32_t> stored;  ///< The constant that a write puts there.
  };

  explicit References(const Image& image);

  /// For each byte of `range`, whether anything in the image may write it. It errs towards yes: an
  /// address that is taken reaches all the way to the next string literal. `is_harmless` is asked
  /// about each place in code that takes an address.
  std::vector<bool> may_be_written(AddressRange range,
                                   const std::function<bool(Address)>& is_harmless);

  /// The first address from `from` on that something refers to in a way that `counts`; or else the
  /// end of the section.
  Address next_start(Address from, const std::function<bool(Address, const Use&)>& counts);

  /// Whether a string literal seems to start there.
  [[nodiscard]] bool is_literal(Address address) const;
  /// Calls `visit(target, site)` for each. The site is null for an export or a table of the header.
  void for_each(const std::function<void(Address, Address)>& visit) const {
    for (const Reference& reference : references_) visit(reference.target, reference.site);
  }
  /// Whether any place refers to `range` in a way that `counts`.
  bool any_to(AddressRange range, const std::function<bool(const Use&)>& counts);

 private:
  struct Reference {
    Address target;
    Address site;  ///< Null for an export, or a table that the PE header names.
    std::optional<Use> use;
  };

  const Use& use_of(Reference& reference) const;
  std::span<Reference> between(Address begin, Address end);

  const Image& image_;
  std::vector<Reference> references_;  ///< By target.
};

}  // namespace doppel::emu
