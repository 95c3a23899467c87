#include "harness/store/equivalents.hpp"

#include <algorithm>
#include <charconv>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "emu/support/words.hpp"

namespace doppel {
namespace {

constexpr std::string_view header = "doppel equivalent mutants 1";

/// Without the spacing and letter case that do not matter.
std::string squeezed(std::string_view text) {
  std::string result = lower_case(text);
  std::erase_if(result, [](char letter) { return letter == ' ' || letter == '\t'; });
  return result;
}

Equivalent parse_line(std::string_view line, std::string place) {
  const std::size_t semicolon = std::min(line.find(';'), line.size());
  const std::string mutant = lower_case(line.substr(0, semicolon));
  const char* digits = mutant.data() + (mutant.starts_with("0x") ? 2 : 0);
  std::uint32_t address = 0;
  const auto [rest, error] = std::from_chars(digits, mutant.data() + mutant.size(), address, 16);
  const std::string_view text = trim(rest);
  const std::string_view reason = trim(line.substr(std::min(semicolon + 1, line.size())));
  if (error != std::errc{} || text.empty() || text.data() == rest || reason.empty()) {
    fail(
        "{}: write an address, the changed instruction and a reason, as in "
        "\"0x401000 nop ; the value is never used\"",
        place);
  }
  return {Address{address}, std::string(text), std::string(reason), std::move(place)};
}

}  // namespace

bool Equivalent::names(const emu::Mutant& mutant) const {
  return address == mutant.address && (text == "*" || squeezed(text) == squeezed(mutant.text));
}

std::vector<Equivalent> parse_equivalents(std::string_view text, std::string_view source) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<Equivalent> list;
  bool has_header = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = trim(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.empty() || line.starts_with('#')) continue;
    if (has_header) {
      list.push_back(parse_line(line, fmt::format("{}:{}", source, number)));
    } else if (squeezed(line) == squeezed(header)) {
      has_header = true;
    } else {
      fail("{}:{}: this doppel reads UTF-8 lists that start with \"{}\"", source, number, header);
    }
  }
  return list;
}

std::vector<Equivalent> load_equivalents(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "equivalent.txt";
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return {};
  return parse_equivalents(read_file(path, 1U << 20), path.string());
}

}  // namespace doppel
