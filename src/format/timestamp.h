/* Dates with a time, as programs and spreadsheets write them. A time is in seconds since 1970, and
 * in UTC unless its text names a zone. */
#ifndef FIRN_FORMAT_TIMESTAMP_H
#define FIRN_FORMAT_TIMESTAMP_H

#include <stdbool.h>

/* Of a date such as 03/08/2026. */
enum date_order {
    DATE_ORDER_UNKNOWN,
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
};

enum timestamp_reading {
    TIMESTAMP_READ,
    TIMESTAMP_AMBIGUOUS, /* day and month cannot be told apart without a date_order */
    TIMESTAMP_INVALID,
};

/* If *order is unknown, a date that is valid in only one order sets it. */
enum timestamp_reading timestamp_parse(const char *text, enum date_order *order, double *seconds);

struct timestamp_text {
    char text[48];
};

/* 2026-08-03T12:00:00+00:00, with microseconds unless they are zero. */
struct timestamp_text timestamp_iso(double seconds);

#endif
