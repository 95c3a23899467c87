#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "emu/decode/control_flow.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// One thing that an instruction does.
struct Fact {
  enum class Kind : std::uint8_t {
    call,
    import,  ///< Called, or loaded from its slot, which is the target.
    read,
    write,
    address,  ///< Of data or code in the image, used as a value.
    string,
    exit,     ///< The target is null for a return or a trap.
    unknown,  ///< A call or jump whose target was not found, or bytes that were not decoded.
  };

  Kind kind{};
  Address site;
  Address target;
  std::uint32_t size = 0;  ///< Of a read or write.
  bool indexed = false;    ///< The access is to some element of an array at the target.
  std::string text;        ///< A string's bytes; otherwise a description, with names where known.
};

/// "call", "import", "read" and so on.
std::string_view name_of(Fact::Kind kind);

struct Scan {
  Address entry;
  ControlFlow flow;
  std::vector<Fact> facts;  ///< By site.
};

/// Decodes a function by control flow, its tail calls included. Throws Error outside code.
Scan scan(const Image& image, Address function);

/// Decodes from the start of a window until control leaves it. Bytes in it that control does not
/// reach, other than padding and tables, are `unknown` facts.
Scan scan(const Image& image, AddressRange window);

}  // namespace doppel::emu
