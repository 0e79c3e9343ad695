#ifndef FIRN_FORMAT_BASE64_H
#define FIRN_FORMAT_BASE64_H

#include "base/buffer.h"

void base64_encode(struct buffer *out, const void *bytes, size_t size);
/* Skips characters outside the base64 alphabet. */
void base64_decode(struct buffer *out, const char *text);

#endif
