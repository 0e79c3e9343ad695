/* Tells the agent of the executable mappings: it may come too late to ask /proc itself. */
#ifndef FIRN_INJECT_TIMER_MAPPINGS_H
#define FIRN_INJECT_TIMER_MAPPINGS_H

void mappings_post_first(void);
/* Notes that the mappings need posting again, after a sample or an unload. Signal-safe. */
void mappings_fall_due(void);
void mappings_post_due(void);
/* In the child of a fork, whose mappings the agent takes from its parent. */
void mappings_inherit(void);

#endif
