#include "comm/gpu/meanings.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"

#define ANONYMOUS "(anonymous namespace)::"
#define AUTOGRAD_NODE "autograd::engine::evaluate_function: "

/* The first row that fits counts. */
static const struct {
    enum activity_kind kind;
    enum activity_use use;
    const char *patterns;
} host_uses[] = {
    {ACTIVITY_CALL, USE_HOST_WAIT,
     "*Synchronize* cudaFree cudaFree_* hipFree cuMemFree cuMemFree_*"},
    {ACTIVITY_CALL, USE_STREAM_WAIT, "*StreamWaitEvent*"},
    {ACTIVITY_ANNOTATION, USE_INPUT, "enumerate(DataLoader)* enumerate(DataPipe)*"},
    {ACTIVITY_ANNOTATION, USE_ISSUE, "nccl:* nccl[A-Z]*"},
    {ACTIVITY_ANNOTATION, USE_AWAIT, "Optimizer.step* ProfilerStep#*"},
    {ACTIVITY_OPERATOR, USE_AWAIT, "*::wait_tensor"},
    {ACTIVITY_OPERATOR, USE_ISSUE, "c10d::*"},
    {ACTIVITY_OPERATOR, USE_GRADIENT, "autograd::*AccumulateGrad"},
    {ACTIVITY_OPERATOR, USE_BACKWARD, "autograd::engine::*"},
};

struct squeezed {
    char text[256];
};

/* In lower case and without underscores. */
static struct squeezed squeeze(const char *name)
{
    struct squeezed squeezed = {""};
    for (size_t size = 0; *name && size + 1 < sizeof squeezed.text; name++)
        if (*name != '_')
            squeezed.text[size++] = (char)tolower((unsigned char)*name);
    return squeezed;
}

enum collective collective_in_name(const char *name)
{
    static const struct {
        const char *word;
        enum collective collective;
    } words[] = {
        {"barrier", BARRIER},
        {"allreduce", ALL_REDUCE},
        {"crossdevicereduce", ALL_REDUCE},
        {"allgather", ALL_GATHER},
        {"reducescatter", REDUCE_SCATTER},
        {"alltoall", ALL_TO_ALL},
        {"broadcast", BROADCAST},
        {"gather", GATHER},
        {"scatter", SCATTER},
        {"reduce", REDUCE},
    };
    struct squeezed squeezed = squeeze(name);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(squeezed.text, words[i].word))
            return words[i].collective;
    return NO_COLLECTIVE;
}

bool is_users_frame(const char *frame)
{
    static const char *const others[] = {"torch/",   "triton/",          "torchinductor_",
                                         "logging/", "multiprocessing/", "concurrent/",
                                         "asyncio/"};
    const char *mark = strstr(frame, "): ");
    if (!mark || *frame == '<')
        return false;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        for (const char *at = frame; (at = strstr(at, others[i])) && at < mark; at++)
            if (at == frame || (at[-1] == '/' && (strstr(frame, "-packages/") ||
                                                  text_starts_with(frame, "/tmp/torchinductor_"))))
                return false;
    return !text_matches_any(frame, "contextlib.py(* threading.py(* runpy.py(* functools.py(* "
                                    "queue.py(* selectors.py(* typing.py(* enum.py(* copy.py(*") &&
           !(strstr(frame, "/lib/python") && !strstr(frame, "-packages/"));
}

bool is_step_name(const char *name)
{
    return text_matches_any(squeeze(name).text,
                            "profilerstep#* step step[0-9]* step?[0-9]* trainstep trainingstep "
                            "iteration iteration[0-9]* iteration?[0-9]*");
}

