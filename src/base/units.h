/* Numbers as people read them. The text is returned by value, so that it can be used in place:
 * printf("%s", show_seconds(t).text). */
#ifndef FIRN_BASE_UNITS_H
#define FIRN_BASE_UNITS_H

#include <stdbool.h>

struct shown {
    char text[32];
};

/* Three digits, in the multiple of the unit that suits the value. The units are those of a run's
 * quantities and of the job card's rows; one that has no multiples, such as "W", stays as it is. A
 * "ratio" is shown as a share. */
struct shown show_in_unit(double value, const char *unit);
struct shown show_seconds(double seconds);
struct shown show_bytes(double bytes);
/* From 3600 J on in Wh, kWh and MWh. */
struct shown show_joules(double joules);
/* Whole up to 99,999, and then in k, M, G, T. */
struct shown show_count(double count);
struct shown show_flop_rate(double flops_per_second);
struct shown show_byte_rate(double bytes_per_second);
struct shown show_bit_rate(double bytes_per_second);
/* A share from 0 to 1, as a percentage with one decimal. */
struct shown show_share(double share);
/* The same with its sign; "new" for an infinite one. */
struct shown show_change(double share);
/* A moment after a start, to the second however late it is: "2h 0m 5s", "10m 5s" or "42s". */
struct shown show_elapsed(double seconds);

/* One multiple of a unit for several values, so that they can be compared at a glance. */
struct scale {
    double divisor;
    const char *unit; /* "" for a plain count */
};

/* The scale in which show_in_unit would show `typical`. */
struct scale scale_for(const char *unit, double typical);
/* Up to four digits, since such values often lie close together. show_scaled leaves the unit
 * out. */
struct shown show_scaled(double value, struct scale scale);
struct shown show_with_unit(double value, struct scale scale);

/* Parse a number and its unit, as in 4KiB, 1.5us and 400Gb/s, into bytes and seconds. Only a rate
 * must have a unit. */
bool parse_bytes(const char *text, double *bytes);
bool parse_seconds(const char *text, double *seconds);
bool parse_byte_rate(const char *text, double *bytes_per_second);

#endif
