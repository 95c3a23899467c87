#include "emu/image/headers.hpp"

#include <algorithm>

#include "emu/image/image.hpp"
#include "emu/image/packing.hpp"
#include "emu/support/files.hpp"

namespace doppel::emu {
namespace {

constexpr std::uint32_t section_entry_size = 40;

std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

std::uint32_t find_signature(const PeBytes& file) {
  const std::string_view text = as_text(file.bytes);
  if (text.empty()) fail("{} is empty; give a 32-bit Windows EXE or DLL", file.name);
  if (!text.starts_with("MZ")) {
    fail("{} is not a Windows EXE or DLL: it does not start with \"MZ\"", file.name);
  }
  const std::uint32_t offset = file.at(0x3C);
  const std::string_view signature = text.substr(std::min<std::size_t>(offset, text.size()), 4);
  if (signature == std::string_view("PE\0\0", 4)) return offset;
  // A DOS program's relocations start before 0x40, where later formats keep the header's offset.
  if (signature.size() < 4 && file.at<std::uint16_t>(0x18) == 0x40) {
    file.damaged("it ends before its PE header");
  }
  fail("{} is {} program; only 32-bit Windows (PE32) files are supported", file.name,
       signature.starts_with("NE") ? "a 16-bit Windows" : "a DOS");
}

void require_x86(const PeBytes& file, std::uint32_t offset) {
  const auto machine = file.at<std::uint16_t>(offset + 4);
  const auto magic = file.at<std::uint16_t>(offset + 24);
  if (magic == 0x20B) fail("{} is a 64-bit program; give its 32-bit (x86) build", file.name);
  if (machine != 0x14C) {
    fail("{} is for another processor (machine 0x{:X}); give its x86 build", file.name, machine);
  }
  if (magic != 0x10B) file.damaged("its optional header is not PE32");
}

Headers::SectionEntry read_section(const PeBytes& file, const Headers& headers, std::uint64_t at) {
  const std::uint32_t alignment = file.at(headers.offset + 56);
  const std::uint32_t file_alignment = file.at(headers.offset + 60);
  if (alignment == 0 || file_alignment == 0) file.damaged("its alignment is zero");
  const std::uint32_t flags = file.at(at + 36);
  const std::uint32_t pointer = file.at(at + 20);
  const std::uint32_t stored = pointer == 0 ? 0 : file.at(at + 16);
  const std::uint32_t declared = file.at(at + 8) != 0 ? file.at(at + 8) : file.at(at + 16);

  // Before Windows had no-execute pages, being marked as code was enough.
  Headers::SectionEntry section{.start = file.at(at + 12),
                                .writable = (flags & 0x80000000) != 0,
                                .executable = (flags & 0x20000020) != 0};
  for (const std::uint8_t letter : file.bytes.subspan(at, 8)) {
    if (letter == 0) break;
    section.name += letter >= ' ' && letter <= '~' ? static_cast<char>(letter) : '?';
  }
  const std::uint64_t size = round_up(declared, std::min(alignment, page_size));
  if (section.start + size > headers.image_size) {
    file.damaged(fmt::format("section {} lies outside the image", section.name));
  }
  section.size = static_cast<std::uint32_t>(size);
  if (stored == 0) return section;

  // Windows reads whole sectors, except from an image so finely aligned that it is mapped flat.
  const std::uint64_t first = alignment >= page_size ? pointer & ~0x1FFU : pointer;
  if (std::uint64_t{pointer} + std::min(stored, declared) > file.bytes.size()) {
    file.damaged(fmt::format("it ends before section {} does", section.name));
  }
  const std::uint64_t last = std::min<std::uint64_t>(
      round_up(std::uint64_t{pointer} + stored, std::min(file_alignment, 0x200U)),
      file.bytes.size());
  section.content = file.bytes.subspan(first, std::min(last - first, size));
  return section;
}

}  // namespace

Headers read_headers(const PeBytes& file) {
  Headers headers;
  const std::uint32_t offset = headers.offset = find_signature(file);
  require_x86(file, offset);
  headers.relocations_stripped = (file.at<std::uint16_t>(offset + 22) & 1) != 0;
  headers.timestamp = file.at(offset + 8);
  headers.linker_version = file.at<decltype(headers.linker_version)>(offset + 26);
  headers.forbids_running_data = (file.at<std::uint16_t>(offset + 94) & 0x100) != 0;
  headers.entry = file.at(offset + 40);
  headers.base = file.at(offset + 52);

  const std::uint64_t image_size = round_up(file.at(offset + 80), page_size);
  if (image_size > Image::size_limit) {
    fail("{} needs {} bytes of memory, over the limit of {} MiB", file.name, image_size,
         Image::size_limit >> 20);
  }
  headers.image_size = static_cast<std::uint32_t>(image_size);

  for (std::uint32_t i = 0; i < std::min(file.at(offset + 116), 16U); ++i) {
    headers.directories[i] = {file.at(offset + 120 + 8 * i), file.at(offset + 124 + 8 * i)};
  }
  if (headers.directories[Headers::clr].start != 0) {
    fail("{} is a .NET assembly; only native x86 code can be run", file.name);
  }

  const std::uint32_t table = offset + 24 + file.at<std::uint16_t>(offset + 20);
  const std::uint32_t count = file.at<std::uint16_t>(offset + 6);
  headers.size = std::max(file.at(offset + 84), table + count * section_entry_size);
  if (headers.size > std::min<std::uint64_t>(file.bytes.size(), image_size)) {
    file.damaged("it ends inside its headers");
  }
  std::uint32_t end = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    Headers::SectionEntry section = read_section(file, headers, table + i * section_entry_size);
    if (section.size == 0) continue;
    section.executable |=
        !headers.forbids_running_data && section.holds(headers.entry) && headers.entry != 0;
    if (section.start < end) file.damaged("its sections overlap");
    end = section.start + section.size;
    headers.sections.push_back(std::move(section));
  }
  if (headers.sections.empty()) file.damaged("it has no sections");
  if (is_packed(headers)) {
    fail("{} is packed or encrypted; give the unpacked file (for UPX, run `upx -d`)", file.name);
  }
  return headers;
}

}  // namespace doppel::emu
