#include "harness/store/recording.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "emu/support/words.hpp"

#include "harness/model/result_json.hpp"
#include "harness/store/recording_file.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

using nlohmann::json;

/// Version 1 is version 2 without the keys that came later, and each of those has a default.
const std::int64_t format_version = RecordingFile{}.version;
constexpr std::uint64_t recording_size_limit = 64U << 20;
constexpr std::uint64_t memory_limit = 512U << 20;  ///< For all cases, once they are unpacked.

struct Damaged {
  std::string what;
};

/// As text, runs are "1c:ff00 40:07".
using Run = ByteRun;

void add_byte(std::vector<Run>& runs, std::uint32_t at, std::uint8_t byte) {
  if (runs.empty() || runs.back().start + runs.back().bytes.size() != at) runs.push_back({at, {}});
  runs.back().bytes.push_back(byte);
}

std::string format_runs(const std::vector<Run>& runs) {
  std::string text;
  for (const auto& [start, bytes] : runs) {
    text += fmt::format("{}{:x}:{}", text.empty() ? "" : " ", start, to_hex(bytes));
  }
  return text;
}

std::uint32_t parse_number(std::string_view text) {
  std::uint32_t number = 0;
  const char* const end = text.end();
  if (std::from_chars(text.begin(), end, number, 16) != std::from_chars_result{end, {}}) {
    throw Damaged{"a number is not hexadecimal"};
  }
  return number;
}

std::vector<std::uint8_t> parse_bytes(std::string_view text) {
  std::optional<std::vector<std::uint8_t>> bytes = from_hex(text);
  if (!bytes) throw Damaged{"some bytes are not hexadecimal"};
  return std::move(*bytes);
}

std::vector<Run> parse_runs(std::string_view text) {
  std::vector<Run> runs;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    const std::size_t colon = word.find(':');
    if (colon == std::string_view::npos) throw Damaged{"some bytes have no place"};
    runs.push_back({parse_number(word.substr(0, colon)), parse_bytes(word.substr(colon + 1))});
  }
  return runs;
}

