#include "symbols/loops/pair.h"

#define NEAR_STACK_BYTES (UINT64_C(1) << 24)
/* No loop makes more passes; a larger number is the distance to some value of the application. */
#define MOST_REMAINING (INT64_C(1) << 44)
enum {
    MOST_LOOP_BYTES = 64 * 1024
};

static bool read_progress(const struct counter *counter, uint64_t address,
                          const uint64_t *registers, struct progress *progress)
{
    return address >= counter->block->start && address < counter->block->end &&
           counter_read(counter, address, registers, progress) &&
           progress->remaining < MOST_REMAINING;
}

bool pair_derive(struct pair_evidence *evidence, const struct counter *counter,
                 const uint64_t addresses[2], const uint64_t registers[2 * GENERAL_REGISTERS])
{
    const uint64_t *later = registers + GENERAL_REGISTERS;
    *evidence = (struct pair_evidence){0};
    if (!read_progress(counter, addresses[0], registers, &evidence->progress[0]))
        return false;
    evidence->stays_in_loop = read_progress(counter, addresses[1], later, &evidence->progress[1]);
    if (!evidence->stays_in_loop)
        evidence->progress[1] = (struct progress){0};
    for (int number = 0; number < GENERAL_REGISTERS; number++) {
        uint64_t distance = registers[number] - registers[STACK_POINTER] + NEAR_STACK_BYTES;
        evidence->stack_distances[number] = distance < 2 * NEAR_STACK_BYTES ? distance : 0;
        evidence->changed_registers |= (uint64_t)(registers[number] != later[number]) << number;
    }
    return true;
}

bool loop_decode_around(struct flow *flow, const struct binary *binary, uint64_t address)
{
    struct cursor code = binary_bytes_from(binary, address);
    struct instruction last = {0};
    uint64_t end = address;
    *flow = (struct flow){0};
    do {
        if (end - address > MOST_LOOP_BYTES ||
            !instruction_decode(code.at, code.left, end, &last) || last.control == CONTROL_JUMP ||
            last.control == CONTROL_LEAVE)
            return false;
        cursor_bytes(&code, last.length);
        end += last.length;
    } while (last.control != CONTROL_BRANCH);
    if (last.target > address || end - last.target > MOST_LOOP_BYTES)
        return false;
    code = binary_bytes_from(binary, last.target);
    return flow_build(flow, cursor_slice(&code, end - last.target), last.target) &&
           flow->blocks.count == 1;
}
