#include "harness/support/program.hpp"

#include <cxxabi.h>
#include <link.h>

#include <fstream>
#include <memory>

#include "emu/support/words.hpp"

namespace doppel {

namespace {

/// Reads only the symbol table, since a whole ELF parser would take longer than a check does.
void add_variables(const LoadedFile& loaded, std::vector<ProgramVariable>& variables) {
  std::ifstream file(loaded.path, std::ios::binary);
  const auto read = [&]<class T>(std::uint64_t offset, std::uint64_t bytes, T) {
    std::vector<T> items(bytes / sizeof(T));
    file.seekg(static_cast<std::streamoff>(offset));
    file.read(reinterpret_cast<char*>(items.data()),
              static_cast<std::streamsize>(items.size() * sizeof(T)));
    return items;
  };
  const Elf64_Ehdr header = read(0, sizeof(Elf64_Ehdr), Elf64_Ehdr{}).front();
  const std::vector sections =
      read(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), Elf64_Shdr{});
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::vector names =
        read(sections.at(table.sh_link).sh_offset, sections.at(table.sh_link).sh_size, char{});
    const char* source = "";
    for (const Elf64_Sym& symbol : read(table.sh_offset, table.sh_size, Elf64_Sym{})) {
      const char* name = &names.at(symbol.st_name);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE) source = name;
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx >= sections.size() ||
          (sections[symbol.st_shndx].sh_flags & SHF_WRITE) == 0)
        continue;
      variables.push_back({name, ELF64_ST_BIND(symbol.st_info) == STB_LOCAL ? source : "",
                           reinterpret_cast<const std::uint8_t*>(loaded.bias + symbol.st_value),
                           symbol.st_size});
    }
  }
}

}  // namespace

std::string ProgramVariable::name() const {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  std::string name = text ? text.get() : symbol;
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  while (name.contains(unnamed)) name.erase(name.find(unnamed), unnamed.size());
  return name.substr(0, name.find("[abi:"));
}

const std::vector<ProgramVariable>& program_variables() {
  static const std::vector<ProgramVariable> all = [] {
    std::vector<ProgramVariable> variables;
    for (const LoadedFile& file : loaded_files()) {
      if (!is_system_library(file.path)) add_variables(file, variables);
    }
    return variables;
  }();
  return all;
}

std::filesystem::path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

bool is_system_library(const std::filesystem::path& path) {
  const std::string name = path.filename();
  return name.contains(".so") &&
         is_one_of(
             name.substr(0, name.find(".so")),
             "ld-linux* libc libm libdl librt libpthread libresolv libutil libstdc++ libgcc_s "
             "libubsan libasan libfmt libunicorn libcapstone libLIEF libcrypto libmbed* "
             "librapidcheck libiconv libgtest* libgmock*");
}

std::vector<LoadedFile> loaded_files() {
  std::vector<LoadedFile> files;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* found) {
        static_cast<std::vector<LoadedFile>*>(found)->push_back({info->dlpi_name, info->dlpi_addr});
        return 0;
      },
      &files);
  files.front().path = program_path();
  // The kernel's own library has no file.
  std::erase_if(files, [](const LoadedFile& file) { return !std::filesystem::exists(file.path); });
  return files;
}

}  // namespace doppel
