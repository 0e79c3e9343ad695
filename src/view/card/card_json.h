/* The JSON of `firn inspect`. Each adds its keys to an object. */
#ifndef FIRN_VIEW_CARD_CARD_JSON_H
#define FIRN_VIEW_CARD_CARD_JSON_H

#include "analysis/card/card.h"
#include "analysis/card/iterations.h"
#include "format/json.h"
#include "telemetry/search.h"

void card_put_overview(json_t *object, const struct card *card);
void card_put_stats(json_t *object, const struct card *card);
void card_put_health(json_t *object, const struct card *card);
/* The overview, the stats and the health, each under its own key. */
void card_put_report(json_t *object, const struct card *card);
void iterations_put(json_t *object, const struct iterations *iterations);
void survey_put(json_t *object, const struct survey *survey);

void coverage_put(json_t *object, const struct coverage *coverage);
void json_put_rounded(json_t *object, const char *key, double value, int decimals);
json_t *json_texts(const text_list *texts);

#endif
