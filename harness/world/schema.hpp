#pragma once

#include <algorithm>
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
  /// How many of the last targets the binding does not name: objects of other pointers of its type.
  std::uint32_t aliases = 0;

  [[nodiscard]] std::uint32_t declared_targets() const {
    return static_cast<std::uint32_t>(targets.size()) - aliases;
  }
  /// Whether the binding leaves it more than one value.
  [[nodiscard]] bool has_choice() const {
    return role == Role::pointer ? numbers->usual[0].low != numbers->usual[0].high
                                 : !numbers->is_fixed();
  }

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
  std::vector<std::uint8_t> mask;  ///< Of its type: see padding_mask.

  [[nodiscard]] bool is_noise(std::uint32_t offset, std::uint32_t length) const {
    return std::ranges::any_of(noise, [&](Span span) {
      return offset >= span.offset && std::uint64_t{offset} + length <= span.offset + span.size;
    });
  }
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
  /// Where the binding gives no length, a case may be this long, to get past the code's own limits.
  std::uint32_t capacity = 0;
  AddressRange long_region;  ///< Its pages in such a case.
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
    std::uint32_t pointer = none;  ///< The scalar that points to the buffer.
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

  static constexpr std::uint32_t usual_depth = 3;
  static constexpr std::size_t patch_limit = 64;

  /// Throws Error for a mistake in the binding. `uses_rand` adds the input `rand.seed`. `depth` is
  /// that of a chain of pointers for which the binding gives none.
  Schema(const Routine& routine, const emu::Arena& arena, bool uses_rand,
         std::uint32_t depth = usual_depth);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  /// The scalar that picks the content of unknown bytes, and whether objects lie at the start or
  /// the end of their pages.
  [[nodiscard]] const Scalar& noise() const { return scalars[noise_index]; }
  /// The unknown bytes of `object` from `offset` on.
  static void fill_noise(const Object& object, std::uint64_t noise, std::uint32_t offset,
                         std::span<std::uint8_t> bytes);

  /// One lasting copy for all inputs with equal sets.
  const NumberSet* share(const NumberSet& numbers) { return &*domains_.insert(numbers).first; }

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
  /// Whether some buffer is longer than `longest`.
  [[nodiscard]] bool is_stretched(const Case& values) const {
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      if (values.buffers[index].size() >
          std::size_t{buffers[index].longest} * buffers[index].element_size)
        return true;
    }
    return false;
  }
  /// Some of an object's noise as a case has it, patches included.
  [[nodiscard]] std::uint32_t noise_at(const Case& values, std::uint32_t object,
                                       std::uint32_t offset, std::uint32_t length) const;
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
  std::uint32_t chain_depth = usual_depth;  ///< As it was given, if any chain takes it.
  /// Offsets in Case::bytes that hold no input: padding, and the bits above a narrow argument.
  std::vector<std::uint32_t> padding, high_bytes;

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
  void decode_extras(std::span<const std::uint8_t> extras, Case& values) const;
  void run_adjusters(Case& values) const;

  std::set<NumberSet> domains_;
  std::unordered_map<std::string, std::uint32_t, NameHash, std::equal_to<>> scalars_by_name_;
  std::vector<std::uint32_t> restricted_;    ///< Scalars that some bits are not valid for.
  std::vector<std::uint32_t> unused_bytes_;  ///< Padding in Case::bytes, always zero.
};

}  // namespace doppel
