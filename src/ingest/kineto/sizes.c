/* The size of a collective's input, from its elements or its tensors' shapes. */
#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "comm/workload.h"
#include "ingest/kineto/trace.h"

/* PyTorch names a type as its ScalarType, or as C++ does. 0 for what is no type of element. */
static double element_bytes(struct json_slice type)
{
    static const struct {
        const char *names;
        double bytes;
    } types[] = {
        {"*float8* *float4* byte bool *char q*int8 *::q*int8", 1},
        {"*complex*double*", 16},
        {"*complex*float* double long* unsigned*long* *int64", 8},
        {"*complex*half*", 4},
        {"*half *bfloat16 *short* *int16", 2},
        {"float int unsigned*int *int32", 4},
    };
    char name[64] = "";
    for (size_t i = 1; i + 1 < type.size && i < sizeof name; i++)
        name[i - 1] = (char)tolower((unsigned char)type.at[i]);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (text_matches_any(name, types[i].names))
            return types[i].bytes;
    return 0;
}

/* Negative for what is no shape. */
static double elements_in(struct json_slice shape)
{
    struct json_scan scan = json_scan_over(shape);
    double product = json_scan_take(&scan, '[') ? 1 : -1;
    for (int64_t extent; product >= 0 && json_scan_item(&scan);)
        product =
            json_slice_fixed(json_scan_value(&scan), 0, &extent) ? product * (double)extent : -1;
    return product;
}

/* Sums so many inputs, from the first. Negative if none of them is a tensor. */
static double tensor_bytes(const struct kineto_event *event, size_t count)
{
    struct json_scan shapes = json_scan_over(event->input_shapes),
                     types = json_scan_over(event->input_types);
    double bytes = -1;
    if (!json_scan_take(&shapes, '[') || !json_scan_take(&types, '['))
        return bytes;
    for (; count && json_scan_item(&shapes) && json_scan_item(&types); count--) {
        double elements = elements_in(json_scan_value(&shapes)),
               each = element_bytes(json_scan_value(&types));
        if (elements >= 0 && each > 0)
            bytes = (bytes < 0 ? 0 : bytes) + elements * each;
    }
    return bytes;
}

static int64_t if_possible(double bytes)
{
    return bytes >= 0 && bytes <= (double)MOST_TRANSFER_BYTES ? (int64_t)bytes : UNKNOWN_BYTES;
}

int64_t kineto_input_bytes(const struct kineto_event *event, bool sums_tensors)
{
    int64_t elements;
    double each = element_bytes(event->element_type);
    return if_possible(json_slice_fixed(event->elements, 0, &elements) && each > 0
                           ? (double)elements * each
                           : tensor_bytes(event, sums_tensors ? SIZE_MAX : 1));
}

int64_t kineto_parts(const struct kineto_event *event, int64_t *bytes)
{
    int64_t output = if_possible(tensor_bytes(event, 1)),
            input = if_possible(tensor_bytes(event, 2) - (double)output);
    if (output <= 0 || input <= 0)
        return 0;
    *bytes = input;
    int64_t parts = output % input == 0 ? output / input : input % output == 0 ? input / output : 0;
    return parts <= MOST_KINETO_RANKS ? parts : 0;
}
