#pragma once

#include <cstdint>

#include "doppel/guest/address.hpp"

namespace doppel {

struct Original;

/// Declares a binary. Made by DOPPEL_ORIGINAL.
class OriginalBuilder {
 public:
  explicit OriginalBuilder(const char* name);

  /// The file's name. It is looked for in the suite's ORIGINALS folders.
  OriginalBuilder& file(const char* name);
  /// Refuses any other file.
  OriginalBuilder& sha256(const char* digest);
  /// The file holds real instruction bytes, from a published disassembly.
  OriginalBuilder& listing();
  /// The file was written from a description. A pass shows only that two implementations agree.
  OriginalBuilder& stand_in();
  /// The x87 control word that the game runs with. The default is 0x027F.
  OriginalBuilder& fpu_control(std::uint16_t word);
  /// Relocates the image to `address`.
  OriginalBuilder& base(Address address);
  /// A map file or a CSV of names for traces and reports, found like the binary.
  OriginalBuilder& names(const char* file);

 private:
  Original* original_;
};

}  // namespace doppel

#define DOPPEL_ORIGINAL(name)                                                      \
  [[maybe_unused]] static const ::doppel::OriginalBuilder doppel_original_##name = \
      ::doppel::OriginalBuilder(#name)
