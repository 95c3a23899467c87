// Reads saved cases. case_file.cpp writes them.

#include <algorithm>
#include <charconv>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view magic = "doppel case";
constexpr std::uint64_t file_limit = 4ULL * Schema::buffer_limit;
constexpr auto npos = std::string_view::npos;

std::string shown(std::string_view text) {
  constexpr std::size_t most = 60;
  return printable(text.substr(0, most)) + (text.size() > most ? "..." : "");
}

std::optional<std::uint32_t> parse_count(std::string_view text) {
  text = trim(text);
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(count)
                                                                  : std::nullopt;
}

/// Splits text at line ends and semicolons, and drops comments.
class Statements {
 public:
  explicit Statements(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    advance();
  }

  void advance() {
    for (text = {}; text.empty() && !rest_.empty();) {
      line = next_line_;
      std::size_t end = 0;
      for (bool quoted = false; end < rest_.size() && rest_[end] != '\n'; ++end) {
        if (!quoted && (rest_[end] == ';' || rest_[end] == '#')) break;
        if (rest_[end] == '"') quoted = !quoted;
        if (quoted && rest_[end] == '\\' && end + 1 < rest_.size() && rest_[end + 1] != '\n') ++end;
      }
      text = trim(rest_.substr(0, end));
      if (end < rest_.size() && rest_[end] == '#')
        end = std::min(rest_.find('\n', end), rest_.size());
      if (end < rest_.size() && rest_[end] == '\n') ++next_line_;
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
    }
    const std::string_view unquoted = text.substr(0, text.find('"'));
    const std::size_t sign = unquoted.contains('=') ? unquoted.find('=') : unquoted.rfind(':');
    name = sign == npos ? "" : trim(text.substr(0, sign));
    value = sign == npos ? "" : trim(text.substr(sign + 1));
  }

  [[nodiscard]] bool is_header() const { return lower_case(text.substr(0, magic.size())) == magic; }

  std::string_view text;  ///< Empty at the end.
  std::string_view name, value;
  std::size_t line = 1;

 private:
  std::string_view rest_;
  std::size_t next_line_ = 1;
};

class CaseParser {
 public:
  CaseParser(const World& world, std::string_view text, std::string_view source)
      : schema_(world.schema),
        source_(source),
        statement_(text),
        result_{world.initial_case()},
        given_(schema_.scalars.size()),
        mentioned_(schema_.objects.size()) {}

  ParsedCase parse() {
    const bool is_file = statement_.is_header();
    if (is_file) read_header();
    bool ended = false;
    while (!statement_.text.empty()) {
      if (statement_.name.ends_with("[]")) {
        read_buffer();
        continue;
      }
      if (lower_case(statement_.name) == failing_allocation_name &&
          find_scalar(statement_.name) == nullptr) {
        const std::optional<std::uint32_t> count = parse_count(statement_.value);
        if (!count)
          refuse(fmt::format("{} takes which request fails, from 1", failing_allocation_name));
        result_.values.failing_allocation = *count;
      } else if (statement_.name.contains('+')) {
        read_patch();
      } else if (!statement_.name.empty()) {
        read_scalars();
      } else if (lower_case(statement_.text) == "end") {
        ended = true;
      } else {
        refuse(fmt::format("expected `name = value`, not `{}`", shown(statement_.text)));
      }
      statement_.advance();
    }
    const std::vector<std::string> missing = fill_missing(is_file);
    if (is_file && !ended) {
      if (!missing.empty()) {
        refuse(
            fmt::format("the file is cut short: it lacks {} and its last line, `end`", missing[0]));
      }
      result_.notes.emplace_back("the last line, `end`, is missing, so the file may be cut short");
    }
    if (is_file) note(missing, "not in the file, so taken as before the binding declared it");
    note(outside_, "outside the declared domain, but taken as written");
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    fail("{}:{}: {}", source_, statement_.line, why);
  }

  void note(const std::vector<std::string>& names, std::string_view what) {
    if (names.empty()) return;
    const std::string more = names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "";
    result_.notes.push_back(fmt::format("{}{}: {}", names[0], more, what));
  }

