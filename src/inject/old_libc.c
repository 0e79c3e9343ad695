/* In place of functions that glibc 2.17 or musl lacks, or has in another form. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern void *__dso_handle __attribute__((visibility("hidden")));
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *library) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
    return __register_atfork ? __register_atfork(prepare, parent, child, __dso_handle) : ENOSYS;
}

extern __typeof__(dladdr1) glibc_dladdr1 __asm__("dladdr1") __attribute__((weak));

/* Under musl it gives the link map, but never the symbol's entry. */
int dladdr1(const void *address, Dl_info *info, void **extra, int wanted)
{
    if (glibc_dladdr1)
        return glibc_dladdr1(address, info, extra, wanted);
    if (!dladdr(address, info))
        return 0;
    struct link_map *object = NULL;
    if (wanted == RTLD_DL_LINKMAP)
        dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &object);
    while (object && object->l_name != info->dli_fname)
        object = object->l_next;
    *extra = object;
    return 1;
}
