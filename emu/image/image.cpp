#include "emu/image/image.hpp"

#include <algorithm>

#include "emu/image/headers.hpp"
#include "emu/image/symbol_table.hpp"
#include "emu/image/tables.hpp"
#include "emu/support/files.hpp"
#include "emu/support/format.hpp"

namespace doppel::emu {
namespace {

Address choose_base(std::string_view name, const Headers& headers, std::optional<Address> wanted) {
  const Address base = wanted.value_or(Address{headers.base});
  if (base.value < 0x10000 || base.value % page_size != 0 ||
      std::uint64_t{base.value} + headers.image_size > 0x80000000) {
    fail(
        "{} cannot be loaded at {}: give a page-aligned base that puts it between 0x10000 and "
        "0x80000000",
        name, base);
  }
  if (base.value != headers.base && headers.relocations_stripped) {
    fail("{} has no relocations, so it can only be loaded at {}", name, Address{headers.base});
  }
  return base;
}

}  // namespace

std::string Import::label() const {
  return printable(name.empty() ? fmt::format("{}!#{}", library, ordinal) : library + "!" + name);
}

Image Image::load(const std::filesystem::path& path, std::optional<Address> base) {
  protect_input(path);
  return parse(as_bytes(read_file(path, size_limit)), path.filename().string(), base);
}

Image Image::load_with_symbols(const std::filesystem::path& path) {
  protect_input(path);
  const std::string file = read_file(path, size_limit);
  Image image = parse(as_bytes(file), path.filename().string());
  const PeBytes bytes{as_bytes(file), image.name};
  const Headers headers = read_headers(bytes);
  list_relocations(image, headers);
  add_coff_symbols(image, bytes, headers);
  return image;
}

Image Image::parse(std::span<const std::uint8_t> file, std::string_view name,
                   std::optional<Address> base) {
  if (file.size() > size_limit) {
    fail("{} has {} bytes, over the limit of {} MiB", name, file.size(), size_limit >> 20);
  }
  const Headers headers = read_headers({file, name});
  Image image{.name = std::string(name), .base = choose_base(name, headers, base)};
  image.preferred_base = Address{headers.base};
  image.linker_version = headers.linker_version;
  image.runs_data = !headers.forbids_running_data;
  image.timestamp = headers.timestamp;
  if (headers.entry != 0) image.entry = image.base + headers.entry;
  image.bytes.resize(headers.image_size);
  std::ranges::copy(file.first(headers.size), image.bytes.begin());
  for (const Headers::SectionEntry& section : headers.sections) {
    std::ranges::copy(section.content, image.bytes.begin() + section.start);
    const Address begin = image.base + section.start;
    image.sections.push_back(
        {section.name, {begin, begin + section.size}, section.writable, section.executable});
  }
  apply_tables(image, headers);
  image.sha256 = doppel::sha256(as_text(file));
  return image;
}

std::span<const std::uint8_t> Image::from(Address address) const {
  if (!range().contains(address)) return {};
  return std::span(bytes).subspan(address - base);
}

std::optional<std::uint32_t> Image::dword_at(Address address) const {
  if (from(address).size() < 4) return {};
  return PeBytes{bytes, name}.at(address - base);
}

const Section* Image::section_at(Address address) const {
  const auto found = std::ranges::find_if(
      sections, [&](const Section& section) { return section.range.contains(address); });
  return found == sections.end() ? nullptr : &*found;
}

const Import* Image::import_at(Address slot) const {
  const auto found = std::ranges::find(imports, slot, &Import::slot);
  return found == imports.end() ? nullptr : &*found;
}

bool Image::is_code(Address address) const {
  const Section* section = section_at(address);
  return section != nullptr && section->executable;
}

bool Image::can_run(Address address) const {
  return runs_data ? section_at(address) != nullptr : is_code(address);
}

void Image::require_code(Address address) const {
  if (can_run(address)) return;
  std::string places;
  for (const Section& section : sections) {
    if (!section.executable) continue;
    places += fmt::format("{}{}..{}", places.empty() ? "" : " and ", section.range.begin,
                          section.range.end);
  }
  if (places.empty()) fail("{} is not in code: {} has no executable section", address, name);
  const bool relative = address < base && is_code(base + address.value);
  fail("{} is not in the code of {}, which is at {}{}", address, name, places,
       relative ? fmt::format("; if it counts from the base, give {}", base + address.value) : "");
}

std::string Image::describe(Address address) const {
  const auto found = names.find(address);
  if (found == names.end()) return format_as(address);
  return fmt::format("{} ({})", found->second, address);
}

}  // namespace doppel::emu
