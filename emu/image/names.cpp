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

}  // namespace

void load_names(Image& image, const std::filesystem::path& path) {
  const std::string file = path.string();
  std::set<Address> named;
  bool any = false;
  protect_input(path);
  for (const NamedOffset& row : parse_names(read_file(path, file_limit), file, image)) {
    const Address address = image.base + row.offset;
    if (image.section_at(address) == nullptr) continue;
    any = true;
    image.symbols.emplace(row.symbol, address);
    image.symbol_rows.push_back({address, row.symbol, row.name});
    // Microsoft's linker left static variables out of its map up to Visual C++ 6.
    image.names_every_object |= row.is_of_full_list && image.linker_version[0] >= 7;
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
  // "_toupper" has the plain name "toupper", but may not hide a function that is called just that.
  if (const auto exact = image.exports.find(text); exact != image.exports.end())
    return exact->second;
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
