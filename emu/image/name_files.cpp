#include "emu/image/name_files.hpp"

#include <algorithm>
#include <charconv>
#include <span>

#include "emu/image/demangle.hpp"
#include "emu/support/format.hpp"
#include "emu/support/words.hpp"

namespace doppel::emu {
namespace {

using Lines = std::span<const std::string_view>;
using Rows = std::vector<NamedOffset>;

std::optional<std::uint32_t> parse_number(std::string_view text, int base) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Removes the first word of `line` and returns it.
std::string_view take_word(std::string_view& line) {
  line = trim(line);
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return word;
}

/// " 0001:00000010   _tick@4   00401010 f   game.obj". Section 0 holds constants, not addresses.
Rows read_linker_map(Lines lines, std::uint32_t base) {
  Rows rows;
  for (std::string_view line : lines) {
    const std::string_view place = take_word(line);
    const std::string_view symbol = take_word(line);
    const std::optional<std::uint32_t> address = parse_number(take_word(line), 16);
    if (place.size() == 13 && place[4] == ':' && !place.starts_with("0000") && address) {
      rows.push_back({*address - base, plain_name(symbol), std::string(symbol), true});
    }
  }
  return rows;
}

/// "00001010 00000000     0                 _tick@4". Only symbols have an alignment of 0.
Rows read_lld_map(Lines lines) {
  Rows rows;
  for (std::string_view line : lines) {
    const std::optional<std::uint32_t> offset = parse_number(take_word(line), 16);
    take_word(line);
    if (offset && take_word(line) == "0") {
      rows.push_back({*offset, declared_name(trim(line)), std::string(trim(line)), true});
    }
  }
  return rows;
}

/// "    0x00401010    Actor::move(int)". The lines of sections give a size after the address, and
/// those of the linker's script an assignment.
Rows read_gnu_map(Lines lines, Address base) {
  Rows rows;
  for (std::string_view line : lines) {
    const std::string_view place = take_word(line);
    const std::optional<std::uint32_t> address =
        place.starts_with("0x") ? parse_hex(place) : std::nullopt;
    const std::string_view symbol = trim(line);
    if (!address || symbol.empty() || symbol.starts_with("0x") || symbol.contains(" = ")) continue;
    rows.push_back({*address - base.value, "", std::string(symbol)});
  }
  // Unless it is told not to demangle, the linker removes the first underscore of a C name, but not
  // the size after it.
  const bool is_raw = std::ranges::all_of(rows, [](const NamedOffset& row) {
    return row.symbol.starts_with('_') || row.symbol.starts_with('@');
  });
  for (NamedOffset& row : rows) {
    const bool lost_underscore = !is_raw && row.symbol.find_first_of(" (") == std::string::npos &&
                                 !row.symbol.starts_with('@');
    row.name = declared_name(lost_underscore ? '_' + row.symbol : row.symbol);
  }
  return rows;
}

/// "Timestamp is 3a5b7c9d (Tue Jan 09 ...)". A reproducible build says 0.
void check_timestamp(std::string_view rest, std::string_view file, const Image& image) {
  const std::uint32_t stamp = parse_number(take_word(rest), 16).value_or(0);
  if (stamp == 0 || image.timestamp == 0 || stamp == image.timestamp) return;
  fail(
      "{} is the map of another build: its timestamp is {:08x}, and that of {} is {:08x}; give the "
      "map that was made with it, or remove the map's Timestamp line if the code is the same",
      file, stamp, image.name, image.timestamp);
}

/// A spreadsheet takes "401E05" for a number, and saves it as "4.01E+07".
bool is_mangled_by_spreadsheet(std::string_view location) {
  return location.find_first_not_of("0123456789.,Ee+") == std::string_view::npos &&
         location.contains('+');
}

/// Ghidra and reccmp escape with a backslash, spreadsheets by doubling the quote.
std::vector<std::string> split_cells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char next = i + 1 < line.size() ? line[i + 1] : '\0';
    if ((line[i] == '\\' && (next == '"' || next == ',' || next == '\\' || next == separator)) ||
        (quoted && line[i] == '"' && next == '"')) {
      cells.back() += line[++i];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  return cells;
}

class CsvTable {
 public:
  /// The table that `line` is the header of, if it is one.
  static std::optional<CsvTable> headed_by(std::string_view line) {
    for (const char separator : {',', '|', '\t', ';'}) {
      CsvTable table;
      table.separator_ = separator;
      for (const std::string& cell : split_cells(line, separator)) {
        table.columns_.push_back(lower_case(trim(cell)));
      }
      if (table.column(address_columns) && table.column("name label symbol")) return table;
    }
    return {};
  }

