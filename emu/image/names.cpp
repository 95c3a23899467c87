#include "emu/image/names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "emu/image/name_files.hpp"
#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "emu/support/words.hpp"

namespace doppel::emu {
namespace {

constexpr std::uint64_t file_limit = 64U << 20;

/// "?move@Actor@@...", or "??0Actor@@..." and "??1Actor@@..." for a constructor and a destructor.
std::string plain_cpp_name(std::string_view symbol) {
  const bool special = symbol.starts_with("??0") || symbol.starts_with("??1");
  std::string_view parts = symbol.substr(special ? 3 : 1);
  parts = parts.substr(0, parts.find("@@"));
  if (!symbol.contains("@@") || parts.contains('?')) return std::string(symbol);
  std::string name;
  if (special)
    name = fmt::format("{}{}", symbol[2] == '1' ? "~" : "", parts.substr(0, parts.find('@')));
  while (!parts.empty()) {
    const std::string_view part = parts.substr(0, parts.find('@'));
    name = name.empty() ? std::string(part) : fmt::format("{}::{}", part, name);
    parts.remove_prefix(std::min(part.size() + 1, parts.size()));
  }
  return name;
}

}  // namespace

std::string plain_name(std::string_view symbol) {
  if (symbol.starts_with('?')) return plain_cpp_name(symbol);
  if (symbol.size() < 2 || (symbol[0] != '_' && symbol[0] != '@')) return std::string(symbol);
  symbol.remove_prefix(1);
  const std::size_t suffix = symbol.find_last_not_of("0123456789");
  const bool sized = suffix != std::string_view::npos && suffix > 0 && symbol[suffix] == '@';
  return std::string(sized && !symbol.starts_with("_real@") ? symbol.substr(0, suffix) : symbol);
}

void load_names(Image& image, const std::filesystem::path& path) {
  const std::string file = path.string();
  std::set<Address> named;
  bool any = false;
  for (const NamedOffset& row :
       parse_names(read_file(path, file_limit), file, image.preferred_base)) {
    const Address address = image.base + row.offset;
    if (image.section_at(address) == nullptr) continue;
    any = true;
    image.symbols.emplace(row.symbol, address);
    if (row.name.empty()) continue;
    if (row.name != row.symbol) image.symbols.emplace(row.name, address);
    if (named.insert(address).second) image.names[address] = printable(row.name);
  }
  if (!any) {
    fail("{} names nothing in {}, which is at {}..{}; give the file made for this image", file,
         image.name, image.base, image.range().end);
  }
}

Address resolve(const Image& image, std::string_view text) {
  text = trim(text);
  const auto each_name = [&](const auto& visit) {
    for (const auto& [address, name] : image.names) visit(name, address);
    for (const auto& [name, address] : image.symbols) visit(name, address);
    for (const auto& [name, address] : image.exports) {
      visit(name, address);
      visit(plain_name(name), address);
    }
  };
  std::set<Address> found;
  each_name([&](const std::string& name, Address address) {
    if (name == text) found.insert(address);
  });
  if (found.size() == 1) return *found.begin();
  if (found.size() > 1) {
    fail("{} has {} places named {} ({}); give the address", image.name, found.size(), text,
         fmt::join(found.begin(),
                   std::next(found.begin(), std::min<std::ptrdiff_t>(std::ssize(found), 8)), ", "));
  }
  // Disassemblers name what they do not know after its address.
  const bool made_up = is_one_of(text, "FUN_* DAT_* LAB_* sub_* loc_*");
  if (const auto number = parse_hex(made_up ? text.substr(4) : text)) return Address{*number};

  std::vector<std::string> known;
  each_name([&](const std::string& name, Address) { known.push_back(printable(name)); });
  const std::string suggestion = did_you_mean(text, known);
  fail(
      "{:?} is neither a 32-bit hexadecimal address nor a name in {}{}", text, image.name,
      suggestion.empty() ? "; names come from its exports, or from a map or CSV file" : suggestion);
}

}  // namespace doppel::emu
