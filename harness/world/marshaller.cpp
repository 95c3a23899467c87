#include "harness/world/marshaller.hpp"

namespace doppel {
namespace {

Marshaller::Argument describe(const Parameter& parameter, std::uint32_t word, std::uint32_t slot) {
  if (parameter.type == nullptr)
    return {parameter.passing, nullptr, parameter.is_const, word, slot, 0};
  const Type& type = parameter.type();
  return {parameter.passing, &type, parameter.is_const, word, slot, type.size, padding_mask(type)};
}

}  // namespace

Marshaller::Marshaller(const Convention& convention, const internal::Signature& signature)
    : layout(lay_out(convention, signature)),
      result(describe(signature.result, 0, 0)),
      result_slots(std::max<std::uint32_t>(layout.result.size, sizeof(WayOut)) / 8 + 1) {
  std::uint32_t word = 0;
  for (const Parameter& parameter : signature.parameters) {
    arguments.push_back(describe(parameter, word, slot_count));
    const emu::Shape shape = shape_of(parameter);
    const bool is_span = parameter.passing == Parameter::Passing::span;
    word += is_span ? 2 : shape.words();
    slot_count += is_span ? 2 : (shape.size + 7) / 8;
  }
}

void Marshaller::result_to_slots(const World& world, const std::uint8_t* bytes, NativeWord* slots,
                                 bool for_port) const {
  if (result.passing == Parameter::Passing::value) {
    copy_bytes(slots, bytes, result.size);
  } else if (layout.result.size != 0) {
    *slots = world.to_host(Address{static_cast<std::uint32_t>(load_bits(bytes, 4))}, for_port);
  }
}

}  // namespace doppel
