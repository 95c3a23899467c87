#include "doppel/domain.hpp"

namespace doppel {

Domain::Domain() = default;
Domain::Domain(const Domain&) = default;
Domain& Domain::operator=(const Domain&) = default;
Domain::~Domain() = default;

Domain range(Number low, Number high) {
  Domain domain;
  domain.intervals.push_back({low.value, high.value});
  return domain;
}

Domain one_of(std::initializer_list<Number> values) {
  Domain domain;
  for (const Number number : values) domain.intervals.push_back({number.value, number.value});
  return domain;
}

Domain mostly(const Domain& usual) {
  Domain domain = usual;
  domain.only_mostly = true;
  return domain;
}

Domain buffer(std::uint32_t shortest, std::uint32_t longest, const Domain& elements) {
  Domain domain = elements;
  domain.extent = Domain::Extent::buffer;
  domain.shortest = shortest;
  domain.longest = longest;
  return domain;
}

Domain text(std::uint32_t shortest, std::uint32_t longest, const Domain& characters) {
  Domain domain = buffer(shortest, longest, characters);
  domain.extent = Domain::Extent::text;
  return domain;
}

Domain length_of(const char* pointer) {
  Domain domain;
  domain.length_of = pointer;
  return domain;
}

Domain non_null() {
  Domain domain;
  domain.may_be_null = false;
  return domain;
}

Domain nullable() {
  Domain domain;
  domain.may_be_null = true;
  return domain;
}

Domain always_null() {
  Domain domain = nullable();
  domain.has_own_object = false;
  return domain;
}

Domain chain(std::uint32_t depth) {
  Domain domain;
  domain.depth = depth;
  return domain;
}

Domain may_alias(const char* name) {
  Domain domain;
  domain.targets.emplace_back(name);
  return domain;
}

Domain points_to(const char* name) {
  Domain domain = may_alias(name);
  domain.has_own_object = false;
  return domain;
}

Domain distinct() {
  Domain domain;
  domain.is_distinct = true;
  return domain;
}

Domain operator|(const Domain& left, const Domain& right) {
  const bool right_has_extent = right.extent != Domain::Extent::object;
  Domain both = right_has_extent ? right : left;
  const Domain& other = right_has_extent ? left : right;
  both.intervals.append_range(other.intervals);
  both.targets.append_range(other.targets);
  both.only_mostly |= other.only_mostly;
  both.is_distinct |= other.is_distinct;
  both.has_own_object &= other.has_own_object;
  if (other.may_be_null) both.may_be_null = other.may_be_null;
  if (other.depth) both.depth = other.depth;
  return both;
}

}  // namespace doppel
