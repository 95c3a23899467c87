#include "harness/model/types.hpp"

#include <algorithm>
#include <map>

#include "emu/support/format.hpp"
#include "harness/model/case.hpp"
#include "harness/model/number_set.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

void mark_fields(const Type& type, std::uint8_t* mask) {
  if (type.kind == Type::Kind::record) {
    for (const internal::Field& field : type.fields) mark_fields(field.type(), mask + field.offset);
  } else if (type.kind == Type::Kind::array) {
    for (std::uint32_t at = 0; at < type.size; at += type.element().size) {
      mark_fields(type.element(), mask + at);
    }
  } else {
    std::memset(mask, 0xFF, type.size);
  }
}

}  // namespace

Part part_at(const Type& type, std::uint32_t offset) {
  const auto inside = [offset](const std::string& name, const Type& member, std::uint32_t start) {
    Part part = part_at(member, offset - start);
    return Part{name + part.path, part.type, part.offset + start, part.size};
  };
  if (type.kind == Type::Kind::array) {
    const std::uint32_t index = offset / type.element().size;
    return inside(fmt::format("[{}]", index), type.element(), index * type.element().size);
  }
  for (const internal::Field& field : type.fields) {
    if (offset - field.offset < field.type().size) {
      return inside(fmt::format(".{}", field.name), field.type(), field.offset);
    }
  }
  if (type.kind == Type::Kind::record) return {fmt::format("+0x{:X}", offset), nullptr, offset};
  if (type.kind == Type::Kind::unknown) {
    return {fmt::format("+0x{:X}", offset), &internal::type_of<std::uint8_t>(), offset};
  }
  return {"", &type, 0, type.size};
}

std::vector<std::uint8_t> padding_mask(const Type& type) {
  std::vector<std::uint8_t> mask(type.size);
  mark_fields(type, mask.data());
  return std::ranges::contains(mask, 0) ? mask : std::vector<std::uint8_t>{};
}

std::string format_value(const Type& type, const std::uint8_t* bytes) {
  if (type.kind > Type::Kind::pointer) return to_hex({bytes, type.size});
  return NumberSet(type.kind, type.size).format(load_bits(bytes, type.size));
}

std::string_view internal::numbered_field(std::size_t index) {
  static std::map<std::size_t, std::string> names;
  return names.try_emplace(index, fmt::format("field{}", index)).first->second;
}

bool has_constructor(const Type& type) {
  if (type.kind == Type::Kind::array) return has_constructor(type.element());
  return type.has_constructor || std::ranges::any_of(type.fields, [](const internal::Field& field) {
           return has_constructor(field.type());
         });
}

emu::Shape shape_of(const Parameter& parameter) {
  using Kind = emu::Shape::Kind;
  if (parameter.passing == Parameter::Passing::nothing) return {};
  if (parameter.passing != Parameter::Passing::value) return {Kind::integer, 4};
  const Type& type = parameter.type();
  if (type.kind > Type::Kind::pointer) return {Kind::aggregate, type.size, has_constructor(type)};
  return {type.kind == Type::Kind::floating ? Kind::floating : Kind::integer, type.size};
}

emu::CallLayout lay_out(const Convention& convention, const internal::Signature& signature) {
  std::vector<emu::Shape> shapes;
  for (const Parameter& parameter : signature.parameters) {
    shapes.insert(shapes.end(), parameter.passing == Parameter::Passing::span ? 2 : 1,
                  shape_of(parameter));
  }
  if (signature.result.passing == Parameter::Passing::span) {
    fail("the original cannot return a span; bind an adapter lambda that returns its data()");
  }
  return emu::lay_out(convention, shapes, shape_of(signature.result));
}

}  // namespace doppel