  void read_header() {
    const std::uint32_t version = parse_count(statement_.text.substr(magic.size())).value_or(0);
    if (version == 0) refuse(fmt::format("the first line should be `{} {}`", magic, case_version));
    if (version > case_version) {
      refuse(fmt::format(
          "this case has version {}, but only those up to {} can be read; update doppel", version,
          case_version));
    }
    statement_.advance();
    if (lower_case(statement_.name) != "routine") {
      refuse(fmt::format("`routine = {}` should follow the first line", schema_.routine.name));
    }
    if (lower_case(statement_.value) != lower_case(schema_.routine.name)) {
      refuse(
          fmt::format("this is a case of {}, not of {}; if the routine was renamed, edit this line",
                      shown(statement_.value), schema_.routine.name));
    }
    statement_.advance();
  }

  [[noreturn]] void refuse_name(std::string_view name) const {
    refuse(fmt::format(
        "{} has no input named {}{}", schema_.routine.name, shown(name),
        did_you_mean(name.substr(0, 200), schema_.names(), "; rename or remove the line")));
  }

  [[nodiscard]] std::uint32_t find_object(std::string_view name) const {
    if (const std::uint32_t exact = schema_.find_object(name); exact != none) return exact;
    const std::string lower = lower_case(name);
    for (std::uint32_t index = 0; index < schema_.objects.size(); ++index) {
      if (lower_case(schema_.objects[index].name) == lower) return index;
    }
    return none;
  }

  const Scalar* find_scalar(std::string_view name) {
    if (const Scalar* exact = schema_.find_scalar(name)) return exact;
    if (by_lower_name_.empty()) {
      for (const Scalar& scalar : schema_.scalars)
        by_lower_name_[lower_case(scalar.name)] = &scalar;
    }
    const auto found = by_lower_name_.find(lower_case(name));
    return found == by_lower_name_.end() ? nullptr : found->second;
  }

  void read_scalars() {
    const std::string_view name = statement_.name;
    const std::size_t dots = name.find("..");
    if (dots == npos) return assign(name);
    const std::size_t open = name.rfind('[', dots);
    const std::size_t close = name.find(']', dots);
    if (open == npos || close == npos) refuse_name(name);
    const auto first = parse_count(name.substr(open + 1, dots - open - 1));
    const auto end = parse_count(name.substr(dots + 2, close - dots - 2));
    if (!first || !end || *first >= *end) {
      refuse(fmt::format("{} is not a run; [2..5] means the elements 2, 3 and 4", shown(name)));
    }
    for (std::uint32_t index = *first; index < *end; ++index) {
      assign(fmt::format("{}[{}{}", name.substr(0, open), index, name.substr(close)));
    }
  }

  void read_patch() {
    const std::size_t plus = statement_.name.rfind('+');
    const std::uint32_t object = find_object(trim(statement_.name.substr(0, plus)));
    const auto offset =
        NumberSet(Type::Kind::unsigned_integer, 4).parse(trim(statement_.name.substr(plus + 1)));
    if (object == none || !offset) refuse_name(statement_.name);
    const auto bytes = lower_case(statement_.value.substr(0, 3)) == "hex"
                           ? from_hex(statement_.value.substr(3))
                           : std::nullopt;
    if (!bytes || !std::has_single_bit(bytes->size()) || bytes->size() > 4)
      refuse(fmt::format("{} takes `hex` and 1, 2 or 4 bytes", shown(statement_.name)));
    const Patch patch{object, static_cast<std::uint32_t>(*offset),
                      static_cast<std::uint32_t>(bytes->size()),
                      static_cast<std::uint32_t>(
                          load_bits(bytes->data(), static_cast<std::uint32_t>(bytes->size())))};
    if (!schema_.objects[object].is_noise(patch.offset, patch.size)) {
      refuse(fmt::format("{} is not among unknown bytes; give the field that is there by its name",
                         shown(statement_.name)));
    }
    result_.values.patches.push_back(patch);
  }

  void assign(std::string_view name) {
    if (lower_case(statement_.value) == "noise" && find_object(name) != none) {
      mentioned_[find_object(name)] = true;
      return;
    }
    const Scalar* scalar = find_scalar(name);
    if (scalar == nullptr) refuse_name(name);
    const std::optional<std::uint64_t> bits = scalar->role == Scalar::Role::pointer
                                                  ? choice_of(*scalar)
                                                  : scalar->numbers->parse(statement_.value);
    const bool in_domain = bits && scalar->numbers->contains(*bits);
    if (!bits || (!in_domain && scalar->role == Scalar::Role::placement)) {
      refuse(fmt::format("{} cannot be `{}`; it takes {}", scalar->name, shown(statement_.value),
                         describe(*scalar)));
    }
    if (!in_domain) outside_.push_back(scalar->name);
    scalar->set(result_.values, *bits);
    given_[static_cast<std::size_t>(scalar - schema_.scalars.data())] = true;
    if (scalar->object != none) mentioned_[scalar->object] = true;
  }

