#include "base/file.h"
#include "base/text.h"
#include "run/tables/declare.h"

#define WORK(member, text) PART(loop_row, work, member, text)
#define BOUND(member, text) PART(loop_bounds_row, bounds, member, text)

const char *module_label(const struct module_row *module)
{
    return text_equal(module->kind, KIND_GENERATED) ? GENERATED_CODE : path_base(module->path);
}

/* clang-format off */
const struct table_schema code_tables[] = {
    {TABLE(modules, module_row, "The code that the application mapped."), .columns = {
        {ID(module_row)},
        {COLUMN(module_row, kind, "`file`, `kernel`, `vdso`, `generated`, `unknown`, or `python` for a source file")},
        {COLUMN(module_row, path, "as the application saw it")},
        {OPTIONAL(module_row, build_id, "hexadecimal")},
        {OPTIONAL(module_row, problem, "why its names or lines could not be read")},
        {OPTIONAL(module_row, package, "of a Python job: the installed package or library that it belongs to; null for the user's own code")},
    }},
    {TABLE(functions, function_row, "The physical functions that a sample or a stack met."), .columns = {
        {ID(function_row)},
        {ROW_OF(modules, function_row, module, "where it lies")},
        {COLUMN(function_row, name, "short and demangled, or `module+0x3a1c`")},
        {OPTIONAL(function_row, signature, "with parameters and the compiler's suffixes; in Python, the qualified name")},
        {COLUMN(function_row, resolution, "`line`, `function`, `symbol` or `unresolved`")},
        {COLUMN(function_row, address, "its start in the module; a file offset if the module could not be read, and only a key in Python")},
        {COLUMN(function_row, size, "in bytes; 0 if unknown")},
        {OPTIONAL(function_row, file, "where it is declared")},
        {COLUMN(function_row, line, "the line of its declaration; 0 if unknown")},
        {OPTIONAL(function_row, producer, "its compiler, with the flags if that has recorded them")},
        {AMOUNT(function_row, is_unoptimised, "1 if it has samples, and its instructions are those of a build without optimisation")},
    }},
    {TABLE(loops, loop_row, "The hot innermost loops of each hotspot, decoded. Work is that of one iteration, with each block once."), .columns = {
        {ID(loop_row)},
        {ROW_OF(functions, loop_row, function, "the hotspot")},
        {COLUMN(loop_row, address, "of its first block")},
        {AMOUNT(loop_row, samples, "that fell into it")},
        {AMOUNT(loop_row, blocks, "basic blocks")},
        {WORK(instructions, "of all kinds")},
        {WORK(flops_double, "in double precision; a fused multiply-add counts 2 in each lane")},
        {WORK(flops_single, "in single precision, counted as `flops_double` is")},
        {WORK(flops_half, "in half precision and bfloat16, likewise")},
        {WORK(bytes, "loaded and stored")},
        {WORK(arithmetic, "floating-point instructions")},
        {WORK(vector_arithmetic, "floating-point vector instructions")},
        {WORK(vector_bits, "the width of the widest vector arithmetic")},
        {WORK(gathers, "gather and scatter instructions")},
        {WORK(divides, "floating-point")},
        {WORK(square_roots, "floating-point")},
        {WORK(calls, "calls and system calls")},
        {WORK(masked, "masked instructions, and the compares and blends that stand for a branch")},
        {WORK(uncounted, "x87, `dpps`, `dppd`, AMX and repeated string operations")},
        {COLUMN(loop_row, stride_bytes, "of the stream by which rows are followed; 0 if none")},
        {AMOUNT(loop_row, footprint_bytes, "the addresses that its streams were seen to sweep; 0 if unknown")},
        {OPTIONAL(loop_row, obstacle, "why registers cannot tell its progress")},
        {OPTIONAL(loop_row, nest_obstacle, "why registers cannot tell its progress across rows")},
    }},
    {TABLE(loop_bounds, loop_bounds_row, "What the hottest path round each loop says about its speed. Cycles are those of one pass, with all data in L1."), .columns = {
        {ROW_OF(loops, loop_bounds_row, loop, "the loop")},
        {BOUND(issue_cycles, "to start its instructions")},
        {BOUND(memory_cycles, "at the ports that load or store")},
        {BOUND(arithmetic_cycles, "at the floating-point units")},
        {BOUND(divider_cycles, "at the divider")},
        {BOUND(chain_cycles, "of the longest chain of dependence that it carries round")},
        {MEMBER(loop_bounds_row, bounds, chain, "`reduction`, `recurrence` or `pointers`; null if it carries only counters and integer sums"), .optional = true},
        {BOUND(chain_operations, "in that chain")},
        {BOUND(chain_divides, "the divides and roots among those")},
        {BOUND(has_recurrence, "1 if any of its chains is no reduction")},
        {BOUND(divides, "with square roots and integer divides")},
        {BOUND(integer_divides, "of those")},
        {BOUND(fixed_divisors, "the divides whose divisor does not change in the loop")},
        {BOUND(multiplies, "floating-point, with multiply-adds")},
        {BOUND(streams, "instructions whose address moves evenly")},
        {BOUND(indirect_accesses, "instructions whose address moves otherwise")},
        {BOUND(vector_bits, "of its widest work, on integers too; 0 if it is scalar")},
        {BOUND(is_avx, "1 if it has an instruction of AVX or later")},
        {BOUND(branches, "that stay in the loop")},
        {BOUND(exits, "branches that leave it")},
        {BOUND(calls, "on the path")},
        {BOUND(rare_calls, "branches to a call that no sample has met")},
        {BOUND(nesting, "1 if it lies in a loop that makes no calls, 2 if it holds another loop, else 0")},
    }},
    {TABLE(locations, location_row, "The addresses that a sample or a stack met."), .columns = {
        {ID(location_row)},
        {ROW_OF(functions, location_row, function, "the function around it")},
        {COLUMN(location_row, address, "in the module; a caller's lies inside its call instruction")},
        {ROW_OF(loops, location_row, loop, "the hot loop that it lies in, or -1"), .optional = true},
        {OPTIONAL(location_row, callee, "the imported function that a call or jump here goes to, where a stack leaves the module")},
        {AMOUNT(location_row, follows_gather, "1 if it lies in a hot loop, right behind a gather or a scatter")},
    }},
    {TABLE(scopes, scope_row, "The inline chain of each location, in order of location and depth."), .columns = {
        {ROW_OF(locations, scope_row, location, "the location that the chain belongs to")},
        {AMOUNT(scope_row, depth, "0 for the physical function, 1 for one inlined into it, and so on")},
        {COLUMN(scope_row, name, "the function at this depth")},
        {OPTIONAL(scope_row, file, "the source file that it executes in")},
        {COLUMN(scope_row, line, "the line there: of the next inlined call, or of the address")},
    }},
    {TABLE(extracts, extract_row, "The source lines of each hotspot. Empty with `--no-source`."), .columns = {
        {ROW_OF(functions, extract_row, function, "the hotspot")},
        {COLUMN(extract_row, file, "as in `scopes`")},
        {AMOUNT(extract_row, line, "from 1")},
        {COLUMN(extract_row, text, "cut after 300 bytes")},
    }},
    {TABLE(extract_notes, extract_note_row, "Why an extract is missing, or may mislead."), .columns = {
        {ROW_OF(functions, extract_note_row, function, "the hotspot")},
        {COLUMN(extract_note_row, file, "as in `scopes`")},
        {COLUMN(extract_note_row, note, "the reason and the remedy")},
    }},
    {0},
};
/* clang-format on */
