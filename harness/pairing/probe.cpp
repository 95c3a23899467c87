#include "harness/pairing/probe.hpp"

#include <algorithm>
#include <cmath>

#include "emu/support/words.hpp"
#include "emu/windows/process.hpp"

namespace doppel::diff {
namespace {

using Finding = Prober::Finding;

constexpr std::uint32_t buffer_size = 0x400;
constexpr std::uint64_t probe_count = 300;

emu::Memory& with_process(emu::Memory& memory, const emu::Arena& arena, const emu::Image& image) {
  emu::map_system(memory, arena);
  emu::map_image(memory, arena, image);
  return memory;
}

std::string text_for(Random& random, bool is_format) {
  constexpr std::array formats{"%d", "x%4d|%02x", "%u%%", "%c-%i", "plain"};
  constexpr std::array numbers{"0", "42", " -17x", "+300", "0x1F", "2.5e1"};
  if (is_format) return random.pick(formats);
  if (random.one_in(3)) return random.pick(numbers);
  std::string text(random.below(random.one_in(4) ? 40 : 4), ' ');
  for (char& letter : text)
    letter = random.one_in(8) ? static_cast<char>(1 + random.below(255)) : "aAbB"[random.below(4)];
  return text;
}

/// Microsoft's generator.
std::uint32_t next_random(std::uint32_t& seed) {
  return (seed = seed * 214013 + 2531011) >> 16 & 0x7FFF;
}

}  // namespace

Prober::Prober(const emu::Image& image)
    : image_(image),
      arena_(image.base),
      caller_(with_process(memory_, arena_, image), arena_, image, {}) {
  // A machine takes its breakpoints before it first runs.
  for (const emu::RuntimeFunction* model : emu::runtime_functions()) {
    const Address thunk =
        arena_.import_thunk(static_cast<std::uint32_t>(image.imports.size() + models_.size()));
    caller_.model(thunk, *model);
    models_[model] = thunk;
  }
}

void Prober::restore() {
  emu::Changes changes;
  memory_.take_changes(changes);
  memory_.heap = {};
  handed_out_ = arena_.heap().begin + arena_.heap().size() / 2;
  given_back_.clear();
}

bool Prober::call(Address function, std::vector<std::uint32_t> words,
                  std::span<const double> on_x87) {
  const std::vector<emu::Shape> shapes(words.size(), {emu::Shape::Kind::integer, 4});
  emu::Machine& machine = caller_.machine;
  machine.begin(0xDDDDDDDD);
  machine.budget = 100'000;
  for (const double value : on_x87) machine.push_x87(value);
  const emu::Stop* stop = &caller_.call(function, emu::lay_out(cdecl, shapes, {}), words.data());
  while (stop->kind == emu::Stop::Kind::unknown_import && arena_.thunks().contains(stop->at)) {
    const std::string& name = image_.imports[stop->tag].name;
    const bool is_of_heap = name == "HeapAlloc" || name == "HeapFree";
    if (!is_of_heap &&
        !is_one_of(name, "GetProcessHeap GlobalAlloc LocalAlloc GlobalFree LocalFree"))
      return false;
    const std::int32_t count = is_of_heap                ? 3
                               : name.ends_with("Alloc") ? 2
                               : name.ends_with("Free")  ? 1
                                                         : 0;
    const std::uint32_t last = caller_.get(slot(4 * count));
    std::uint32_t result = 1;
    if (name.ends_with("Free")) given_back_.emplace_back(last);
    if (name.ends_with("Alloc")) {
      if (last > 0x100000) return false;
      const bool is_zeroed = (caller_.get(slot(4 * count - 4)) & (is_of_heap ? 0x8 : 0x40)) != 0;
      std::ranges::fill(memory_.for_writing(handed_out_, last), is_zeroed ? 0 : 0xCD);
      result = std::exchange(handed_out_, handed_out_ + emu::round_up(last + 1, 16)).value;
    }
    const std::vector<emu::Shape> taken(static_cast<std::size_t>(count),
                                        {emu::Shape::Kind::integer, 4});
    stop = &caller_.answer(emu::lay_out(stdcall, taken, {emu::Shape::Kind::integer, 4}),
                           reinterpret_cast<const std::uint8_t*>(&result), 0);
  }
  return stop->kind == emu::Stop::Kind::returned;
}

Prober::Trail Prober::trail_of(Address function, const emu::KnownFunction& known,
                               std::uint64_t seed) {
  Random random(seed);
  restore();
  std::vector<std::uint32_t> words;
  std::vector<double> reals(known.reals);
  for (double& real : reals)
    real = static_cast<double>(random.below(4000)) / 16 - (seed % 4 == 0 ? 125 : 0);
  const Address buffers = arena_.scratch().begin;
  std::fill_n(memory_.at(buffers), 8 * buffer_size, 0);
  const bool prints = known.name.contains("printf");
  for (std::uint32_t index = 0; index < known.dwords + (known.variadic ? 2 : 0); ++index) {
    const Address buffer =
        buffers + index * buffer_size + static_cast<std::uint32_t>(random.below(4));
    if (index < 2 * known.reals) {
      words.push_back(std::bit_cast<std::array<std::uint32_t, 2>>(reals[index / 2])[index % 2]);
    } else if (const emu::BufferArgument* argument = known.buffer_at(index);
               argument != nullptr ||
               (prints && known.name.contains('v') && index + 1 == known.dwords)) {
      const std::string text = text_for(random, prints && argument != nullptr && argument->read);
      for (std::uint32_t at = 0; at < text.size(); ++at)
        *memory_.at(buffer + at * (argument != nullptr ? argument->unit : 1)) =
            static_cast<std::uint8_t>(text[at]);
      words.push_back(buffer.value);
    } else if (known.buffers.empty()) {
      words.push_back(static_cast<std::uint32_t>(seed < 256 ? seed : random.next()));
    } else {
      words.push_back(is_one_of(known.name, "*toa strto*") && index == 2
                          ? 10
                          : static_cast<std::uint32_t>(random.below(random.one_in(2) ? 5 : 100)));
    }
  }
  if (!call(function, words,
            known.passing == emu::KnownFunction::Passing::x87 ? reals : std::span<const double>{}))
    return {};
  emu::Machine& machine = caller_.machine;
  std::vector<std::uint8_t> trail(memory_.at(buffers), memory_.at(buffers + 8 * buffer_size));
  std::uint32_t result = machine.get(eax);
  // Only the sign of a comparison is defined, and only the truth of a test.
  if (known.name.contains("cmp"))
    result = static_cast<std::uint32_t>(std::clamp(static_cast<std::int32_t>(result), -1, 1));
  if (known.name.starts_with("is")) result = result != 0 ? 1 : 0;
  if (known.result == emu::KnownFunction::Result::st0) {
    const auto real = machine.x87_depth() == 1 ? static_cast<float>(machine.pop_x87()) : -12345;
    result = std::isnan(real) ? 0 : std::bit_cast<std::uint32_t>(real);
  }
  trail.append_range(std::bit_cast<std::array<std::uint8_t, 4>>(result));
  return trail;
}

Finding Prober::probe_model(Address function, const emu::RuntimeFunction& model) {
  if (model.start != nullptr || model.known->passing >= emu::KnownFunction::Passing::sse)
    return Finding::cannot_tell;
  std::uint64_t compared = 0;
  for (std::uint64_t seed = 1; seed <= probe_count; ++seed) {
    const Trail expected = trail_of(models_.at(&model), *model.known, seed);
    const Trail found = expected ? trail_of(function, *model.known, seed) : Trail{};
    if (found && found != expected) return Finding::differs;
    compared += found ? 1 : 0;
    if (seed == 8 && compared == 0) break;
  }
  return compared >= probe_count / 2 ? Finding::same : Finding::cannot_tell;
}

Finding Prober::probe_rand(Address function) {
  restore();
  std::uint32_t seed = 1;
  for (int turn = 0; turn < 64; ++turn) {
    if (!call(function, {})) return Finding::cannot_tell;
    if (caller_.machine.get(eax) != next_random(seed)) return Finding::differs;
  }
  rand_ = function;
  return Finding::same;
}

Finding Prober::probe_srand(Address function) {
  for (std::uint32_t seed : {0x12345678U, 7U}) {
    restore();
    if (!rand_ || !call(function, {seed}) || !call(rand_, {})) return Finding::cannot_tell;
    if (caller_.machine.get(eax) != next_random(seed)) return Finding::differs;
  }
  return Finding::same;
}

Finding Prober::probe_malloc(Address function) {
  restore();
  std::vector<AddressRange> blocks;
  for (const std::uint32_t size : {2000U, 24U, 1U, 3000U, 24U, 500U}) {
    // A runtime's heap for small blocks needs its start-up code.
    if (!call(function, {size})) continue;
    const Address start{caller_.machine.get(eax)};
    const AddressRange block{start, start + size};
    if (!memory_.is_readable(start, size) || !memory_.watch(start) ||
        std::ranges::any_of(blocks, [&](AddressRange other) { return other.overlaps(block); }))
      return start ? Finding::differs : Finding::cannot_tell;
    // One that fills its block is more than `malloc`.
    if (arena_.heap().contains(start) && size > 4 && memory_.read<std::uint32_t>(start) == 0)
      return Finding::differs;
    blocks.push_back(block);
  }
  if (blocks.size() < 2) return Finding::cannot_tell;
  malloc_ = function;
  return Finding::same;
}

Finding Prober::probe_free(Address function) {
  restore();
  if (!malloc_ || function == malloc_ || !call(malloc_, {2000}))
    return function == malloc_ ? Finding::differs : Finding::cannot_tell;
  const Address block{caller_.machine.get(eax)};
  if (!call(function, {block.value})) return Finding::cannot_tell;
  const bool is_given_back =
      std::ranges::any_of(given_back_, [&](Address given) { return block - given < 64; });
  return is_given_back || (call(malloc_, {2000}) && caller_.machine.get(eax) == block.value)
             ? Finding::same
             : Finding::cannot_tell;
}

Finding Prober::probe(Address function, std::string_view name) {
  try {
    if (name == "rand") return probe_rand(function);
    if (name == "srand") return probe_srand(function);
    if (name == "malloc" || name == "new") return probe_malloc(function);
    if (name == "free") return probe_free(function);
    const emu::RuntimeFunction* model = emu::find_runtime_function(name);
    return model == nullptr || is_one_of(name, "calloc realloc _strdup _wcsdup")
               ? Finding::cannot_tell
               : probe_model(function, *model);
  } catch (const emu::BadAccess&) {
    return Finding::cannot_tell;
  }
}

}  // namespace doppel::diff
