#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "doppel/guest/address.hpp"

namespace doppel::emu {

inline constexpr std::uint32_t page_size = 0x1000;

struct Section {
  std::string name;
  AddressRange range;  ///< As mapped: page-aligned unless the file's alignment is smaller.
  bool writable = false;
  bool executable = false;
};

struct Import {
  std::string library;
  std::string name;  ///< Empty for an import by ordinal.
  std::uint16_t ordinal = 0;
  Address slot;

  /// "msvcrt.dll!rand", or "ws2_32.dll!#23".
  [[nodiscard]] std::string label() const;
};

/// A row of the file's COFF symbol table, or of a file of names.
struct Symbol {
  Address address;
  std::string spelling;   ///< As the table has it: "_tick@4".
  std::string name;       ///< For people: "tick". Empty if it only marks where something starts.
  std::string source;     ///< The file that it was compiled from, if that is known.
  bool is_local = false;  ///< It is `static`, so its compiler knew every use of it.
  bool is_toolchains = false;  ///< It is of MinGW's start-up code or libraries.
};

/// A PE32 file as Windows would map it. Nothing here runs its code.
struct Image {
  /// Files and images above this size are refused.
  static constexpr std::uint32_t size_limit = 256U << 20;

  /// Maps a file at its preferred base, or relocates it to `base`. The image ends below
  /// 0x80000000. Throws Error, with one sentence, for whatever is not a sound, unpacked PE32.
  /// From then on, `write_file` refuses to overwrite the file.
  static Image load(const std::filesystem::path& path, std::optional<Address> base = {});
  /// The same at its preferred base, with its relocations and its COFF symbols listed.
  static Image load_with_symbols(const std::filesystem::path& path);
  /// The same for a file in memory. `name` is for messages.
  static Image parse(std::span<const std::uint8_t> file, std::string_view name,
                     std::optional<Address> base = {});

  std::string name;    ///< The file's name, without its folder.
  std::string sha256;  ///< Of the file.
  Address base;
  Address preferred_base;
  Address entry;                                 ///< Null if there is none.
  std::array<std::uint8_t, 2> linker_version{};  ///< Major and minor.
  std::uint32_t timestamp = 0;
  /// Windows runs code in any section of a file that does not have the flag NX_COMPAT.
  bool runs_data = false;
  /// The first values of the thread-local variables, which are also where the one thread has them.
  AddressRange thread_locals;
  std::vector<std::uint8_t> bytes;  ///< Headers and sections from `base` on, in whole pages.
  std::vector<Section> sections;    ///< By address.
  std::vector<Import> imports;      ///< Delay imports too.
  std::map<std::string, Address, std::less<>> exports;
  std::map<Address, std::string> names;  ///< From exports, and from files of names.
  std::multimap<std::string, Address, std::less<>> symbols;  ///< Every spelling in those files.

  std::vector<Symbol> symbol_rows;   ///< From those files, and from `load_with_symbols`.
  bool names_every_object = false;   ///< They include a linker's own list, statics and all.
  std::set<Address> final_callees;   ///< Functions that their callers show never to return.
  std::vector<Address> relocations;  ///< The dwords that hold addresses, sorted; or none.

  [[nodiscard]] AddressRange range() const {
    return {base, base + static_cast<std::uint32_t>(bytes.size())};
  }
  /// The bytes from `address` to the end of the image; empty outside it.
  [[nodiscard]] std::span<const std::uint8_t> from(Address address) const;
  [[nodiscard]] std::optional<std::uint32_t> dword_at(Address address) const;
  [[nodiscard]] const Section* section_at(Address address) const;
  [[nodiscard]] const Import* import_at(Address slot) const;
  /// Whether it is in a section that is meant for code.
  [[nodiscard]] bool is_code(Address address) const;
  /// Whether Windows would run what is there, if control got to it.
  [[nodiscard]] bool can_run(Address address) const;
  /// Throws Error, naming where the code is, if nothing at `address` can run.
  void require_code(Address address) const;
  /// "0x401000", or "update_actor (0x401000)" where the address has a name.
  [[nodiscard]] std::string describe(Address address) const;
};

}  // namespace doppel::emu
