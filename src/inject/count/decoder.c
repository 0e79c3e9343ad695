#include "inject/count/decoder.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <stdio.h>

/* clang-format off */
#define EACH_FUNCTION(X) \
    X(ZyanStatus, ZydisDecoderInit, (ZydisDecoder *decoder, ZydisMachineMode mode, ZydisStackWidth width), (decoder, mode, width)) \
    X(ZyanStatus, ZydisDecoderDecodeFull, (const ZydisDecoder *decoder, const void *code, ZyanUSize size, ZydisDecodedInstruction *head, ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]), (decoder, code, size, head, operands)) \
    X(ZyanStatus, ZydisCalcAbsoluteAddress, (const ZydisDecodedInstruction *head, const ZydisDecodedOperand *operand, ZyanU64 address, ZyanU64 *target), (head, operand, address, target)) \
    X(const char *, ZydisMnemonicGetString, (ZydisMnemonic mnemonic), (mnemonic)) \
    X(ZydisRegister, ZydisRegisterGetLargestEnclosing, (ZydisMachineMode mode, ZydisRegister name), (mode, name)) \
    X(ZydisRegisterWidth, ZydisRegisterGetWidth, (ZydisMachineMode mode, ZydisRegister name), (mode, name)) \
    X(ZydisRegisterClass, ZydisRegisterGetClass, (ZydisRegister name), (name)) \
    X(ZyanI8, ZydisRegisterGetId, (ZydisRegister name), (name))

#define FORWARD(type, name, parameters, arguments) \
    static __typeof__(&name) loaded_##name; \
    type name parameters { return loaded_##name arguments; }
#define LOOK_UP(type, name, ...) && (loaded_##name = (__typeof__(&name))dlsym(library, #name))
/* clang-format on */

EACH_FUNCTION(FORWARD)

bool decoder_load(void)
{
    char name[32];
    snprintf(name, sizeof name, "libZydis.so.%d.%d", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        dlerror(); /* clears the error, which the application would take for its own */
    return library EACH_FUNCTION(LOOK_UP);
}
