/* Where each version of CPython keeps what firn reads. All are offsets in bytes, and 0 where an
 * optional one does not exist. */
#ifndef FIRN_PYTHON_LAYOUT_H
#define FIRN_PYTHON_LAYOUT_H

#include "python/remote.h"

/* As in PY_VERSION_HEX. */
#define PYTHON_VERSION(minor) (UINT32_C(3) << 24 | (minor) << 16 | 0xf0)

struct python_layout {
    int minor;
    uint32_t runtime_interpreters;
    uint32_t interpreter_next, interpreter_threads, interpreter_collecting;
    uint32_t thread_next, thread_handle, thread_id;
    /* In 3.11 and 3.12 the first leads to a record on the C stack, which has the frame. */
    uint32_t thread_frame, record_frame, record_previous;
    uint32_t frame_previous, frame_code, frame_instruction, frame_entry, frame_copy;
    uint32_t code_file, code_name, code_qualified_name, code_first_line, code_lines;
    uint32_t code_instructions, code_copies;
    uint32_t object_type, bytes_size, bytes_data;
    uint32_t text_length, text_state, text_ascii_data, text_wide_data;
    uint32_t text_state_shift; /* in bits */
};

/* False for a version that firn does not know. `runtime` is the address of _PyRuntime. */
bool python_layout_of(struct python_layout *layout, uint32_t version, struct remote *remote,
                      uint64_t runtime);

#endif
