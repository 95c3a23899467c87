// Writes saved cases, and finds them on disk. case_parser.cpp reads them.

#include "harness/store/case_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t bytes_a_line = 48;
constexpr std::size_t brief_bytes = 64;
constexpr std::size_t brief_lines = 40;
constexpr std::ptrdiff_t most_zeros_shown = 4;
constexpr std::size_t shortest_run = 3;

std::string hex_lines(std::span<const std::uint8_t> bytes) {
  std::string lines;
  while (!bytes.empty()) {
    std::size_t run = 1;
    while (run < bytes.size() && bytes[run] == bytes[0]) ++run;
    const auto line = bytes.first(std::min(bytes.size(), std::max(run, bytes_a_line)));
    lines +=
        run >= bytes_a_line ? fmt::format("\n  {:02x} * {}", bytes[0], run) : "\n  " + to_hex(line);
    bytes = bytes.subspan(line.size());
  }
  return lines;
}

class CaseWriter {
 public:
  CaseWriter(const Schema& schema, const Case& values, bool brief)
      : schema_(schema), values_(values), brief_(brief), reached_(schema.reachable(values)) {}

  std::vector<std::string> lines() {
    texts_.reserve(schema_.scalars.size());
    for (const Scalar& scalar : schema_.scalars) texts_.push_back(text_of(scalar));
    for (const Buffer& buffer : schema_.buffers) {
      if (!reached_[buffer.object]) texts_[buffer.slack].clear();
    }
    const bool hides_zeros = brief_ && std::ranges::count(texts_, "0") > most_zeros_shown;
    if (hides_zeros) std::ranges::replace(texts_, std::string("0"), std::string());
    std::vector<std::string> lines;
    for (std::size_t index = 0; index < texts_.size(); ++index) {
      if (!texts_[index].empty()) lines.push_back(take_line(index));
    }
    if (brief_ && lines.size() > brief_lines) {
      lines[brief_lines - 1] = fmt::format("... and {} more", lines.size() - brief_lines + 1);
      lines.resize(brief_lines);
    }
    for (const Buffer& buffer : schema_.buffers) {
      if (reached_[buffer.object]) lines.push_back(line_for(buffer));
    }
    for (const Patch& patch : values_.patches) {
      const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(patch.bits);
      lines.push_back(fmt::format("{}+0x{:X} = hex {}", schema_.objects[patch.object].name,
                                  patch.offset, to_hex(std::span(bytes).first(patch.size))));
    }
    if (values_.failing_allocation != 0)
      lines.push_back(fmt::format("{} = {}", failing_allocation_name, values_.failing_allocation));
    if (hides_zeros) lines.emplace_back(lines.empty() ? "(all are 0)" : "(the rest are 0)");
    // Tells a global that later gets named fields from one that is newly declared.
    for (const Object& object : schema_.objects) {
      if (!brief_ && object.is_fixed && object.noise.size() == 1 &&
          object.noise[0].size == object.size) {
        lines.push_back(object.name + " = noise");
      }
    }
    return lines;
  }

 private:
  /// Empty for a value that is left out.
  [[nodiscard]] std::string text_of(const Scalar& scalar) const {
    const std::uint64_t bits = scalar.get(values_);
    if (scalar.object != none && !reached_[scalar.object]) return {};
    if (scalar.role == Scalar::Role::placement && bits == 0) return {};
    const bool points = !scalar.targets.empty() && !scalar.ends_chain;
    if (brief_ && scalar.in_long_array && bits == (points ? 1 : scalar.numbers->simplest()))
      return {};
    if (scalar.role != Scalar::Role::pointer) return scalar.numbers->format(bits);

    const bool only_choice =
        !scalar.has_choice() && scalar.numbers->contains(bits) && bits <= scalar.declared_targets();
    if (bits == 0) return only_choice ? "" : "null";
    const std::string& target = schema_.objects[scalar.targets[bits - 1]].name;
    if (only_choice && (target == scalar.name || scalar.in_long_array)) return {};
    return scalar.in_long_array && scalar.declared_targets() == 1 && bits == 1 ? "own"
                                                                               : "&" + target;
  }

