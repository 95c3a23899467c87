#include <capstone/capstone.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "emu/decode/decoding.hpp"
#include "emu/support/words.hpp"

namespace doppel::emu {
namespace {

class Decoder {
 public:
  Decoder() {
    if (cs_open(CS_ARCH_X86, CS_MODE_32, &handle_) != CS_ERR_OK) {
      throw std::runtime_error("Capstone was built without x86");
    }
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    decoded_ = cs_malloc(handle_);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() {
    cs_free(decoded_, 1);
    cs_close(&handle_);
  }

  const cs_insn* decode(std::span<const std::uint8_t> code, std::uint64_t address) {
    const std::uint8_t* next = code.data();
    std::size_t size = std::min<std::size_t>(code.size(), longest_instruction);
    return size != 0 && cs_disasm_iter(handle_, &next, &size, &address, decoded_) ? decoded_
                                                                                  : nullptr;
  }

 private:
  csh handle_ = 0;
  cs_insn* decoded_ = nullptr;
};

struct RegisterPart {
  Register reg;
  bool high_byte;
  StateSet state;
};

std::optional<RegisterPart> general_part(x86_reg id) {
  constexpr std::array<std::array<x86_reg, 4>, 8> parts{{
      {X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
      {X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
      {X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
      {X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
      {X86_REG_ESP, X86_REG_SP, X86_REG_INVALID, X86_REG_INVALID},
      {X86_REG_EBP, X86_REG_BP, X86_REG_INVALID, X86_REG_INVALID},
      {X86_REG_ESI, X86_REG_SI, X86_REG_INVALID, X86_REG_INVALID},
      {X86_REG_EDI, X86_REG_DI, X86_REG_INVALID, X86_REG_INVALID},
  }};
  constexpr std::array<StateSet, 4> bytes{0xF, al_state | ah_state, al_state, ah_state};
  if (id == X86_REG_INVALID) return {};
  for (std::size_t reg = 0; reg < parts.size(); ++reg) {
    for (std::size_t part = 0; part < bytes.size(); ++part) {
      if (parts[reg][part] == id)
        return {{all_registers[reg], part == 3, bytes[part] << (4 * reg)}};
    }
  }
  return {};
}

StateSet register_state(x86_reg id) {
  if (const auto part = general_part(id)) return part->state;
  for (const x86_reg first : {X86_REG_XMM0, X86_REG_YMM0}) {
    if (id >= first && id < first + 8) return xmm_state(static_cast<std::uint32_t>(id - first));
  }
  const bool x87 =
      (id >= X86_REG_ST0 && id <= X86_REG_ST7) || (id >= X86_REG_MM0 && id <= X86_REG_MM7);
  return x87 ? x87_state : 0;
}

Operand convert(const cs_x86_op& source, std::string_view text) {
  Operand operand{.size = source.size, .text = std::string(text)};
  if (source.type == X86_OP_IMM) {
    operand.value = static_cast<std::uint32_t>(source.imm);
  } else if (source.type == X86_OP_MEM) {
    operand.kind = Operand::Kind::memory;
    operand.value = static_cast<std::uint32_t>(source.mem.disp);
    if (const auto base = general_part(source.mem.base)) operand.base = base->reg;
    if (const auto index = general_part(source.mem.index)) operand.index = index->reg;
    operand.scale = static_cast<std::uint8_t>(source.mem.scale);
    operand.in_fs = source.mem.segment == X86_REG_FS;
  } else if (const auto part = general_part(source.reg)) {
    operand.kind = Operand::Kind::general_register;
    operand.reg = part->reg;
    operand.high_byte = part->high_byte;
  } else {
    operand.kind = Operand::Kind::other_register;
    operand.bank =
        is_one_of(text, "cs ds es fs gs ss") ? Operand::Bank::segment : Operand::Bank::system;
    for (const auto& [first, bank] :
         {std::pair{X86_REG_ST0, Operand::Bank::x87}, std::pair{X86_REG_MM0, Operand::Bank::mmx},
          std::pair{X86_REG_XMM0, Operand::Bank::xmm}}) {
      if (source.reg < first || source.reg >= first + 8) continue;
      operand.bank = bank;
      operand.number = static_cast<std::uint8_t>(source.reg - first);
    }
  }
  return operand;
}

OpcodeClass class_of(std::uint8_t opcode) {
  if (opcode >= 0xD8 && opcode <= 0xDF) return OpcodeClass::x87;
  const bool is_string = (opcode >= 0xA4 && opcode <= 0xAF && opcode != 0xA8 && opcode != 0xA9) ||
                         (opcode >= 0x6C && opcode <= 0x6F);
  return is_string ? OpcodeClass::string : OpcodeClass::other;
}

}  // namespace

std::optional<Instruction> decode(std::span<const std::uint8_t> code, Address address) {
  thread_local Decoder decoder;
  const cs_insn* decoded = decoder.decode(code, address.value);
  if (decoded == nullptr) return {};
  const cs_x86& detail = decoded->detail->x86;
  const std::string_view prefixed = decoded->mnemonic;
  std::string_view rest = decoded->op_str;

  Instruction instruction{.address = address,
                          .size = static_cast<std::uint8_t>(decoded->size),
                          .mnemonic = std::string(prefixed.substr(prefixed.rfind(' ') + 1)),
                          .text = std::string(prefixed)};
  if (!rest.empty()) instruction.text.append(" ").append(rest);
  const std::span sources(detail.operands, detail.op_count);
  for (const cs_x86_op& source : sources) {
    const std::string_view text = rest.substr(0, rest.find(", "));
    rest.remove_prefix(std::min(text.size() + 2, rest.size()));
    instruction.operands.push_back(convert(source, text));
  }
  const OpcodeClass opcode = class_of(detail.opcode[0]);
  name_operation(instruction, opcode, code);
  find_accesses(instruction, opcode);

  StateSet named = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].type == X86_OP_MEM && instruction.op != Op::nop) {
      instruction.reads |=
          register_state(sources[i].mem.base) | register_state(sources[i].mem.index);
    } else if (sources[i].type == X86_OP_REG) {
      const StateSet state = register_state(sources[i].reg);
      named |= state;
      if (instruction.operands[i].read) instruction.reads |= state;
      if (instruction.operands[i].written) instruction.writes |= state;
    }
  }
  instruction.uses_fpu =
      opcode == OpcodeClass::x87 || (named & ~general_state) != 0 ||
      is_one_of(instruction.mnemonic, "wait emms femms ldmxcsr stmxcsr fx* cvt*");
  reject_irregular(instruction, code.first(instruction.size));
  return instruction;
}

}  // namespace doppel::emu
