#include "emu/image/tables.hpp"

#include <LIEF/PE/Binary.hpp>
#include <LIEF/PE/Export.hpp>
#include <LIEF/PE/ExportEntry.hpp>
#include <LIEF/PE/Parser.hpp>
#include <LIEF/PE/Relocation.hpp>
#include <LIEF/PE/RelocationEntry.hpp>
#include <LIEF/logging.hpp>
#include <algorithm>

#include "emu/support/files.hpp"

namespace doppel::emu {
namespace {

constexpr std::uint32_t by_ordinal = 0x80000000;
constexpr std::uint32_t relocations_limit = 16U << 20;

/// Reads the entries of tables against one allowance. Entries can share lists and names, so a
/// small file could otherwise describe gigabytes of them.
class TableReader : public PeBytes {
 public:
  explicit TableReader(const Image& image) : PeBytes{image.bytes, image.name}, base_(image.base) {}

  std::string_view text(std::uint32_t offset) {
    const std::string_view rest =
        as_text(bytes).substr(std::min<std::size_t>(offset, bytes.size()));
    const std::size_t length = rest.find('\0');
    if (length == std::string_view::npos) damaged("a name lies outside it");
    spend(length);
    return rest.substr(0, length);
  }

  /// One DLL's imports. The addresses given, and those in the list of names, count from `bias`.
  std::vector<Import> imports(std::uint32_t library, std::uint32_t names, std::uint32_t slots,
                              std::uint32_t bias) {
    std::vector<Import> found;
    for (std::uint32_t offset = 0; at(names - bias + offset) != 0; offset += 4) {
      const std::uint32_t entry = at(names - bias + offset);
      const std::uint32_t slot = slots - bias + offset;
      if (std::uint64_t{slot} + 4 > bytes.size()) damaged("an import lies outside it");
      const bool named = (entry & by_ordinal) == 0;
      found.push_back({std::string(text(library - bias)),
                       std::string(named ? text(entry - bias + 2) : ""),
                       static_cast<std::uint16_t>(named ? 0 : entry), base_ + slot});
    }
    return found;
  }

  void spend(std::size_t length) {
    spent_ += length + 64;
    if (spent_ > 32U << 20) damaged("its import and export tables are impossibly large");
  }

