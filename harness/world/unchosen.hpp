#pragma once

#include <map>

#include "emu/analysis/references.hpp"
#include "emu/memory/memory.hpp"
#include "harness/world/schema.hpp"

namespace doppel {

/// Bytes that the original can read but no input chooses. They are filled with garbage, so that an
/// outcome which depends on them, or a store that would change nothing, shows as a difference.
struct Scramble {
  enum Part : std::uint8_t { globals = 1, padding = 2, high_bits = 4, all = 7 };

  std::uint8_t parts = 0;  ///< With none, they hold the file's values, zeros and the sign.
  std::uint32_t seed = 0;
  AddressRange only{{}, Address{0xFFFFFFFFU}};  ///< Of the globals.

  /// What all padding holds. It is one value, so that a copy of padding can be recognised.
  [[nodiscard]] std::uint8_t padding_byte() const {
    return (parts & padding) != 0 ? static_cast<std::uint8_t>(1 + (seed * 73 + 90) % 255) : 0;
  }
  bool operator==(const Scramble&) const = default;
};

/// The image's variables that the binding does not declare, as far as the original has come near
/// them.
class UndeclaredGlobals {
 public:
  UndeclaredGlobals(const Schema& schema, const emu::Image& image, emu::Memory& memory);

  /// Takes in the pages that the original has begun to use. `own_code` is its instructions: where
  /// they take an address, their stores show in traces.
  void learn_pages(const std::function<bool(Address)>& own_code);
  /// Takes in an access that a trace shows.
  void learn_access(AddressRange range, bool is_write,
                    const std::function<bool(Address)>& own_code);

  /// Gives them garbage or, if `scramble` leaves them out, the file's values.
  void fill(const Scramble& scramble);
  [[nodiscard]] bool contains(Address address) const;
  [[nodiscard]] bool empty() const { return count_ == 0; }
  /// Changes whenever more are learned.
  [[nodiscard]] std::size_t count() const { return count_; }

  emu::References& references();

 private:
  void learn(AddressRange range, const std::function<bool(Address)>& own_code);
  void add(Address address);
  [[nodiscard]] bool is_declared(Address address) const;

  const Schema& schema_;
  const emu::Image& image_;
  emu::Memory& memory_;
  std::optional<emu::References> references_;
  std::map<Address, std::vector<bool>> pages_;
  std::vector<AddressRange> learned_;
  std::size_t count_ = 0;
  bool own_code_writes_ = false;
};

}  // namespace doppel