  [[nodiscard]] std::optional<std::uint64_t> choice_of(const Scalar& pointer) const {
    const std::string word = lower_case(statement_.value);
    if (word == "null") return 0;
    if (word == "own" && !pointer.targets.empty()) return 1;
    if (!word.starts_with('&')) return {};
    const auto found =
        std::ranges::find(pointer.targets, find_object(trim(statement_.value.substr(1))));
    if (found == pointer.targets.end()) return {};
    return found - pointer.targets.begin() + 1;
  }

  [[nodiscard]] std::string describe(const Scalar& scalar) const {
    const NumberSet& values = *scalar.numbers;
    if (scalar.role == Scalar::Role::placement)
      return fmt::format("0 to {}", values.allowed[0].high);
    if (scalar.role == Scalar::Role::pointer) {
      std::string choices = "null";
      for (const std::uint32_t target : scalar.targets)
        choices += " or &" + schema_.objects[target].name;
      return choices;
    }
    if (values.kind == Type::Kind::boolean) return "0 or 1";
    if (values.is_float())
      return fmt::format("a {}-bit float, or its bits in hex", 8 * scalar.size);
    return fmt::format("an integer from {} to {}", values.format(values.bits_at(0)),
                       values.format(values.bits_at(values.mask())));
  }

  /// Also takes the lines that continue it.
  void read_buffer() {
    const Statements start = statement_;
    const std::uint32_t object = find_object(start.name.substr(0, start.name.size() - 2));
    if (object == none || schema_.objects[object].buffer == none) refuse_name(start.name);
    const bool is_hex = lower_case(start.value.substr(0, 3)) == "hex";
    auto bytes = is_hex ? std::vector<std::uint8_t>{} : unquote(start.value);
    if (!bytes)
      refuse(fmt::format("{} takes \"text\", or `hex` and pairs of digits", shown(start.name)));
    if (is_hex) append_hex(schema_.objects[object], start.value.substr(3), *bytes);
    for (statement_.advance(); is_hex && statement_.name.empty() && !statement_.text.empty() &&
                               lower_case(statement_.text) != "end";
         statement_.advance()) {
      append_hex(schema_.objects[object], statement_.text, *bytes);
    }
    const Statements next = std::exchange(statement_, start);
    check_buffer(schema_.objects[object], *bytes);
    statement_ = next;
    result_.values.buffers[schema_.objects[object].buffer] = std::move(*bytes);
    mentioned_[object] = true;
  }

  /// `line` is digits, or "DIGITS * COUNT".
  void append_hex(const Object& object, std::string_view line,
                  std::vector<std::uint8_t>& bytes) const {
    const Buffer& buffer = schema_.buffers[object.buffer];
    const std::size_t star = line.find('*');
    const auto unit = from_hex(line.substr(0, star));
    const auto count = star == npos ? 1U : parse_count(line.substr(star + 1));
    if (!unit || !count || (unit->empty() && star != npos)) {
      refuse(fmt::format("{}[] takes pairs of hex digits here", object.name));
    }
    if (*count > 1 &&
        bytes.size() + unit->size() * *count > std::size_t{buffer.capacity} * buffer.element_size) {
      refuse(fmt::format("this makes {}[] longer than the binding allows", object.name));
    }
    for (std::uint32_t turn = 0; turn < *count; ++turn) bytes.append_range(*unit);
  }

  void check_buffer(const Object& object, const std::vector<std::uint8_t>& bytes) {
    const Buffer& buffer = schema_.buffers[object.buffer];
    const std::size_t count = bytes.size() / buffer.element_size;
    if (bytes.size() % buffer.element_size != 0 || count > buffer.capacity) {
      refuse(fmt::format("{}[] has {} bytes, but the binding has room for {} whole elements of {}",
                         object.name, bytes.size(), buffer.capacity, buffer.element_size));
    }
    bool in_domain = count >= buffer.shortest;
    for (std::size_t index = 0; index < count && !buffer.takes_any_bytes; ++index) {
      for (const auto& [offset, values] : buffer.leaves) {
        if (values->contains(load_bits(&bytes[index * buffer.element_size + offset], values->size)))
          continue;
        if (values->kind == Type::Kind::boolean &&
            bytes[index * buffer.element_size + offset] > 1) {
          refuse(fmt::format("{}[{}] holds a bool that is neither 0 nor 1", object.name, index));
        }
        in_domain = false;
      }
    }
    if (!in_domain) outside_.push_back(object.name + "[]");
  }

