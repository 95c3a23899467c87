#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emu/memory/memory.hpp"
#include "harness/model/outcome.hpp"
#include "harness/world/schema.hpp"
#include "harness/world/unchosen.hpp"

namespace doppel {

class World;

/// The one that was loaded last, and that native code therefore runs in.
inline World* loaded_world = nullptr;

/// The guest memory that both sides run in, one after the other, with a case laid out in it.
class World {
 public:
  /// Without an image, as when a recording stands in for it, only the globals are mapped.
  World(const Schema& inputs, const emu::Arena& places, const emu::Image* image);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  void load(const Case& values);
  /// Ends a side's run: puts what it changed into `outcome`, and returns to the loaded case.
  void take_effects(Outcome& outcome) {
    memory.take_changes(outcome.changes);
    outcome.allocations = std::exchange(memory.heap.requests, 0);
    outcome.freed.clear();
    if (!memory.heap.freed.empty()) [[unlikely]]
      outcome.freed.swap(memory.heap.freed);
  }
  /// Whether the routine has any bytes that `Scramble` would change.
  [[nodiscard]] bool has_unchosen() const {
    return has_padding_ || !schema.high_bytes.empty() || (undeclared && !undeclared->empty());
  }
  /// What the loaded case's unchosen bytes hold.
  [[nodiscard]] const Scramble& scramble() const { return scramble_; }
  /// Whether, in the loaded case, two pointers share an object although the binding does not say
  /// so.
  [[nodiscard]] bool has_alias() const { return has_alias_; }
  /// See Schema::is_stretched.
  [[nodiscard]] bool is_stretched() const { return is_stretched_; }
  [[nodiscard]] bool is_padding(Address address) const;
  /// The simplest case, but with the globals as the image has them, where their domains allow.
  [[nodiscard]] const Case& initial_case() const { return initial_; }

  /// The arguments and the stubs' answers in Case::bytes, with real addresses and lengths, and
  /// narrow arguments extended. The arguments' dwords come first.
  [[nodiscard]] const std::uint32_t* words() const { return resolved_.data(); }
  [[nodiscard]] const std::uint8_t* resolved(std::uint32_t offset) const {
    return reinterpret_cast<const std::uint8_t*>(resolved_.data()) + offset;
  }
  [[nodiscard]] const emu::Image* image() const { return image_; }
  /// Where an object lies in this case.
  [[nodiscard]] AddressRange extent(std::uint32_t object) const { return extents_[object]; }
  /// The object that holds `address` in this case, or `none`.
  [[nodiscard]] std::uint32_t object_at(Address address) const;
  /// The input at `address`: its path is its full name. For other memory, a description.
  struct Spot {
    std::string name;
    const Type* type = nullptr;  ///< Null for padding.
    AddressRange range;
  };
  [[nodiscard]] Spot spot_at(Address address) const;
  /// "null", "&actor.scene", "&packed[4]" or the number.
  [[nodiscard]] std::string format_address(Address address) const;

  /// What `range` holds once a side has made these changes.
  [[nodiscard]] std::vector<std::uint8_t> bytes_after(const emu::Changes& changes,
                                                      AddressRange range) const;

  /// What native code uses for a guest address: a native global, or guarded guest memory.
  [[nodiscard]] NativeWord to_host(Address address, bool for_port) const {
    if (for_port && !natives_.empty()) [[unlikely]] {
      for (const Object* global : natives_) {
        if (!global->region.contains(address)) continue;
        return reinterpret_cast<NativeWord>(global->native) + (address - global->region.begin);
      }
    }
    return address ? memory.guarded_base() + address.value : 0;
  }
  /// Nothing for memory that only the port has.
  [[nodiscard]] std::optional<Address> to_guest(NativeWord host) const;
  /// Copies guest globals to the port's native ones, and back.
  void lend_globals() const;
  void collect_globals();

  const Schema& schema;
  const emu::Arena arena;
  emu::Memory memory;
  std::optional<UndeclaredGlobals> undeclared;  ///< If there is an image.
  /// For the next loads. With none, a case's noise picks one, so that a case always means the same.
  std::optional<Scramble> forced_scramble = Scramble{};

 private:
  struct Narrow {
    std::uint32_t word, spare_bits;
  };
  struct Pointer {
    std::uint32_t offset, declared_targets;
    const std::uint32_t* targets;
  };

  /// Bytes of a case that need no resolving go straight to their object.
  struct Copy : Schema::Copy {
    bool is_direct;
    Address target;  ///< It moves with the noise.
  };

  void plan_copies();
  void change_noise(std::uint32_t noise);
  void change_scramble(const Scramble& scramble);
  void fill_padding(const Object& object, AddressRange extent);
  void load_patches(const Case& values);
  void tie_globals() const;
  void load_buffer(const Case& values, std::size_t index);

  const emu::Image* image_;
  Case initial_;
  std::vector<std::uint32_t> resolved_;
  std::vector<Object::Span> to_resolve_;
  std::vector<Copy> copies_;
  std::vector<AddressRange> extents_;
  std::vector<Pointer> pointers_;
  std::vector<Narrow> signed_narrows_;
  std::vector<const Object*> natives_;
  std::vector<std::vector<std::uint8_t>> native_values_;  ///< To put back at the end.
  std::vector<std::vector<std::uint8_t>> noise_cache_;
  std::uint32_t noise_offset_;
  std::uint32_t noise_ = none;
  Scramble scramble_;
  std::size_t undeclared_filled_ = 0;
  std::vector<Patch> patches_;
  std::set<std::size_t> mapped_long_regions_;
  bool has_padding_ = false;
  bool has_alias_ = false;
  bool is_stretched_ = false;
};

}  // namespace doppel