  void read(std::string_view line, std::string_view place, Address base, Rows& rows) const {
    std::vector<std::string> cells = split_cells(line, separator_);
    // reccmp-roadmap writes addresses with "0x" or in decimal, and the commas in names without
    // quotes.
    const bool roadmap = column("orig_addr").has_value();
    const std::optional<std::size_t> name_column = column("name label");
    while (roadmap && name_column && cells.size() > columns_.size()) {
      cells[*name_column] += separator_ + cells[*name_column + 1];
      cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(*name_column) + 1);
    }
    const auto cell = [&](std::string_view names) {
      const std::optional<std::size_t> index = column(names);
      return index && *index < cells.size() ? trim(cells[*index]) : std::string_view{};
    };
    std::string_view location = cell(address_columns);
    const std::string_view symbol = cell("symbol");
    std::string name =
        cell("name label").empty() ? plain_name(symbol) : std::string(cell("name label"));
    if (name.empty()) return;
    if (location.starts_with("ram:")) location.remove_prefix(4);
    const std::optional<std::uint32_t> address =
        roadmap && !location.starts_with("0x") ? parse_number(location, 10) : parse_hex(location);
    if (is_mangled_by_spreadsheet(location)) {
      fail("{}: {:?} is not an address; write it like 0x401000", place, location);
    }
    // Ghidra also lists parameters, locals and imports, with places such as "Stack[0x4]:4".
    if (!address) return;

    const std::uint32_t offset = *address - base.value;
    const bool made_up = is_one_of(name, "FUN_* DAT_* LAB_* SUB_* caseD_* switchD*");
    const std::string_view scope = cell("namespace");
    const bool scoped = !scope.empty() && lower_case(scope) != "global";
    rows.push_back({offset,
                    made_up  ? ""
                    : scoped ? fmt::format("{}::{}", scope, name)
                             : name,
                    name});
    if (!symbol.empty()) rows.push_back({offset, "", std::string(symbol)});
  }

  /// In reccmp's data sources, a row replaces what earlier ones say of its address.
  [[nodiscard]] bool later_rows_win() const { return column("address").has_value(); }

 private:
  static constexpr std::string_view address_columns = "address location orig_addr";

  [[nodiscard]] std::optional<std::size_t> column(std::string_view names) const {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (is_one_of(columns_[i], names)) return i;
    }
    return {};
  }

  char separator_ = ',';
  std::vector<std::string> columns_;
};

/// The last line of the row that starts at `first`: a cell in quotes may hold line breaks. A quote
/// that is not closed soon is a stray one.
std::size_t end_of_row(Lines lines, std::size_t first) {
  constexpr std::size_t most_lines = 100;
  bool quoted = false;
  for (std::size_t row = first; row < std::min(lines.size(), first + most_lines); ++row) {
    for (std::size_t at = 0; at < lines[row].size(); at += lines[row][at] == '\\' ? 2 : 1) {
      if (lines[row][at] == '"') quoted = !quoted;
    }
    if (!quoted) return row;
  }
  return first;
}

bool is_comment(std::string_view line) { return line.starts_with('#') || line.starts_with("//"); }

}  // namespace

std::optional<std::uint32_t> parse_hex(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) return parse_number(text.substr(2), 16);
  if (text.ends_with('h') || text.ends_with('H')) text.remove_suffix(1);
  return parse_number(text, 16);
}

std::vector<NamedOffset> parse_names(std::string_view text, std::string_view file,
                                     const Image& image) {
  if (text.contains('\0'))
    fail("{} is not UTF-8 text; give a map or CSV file saved as UTF-8", file);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }

  const auto gnu_map = std::ranges::find(lines, "Linker script and memory map");
  if (gnu_map != lines.end()) return read_gnu_map({gnu_map, lines.end()}, image.preferred_base);

  constexpr std::string_view timestamp = "Timestamp is ";
  constexpr std::string_view load_address = "Preferred load address is ";
  for (std::size_t i = 0; i < std::min<std::size_t>(lines.size(), 200); ++i) {
    const std::string_view line = trim(lines[i]);
    if (line.starts_with(timestamp)) check_timestamp(line.substr(timestamp.size()), file, image);
    if (line.starts_with(load_address)) {
      const std::string_view address = line.substr(load_address.size());
      const auto base = parse_hex(address);
      if (!base) {
        fail("{}, line {}: {:?} is no 32-bit address; give the map of the 32-bit build", file,
             i + 1, address);
      }
      return read_linker_map(lines, *base);
    }
    if (line.starts_with("Address") && line.contains("Align Out")) return read_lld_map(lines);
    const std::optional<CsvTable> table =
        is_comment(line) ? std::nullopt : CsvTable::headed_by(lines[i]);
    if (!table) continue;
    Rows rows;
    for (std::size_t row = i + 1; row < lines.size(); ++row) {
      if (is_comment(trim(lines[row]))) continue;
      const std::size_t last = end_of_row(lines, row);
      table->read({lines[row].begin(), lines[last].end()},
                  fmt::format("{}, line {}", file, row + 1), image.preferred_base, rows);
      row = last;
    }
    if (table->later_rows_win()) std::ranges::reverse(rows);
    return rows;
  }
  fail(
      "{} is neither a map file of MSVC, lld or GNU ld nor a CSV whose header row has \"name\" and "
      "\"address\" (or \"location\") columns",
      file);
}

}  // namespace doppel::emu