  /// Gives each input that the text lacks the meaning it had, and names those worth a note.
  std::vector<std::string> fill_missing(bool is_file) {
    Case& values = result_.values;
    // Naming a value implies the pointers that lead to it. Deeper objects come later.
    for (std::size_t index = schema_.scalars.size(); index-- > 0;) {
      const Scalar& scalar = schema_.scalars[index];
      if (given_[index] || scalar.targets.empty() || !mentioned_[scalar.targets[0]] ||
          schema_.objects[scalar.targets[0]].name != scalar.name) {
        continue;
      }
      scalar.set(values, 1);
      given_[index] = true;
      if (scalar.object != none) mentioned_[scalar.object] = true;
    }
    const std::vector<bool> reached = schema_.reachable(values);
    std::vector<std::string> missing;
    for (std::size_t index = 0; index < schema_.scalars.size(); ++index) {
      const Scalar& scalar = schema_.scalars[index];
      if (given_[index] || scalar.role == Scalar::Role::placement ||
          (scalar.object != none && !reached[scalar.object]) ||
          (scalar.role == Scalar::Role::pointer && !scalar.has_choice())) {
        continue;
      }
      missing.push_back(scalar.name);
      if (!is_file || scalar.object == none || scalar.role == Scalar::Role::pointer) continue;
      const Object& object = schema_.objects[scalar.object];
      if (object.is_fixed && !mentioned_[scalar.object]) continue;
      Schema::fill_noise(object, schema_.noise().get(values), scalar.offset_in_object,
                         {&values.bytes[scalar.offset], scalar.size});
      if (scalar.numbers->kind == Type::Kind::boolean) scalar.set(values, scalar.get(values) != 0);
    }
    for (const Buffer& buffer : schema_.buffers) {
      if (reached[buffer.object] && !mentioned_[buffer.object]) {
        missing.push_back(schema_.objects[buffer.object].name + "[]");
      }
    }
    return missing;
  }

  const Schema& schema_;
  std::string_view source_;
  Statements statement_;
  ParsedCase result_;
  std::vector<bool> given_;      ///< For each scalar.
  std::vector<bool> mentioned_;  ///< For each object: the text names something in it.
  std::vector<std::string> outside_;
  std::map<std::string, const Scalar*> by_lower_name_;
};

/// Throws Error for a file that was meant as a saved case, but does not start like one.
bool is_saved_case(const fs::path& path, std::string_view content) {
  if (Statements(content).is_header()) return true;
  // Without its zeros, UTF-16 shows its words too.
  std::string start = lower_case(content.substr(0, 4096));
  std::erase(start, '\0');
  if (lower_case(path.extension().string()) == ".case" || start.contains(magic) ||
      start.contains("routine = ")) {
    fail("{}:1: a saved case is UTF-8 text that starts with `{} {}`; restore or repair the file",
         path.string(), magic, case_version);
  }
  return false;
}

}  // namespace

ParsedCase parse_case(const World& world, std::string_view text, std::string_view source) {
  return CaseParser(world, text, source).parse();
}

ParsedCase load_case(const World& world, const fs::path& path) {
  const std::string content = read_file(path, file_limit);
  if (is_saved_case(path, content)) return parse_case(world, content, path.string());
  ParsedCase raw{.notes = {"read as a raw libFuzzer input, whose meaning depends on the binding"}};
  world.schema.decode(as_bytes(content), raw.values);
  return raw;
}

std::optional<Case> load_unless_removed(const World& world, const fs::path& path) {
  try {
    return load_case(world, path).values;
  } catch (const Error&) {
    // A link that leads nowhere is still there, and is a case that cannot be read.
    if (fs::exists(fs::symlink_status(path))) throw;
    return {};
  }
}

std::string routine_named_in(const fs::path& path) {
  const std::string content = read_file(path, file_limit);
  if (!is_saved_case(path, content)) return {};
  Statements statement(content);
  statement.advance();
  if (lower_case(statement.name) != "routine" || statement.value.empty()) {
    fail("{}:{}: `routine = NAME` should follow the first line", path.string(), statement.line);
  }
  return printable(statement.value);
}

}  // namespace doppel
