#include "harness/search/variables.hpp"

#include <algorithm>

#include "emu/trace/data_flow.hpp"

namespace doppel {
namespace {

constexpr std::size_t most_variables = 96;
constexpr std::size_t most_read = 48;
/// Steering makes no buffer longer than this many bytes more than it must be.
constexpr std::uint32_t most_growth = 1U << 16;

void add(std::vector<Variable>& variables, const Variable& variable) {
  if (variables.size() < most_variables && !variable.numbers->is_fixed() &&
      !std::ranges::contains(variables, variable)) {
    variables.push_back(variable);
  }
}

void shuffle(std::span<Variable> variables, Random& random) {
  for (std::size_t count = variables.size(); count > 1; --count) {
    std::swap(variables[count - 1], variables[random.below(count)]);
  }
}

}  // namespace

std::uint64_t Variable::get(const Schema& schema, const Case& in) const {
  if (offset == none) return in.buffers[buffer].size() / schema.buffers[buffer].element_size;
  if (noisy_object != none) return schema.noise_at(in, noisy_object, offset, numbers->size);
  // A text's terminator is no part of the case, until it is turned into a character.
  if (buffer != none && offset + numbers->size > in.buffers[buffer].size()) return 0;
  return load_bits(&(buffer == none ? in.bytes : in.buffers[buffer])[offset], numbers->size);
}

void Variable::set(const Schema& schema, Case& in, std::uint64_t bits) const {
  if (noisy_object != none) {
    std::erase_if(in.patches, [&](const Patch& patch) {
      return patch.object == noisy_object && patch.offset == offset && patch.size <= numbers->size;
    });
    if (in.patches.size() >= Schema::patch_limit) in.patches.erase(in.patches.begin());
    in.patches.push_back({noisy_object, offset, numbers->size, static_cast<std::uint32_t>(bits)});
    return;
  }
  if (offset != none) {
    if (buffer != none && offset + numbers->size > in.buffers[buffer].size())
      in.buffers[buffer].resize(offset + numbers->size);
    store_bits(&(buffer == none ? in.bytes : in.buffers[buffer])[offset], numbers->size, bits);
    return;
  }
  in.buffers[buffer].resize(bits * schema.buffers[buffer].element_size);
  schema.normalize(schema.buffers[buffer], in.buffers[buffer]);
}

VariableFinder::VariableFinder(const World& world)
    : world_(world), schema_(world.schema), words_(9), by_object_(schema_.objects.size()) {
  for (const std::uint32_t size : {1U, 2U, 4U, 8U}) {
    words_[size] = &domains_.emplace_back(Type::Kind::unsigned_integer, size);
  }
  for (const Scalar& scalar : schema_.scalars) {
    if (scalar.object != none) {
      by_object_[scalar.object].push_back(&scalar);
    } else if (&scalar != &schema_.noise()) {
      passed_.push_back({scalar.numbers, none, scalar.offset});
    }
  }
  for (std::uint32_t index = 0; index < schema_.buffers.size(); ++index) {
    const Buffer& buffer = schema_.buffers[index];
    const std::uint32_t longest =
        std::min(buffer.capacity, buffer.shortest + most_growth / buffer.element_size);
    passed_.push_back(
        {&domains_.emplace_back(Type::Kind::unsigned_integer, 4, range(buffer.shortest, longest)),
         index});
  }
}

void VariableFinder::add_read(const emu::Access& access, const Case& values,
                              std::vector<Variable>& variables) const {
  if (access.write || variables.size() >= most_read) return;
  const std::uint32_t object = world_.object_at(access.range.begin);
  if (object == none) return;
  const std::uint32_t offset = access.range.begin - world_.extent(object).begin;
  const std::uint32_t size = access.range.size();
  const std::uint32_t index = schema_.objects[object].buffer;
  if (index == none) {
    // Of a double, the half with the sign and the exponent.
    const std::uint32_t part = std::bit_floor(std::min(size, 4U));
    if (const std::uint32_t at = size == 8 ? offset + 4 : offset;
        part != 0 && schema_.objects[object].is_noise(at, part)) {
      add(variables, {words_[part], none, at, object});
    }
    const std::vector<const Scalar*>& scalars = by_object_[object];
    auto at = std::ranges::partition_point(scalars, [offset](const Scalar* scalar) {
      return scalar->offset_in_object + scalar->size <= offset;
    });
    for (; at != scalars.end() && (*at)->offset_in_object < offset + size &&
           variables.size() < most_read;
         ++at) {
      add(variables, {(*at)->numbers, none, (*at)->offset});
    }
    return;
  }
  const Buffer& buffer = schema_.buffers[index];
  const std::size_t length = values.buffers[index].size();
  if (offset >=
      length +
          (buffer.is_text && length < std::size_t{buffer.longest} * buffer.element_size ? 1 : 0))
    return;
  if (buffer.takes_any_bytes && size > buffer.element_size && size < words_.size() &&
      words_[size] != nullptr && offset + size <= length) {
    add(variables, {words_[size], index, offset});
    return;
  }
  const std::uint32_t element = offset - offset % buffer.element_size;
  for (const Buffer::Leaf& leaf : buffer.leaves) {
    const std::uint32_t start = element + leaf.offset;
    if (start < offset + size && offset < start + leaf.numbers->size) {
      add(variables, {leaf.numbers, index, start});
    }
  }
}

void VariableFinder::put(Address address, std::span<const std::uint8_t> bytes, Case& values) const {
  std::uint32_t object = world_.object_at(address);
  if (object == none) return;
  const std::uint32_t offset = address - world_.extent(object).begin;
  if (const std::uint32_t index = schema_.objects[object].buffer; index != none) {
    const Buffer& buffer = schema_.buffers[index];
    std::vector<std::uint8_t>& content = values.buffers[index];
    const std::size_t unit = buffer.element_size;
    const bool ends = buffer.is_text && bytes.size() >= unit &&
                      load_bits(bytes.last(unit).data(), buffer.element_size) == 0;
    if (ends) bytes = bytes.first(bytes.size() - unit);
    content.resize(
        std::max(ends ? 0 : content.size(), (offset + bytes.size() + unit - 1) / unit * unit));
    std::ranges::copy(bytes, content.begin() + offset);
    return;
  }
  const std::vector<const Scalar*>& scalars = by_object_[object];
  for (std::uint32_t at = offset; at < offset + bytes.size(); ++at) {
    const auto found = std::ranges::partition_point(scalars, [at](const Scalar* scalar) {
      return scalar->offset_in_object + scalar->size <= at;
    });
    if (schema_.objects[object].is_noise(at, 1)) {
      Variable{words_[1], none, at, object}.set(schema_, values, bytes[at - offset]);
    } else if (found != scalars.end() && (*found)->offset_in_object <= at &&
               (*found)->role == Scalar::Role::number) {
      values.bytes[(*found)->offset + at - (*found)->offset_in_object] = bytes[at - offset];
    }
  }
}

std::vector<Variable> VariableFinder::find(const emu::Trace& trace, const Comparison& comparison,
                                           const Case& values, Random& random) const {
  std::vector<Variable> variables;
  const auto add_reads = [&](std::size_t step, std::vector<Variable>& list) {
    for (const emu::Access& access : trace.accesses_of(trace.steps[step])) {
      add_read(access, values, list);
    }
  };
  if (!comparison.in_port) {
    add_reads(comparison.step, variables);
    const emu::Step& step = trace.steps[comparison.step];
    emu::Place place{step.instruction->reads & ~emu::state_of(Register::esp)};
    for (const emu::Access& access : trace.accesses_of(step)) place.memory.push_back(access.range);
    for (const std::size_t source : emu::slice(trace, comparison.step, place))
      add_reads(source, variables);
  }
  // Data flow does not show which stack slot is which argument, so all of them are candidates.
  const std::size_t sliced = random.one_in(2) ? variables.size() : 0;
  const std::size_t first = random.below(passed_.size() + 1);
  for (std::size_t turn = 0; turn < std::min(passed_.size(), most_variables - most_read); ++turn) {
    add(variables, passed_[(first + turn) % passed_.size()]);
  }
  shuffle(std::span(variables).first(sliced), random);
  shuffle(std::span(variables).subspan(sliced), random);

  std::vector<Variable> read;
  std::size_t step = comparison.in_port ? trace.steps.size() : comparison.step;
  while (step-- > 0 && read.size() < most_read) add_reads(step, read);
  if (comparison.in_port) shuffle(read, random);
  for (const Variable& variable : read) add(variables, variable);
  // The port may read what the original does not.
  for (std::size_t turn = 0; comparison.in_port && turn < 8; ++turn) {
    const Scalar& scalar = random.pick(schema_.scalars);
    if (&scalar != &schema_.noise()) add(variables, {scalar.numbers, none, scalar.offset});
  }
  return variables;
}

}  // namespace doppel
