// Threads that hold the locks of the unwinder, the loader and their own allocator all the time.
#include <dlfcn.h>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "burn.h"

extern "C" void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier)

extern "C" void *malloc(size_t size) noexcept
{
    static std::mutex heap;
    std::lock_guard<std::mutex> hold(heap);
    SPIN(2000);
    return __libc_malloc(size);
}

static void churn()
{
    FOR_CPU_SECONDS (0.25) {
        try {
            throw std::runtime_error("thrown");
        } catch (const std::exception &) {
            void *library = dlopen("./plugin.so", RTLD_NOW);
            REQUIRE(library && dlclose(library) == 0);
        }
    }
}

int main()
{
    std::vector<std::thread> threads(4);
    for (auto &thread : threads)
        thread = std::thread(churn);
    for (auto &thread : threads)
        thread.join();
    puts("done");
}
