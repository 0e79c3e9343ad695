/* The build includes this first in all that is loaded into an application. It keeps newer headers
 * from choosing functions that glibc 2.17 or musl lacks. See also scripts/libc-stubs. */
#ifndef FIRN_INJECT_OLD_LIBC_H
#define FIRN_INJECT_OLD_LIBC_H

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#undef _FORTIFY_SOURCE
/* On 64-bit systems these only rename functions, such as fcntl to the newer fcntl64. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <features.h>

/* Since 2.38, strtol and sscanf would become __isoc23_strtol and __isoc23_sscanf. */
#undef __GLIBC_USE_C2X_STRTOL
#undef __GLIBC_USE_C23_STRTOL
#define __GLIBC_USE_C2X_STRTOL 0
#define __GLIBC_USE_C23_STRTOL 0
/* NOLINTEND(bugprone-reserved-identifier) */

/* musl's loader ends a program over any missing symbol that is not weak. See old_libc.c. */
#define dladdr1 portable_dladdr1

#endif
