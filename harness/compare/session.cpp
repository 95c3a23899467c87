#include "harness/compare/session.hpp"

#include <algorithm>

#include "harness/compare/differ.hpp"
#include "harness/compare/native_port.hpp"
#include "harness/store/recording.hpp"

namespace doppel {
namespace {

using Ending = Outcome::Ending;

/// What a case is run with to see whether the original's outcome follows from it.
constexpr std::array<std::uint32_t, 6> garbage_kinds{0xCCCCCCCC, 0, 0xFFFFFFFF,
                                                     0x7F7F7F7F, 1, 0x9E3779B9};

Recording::Header header_of(const Routine& routine, const emu::Image& image) {
  const bool uses_rand =
      std::ranges::contains(image.imports, "rand", &emu::Import::name) ||
      std::ranges::contains(routine.runtime, "rand", &Routine::RuntimeCopy::name);
  return {Wiring::entry_of(routine, image), uses_rand};
}

}  // namespace

struct Session::Parts {
  Parts(const Routine& routine, const Original& original, std::shared_ptr<const emu::Image> binary,
        Recording::Header header)
      : image(std::move(binary)),
        entry(header.entry),
        fpu_control(original.fpu_control),
        bridge(routine.convention, routine.port.signature),
        schema(routine, emu::Arena(entry), header.uses_rand),
        stage(schema, emu::Arena(entry), image.get()),
        calls(stage),
        differ(stage, calls, bridge),
        port(stage, calls, bridge,
             [this] { return image ? &emulator(for_port, nullptr) : nullptr; }),
        initial(schema.simplest()) {
    if (!image) return;
    wiring.emplace(stage, *image);
    emulator(quick, nullptr);
    for (const Scalar& scalar : schema.scalars) {
      if (scalar.object == none || scalar.role != Scalar::Role::number ||
          !schema.objects[scalar.object].is_fixed)
        continue;
      const Address address = schema.objects[scalar.object].region.begin + scalar.offset_in_object;
      const std::uint64_t bits = load_bits(stage.memory.at(address), scalar.size);
      if (scalar.values->contains(bits)) scalar.set(initial, bits);
    }
    schema.adjust(initial);
  }

  EmulatedOriginal& emulator(std::optional<EmulatedOriginal>& which, emu::Trace* steps) {
    if (!image) {
      fail("{} has only a recording here, and this needs its binary; give --exe {}=PATH",
           schema.routine.name, schema.routine.original);
    }
    if (!which) {
      which.emplace(stage, calls, bridge, *image, *wiring,
                    emu::Machine::Options{fpu_control, steps});
      for (const auto& [address, bytes] : mutations) {
        if (&which == &traced) which->caller.machine.replace_code(address, bytes, true);
      }
    }
    return *which;
  }

  void trace_with(std::uint32_t garbage, std::size_t step_limit) {
    trace.step_limit = step_limit;
    emulator(traced, &trace).run_with(garbage, spare);
  }

  /// Why the last trace is out of domain, if it left its objects without faulting.
  [[nodiscard]] std::string stray_access() const {
    for (const emu::Step& step : trace.steps) {
      for (const emu::Access& access : trace.accesses_of(step)) {
        if (!stage.arena.objects().contains(access.range.begin)) continue;
        const auto inside = [&](Address address) { return stage.object_at(address) != none; };
        if (inside(access.range.begin) && inside(access.range.end - 1)) continue;
        // Reading the rest of an aligned word cannot fault, and string functions rely on that.
        const std::uint32_t unit = step.instruction->uses_fpu ? 16 : access.range.size();
        const Address word{access.range.begin.value / unit * unit};
        bool excused = false;
        for (std::uint32_t at = 0; at < unit; ++at) excused |= inside(word + at);
        if (excused && !access.write && access.range.end <= word + unit) continue;
        const auto owner = std::ranges::find_if(schema.objects, [&](const Object& object) {
          return object.region.contains(access.range.begin);
        });
        return fmt::format(
            "the original {} outside {}, at {}; enlarge it, or narrow the inputs that index it",
            access.write ? "wrote" : "read",
            owner != schema.objects.end() ? owner->name : "its objects", step.instruction->address);
      }
    }
    return {};
  }

  /// Why the original's outcome does not follow from the case alone, if it does not.
  std::string garbage_in(const Outcome& original) {
    for (const std::uint32_t garbage : garbage_kinds) {
      quick->run_with(garbage, spare);
      std::optional<Difference> difference;
      while ((difference = differ.first(original, spare)) ||
             (spare.ending == Ending::finished && (difference = differ.first(spare, original)))) {
        if (difference->kind != Difference::Kind::memory ||
            stage.spot_at(difference->memory.begin).type != nullptr) {
          return explain_garbage(*difference);
        }
        differ.garbage_padding.insert(difference->memory.begin);
      }
    }
    return {};
  }

