/* Keeping firn's descriptors and the application's apart. */
#ifndef FIRN_PROCESS_DESCRIPTORS_H
#define FIRN_PROCESS_DESCRIPTORS_H

/* Plugs those of 0, 1 and 2 that are closed, so that no file of ours becomes a standard stream.
 * The plugs close on exec: the application finds the same ones closed. */
void descriptors_plug_standard(void);
/* Lets go of all that was inherited but stderr, so that a pipe closes when the application closes
 * it. Ours are known by their close-on-exec flag. */
void descriptors_release_inherited(void);
/* In a new helper process: makes fd the descriptor `as`, the other standard ones /dev/null, and
 * closes the rest. */
void descriptors_keep_only(int fd, int as);
/* To the hard limit: a few for each CPU, thread or library outgrow the usual soft one. */
void descriptors_raise_limit(void);

#endif
