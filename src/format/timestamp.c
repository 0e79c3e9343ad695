#include "format/timestamp.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define DIGITS "0123456789"
#define EARLIEST_EPOCH 1e8 /* a smaller number is more likely a spreadsheet's day */

struct date_part {
    int number;
    size_t digits; /* 0 for a month's name */
};

static int take_digits(const char **at, size_t count)
{
    int number = 0;
    for (; count && isdigit((unsigned char)**at); count--)
        number = number * 10 + *(*at)++ - '0';
    return number;
}

/* The position of the word among names of three letters, from 1; or 0. */
static int take_name(const char **at, const char *names)
{
    for (size_t i = 0; names[i]; i += 3) {
        if (strncasecmp(*at, names + i, 3) == 0) {
            while (isalpha((unsigned char)**at))
                ++*at;
            *at += **at == '.';
            return (int)i / 3 + 1;
        }
    }
    return 0;
}

static bool take_part(const char **at, struct date_part *part)
{
    *at += strspn(*at, " ,-/.");
    size_t digits = strspn(*at, DIGITS);
    *part = (struct date_part){digits ? take_digits(at, 4)
                                      : take_name(at, "janfebmaraprmayjunjulaugsepoctnovdec"),
                               digits};
    return part->number > 0 && digits <= 4;
}

static enum timestamp_reading order_numbers(int first, int second, enum date_order *order,
                                            struct tm *date)
{
    if (*order == DATE_ORDER_UNKNOWN && (first > 12 || second > 12))
        *order = first > 12 ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    date->tm_mday = *order == DATE_MONTH_FIRST ? second : first;
    date->tm_mon = *order == DATE_MONTH_FIRST ? first : second;
    return *order == DATE_ORDER_UNKNOWN && first != second ? TIMESTAMP_AMBIGUOUS : TIMESTAMP_READ;
}

/* 20260803, alone or with a clock joined to it. No recent time since 1970 has so many digits. */
static bool is_compact(const char *text)
{
    size_t digits = strspn(text, DIGITS);
    return digits == 8 || digits == 12 || digits == 14;
}

/* Leaves the year whole and the month from 1. */
static enum timestamp_reading take_date(const char **at, enum date_order *order, struct tm *date)
{
    take_name(at, "montuewedthufrisatsun");
    if (is_compact(*at)) {
        date->tm_year = take_digits(at, 4);
        date->tm_mon = take_digits(at, 2);
        date->tm_mday = take_digits(at, 2);
        return TIMESTAMP_READ;
    }
    struct date_part a, b, c;
    if (!take_part(at, &a))
        return TIMESTAMP_INVALID;
    bool dotted = **at == '.';
    if (!take_part(at, &b) || !take_part(at, &c) ||
        (a.digits != 4 && c.digits != 4 && c.digits != 2))
        return TIMESTAMP_INVALID;
    date->tm_year = a.digits == 4 ? a.number : c.number + (c.digits == 2 ? 2000 : 0);
    date->tm_mon = a.digits ? b.number : a.number;
    date->tm_mday = a.digits == 4 ? c.number : a.digits ? a.number : b.number;
    bool is_plain = a.digits == 4 || !a.digits || !b.digits || dotted;
    return is_plain ? TIMESTAMP_READ : order_numbers(a.number, b.number, order, date);
}

static bool take_clock(const char **at, double *seconds)
{
    *at += strspn(*at, " ,Tt_");
    *seconds = 0;
    if (!isdigit((unsigned char)**at))
        return true;
    int hour = take_digits(at, 2);
    *at += **at == ':';
    int minute = take_digits(at, 2);
    *at += **at == ':';
    *seconds = take_digits(at, 2);
    if ((**at == '.' || **at == ',') && isdigit((unsigned char)*++*at)) {
        size_t digits = strspn(*at, DIGITS), used = digits < 6 ? digits : 6;
        *seconds += take_digits(at, used) / pow(10, (double)used);
        *at += digits - used;
    }
    *at += strspn(*at, " ");
    *at += strncmp(*at, "\u202f", strlen("\u202f")) == 0 ? strlen("\u202f") : 0;
    bool after_noon = strncasecmp(*at, "PM", 2) == 0,
         is_valid = minute < 60 && *seconds < 61 && hour < 24;
    if (after_noon || strncasecmp(*at, "AM", 2) == 0) {
        is_valid &= hour >= 1 && hour <= 12;
        hour = hour % 12 + 12 * after_noon;
        *at += 2;
    }
    *seconds += 3600 * hour + 60 * minute;
    return is_valid;
}

static int take_zone_seconds(const char **at)
{
    *at += strspn(*at, " ");
    *at += strncasecmp(*at, "UTC", 3) == 0 || strncasecmp(*at, "GMT", 3) == 0
               ? 3
               : toupper((unsigned char)**at) == 'Z';
    if ((**at != '+' && **at != '-') || !isdigit((unsigned char)(*at)[1]))
        return 0;
    int sign = *(*at)++ == '-' ? -1 : 1, hours = take_digits(at, 2);
    *at += **at == ':';
    return sign * (3600 * hours + 60 * take_digits(at, 2));
}

/* A time since 1970 in seconds, milliseconds, microseconds or nanoseconds. */
static bool parse_epoch(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    if (*end || text[strspn(text, DIGITS ".")] || *seconds < EARLIEST_EPOCH || *seconds > 1e20)
        return false;
    while (*seconds > 1000 * EARLIEST_EPOCH)
        *seconds /= 1000;
    return true;
}

enum timestamp_reading timestamp_parse(const char *text, enum date_order *order, double *seconds)
{
    if (!is_compact(text) && parse_epoch(text, seconds))
        return TIMESTAMP_READ;
    struct tm date = {0};
    enum timestamp_reading reading = take_date(&text, order, &date);
    if (reading == TIMESTAMP_INVALID || !take_clock(&text, seconds))
        return TIMESTAMP_INVALID;
    *seconds -= take_zone_seconds(&text);
    date.tm_year -= 1900;
    int month = --date.tm_mon, day = date.tm_mday;
    *seconds += (double)timegm(&date);
    return *text || date.tm_mon != month || date.tm_mday != day ? TIMESTAMP_INVALID : reading;
}

struct timestamp_text timestamp_iso(double seconds)
{
    struct timestamp_text shown = {""};
    long microseconds = lround((seconds - floor(seconds)) * 1e6);
    time_t whole = (time_t)floor(seconds) + microseconds / 1000000;
    struct tm date = {0};
    gmtime_r(&whole, &date);
    size_t length = strftime(shown.text, sizeof shown.text, "%Y-%m-%dT%H:%M:%S", &date);
    if (microseconds % 1000000)
        length += (size_t)snprintf(shown.text + length, sizeof shown.text - length, ".%06ld",
                                   microseconds);
    snprintf(shown.text + length, sizeof shown.text - length, "+00:00");
    return shown;
}
