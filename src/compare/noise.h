/*
 * How large a difference between a new run and its baselines can be by chance. docs/ci.md gives
 * the method and the reasons for its constants.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    DEFAULT_NOISE_PERCENT = 15,
    ADVISED_BASELINES = 5,
};

/* One quantity, such as a function's self share, over all the runs. */
struct series {
    double mean, squared_deviations; /* of the baselines */
    double now;
};

/* Adds the value of the baseline numbered `index`, counting from 0. */
void series_add_baseline(struct series *series, size_t index, double value);

struct noise_model {
    /* Set by the caller. */
    size_t baselines;
    bool of_shares;         /* values are fractions of their own run's total, and so at most 1 */
    double assumed_noise;   /* a cost's relative standard deviation, where runs cannot show it */
    double baseline_sample; /* what one sample adds to a value: the mean over the baselines */
    double new_sample;

    /* Set by noise_model_fit(). */
    double floor;           /* the least relative standard deviation granted to any function */
    double least_deviation; /* the same in absolute terms; 0 for a steady program */
    double dispersion; /* of noisy baselines, as a multiple of sampling variance; otherwise 0 */
    double sampling_factor, spread_factor;
};

/* `self` holds every function's self cost. `tested` values are large enough to raise an alarm. */
void noise_model_fit(struct noise_model *model, const struct series *self, size_t count,
                     size_t tested);

/* Half the width of the confidence interval around `now - mean`. */
double noise_margin(const struct noise_model *model, const struct series *series);
/* The same for the total cost, which is a single test. It needs no fit. */
double noise_margin_of_total(const struct noise_model *model, const struct series *total);

/* The value that is exceeded with probability `tail`. */
double normal_quantile(double tail);
double student_quantile(double tail, size_t degrees_of_freedom);
