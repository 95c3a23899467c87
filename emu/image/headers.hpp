#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "emu/support/format.hpp"

namespace doppel::emu {

/// Checked reads of a file, or of an image by relative address.
struct PeBytes {
  std::span<const std::uint8_t> bytes;
  std::string_view name;

  template <class Number = std::uint32_t>
  [[nodiscard]] Number at(std::uint64_t offset) const {
    if (offset + sizeof(Number) > bytes.size()) damaged("a header or table runs past its end");
    Number number{};
    std::memcpy(&number, bytes.data() + offset, sizeof number);
    return number;
  }
  [[noreturn]] void damaged(std::string_view what) const {
    fail("{} is truncated or damaged ({}); get a whole copy", name, what);
  }
};

/// What mapping needs of a PE32's headers. LIEF believes whatever sizes and counts a file gives,
/// so they are read and checked here before it sees any.
struct Headers {
  enum Table : std::uint8_t {
    exports = 0,
    imports = 1,
    relocations = 5,
    thread_locals = 9,
    delayed = 13,
    clr = 14
  };
  struct Directory {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };
  struct SectionEntry {
    std::string name;
    std::uint32_t start = 0;  ///< Relative to the base.
    std::uint32_t size = 0;   ///< Rounded up to the alignment.
    std::span<const std::uint8_t> content;
    bool writable = false;
    bool executable = false;

    [[nodiscard]] bool holds(std::uint32_t place) const { return place - start < size; }
  };

  std::uint32_t offset = 0;  ///< Of the PE signature.
  std::uint32_t size = 0;
  std::uint32_t image_size = 0;  ///< In whole pages; holds every section.
  std::uint32_t base = 0;
  std::uint32_t entry = 0;
  std::uint32_t timestamp = 0;
  std::array<std::uint8_t, 2> linker_version{};
  bool relocations_stripped = false;
  bool forbids_running_data = false;  ///< The flag NX_COMPAT.
  std::array<Directory, 16> directories{};
  std::vector<SectionEntry> sections;  ///< By address, and without overlaps.
};

/// Throws Error, with one sentence, for whatever is not a sound, native, unpacked PE32.
Headers read_headers(const PeBytes& file);

}  // namespace doppel::emu