/* Without its result, its templates' arguments and its parameters. */
static const char *label_of_kernel(const char *name, struct pool *strings)
{
    struct buffer label = {0};
    int angles = 0, parentheses = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '(' && text_starts_with(at, ANONYMOUS))
            at += strlen(ANONYMOUS) - 1;
        else if (*at == '(' && !angles)
            break;
        else if (*at == '(' || *at == ')')
            parentheses += *at == '(' ? 1 : -1;
        else if (!parentheses && (*at == '<' || *at == '>'))
            angles += *at == '<' ? 1 : -1;
        else if (!angles && *at == ' ' &&
                 (isalpha((unsigned char)at[1]) || at[1] == '_' ||
                  text_starts_with(at + 1, ANONYMOUS)))
            buffer_truncate(&label, 0);
        else if (!angles && *at != ' ')
            buffer_add_byte(&label, (unsigned char)*at);
    }
    const char *argument = strchr(name, '<');
    if (argument && text_starts_with(buffer_text(&label), "cutlass::")) /* all are called alike */
        buffer_printf(&label, "<%.*s>", (int)strcspn(argument + 1, "<>,"), argument + 1);
    buffer_add_text(&label, label.size ? "" : name);
    return pool_take(strings, &label);
}

/* Triton names a fused kernel after all its neighbours, and so may have all_reduce in the name of
 * one that only computes. */
static bool communicates(const char *label)
{
    /* Squeezed, and from the start of any word of the label. */
    static const char patterns[] =
        "nccl* rccl* hccl* msccl* nvshmem* allreduce* allgather* reducescatter* alltoall* "
        "crossdevicereduce* userbuffers* deepep::*dispatch* deepep::*combine* deepep::*barrier*";
    for (const char *at = label; *at && !text_starts_with(label, "triton_"); at++) {
        bool starts_word = at == label || !isalpha((unsigned char)at[-1]) ||
                           (isupper((unsigned char)*at) && islower((unsigned char)at[-1]));
        if (starts_word && text_matches_any(squeeze(at).text, patterns))
            return true;
    }
    return false;
}

static void read_kernel(struct meaning *meaning, struct pool *strings)
{
    meaning->label = label_of_kernel(meaning->name, strings);
    meaning->use = communicates(meaning->label)                         ? USE_COMMUNICATION
                   : text_matches_any(meaning->name, "Memcpy* Memset*") ? USE_COPY
                                                                        : USE_COMPUTE;
}

static void read_frame(struct meaning *meaning, struct pool *strings)
{
    if (!is_users_frame(meaning->name))
        return;
    const char *mark = strstr(meaning->name, "): "),
               *line = memrchr(meaning->name, '(', (size_t)(mark - meaning->name));
    if (!line)
        return;
    meaning->use = USE_USERS_CODE;
    meaning->label = mark + strlen("): ");
    meaning->file = pool_add_bytes(strings, meaning->name, (size_t)(line - meaning->name));
    meaning->line = strtol(line + 1, NULL, 10);
}

static enum activity_use use_on_host(enum activity_kind kind, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(host_uses); i++)
        if (host_uses[i].kind == kind && text_matches_any(name, host_uses[i].patterns))
            return host_uses[i].use;
    return kind == ACTIVITY_COPY         ? USE_COPY
           : kind == ACTIVITY_COLLECTIVE ? USE_COMMUNICATION
                                         : USE_NONE;
}

struct meaning *meanings_of(const struct pivot *pivot, struct pool *strings)
{
    struct meaning *meanings = memory_new(pivot->activity_names.count, sizeof *meanings);
    array_each (row, &pivot->activity_names) {
        int known = text_find(row->kind, activity_kind_names, ACTIVITY_KIND_COUNT);
        enum activity_kind kind = known < 0 ? ACTIVITY_ANNOTATION : (enum activity_kind)known;
        struct meaning *meaning = &meanings[row->id];
        *meaning = (struct meaning){kind, use_on_host(kind, row->name), NO_COLLECTIVE, row->name,
                                    row->name};
        if (kind == ACTIVITY_KERNEL)
            read_kernel(meaning, strings);
        else if (kind == ACTIVITY_PYTHON)
            read_frame(meaning, strings);
        else if (text_starts_with(row->name, AUTOGRAD_NODE))
            meaning->label += strlen(AUTOGRAD_NODE);
        if (meaning->use == USE_COMMUNICATION || meaning->use == USE_ISSUE)
            meaning->collective = collective_in_name(meaning->label);
    }
    return meanings;
}
