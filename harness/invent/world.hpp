#pragma once

#include "emu/memory/arena.hpp"
#include "harness/invent/inventor.hpp"

namespace doppel::diff {

/// A byte of a region.
struct Spot {
  RegionId region = Places::none;
  std::int32_t offset = 0;
  std::uint32_t left = 0;  ///< The bytes from it to the region's end.

  [[nodiscard]] Place place() const { return {region, offset & ~3}; }
  [[nodiscard]] std::uint32_t byte() const { return static_cast<std::uint32_t>(offset & 3); }
};

/// What the two sides of one function share: the case, and where its objects lie. An invented
/// object has one address in both builds, so only pointers into the images need translating.
class InventedWorld {
 public:
  /// An object reaches this far before and after its pointer.
  static constexpr std::uint32_t before = 0x4000, after = 0x3C000;

  InventedWorld(const Pairing& paired, const emu::Arena& shared)
      : pairing(paired), arena(shared), occupants_(slot_count()) {}

  /// The pages of every object that there can be.
  static std::vector<AddressRange> slots(const emu::Arena& arena);

  void load(InventedCase& next);
  /// The loaded case's value, which is drawn if it has none. `site` reads `size` bytes of it.
  Input input_at(Place place, Address site = {}, std::uint32_t size = 4);

  /// What the file has there, if the place is in a global.
  std::optional<Input> first_value(Place place);

  Address address_of(RegionId region, Build build);
  /// In an object of the loaded case or in a paired global; otherwise the region is none.
  Spot spot_at(Address address, Build build);
  /// Whether both are in one object, in the stack or in the image.
  [[nodiscard]] bool are_together(Address left, Address right, Build build) const;
  /// A pointer as either build can be given it, or else a number.
  Input pointer_to(Address address, Build build);

  const Pairing& pairing;
  const emu::Arena arena;
  Places places{pairing};
  Inventor inventor{places};
  InventedCase* loaded = nullptr;

 private:
  // With a page between them, objects also spread over the emulator's TLB.
  static constexpr std::uint32_t spacing = before + after + emu::page_size;

  [[nodiscard]] std::uint32_t slot_count() const { return arena.objects().size() / spacing; }
  [[nodiscard]] std::uint32_t slot_of(Address address) const {
    return (address - arena.objects().begin) / spacing;
  }

  std::vector<RegionId> occupants_;
  std::vector<std::uint32_t> taken_;
};

}  // namespace doppel::diff
