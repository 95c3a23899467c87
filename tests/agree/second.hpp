#pragma once

/// The kinds of first.cpp in other shapes, and further kinds. A `cured_` port has the line that the
/// message about the one before it asks for.

#include <array>
#include <cstdint>
#include <cstring>
#include <doppel/crt.hpp>
#include <doppel/doppel.hpp>

using namespace doppel;
using std::int16_t, std::int32_t, std::uint16_t, std::uint32_t, std::uint8_t;

/// Binds a port to both builds of second.inc.
#define BIND(name, function, ...)                                          \
  DOPPEL_ROUTINE(second_O0, name).at(named(#function), cdecl) __VA_ARGS__; \
  DOPPEL_ROUTINE(second_O2, name).at(named(#function), cdecl) __VA_ARGS__

struct Link {
  int32_t value;
  ptr<Link> next;
};