std::string one_line(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

/// The file's text up to its checksum, whatever white space it was saved with.
std::string checked_text(const RecordingFile& file) {
  std::string text = "{\n";
  const auto add = [&text](std::string_view key, const json& value) {
    text += fmt::format("\"{}\": {},\n", key, one_line(value));
  };
  add("version", file.version);
  add("routine", file.routine);
  add("sha256", file.header.sha256);
  add("entry", fmt::format("{:x}", file.header.entry.value));
  add("uses_rand", file.header.uses_rand);
  if (file.version > 1) add("chain_depth", file.header.chain_depth);
  add("binding", file.binding);
  add("within_domain", file.within_domain);
  add("coverage", file.coverage);
  add("models", file.models);
  text += "\"cases\": [";
  for (const RecordedCase& each : file.cases) {
    text += (&each == file.cases.data() ? "\n" : ",\n") + each.line();
  }
  return text + "\n],\n";
}

/// Gives the file, and whether its checksum is right.
std::pair<RecordingFile, bool> parse_file(std::string_view text, std::string_view source) {
  RecordingFile file;
  try {
    const json root = json::parse(text);
    if (const auto version = root.at("version").get_to(file.version);
        version < 1 || version > format_version) {
      fail(
          "{} is a recording of version {}, and this doppel reads up to version {}; record it "
          "again",
          source, version, format_version);
    }
    root.at("routine").get_to(file.routine);
    root.at("sha256").get_to(file.header.sha256);
    file.header.entry = Address{parse_number(root.at("entry").get<std::string>())};
    root.at("uses_rand").get_to(file.header.uses_rand);
    file.header.chain_depth = root.value("chain_depth", Schema::usual_depth);
    root.at("binding").get_to(file.binding);
    root.at("within_domain").get_to(file.within_domain);
    root.at("coverage").get_to(file.coverage);
    root.at("models").get_to(file.models);
    for (const json& each : root.at("cases")) {
      const auto field = [&each](const char* key) { return each.value(key, std::string()); };
      const auto numbers = [&each](const char* key) {
        return each.value(key, std::vector<std::uint32_t>());
      };
      file.cases.push_back({field("inputs"), each.value("buffers", std::vector<std::string>()),
                            field("exit"), field("result"), field("writes"), field("calls"),
                            field("pointees"), numbers("patches"), numbers("freed"),
                            numbers("state")});
    }
    const bool intact = root.at("checksum").get<std::string>() == sha256(checked_text(file));
    return {std::move(file), intact};
  } catch (const json::exception&) {
    throw Damaged{"it is not the JSON of a recording"};
  }
}

[[noreturn]] void fail_as_damaged(std::string_view source, const Damaged& damaged) {
  fail("{} is damaged ({}); restore it, or run `record` again", source, damaged.what);
}

void require_fit(const RecordingFile& file, std::string_view source, const Schema& schema,
                 const Original& original) {
  const std::string& name = schema.routine.name;
  if (file.routine != name) {
    fail("{} is a recording of {}, not of {}; run `record {}`", source, printable(file.routine),
         name, name);
  }
  const std::string& pinned = original.sha256;
  if (!pinned.empty() && pinned != file.header.sha256) {
    fail("{} is from a binary with the SHA-256 {}, and the binding pins {}; run `record {}`",
         source, printable(file.header.sha256), pinned, name);
  }
  std::vector<std::string> changed;
  for (const auto& [part, hash] : fingerprint_of(schema, original)) {
    if (!file.binding.contains(part) || file.binding.at(part) != hash) changed.push_back(part);
  }
  if (!changed.empty()) {
    fail(
        "{} no longer fits the binding, which has changed in its {}; run `record {}` with the "
        "binary",
        source, fmt::join(changed, ", "), name);
  }
}

/// Turns `values`, the case before, into `recorded`'s.
void unpack(const RecordedCase& recorded, const Schema& schema, Case& values) {
  for (const auto& [start, bytes] : parse_runs(recorded.inputs)) {
    if (start + bytes.size() > schema.size) throw Damaged{"a case is too long"};
    std::ranges::copy(bytes, values.bytes.begin() + start);
  }
  for (const Scalar& scalar : schema.scalars) {
    if (scalar.role == Scalar::Role::number) continue;
    if (scalar.role == Scalar::Role::pointer ? scalar.get(values) > scalar.targets.size()
                                             : !scalar.numbers->contains(scalar.get(values))) {
      throw Damaged{scalar.name + " has an impossible value"};
    }
  }
  if (recorded.buffers.size() != schema.buffers.size()) throw Damaged{"a case lacks a buffer"};
  values.buffers.clear();
  for (const Buffer& buffer : schema.buffers) {
    values.buffers.push_back(parse_bytes(recorded.buffers[values.buffers.size()]));
    const std::size_t size = values.buffers.back().size();
    if (size % buffer.element_size != 0 || size / buffer.element_size > buffer.capacity) {
      throw Damaged{"a buffer has an impossible length"};
    }
  }
  values.patches.clear();
  for (const auto patch : recorded.patches | std::views::chunk(4)) {
    if (patch.size() < 4 || patch[0] >= schema.objects.size() || patch[2] > 4 ||
        !schema.objects[patch[0]].is_noise(patch[1], patch[2])) {
      throw Damaged{"a patch is outside the noise"};
    }
    values.patches.push_back({patch[0], patch[1], patch[2], patch[3]});
  }
  if (recorded.freed.size() % 2 != 0 || (!recorded.state.empty() && recorded.state.size() != 3))
    throw Damaged{"a list is cut short"};
  values.failing_allocation = recorded.state.empty() ? 0 : recorded.state[0];
}

}  // namespace

const Scalar* first_outside_domain(const Schema& schema, const Case& values) {
  for (const Scalar& scalar : schema.scalars) {
    if (!scalar.numbers->contains(scalar.get(values))) return &scalar;
  }
  return nullptr;
}

