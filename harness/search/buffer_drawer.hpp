#pragma once

#include <cstdint>
#include <vector>

#include "harness/search/draw_table.hpp"
#include "harness/world/schema.hpp"

namespace doppel {

/// Draws the length and the content of one of a schema's buffers.
class BufferDrawer {
 public:
  /// `tables` has one table for each of the buffer's leaves.
  BufferDrawer(const Schema& schema, std::size_t index, std::vector<const DrawTable*> tables,
               const Constants& constants, Random& random);

  /// A length in elements. The more bytes a length takes, the rarer it is.
  [[nodiscard]] std::size_t draw_length(std::uint32_t reach) const;
  /// Gives the buffer `length` new elements.
  void fill(Case& values, std::size_t length, std::uint32_t reach) const;
  /// Draws it anew or, if it is never short, changes a few elements.
  void next(Case& values, std::uint32_t reach) const;
  /// Changes, adds, repeats or removes a few elements.
  void mutate(Case& values) const;
  [[nodiscard]] const std::vector<std::uint32_t>& boundary_lengths() const { return boundaries_; }

  /// Those past `longest`, for a buffer that can stretch.
  [[nodiscard]] const std::vector<std::uint32_t>& stretched_lengths() const { return stretched_; }

 private:
  using Bytes = std::vector<std::uint8_t>;

  void draw_element(std::uint8_t* element, std::uint32_t reach) const;
  void change_element(Bytes& bytes, std::uint32_t reach) const;
  void draw_pattern(std::uint8_t* bytes, std::size_t count, std::uint32_t reach) const;
  bool copy_other(Case& values) const;

  const Schema& schema_;
  const Buffer& buffer_;
  std::size_t index_;
  std::vector<const DrawTable*> tables_;
  std::vector<std::uint32_t> boundaries_, stretched_;
  Random& random_;
};

}  // namespace doppel
