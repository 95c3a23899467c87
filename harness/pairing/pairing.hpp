#pragma once

#include <memory>
#include <optional>

#include "harness/pairing/binary.hpp"

namespace doppel::diff {

/// A function or a global that both programs have.
struct Counterparts {
  std::string name;  ///< No two have the same.
  Both<AddressRange> range;
  std::uint32_t size_in_use = 0;  ///< Of a global in the original, without its padding.
  Both<std::string> spelling;
  bool is_code = false;
  bool is_input = false;     ///< Both may write it. Otherwise each reads its own copy.
  bool is_local = false;     ///< It is `static` in at least one.
  bool is_inferred = false;  ///< From how code uses it, and not from its name.

  /// Clang turns a static variable that only ever has two values into a byte that says which.
  struct Shrunk {
    Build wide;
    std::array<std::uint32_t, 2> values;
  };
  std::optional<Shrunk> shrunk;

  [[nodiscard]] Address start(Build build) const { return range[build].begin; }
};

using PairId = std::uint32_t;

/// A name that has no counterpart.
struct Unpaired {
  Build build;
  std::string name;
  Address address;
  bool is_code = false;
  bool is_ambiguous = false;  ///< The other has the name, but not just once.
};

/// A function of the C runtime or of the compiler that is linked into one program.
struct RuntimeCopy {
  enum class Basis : std::uint8_t { name, behaviour, callers };

  std::string name;  ///< As a DLL exports it. Empty if it is only known to be the toolchain's.
  Basis basis = Basis::name;
};

/// Which parts of two programs stand for each other.
class Pairing {
 public:
  /// Pairs what has the same name. Throws Error if no function does.
  Pairing(emu::Image original_image, emu::Image rebuilt_image);

  [[nodiscard]] Binary& binary(Build build) const { return *binaries_[build]; }
  [[nodiscard]] const emu::Image& image(Build build) const { return binaries_[build]->image; }
  [[nodiscard]] const Counterparts& operator[](PairId id) const { return all[id]; }

  /// Of functions that a linker has folded into one, this gives the same one for both builds.
  [[nodiscard]] std::optional<PairId> function_at(Build build, Address entry) const;
  [[nodiscard]] std::optional<PairId> global_at(Build build, Address address) const;
  /// The first global that starts after `address`.
  [[nodiscard]] std::optional<PairId> global_after(Build build, Address address) const;
  [[nodiscard]] std::optional<PairId> named(std::string_view name) const;
  /// Whether two pointers are counterparts. Each was computed from its anchor, and may have left
  /// its object, as `&a[-1]` and `&a[size]` do.
  [[nodiscard]] bool correspond(Both<Address> pointers, Both<Address> anchors) const;
  /// The global that a pointer is to, which may be the one that ends there.
  [[nodiscard]] std::optional<PairId> global_for_pointer(Build build, Address pointer) const;
  [[nodiscard]] const RuntimeCopy* runtime_at(Build build, Address entry) const;

  /// Pairs the functions or globals at two addresses. False if either is taken.
  bool infer(Both<Address> addresses);

  std::vector<Counterparts> all;
  std::vector<Unpaired> unpaired;
  Both<std::map<Address, RuntimeCopy>> runtime;
  Both<std::set<Address>> entries;  ///< Of the paired functions.

 private:
  void add(Counterparts pair);
  void measure(Counterparts& pair);

  Both<std::unique_ptr<Binary>> binaries_;
  Both<std::map<Address, PairId>> functions_, globals_;
  std::map<std::string, PairId, std::less<>> by_name_;
};

}  // namespace doppel::diff
