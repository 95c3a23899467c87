#include "ports/ddsystem/archive/file_names.hpp"

#include <fmt/format.h>

#include "emu/support/files.hpp"
#include "ports/ddsystem/script.hpp"

namespace ddsystem {
namespace {

/// Leaves room, within the usual 255 bytes, for what is added to a stem.
constexpr std::size_t max_stem_size = 200;

/// TGA has no signature, so this asks whether the header makes sense.
bool is_targa(std::span<const std::uint8_t> content) {
  if (content.size() < 18) return false;
  const std::uint8_t has_palette = content[1];
  const std::uint8_t type = content[2] & 0xF7;  // Bit 3 marks run-length encoding.
  const std::uint8_t depth = content[16];
  const bool has_area = (content[12] | content[13]) != 0 && (content[14] | content[15]) != 0;
  return has_palette <= 1 && type >= 1 && type <= 3 && has_area &&
         (depth == 8 || depth == 15 || depth == 16 || depth == 24 || depth == 32);
}

std::string safe_stem(std::string_view name) {
  std::size_t size = std::min(name.size(), max_stem_size);
  while (size < name.size() && (name[size] & 0xC0) == 0x80) --size;  // Keeps characters whole.
  std::string stem(name.substr(0, size));
  for (char& letter : stem) {
    const bool is_control = static_cast<std::uint8_t>(letter) < 0x20 || letter == 0x7F;
    if (is_control || std::string_view(R"(/\:*?"<>|)").contains(letter)) letter = '_';
  }
  if (stem.starts_with('.') || stem.starts_with('-')) stem[0] = '_';
  return stem;
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

}  // namespace

std::string_view suffix_for(std::span<const std::uint8_t> content) {
  const std::string_view text = doppel::as_text(content);
  if (is_script(content)) return ".hxb";
  if (text.starts_with("OggS")) return ".ogg";
  if (text.starts_with("RIFF")) return text.substr(0, 12).ends_with("AVI ") ? ".avi" : ".wav";
  if (text.starts_with("\x89PNG")) return ".png";
  if (text.starts_with("BM")) return ".bmp";
  return is_targa(content) ? ".tga" : ".bin";
}

std::string FileNames::add(const Entry& entry, std::string_view suffix) {
  std::string stem =
      entry.name.empty() ? fmt::format("{:05}", entry.number) : safe_stem(entry.name);
  // The entry's own number settles a clash at once, however many entries share the name.
  const std::string first_choice = stem;
  for (std::size_t round = 0; !taken_.insert(lower_case(stem + std::string(suffix))).second;
       ++round) {
    stem = round == 0 ? fmt::format("{}~{}", first_choice, entry.number)
                      : fmt::format("{}~{}~{}", first_choice, entry.number, round);
  }
  return stem.append(suffix);
}

}  // namespace ddsystem
