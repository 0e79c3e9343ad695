/* How a launcher that a script starts comes under firn. A preloaded library sees it start, and runs
 * `firn step EXECUTABLE ARGUMENT...` in its place, which goes on to the launcher. */
#ifndef FIRN_WIRE_SCRIPT_H
#define FIRN_WIRE_SCRIPT_H

#define HOOK_LIBRARY "libfirn-launch.so"
#define STEP_COMMAND "step"

#define SCRIPT_FIRN_VARIABLE "FIRN_PROGRAM"
#define SCRIPT_RUN_VARIABLE "FIRN_SCRIPT"
/* The path of the script's agent's pipe. A step writes its process ID there, as an int32_t. */
#define STEPS_VARIABLE "FIRN_STEPS"

/* Patterns for all names of the launchers in process/launchers.c, and torchrun's as a module. */
#define LAUNCHER_NAMES                                                                      \
    "mpirun*", "mpiexec*", "orterun", "prterun", "prun", "oshrun", "srun", "jsrun", "flux", \
        "torchrun", "torch.distributed.run"

#endif
