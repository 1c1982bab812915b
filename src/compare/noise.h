/*
 * How large a difference between new runs and their baselines can be by chance. docs/ci.md gives
 * the method, and tools/alarms measures its error rates.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    DEFAULT_NOISE_PERCENT = 15,
    ADVISED_BASELINES = 5,
};

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
};

/* One quantity, such as a function's self share, over each side's runs. */
struct series {
    double mean[SIDE_COUNT];
    double squares; /* the sum over all runs */
};

struct noise_model {
    /* Set by the caller. */
    double runs[SIDE_COUNT];
    double sample[SIDE_COUNT]; /* what one sample adds to a value, on average */
    bool of_shares;            /* values are fractions of their own run's total, and so at most 1 */
    double assumed_noise;      /* a cost's relative standard deviation, where runs cannot show it */

    /* Set by noise_model_fit(). */
    double floor;      /* the least relative standard deviation granted to any function */
    double dispersion; /* of noisy runs, as a multiple of sampling variance; otherwise 0 */
    double sampling_factor, spread_factor;
};

/* Adds one run's value. A run that adds none has the value 0. */
static inline void series_add(struct series *series, const struct noise_model *model,
                              enum side side, double value)
{
    series->mean[side] += value / model->runs[side];
    series->squares += value * value;
}

/* `self` holds every function's self cost. `tested` values are large enough to raise an alarm. */
void noise_model_fit(struct noise_model *model, const struct series *self, size_t count,
                     size_t tested);

/* Half the width of the confidence interval around the difference of the means. */
double noise_margin(const struct noise_model *model, const struct series *series);
/* The same for the total cost, which is a single test. It needs no fit. */
double noise_margin_of_total(const struct noise_model *model, const struct series *total);

/* The least growth that would be found in a typical function of 10%. */
double noise_detectable(const struct noise_model *model);

/* The value that is exceeded with probability `tail`. */
double normal_quantile(double tail);
double student_quantile(double tail, size_t degrees);
