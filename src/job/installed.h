/* Where firn's other files are: beside the program in a build tree, or in ../lib/firn. */
#ifndef FIRN_JOB_INSTALLED_H
#define FIRN_JOB_INSTALLED_H

#include "base/file.h"

#define FILE_AGENT "firn-agent"
#define FILE_SENSORS "firn-sensors"
#define FILE_CALIBRATOR "firn-calibrate"
#define FILE_WITNESS "signal-witness"
#define FILE_ADAPTER_SOURCE "adapter.c"
#define FILE_ADAPTER_HEADER "adapter.h"
#define FILE_TRANSPORT_SOURCE "transport.c"
#define FILE_TRANSPORT_HEADER "transport.h"
#define FILE_PAGE "page.js"

struct path own_path(void);
struct path installed_directory(void);
struct path installed_path(const char *name);

#endif