RecordedCase RecordedCase::of(const Case& values, const Case& before, const Outcome& outcome,
                              const World& world) {
  const auto differs = [&](std::size_t at) {
    return at < values.bytes.size() &&
           values.bytes[at] != (before.bytes.empty() ? 0 : before.bytes[at]);
  };
  std::vector<Run> inputs;
  for (std::uint32_t at = 0; at < values.bytes.size(); ++at) {
    // Bridging a short gap takes less text than starting a run.
    const bool in_run = !inputs.empty() && inputs.back().start + inputs.back().bytes.size() == at;
    if (differs(at) || (in_run && (differs(at + 1) || differs(at + 2)))) {
      add_byte(inputs, at, values.bytes[at]);
    }
  }
  std::vector<Run> writes;
  for (const emu::ChangedLine& line : outcome.changes) {
    for (std::uint32_t index = 0; index < line.bytes.size(); ++index) {
      const Address address = line.address + index;
      if (line.bytes[index] == *world.memory.at(address)) continue;
      if (!world.arena.range().contains(address) && world.object_at(address) == none) {
        fail("the original writes to {}, which no global covers; declare it with .global()",
             address);
      }
      add_byte(writes, address.value, line.bytes[index]);
    }
  }
  RecordedCase recorded{.inputs = format_runs(inputs),
                        .exit = outcome.exit ? fmt::format("{:x}", outcome.exit.value) : "",
                        .result = to_hex(outcome.result),
                        .writes = format_runs(writes),
                        .calls = to_hex(outcome.calls),
                        .pointees = to_hex(outcome.pointees)};
  for (const Patch& patch : values.patches)
    recorded.patches.append_range(std::array{patch.object, patch.offset, patch.size, patch.bits});
  for (const AddressRange range : outcome.freed)
    recorded.freed.append_range(std::array{range.begin.value, range.end.value});
  if (values.failing_allocation != 0 || outcome.allocations != 0 || outcome.float_modes != 0) {
    recorded.state = {values.failing_allocation, outcome.allocations, outcome.float_modes};
  }
  for (const auto& buffer : values.buffers) recorded.buffers.push_back(to_hex(buffer));
  return recorded;
}

std::string RecordedCase::line() const {
  json fields{{"inputs", inputs}};
  if (!buffers.empty()) fields["buffers"] = buffers;
  if (!exit.empty()) fields["exit"] = exit;
  if (!result.empty()) fields["result"] = result;
  if (!writes.empty()) fields["writes"] = writes;
  if (!calls.empty()) fields["calls"] = calls;
  if (!pointees.empty()) fields["pointees"] = pointees;
  if (!patches.empty()) fields["patches"] = patches;
  if (!freed.empty()) fields["freed"] = freed;
  if (!state.empty()) fields["state"] = state;
  return one_line(fields);
}

std::string RecordingFile::text() const {
  const std::string checked = checked_text(*this);
  if (checked.size() >= recording_size_limit - 0x100) {
    fail("the recording would be over the limit of {} MiB; remove long saved cases",
         recording_size_limit >> 20);
  }
  return fmt::format("{}\"checksum\": \"{}\"\n}}\n", checked, doppel::sha256(checked));
}

std::string read_recording(const std::filesystem::path& path) {
  return read_file(path, recording_size_limit);
}

Recording::Header parse_recording_header(std::string_view text, std::string_view source) try {
  const auto [file, intact] = parse_file(text, source);
  if (!intact) throw Damaged{"its checksum is wrong"};
  return file.header;
} catch (const Damaged& damaged) {
  fail_as_damaged(source, damaged);
}

Recording parse_recording(const Subject& subject, const Schema& schema) try {
  const std::string source = subject.recording_path();
  const auto [file, intact] = parse_file(subject.recording, source);
  require_fit(file, source, schema, subject.original);
  if (file.cases.empty()) throw Damaged{"it has no cases"};
  if (file.cases.size() * schema.size > memory_limit) throw Damaged{"it has too many cases"};

  Recording recording{.coverage = file.coverage, .models = file.models};
  Case values{std::vector<std::uint8_t>(schema.size)};
  for (const RecordedCase& recorded : file.cases) {
    unpack(recorded, schema, values);
    recording.entries.push_back({values,
                                 Address{recorded.exit.empty() ? 0 : parse_number(recorded.exit)},
                                 parse_bytes(recorded.result), parse_bytes(recorded.calls),
                                 parse_runs(recorded.writes), parse_bytes(recorded.pointees)});
    Recording::Entry& entry = recording.entries.back();
    for (const auto range : recorded.freed | std::views::chunk(2))
      entry.freed.push_back({Address{range[0]}, Address{range[1]}});
    if (!recorded.state.empty())
      std::tie(entry.allocations, entry.float_modes) =
          std::pair(recorded.state[1], recorded.state[2]);
  }
  if (!intact) throw Damaged{"its checksum is wrong"};
  for (const Recording::Entry& entry : recording.entries) {
    if (const Scalar* outside =
            file.within_domain ? first_outside_domain(schema, entry.values) : nullptr) {
      fail(
          "{} no longer fits the binding, whose domain for {} has narrowed; run `record {}` with "
          "the binary",
          source, outside->name, file.routine);
    }
  }
  return recording;
} catch (const Damaged& damaged) {
  fail_as_damaged(subject.recording_path().string(), damaged);
}

}  // namespace doppel
