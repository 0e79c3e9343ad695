#include "symbols/unoptimised.h"

#include <string.h>

#include "decode/instruction.h"

/* rbx, r10 to r15, and xmm8 and above: an optimiser uses these before it spills. */
#define SPARE_REGISTERS (UINT64_C(0xfc08) | UINT64_C(0xffffff) << (FIRST_VECTOR_BIT + 8))
#define LEAST_FRAME_SHARE 0.2
#define MOST_SPARE_SHARE 0.12
enum {
    MOST_INSTRUCTIONS = 300
};

static bool sets_up_frame(struct cursor code)
{
    static const char branch_target[] = "\xf3\x0f\x1e\xfa", frame[] = "\x55\x48\x89\xe5";
    if (code.left >= 4 && memcmp(code.at, branch_target, 4) == 0)
        cursor_bytes(&code, 4);
    return code.left >= 4 && memcmp(code.at, frame, 4) == 0;
}

/* It keeps every variable in its frame, while half of the registers lie idle. */
bool looks_unoptimised(const struct binary *binary, struct extent function)
{
    struct cursor file = binary_bytes_from(binary, function.start),
                  code = cursor_slice(&file, function.size);
    double count = 0, in_frame = 0, with_spare = 0, stores = 0;
    struct instruction instruction;
    if (!binary_is_x86_64(binary) || !sets_up_frame(code))
        return false;
    while (count < MOST_INSTRUCTIONS && instruction_decode(code.at, code.left, 0, &instruction)) {
        const struct memory_operand *memory = &instruction.memory;
        bool is_variable = memory->base == FRAME_POINTER && memory->index == NO_REGISTER &&
                           memory->displacement < 0;
        count++;
        in_frame += is_variable;
        stores += is_variable && memory->written;
        with_spare += ((instruction.reads | instruction.writes) & SPARE_REGISTERS) != 0;
        cursor_bytes(&code, instruction.length);
    }
    return stores > 0 && in_frame >= LEAST_FRAME_SHARE * count &&
           with_spare <= MOST_SPARE_SHARE * count;
}
