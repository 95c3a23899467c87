#include "emu/image/symbol_table.hpp"

#include <algorithm>
#include <utility>

#include "emu/image/demangle.hpp"
#include "emu/support/files.hpp"
#include "emu/support/words.hpp"

namespace doppel::emu {
namespace {

constexpr std::uint32_t symbol_size = 18;
constexpr std::uint32_t longest_spelling = 4096;

enum StorageClass : std::uint8_t { external = 2, local = 3, source_file = 103 };
constexpr std::uint16_t absolute = 0xFFFF;

/// Which source file the symbols are of. GCC names it before them, and Clang after them.
class Sources {
 public:
  explicit Sources(std::vector<Symbol>& rows) : rows_(rows) {}

  /// Clang follows an object's sections, of which `.text` is the first, with a symbol that lists
  /// its features.
  void expect_file() {
    const auto own = std::ranges::find_last(rows_, ".text", &Symbol::spelling);
    first_unclaimed_ = rows_.size() - own.size();
    for (Symbol& symbol : own) symbol.is_toolchains = in_libraries_;
    current.clear();
  }
  void meet_file(const std::string& name) {
    for (std::size_t at = first_unclaimed_.value_or(rows_.size()); at < rows_.size(); ++at)
      rows_[at].source = name;
    current = std::exchange(first_unclaimed_, {}) ? "" : name;
    // MinGW links its libraries last, and then lists whatever variables are left.
    if (name == "gccmain.c") in_libraries_ = true;
    if (name.starts_with("cygming-crtend")) in_libraries_ = false;
  }
  [[nodiscard]] bool is_toolchains() const {
    return in_libraries_ || is_one_of(current, "crtexe.c crtdll.c cygming-crtbeg*");
  }

  std::string current;

 private:
  std::vector<Symbol>& rows_;
  std::optional<std::size_t> first_unclaimed_;
  bool in_libraries_ = false;
};

}  // namespace

void add_coff_symbols(Image& image, const PeBytes& file, const Headers& headers) {
  const std::uint64_t table = file.at(headers.offset + 12);
  const std::uint64_t strings = table + std::uint64_t{file.at(headers.offset + 16)} * symbol_size;
  // Some tools cut the table off and leave the header as it was.
  if (table == 0 || table == strings || table >= file.bytes.size()) return;
  if (strings > file.bytes.size()) file.damaged("it ends inside its symbols");
  const std::uint32_t sections = headers.offset + 24 + file.at<std::uint16_t>(headers.offset + 20);

  // A name that is too long for its field is among the strings.
  const auto name_at = [&](std::uint64_t field, std::uint32_t width) {
    const bool is_long = file.at(field) == 0;
    const std::uint64_t start = is_long ? strings + file.at(field + 4) : field;
    const std::string_view text = as_text(file.bytes)
                                      .substr(std::min<std::uint64_t>(start, file.bytes.size()),
                                              is_long ? longest_spelling : width);
    return std::string(text.substr(0, text.find('\0')));
  };
  Sources sources(image.symbol_rows);
  for (std::uint64_t row = table; row < strings;
       row += symbol_size * (1U + file.at<std::uint8_t>(row + 17))) {
    const auto section = file.at<std::uint16_t>(row + 12);
    const auto storage = file.at<std::uint8_t>(row + 16);
    if (storage == source_file && row + symbol_size < strings)
      sources.meet_file(name_at(row + symbol_size, symbol_size));
    if (section == absolute && name_at(row, 8) == "@feat.00") sources.expect_file();
    if ((storage != external && storage != local) || section == 0 ||
        section > file.at<std::uint16_t>(headers.offset + 6))
      continue;
    const Address address =
        image.base + file.at(sections + 40U * (section - 1U) + 12) + file.at(row + 8);
    if (image.section_at(address) == nullptr) continue;
    Symbol symbol{address,         name_at(row, 8),  {},
                  sources.current, storage == local, sources.is_toolchains()};
    // The others stand for the sections of object files.
    if (!symbol.spelling.starts_with('.')) {
      symbol.name = plain_name(symbol.spelling);
      image.names.emplace(address, printable(symbol.name));
    }
    image.symbol_rows.push_back(std::move(symbol));
    image.names_every_object = true;
  }
}

}  // namespace doppel::emu
