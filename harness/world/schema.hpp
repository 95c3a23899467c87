#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "emu/memory/arena.hpp"
#include "harness/model/case.hpp"
#include "harness/model/declarations.hpp"
#include "harness/model/number_set.hpp"
#include "harness/model/types.hpp"

namespace doppel {

inline constexpr std::uint32_t none = 0xFFFFFFFF;

/// One number or pointer of a case.
struct Scalar {
  enum class Role : std::uint8_t {
    number,
    pointer,    ///< 0 is null, and n is `targets[n - 1]`.
    placement,  ///< The noise, or a buffer's slack.
  };

  std::string name;
  Role role = Role::number;
  const NumberSet* numbers = nullptr;
  std::uint32_t offset = 0;  ///< In Case::bytes.
  std::uint32_t size = 0;
  std::uint32_t object = none;  ///< The object that holds it; none for an argument or an answer.
  std::uint32_t offset_in_object = 0;
  bool in_long_array = false;
  bool ends_chain = false;             ///< A pointer for which null is ordinary.
  std::vector<std::uint32_t> targets;  ///< Objects.

  [[nodiscard]] std::uint64_t get(const Case& in) const {
    return load_bits(in.bytes.data() + offset, size);
  }
  /// A pointer is simplest when it points to its own object, unless it ends a chain.
  [[nodiscard]] std::uint64_t simplest() const {
    return !targets.empty() && !ends_chain ? 1 : numbers->simplest();
  }
  void set(Case& in, std::uint64_t bits) const { store_bits(in.bytes.data() + offset, size, bits); }
};

/// Something that a pointer can point to: a struct, a buffer, a global or a callee.
struct Object {
  struct Span {
    std::uint32_t offset, size;
  };

  std::string name;
  const Type* type = nullptr;  ///< Of a buffer's elements. Null for a callee.
  std::uint32_t size = 0;      ///< For a buffer, the most it can hold.
  AddressRange region;         ///< Its own pages, or its fixed place.
  bool is_fixed = false;
  void* native = nullptr;
  std::uint32_t buffer = none;
  std::vector<Span> noise;
};

/// A run of bytes whose length is part of the case.
struct Buffer {
  struct Leaf {
    std::uint32_t offset;
    const NumberSet* numbers;
  };

  std::uint32_t object = 0;
  std::uint32_t slack = 0;  ///< The scalar that shifts it from the edge of its pages.
  std::uint32_t element_size = 1;
  std::uint32_t shortest = 0;  ///< In elements.
  std::uint32_t longest = 0;
  bool is_text = false;
  bool takes_any_bytes = false;
  std::vector<Leaf> leaves;  ///< The numbers in one element.
};

/// The inputs of a routine: their names, their domains and where they lie.
class Schema {
 public:
  /// Bytes of a case that are copied into an object.
  struct Copy {
    std::uint32_t from, size, object, to;
  };
  /// A value that is filled in from a buffer's length.
  struct Length {
    std::uint32_t offset, size, buffer;
  };
  /// Where in Case::bytes one stub's answers are.
  struct Answers {
    struct Write {
      std::uint32_t parameter;
      bool compares_old_value;
      std::vector<std::uint32_t> offsets;
    };
    std::vector<std::uint32_t> results;
    std::vector<Write> writes;
    std::uint32_t count = 4;
  };

  static constexpr std::uint32_t noise_kinds = 64;
  static constexpr std::uint32_t buffer_limit = 64U << 20;

  /// Throws Error for a mistake in the binding. `uses_rand` adds the input `rand.seed`.
  Schema(const Routine& routine, const emu::Arena& arena, bool uses_rand);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  /// The scalar that picks the content of unknown bytes, and whether objects lie at the start or
  /// the end of their pages.
  [[nodiscard]] const Scalar& noise() const { return scalars[noise_index]; }
  /// The unknown bytes of `object` from `offset` on.
  static void fill_noise(const Object& object, std::uint64_t noise, std::uint32_t offset,
                         std::span<std::uint8_t> bytes);

  [[nodiscard]] const Scalar* find_scalar(std::string_view name) const;
  [[nodiscard]] std::uint32_t find_object(std::string_view name) const;
  /// Every name that a case can hold.
  [[nodiscard]] std::vector<std::string> names() const;

  /// Every value at its simplest, with pointers to objects.
  [[nodiscard]] Case simplest() const;
  /// Brings every value into its domain, then adjusts.
  void normalize(Case& values) const;
  void normalize(const Buffer& buffer, std::vector<std::uint8_t>& bytes) const;
  /// Runs the binding's adjusters.
  void adjust(Case& values) const {
    if (!routine.adjusters.empty()) run_adjusters(values);
  }
  /// For each object, whether a chain of pointers leads to it.
  [[nodiscard]] std::vector<bool> reachable(const Case& values) const;

  /// A case as libFuzzer holds it. Any bytes decode to a case of the domain.
  [[nodiscard]] std::vector<std::uint8_t> encode(const Case& values) const;
  void decode(std::span<const std::uint8_t> raw, Case& values) const;
  [[nodiscard]] std::size_t longest_encoding() const;

  const Routine& routine;
  std::vector<std::string> arguments;  ///< Names. Their dwords start Case::bytes.
  std::vector<Scalar> scalars;
  std::vector<Object> objects;
  std::vector<Buffer> buffers;
  std::vector<Copy> copies;
  std::vector<Length> lengths;
  std::vector<Answers> answers;  ///< For each of the routine's calls.
  std::uint32_t size = 0;        ///< Of Case::bytes.
  std::uint32_t noise_index = 0;

 private:
  friend class SchemaBuilder;

  /// Adjusters look names up in every case.
  struct NameHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const {
      return std::hash<std::string_view>{}(name);
    }
  };

  void plan_normalizing();
  void run_adjusters(Case& values) const;

  std::set<NumberSet> domains_;
  std::unordered_map<std::string, std::uint32_t, NameHash, std::equal_to<>> scalars_by_name_;
  std::vector<std::uint32_t> restricted_;    ///< Scalars that some bits are not valid for.
  std::vector<std::uint32_t> unused_bytes_;  ///< Padding in Case::bytes, always zero.
};

}  // namespace doppel
