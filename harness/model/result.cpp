#include "harness/model/result.hpp"

#include <array>

#include "emu/support/format.hpp"

namespace doppel {

std::string_view name_of(Status status) {
  constexpr std::array names{"diverge", "error", "inconclusive", "no divergence", "agree"};
  return names[static_cast<std::size_t>(status)];
}

int exit_code(Status status) {
  constexpr std::array codes{1, 2, 3, 0, 0};
  return codes[static_cast<std::size_t>(status)];
}

std::string Result::verdict() const {
  return fmt::format("{}{}", name_of(status),
                     status == Status::no_divergence ? "; " + left_out : "");
}

Result failure_of(const std::string& routine, const ChildResult& child) {
  Result result{.name = routine};
  if (child.ending == ChildResult::Ending::died_in_port) {
    result.status = Status::diverge;
    result.divergence = {.name = "port",
                         .original = "finished",
                         .port = "the port ended its process, which " + child.text};
  } else if (child.ending == ChildResult::Ending::died) {
    result.message = fmt::format("doppel's process {}, and not through the port", child.text);
  } else {
    result.message = child.text;
  }
  return result;
}

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

Blocks blocks_of(const Divergence& divergence, const Blocks& evidence) {
  Blocks blocks{{"inputs", divergence.inputs},
                {"differs", lines_of(divergence.name)},
                {"original", lines_of(divergence.original)},
                {"port", lines_of(divergence.port)},
                {"from", lines_of(divergence.instruction)},
                {"at", lines_of(divergence.port_line)}};
  blocks.append_range(evidence);
  blocks.emplace_back("replay", lines_of(divergence.replay));
  std::erase_if(blocks, [](const auto& block) { return block.second.empty(); });
  return blocks;
}

std::string format_blocks(const Blocks& blocks) {
  std::string text;
  for (const auto& [label, lines] : blocks) {
    for (const std::string& line : lines) {
      text += fmt::format("  {:<10}{}\n", &line == lines.data() ? label : "", line);
    }
  }
  return text;
}

}  // namespace doppel