 private:
  Address base_;
  std::size_t spent_ = 0;
};

/// Windows ignores the size that the directory gives, and takes any bytes for a DLL's name. LIEF
/// does neither, and would leave such imports out.
void add_imports(Image& image, const Headers& headers) {
  TableReader reader(image);
  for (std::uint32_t descriptor = headers.directories[Headers::imports].start; descriptor != 0;
       descriptor += 20) {
    const std::uint32_t names = reader.at(descriptor);
    const std::uint32_t library = reader.at(descriptor + 12);
    const std::uint32_t slots = reader.at(descriptor + 16);
    if (library == 0 || slots == 0) break;
    image.imports.append_range(reader.imports(library, names != 0 ? names : slots, slots, 0));
  }
}

/// Windows reads neither the exports nor the delay imports to start a program, so some programs
/// have junk there. This gives whether `read` got through without meeting any.
template <class Read>
bool is_sound(const Image& image, Read read) {
  try {
    TableReader reader(image);
    read(reader);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void check_exports(TableReader& reader, Headers::Directory table) {
  if (table.start == 0) return;
  for (std::uint32_t i = 0; i < reader.at(table.start + 20); ++i) {
    const std::uint32_t target = reader.at(reader.at(table.start + 28) + 4 * i);
    reader.spend(0);
    if (target - table.start < table.size) reader.text(target);
  }
  for (std::uint32_t i = 0; i < reader.at(table.start + 24); ++i) {
    reader.text(reader.at(reader.at(table.start + 32) + 4 * i));
  }
}

/// LIEF misreads the form that Visual C++ 6 writes, which holds addresses instead of offsets.
std::vector<Import> read_delay_imports(TableReader& reader, const Headers& headers) {
  std::vector<Import> imports;
  std::uint32_t descriptor = headers.directories[Headers::delayed].start;
  for (; descriptor != 0 && reader.at(descriptor + 4) != 0; descriptor += 32) {
    const std::uint32_t attributes = reader.at(descriptor);
    const std::uint32_t library = reader.at(descriptor + 4);
    if (attributes > 1) reader.damaged("a delay import has unknown attributes");
    const std::uint32_t bias = attributes == 1 || library < headers.base ? 0 : headers.base;
    imports.append_range(
        reader.imports(library, reader.at(descriptor + 16), reader.at(descriptor + 12), bias));
  }
  return imports;
}

/// Gives LIEF the mapped image under a header with no sections and only the tables that were
/// checked. Offsets then equal relative addresses, however the file was aligned.
std::unique_ptr<LIEF::PE::Binary> parse_mapped(const Image& image, const Headers& headers,
                                               bool with_exports, bool with_relocations) {
  constexpr std::uint32_t directories = 120;
  std::vector<std::uint8_t> flat = image.bytes;
  flat.resize(flat.size() + page_size);
  const auto put = [&](std::uint32_t offset, auto value) {
    std::memcpy(flat.data() + offset, &value, sizeof value);
  };
  const std::uint32_t at = headers.offset;
  put(at + 6, std::uint16_t{0});
  put(at + 12, std::uint64_t{0});
  put(at + 116, std::uint32_t{16});
  put(at + directories, decltype(headers.directories){});
  const auto keep = [&](Headers::Table table) {
    put(at + directories + 8 * table, headers.directories[table]);
  };
  if (with_exports) keep(Headers::exports);
  if (with_relocations) keep(Headers::relocations);
  LIEF::logging::disable();
  LIEF::PE::ParserConfig config;
  config.parse_signature = config.parse_rsrc = false;
  config.parse_reloc = with_relocations;
  return LIEF::PE::Parser::parse(std::move(flat), config);
}

void relocate(Image& image, const Headers& headers, const LIEF::PE::Binary& binary) {
  const PeBytes mapped{image.bytes, image.name};
  const Headers::Directory table = headers.directories[Headers::relocations];
  std::uint64_t parsed = 0;
  for (const LIEF::PE::Relocation& block : binary.relocations()) {
    parsed += block.block_size();
    for (const LIEF::PE::RelocationEntry& entry : block.entries()) {
      using Type = LIEF::PE::RelocationEntry::BASE_TYPES;
      if (entry.type() == Type::ABS) continue;
      if (entry.type() != Type::HIGHLOW) mapped.damaged("a relocation is not for x86");
      const std::uint32_t moved = mapped.at(entry.address()) + (image.base.value - headers.base);
      std::memcpy(image.bytes.data() + entry.address(), &moved, sizeof moved);
    }
  }
  // LIEF stops at a malformed block without saying so.
  if (parsed + 8 < table.size && mapped.at<std::uint64_t>(table.start + parsed) != 0) {
    mapped.damaged("a block of relocations is malformed");
  }
}

/// This table holds addresses, so it is read after the image has been relocated.
void find_thread_locals(Image& image, const Headers& headers) {
  const std::uint32_t offset = headers.directories[Headers::thread_locals].start;
  const auto field = [&](std::uint32_t at) {
    return image.dword_at(image.base + offset + at).value_or(0);
  };
  const AddressRange first_values{Address{field(0)}, Address{field(4)}};
  // Zeros that a table asks to have added would lie over whatever follows. Linkers add none.
  const bool has_zero_fill = field(16) != 0;
  if (offset != 0 && !has_zero_fill &&
      first_values.size() <= image.from(first_values.begin).size()) {
    image.thread_locals = first_values;
  }
}

void add_exports(Image& image, const LIEF::PE::Export& table) {
  for (const LIEF::PE::ExportEntry& entry : table.entries()) {
    if (entry.is_forwarded() || entry.address() == 0 || entry.name().empty()) continue;
    image.exports.emplace(entry.name(), image.base + entry.address());
    image.names.emplace(image.base + entry.address(), printable(entry.name()));
  }
}

}  // namespace

void list_relocations(Image& image, const Headers& headers) {
  const std::uint32_t size = headers.directories[Headers::relocations].size;
  if (size == 0 || size > relocations_limit) return;
  const auto binary = parse_mapped(image, headers, false, true);
  if (!binary) return;
  for (const LIEF::PE::Relocation& block : binary->relocations()) {
    for (const LIEF::PE::RelocationEntry& entry : block.entries()) {
      if (entry.type() == LIEF::PE::RelocationEntry::BASE_TYPES::HIGHLOW)
        image.relocations.push_back(image.base + static_cast<std::uint32_t>(entry.address()));
    }
  }
  std::ranges::sort(image.relocations);
}

void apply_tables(Image& image, const Headers& headers) {
  const PeBytes mapped{image.bytes, image.name};
  const bool moved = image.base.value != headers.base;
  if (moved && headers.directories[Headers::relocations].size > relocations_limit) {
    mapped.damaged("its relocations are impossibly many");
  }
  add_imports(image, headers);
  is_sound(image, [&](TableReader& reader) {
    image.imports.append_range(read_delay_imports(reader, headers));
  });
  const bool has_exports = is_sound(image, [&](TableReader& reader) {
    check_exports(reader, headers.directories[Headers::exports]);
  });
  const auto binary = parse_mapped(image, headers, has_exports, moved);
  if (!binary) mapped.damaged("its headers cannot be parsed");
  if (const LIEF::PE::Export* table = binary->get_export()) add_exports(image, *table);
  if (moved) relocate(image, headers, *binary);
  find_thread_locals(image, headers);
}

}  // namespace doppel::emu
