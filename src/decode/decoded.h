/* Zydis's view of an instruction, for the files of this folder. */
#ifndef FIRN_DECODE_DECODED_H
#define FIRN_DECODE_DECODED_H

#include <Zydis/Zydis.h>

#include "decode/instruction.h"

struct decoded {
    ZydisDecodedInstruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const char *name; /* its mnemonic, without the v of AVX */
};

bool decode_fully(const void *code, size_t size, uint64_t address, struct decoded *decoded,
                  struct instruction *instruction);
struct memory_operand memory_operand_of(const struct decoded *decoded,
                                        const ZydisDecodedOperand *operand,
                                        const struct instruction *instruction);
/* Its bit in a set of registers, or NO_REGISTER. */
int register_number(ZydisRegister name);
/* The prefixes are separated by spaces. */
bool begins_with_any(const char *name, const char *prefixes);

#endif