  /// The line for a scalar, and for the longest run of equal elements that starts with it.
  std::string take_line(std::size_t index) {
    const std::string& name = schema_.scalars[index].name;
    const std::string text = std::exchange(texts_[index], {});
    std::string label = name;
    std::vector<std::size_t> longest;
    for (std::size_t open = name.find('['); open != std::string::npos;
         open = name.find('[', open + 1)) {
      const std::string_view before(name.data(), open);
      std::size_t first = 0;
      const std::string_view after = std::from_chars(&name[open + 1], &name.back() + 1, first).ptr;
      std::vector<std::size_t> run;
      while (const Scalar* next = schema_.find_scalar(
                 fmt::format("{}[{}{}", before, first + run.size() + 1, after))) {
        const auto found = static_cast<std::size_t>(next - schema_.scalars.data());
        if (texts_[found] != text) break;
        run.push_back(found);
      }
      if (run.size() + 1 < shortest_run || run.size() <= longest.size()) continue;
      label = fmt::format("{}[{}..{}{}", before, first, first + run.size() + 1, after);
      longest = std::move(run);
    }
    for (const std::size_t member : longest) texts_[member].clear();
    return fmt::format("{} = {}", label, text);
  }

  [[nodiscard]] std::string line_for(const Buffer& buffer) const {
    const Object& object = schema_.objects[buffer.object];
    const std::span<const std::uint8_t> whole = values_.buffers[object.buffer];
    const auto bytes = whole.first(brief_ ? std::min(whole.size(), brief_bytes) : whole.size());
    std::string line = object.name + "[] = ";
    if (bytes.empty() || (buffer.is_text && buffer.element_size == 1)) {
      line += quote(bytes);
    } else if (brief_ || bytes.size() <= bytes_a_line) {
      line += "hex " + to_hex(bytes);
    } else {
      line += "hex" + hex_lines(bytes);
    }
    if (bytes.size() < whole.size()) line += fmt::format("... ({} bytes)", whole.size());
    return line;
  }

  const Schema& schema_;
  const Case& values_;
  bool brief_;
  std::vector<bool> reached_;
  std::vector<std::string> texts_;  ///< For each scalar that is yet to be written.
};

}  // namespace

std::vector<std::string> named_values(const Schema& schema, const Case& values, bool brief) {
  return CaseWriter(schema, values, brief).lines();
}

std::string format_case(const Schema& schema, const Case& values, std::string_view comment) {
  // A file's name is a hash of its text, so a case that version 1 can hold keeps that text.
  const auto is_alias = [&](const Scalar& scalar) {
    return scalar.aliases > 0 && scalar.get(values) > scalar.declared_targets();
  };
  const bool needs_version_2 = !values.patches.empty() || values.failing_allocation != 0 ||
                               schema.is_stretched(values) ||
                               std::ranges::any_of(schema.scalars, is_alias);
  std::string text = fmt::format("doppel case {}\nroutine = {}\n",
                                 needs_version_2 ? case_version : 1, schema.routine.name);
  while (!comment.empty()) {
    const std::string_view line = comment.substr(0, comment.find('\n'));
    text += fmt::format("# {}\n", line);
    comment.remove_prefix(std::min(comment.size(), line.size() + 1));
  }
  for (const std::string& line : named_values(schema, values)) text.append(line).append("\n");
  return text + "end\n";
}

namespace {
std::string name_for_text(std::string_view text) { return sha256(text).substr(0, 16) + ".case"; }

/// libFuzzer's names have no extension, unlike a `crash-notes.md` beside them.
bool is_named_as_a_case(const fs::path& path) {
  const std::string name = lower_case(path.filename().string());
  return name.ends_with(".case") ||
         (is_one_of(name, "crash-* timeout-* oom-*") && !name.contains('.'));
}
}  // namespace

std::string case_file_name(const Schema& schema, const Case& values) {
  return name_for_text(format_case(schema, values));
}

bool is_unedited(const fs::path& path) {
  return !fs::is_symlink(path) &&
         path.filename() == name_for_text(read_file(path, 4ULL * Schema::buffer_limit));
}

fs::path save_case(const Schema& schema, const Case& values, const fs::path& folder,
                   std::string_view comment) {
  fs::path path = folder / case_file_name(schema, values);
  write_file(path, format_case(schema, values, comment));
  return path;
}

std::vector<fs::path> saved_cases(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = lower_case(entry->path().filename().string());
    std::error_code vanished;
    if (name.starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (is_named_as_a_case(entry->path()) && !entry->is_directory(vanished)) {
      paths.push_back(entry->path());
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail("cannot list the saved cases in {}: {}", folder.string(), error.message());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace doppel
