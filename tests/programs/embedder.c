/* embedder LIBRARY CODE: loads Python late, or finds it linked in if LIBRARY is empty, and has it
 * call back. */
#include <dlfcn.h>

#include "burn.h"

void called_back(void);

void called_back(void)
{
    BURN(0.5);
}

int main(int count, char **words)
{
    BURN(0.1);
    void *python = count == 3 ? dlopen(words[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!python)
        return 1;
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    return ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(words[2]) != 0;
}