  std::string explain_garbage(const Difference& seen) {
    std::string source;
    trace_with(garbage_kinds[0], 200'000);
    const emu::Trace first = trace;
    const Outcome first_outcome = spare;
    for (const std::uint32_t garbage : std::span(garbage_kinds).subspan(1)) {
      trace_with(garbage, 200'000);
      if (spare.ending != Ending::finished && first_outcome.ending != Ending::finished) continue;
      const bool finished = spare.ending == Ending::finished;
      const std::optional<Difference> difference =
          finished ? differ.first(spare, first_outcome) : differ.first(first_outcome, spare);
      if (!difference) continue;
      const auto [end, place] = finished
                                    ? traced->locate(*difference, spare)
                                    : std::pair{trace.steps.size(), std::optional<emu::Place>{}};
      const std::optional<std::size_t> step =
          emu::garbage_source(trace, first, end, place.value_or(emu::Place{}));
      if (step) {
        const emu::Instruction& reader = *trace.steps[*step].instruction;
        source = fmt::format(
            "uninitialised stack or an unset register, read by `{}` at {}; if that is an argument, "
            "declare it",
            reader.text, reader.address);
      } else if (difference->kind == Difference::Kind::result) {
        source =
            "the original does not set all of it; if it returns nothing or a narrower type, make "
            "the port do the same";
      }
      break;
    }
    return fmt::format(
        "the original's {} depends on garbage: {}", seen.name,
        source.empty()
            ? "uninitialised stack or an unset register; if a stub fills it in, declare writes()"
            : source);
  }

  std::shared_ptr<const emu::Image> image;
  Address entry;
  std::uint16_t fpu_control;
  Bridge bridge;
  Schema schema;
  Stage stage;
  CallLog calls;
  Differ differ;
  NativePort port;
  Case initial;
  std::optional<Wiring> wiring;
  emu::Trace trace;
  std::optional<EmulatedOriginal> quick, traced, for_port;
  std::unique_ptr<Recording> recording;
  Outcome spare;
  std::map<Address, std::vector<std::uint8_t>> mutations;
};

std::string_view name_of(Verdict verdict) {
  constexpr std::array names{"agree", "diverge", "out of domain", "inconclusive",
                             "differs as declared"};
  return names[static_cast<std::size_t>(verdict)];
}

Session::Session(const Routine& routine, const Settings& settings)
    : routine_(routine), settings_(settings) {
  const Original& original = Suite::instance().original_of(routine);
  if (!routine.entry) fail("{} has no address; add .at(0x401000, cdecl)", routine.name);
  if (routine.port.invoke == nullptr) fail("{} has no port; add .port(function)", routine.name);
  std::shared_ptr<const emu::Image> image =
      settings.use_recording ? nullptr : settings.image_of(original);
  const std::filesystem::path recording = Recording::path_in(settings.corpus_of(routine));
  if (!image && !std::filesystem::exists(recording)) {
    if (settings.use_recording) fail("{} has no recording; make one with `record`", routine.name);
    fail("{} needs {}, which was not found, and has no recording; give --exe {}=PATH", routine.name,
         original.file, original.name);
  }
  try {
    const Recording::Header header =
        image ? header_of(routine, *image) : Recording::read_header(recording);
    parts_ = std::make_unique<Parts>(routine, original, std::move(image), header);
  } catch (const Error& error) {
    fail("{}: {}", routine.name, error.what());
  }
  if (!parts_->image) parts_->recording = Recording::load(recording, *this);
}

Session::~Session() = default;

Verdict Session::run(const Case& values) {
  Parts& parts = *parts_;
  found_new_edge_ = false;
  run_original(values);
  if (original_.ending != Ending::finished) [[unlikely]] {
    reason_ = "the original " + original_.problem;
    return original_.ending == Ending::failed ? Verdict::out_of_domain : Verdict::inconclusive;
  }
  parts.port.run(values, port_);
  if (original_.same_as(port_) && !(parts.quick && parts.quick->caller.machine.edges.holds_any()))
      [[likely]] {
    return Verdict::agree;
  }
  return judge(values);
}

// Before the port is blamed, or new code is counted as covered, the original must have stayed
// inside its objects and given an outcome that follows from the case alone.
Verdict Session::judge(const Case& values) {
  Parts& parts = *parts_;
  const bool is_new = parts.quick && parts.quick->caller.machine.edges.holds_any();
  std::optional<Difference> difference = parts.differ.first(original_, port_);
  const auto excuse = std::ranges::find_if(routine_.excuses, [&](const Routine::Excuse& each) {
    return difference && each.applies(Inputs(parts.schema, const_cast<Case&>(values)));
  });
  const bool excused = excuse != routine_.excuses.end();
  if (parts.quick && !excused && (difference || is_new)) {
    parts.trace_with(garbage_kinds[0], 200'000);
    if (reason_ = parts.stray_access(); !reason_.empty()) return Verdict::out_of_domain;
    if (reason_ = parts.garbage_in(original_); !reason_.empty()) return Verdict::inconclusive;
    difference = parts.differ.first(original_, port_);
  }
  if (port_.ending == Ending::unknown) {
    reason_ = "the port " + port_.problem;
    return Verdict::inconclusive;
  }
  if (is_new) {
    found_new_edge_ = true;
    parts.quick->caller.machine.edges.accept();
  }
  if (!difference) return Verdict::agree;
  difference_ = std::move(*difference);
  if (!excused) return Verdict::diverge;
  reason_ = excuse->reason;
  return Verdict::excused;
}

const Outcome& Session::run_original(const Case& values) {
  Parts& parts = *parts_;
  parts.stage.load(values);
  if (parts.quick) [[likely]] {
    parts.quick->run(values, original_);
    cost_ = parts.quick->cost();
  } else {
    parts.recording->run(values, original_);
  }
  return original_;
}

const Outcome& Session::run_port(const Case& values) {
  parts_->stage.load(values);
  parts_->port.run(values, port_);
  return port_;
}

const emu::Trace& Session::trace(const Case& values, std::size_t step_limit) {
  parts_->stage.load(values);
  parts_->trace_with(garbage_kinds[0], step_limit);
  original_ = parts_->spare;
  return parts_->trace;
}

Outcome Session::repeatable_outcome() const {
  Outcome outcome = original_;
  for (emu::ChangedLine& line : outcome.changes) {
    for (std::uint32_t at = 0; at < line.bytes.size(); ++at) {
      const Address byte = line.address + at;
      // Objects move with the noise, so what was padding in one case can be a field in another.
      if (parts_->differ.garbage_padding.contains(byte) && stage().spot_at(byte).type == nullptr) {
        line.bytes[at] = *stage().memory.at(byte);
      }
    }
  }
  return outcome;
}

const emu::Trace& Session::last_trace() const { return parts_->trace; }

std::vector<std::size_t> Session::steps_behind(const Case& values, const Difference& difference) {
  const emu::Trace& steps = trace(values);
  if (!steps.complete || steps.steps.empty() || difference.kind == Difference::Kind::port_failed)
    return {};
  auto [end, place] = parts_->traced->locate(difference, original_);
  if (place) return emu::slice(steps, end, *place);
  while (end > 0 && steps.steps[end - 1].instruction->flow != emu::Flow::branch) --end;
  if (end == 0) return {};
  std::vector<std::size_t> behind =
      emu::slice(steps, end - 1, {steps.steps[end - 1].instruction->reads});
  behind.insert(behind.begin(), end - 1);
  return behind;
}

std::optional<Difference> Session::first_difference(const Outcome& original,
                                                    const Outcome& port) const {
  return parts_->differ.first(original, port);
}

std::vector<LoggedCall> Session::calls_of(const Outcome& outcome) const {
  return parts_->calls.read(outcome.calls);
}

Coverage Session::coverage() const {
  const emu::Machine& used = parts_->emulator(parts_->quick, nullptr).caller.machine;
  return measure_coverage(*parts_->image, routine_, parts_->entry, parts_->wiring->stops,
                          used.edges.accepted());
}

void Session::mutate(Address address, std::span<const std::uint8_t> bytes, bool on_top) {
  if (bytes.empty() && parts_->mutations.empty()) return;
  if (!on_top) parts_->mutations.clear();
  if (!bytes.empty()) parts_->mutations[address].assign_range(bytes);
  parts_->differ.garbage_padding.clear();
  machine().replace_code(address, bytes, on_top);
  if (parts_->traced) parts_->traced->caller.machine.replace_code(address, bytes, on_top);
}

emu::Machine& Session::machine() { return parts_->emulator(parts_->quick, nullptr).caller.machine; }

std::set<std::string> Session::models_used() const {
  return parts_->quick ? parts_->quick->caller.models_used() : parts_->recording->models;
}

Stage& Session::stage() const { return parts_->stage; }

Provenance Session::provenance() const {
  const Provenance declared = Suite::instance().original_of(routine_).provenance;
  // A recording of a stand-in shows no more than the stand-in does.
  return parts_->image || declared == Provenance::stand_in ? declared : Provenance::recording;
}

Address Session::entry() const { return parts_->entry; }
const emu::Image* Session::image() const { return parts_->image.get(); }
const Recording* Session::recording() const { return parts_->recording.get(); }
Case Session::initial_case() const { return parts_->initial; }

}  // namespace doppel
