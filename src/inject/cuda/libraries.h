/* The functions behind those that this library stands in for. */
#ifndef FIRN_INJECT_CUDA_LIBRARIES_H
#define FIRN_INJECT_CUDA_LIBRARIES_H

/* The function that `caller` would have reached without us; NULL if there is none. `name` must be a
 * literal. */
void *real_function(const char *name, void *caller);

#define REAL(function) \
    ((__typeof__(&(function)))real_function(#function, __builtin_return_address(0)))

#endif
