#include "compare/noise.h"

#include "base/numbers.h"

#include <math.h>

/* The chance of a false alarm allowed to each source of noise, for all functions together. */
#define ALARM_RATE 0.001
/* Neighbouring samples resemble each other, so they count as this many times fewer. */
#define CORRELATION_FACTOR 2.0
/* Baselines that vary over this many times as much as independent samples would are noisy. */
#define NOISY_DISPERSION 2.5
/* Beyond this they may be, and a small function can then jump as far as one of this share. */
#define DOUBTFUL_DISPERSION 1.25
#define SMALL_SHARE 0.1
/* A few runs often understate noise, and its tail is long: they only show that there is some. */
#define NOISE_MARKUP 8.0
/* Standard errors of run-to-run noise that is assumed rather than measured. */
#define FLOOR_FACTOR 3.5
/* The total averages over all functions, so it is assumed to be steadier than the worst one. */
#define TOTAL_NOISE_FRACTION (1.0 / 3)
#define TOTAL_ALARM_RATE 0.005

void series_add_baseline(struct series *series, size_t index, double value)
{
    double deviation = value - series->mean;
    series->mean += deviation / (double)(index + 1);
    series->squared_deviations += deviation * (value - series->mean);
}

static double normal_tail(double value, size_t unused)
{
    (void)unused;
    return erfc(value / M_SQRT2) / 2;
}

/* The finite series that holds for whole degrees of freedom. */
static double student_tail(double value, size_t degrees)
{
    double angle = atan(value / sqrt((double)degrees));
    double cosine = cos(angle);
    bool is_odd = degrees % 2;
    double term = is_odd ? cosine : 1;
    double sum = 0;
    for (size_t power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    double within = is_odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
    return (1 - within) / 2;
}

static double invert(double (*tail_of)(double, size_t), double tail, size_t degrees)
{
    double low = 0;
    double high = 1e6;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(tail_of(middle, degrees) > tail ? &low : &high) = middle;
    }
    return high;
}

double normal_quantile(double tail)
{
    return invert(normal_tail, tail, 0);
}

double student_quantile(double tail, size_t degrees_of_freedom)
{
    return invert(student_tail, tail, degrees_of_freedom);
}

/* How far a value moves when the cost behind it doubles, to first order. */
static double sensitivity(const struct noise_model *model, double value)
{
    return model->of_shares ? fmax(value * (1 - value), 0) : value;
}

static double baseline_variance(const struct noise_model *model, const struct series *series)
{
    return model->baselines > 1 ? series->squared_deviations / (double)(model->baselines - 1) : 0;
}

/* The part of the baselines' variance that sampling does not account for. */
static double excess_variance(const struct noise_model *model, const struct series *series)
{
    double sampling =
        CORRELATION_FACTOR * sensitivity(model, series->mean) * model->baseline_sample;
    return fmax(baseline_variance(model, series) - sampling, 0);
}

/* The more baselines there are, the less has to be assumed. */
static double assumed_floor(const struct noise_model *model)
{
    return 2 * model->assumed_noise / (double)(model->baselines + 1);
}

/*
 * Student's factor for two or three runs is so large that it would hide anything. Those lean on
 * their higher floor instead.
 */
static double spread_factor(const struct noise_model *model, double tail)
{
    return student_quantile(tail, MAX(model->baselines, (size_t)ADVISED_BASELINES) - 1);
}

/* The baselines' mean is uncertain too. */
static double prediction_factor(const struct noise_model *model)
{
    return sqrt(1 + 1 / (double)model->baselines);
}

void noise_model_fit(struct noise_model *model, const struct series *self, size_t count,
                     size_t tested)
{
    double observed = 0;
    double sampling = 0;
    double scale = 0;
    for (size_t i = 0; i < count; i++) {
        double size = sensitivity(model, self[i].mean);
        observed += baseline_variance(model, &self[i]);
        sampling += size * model->baseline_sample;
        scale += size * size;
    }
    /* A few runs of one noisy function can agree by luck; the whole program's seldom do. */
    model->floor = assumed_floor(model);
    if (observed > DOUBTFUL_DISPERSION * sampling)
        model->least_deviation = model->floor * SMALL_SHARE;
    if (sampling > 0 && observed > NOISY_DISPERSION * sampling) {
        double noise = sqrt((observed - NOISY_DISPERSION * sampling) / scale);
        double marked_up = fmin(NOISE_MARKUP * noise, model->assumed_noise);
        model->floor = fmax(model->floor, fmax(noise, marked_up));
        model->dispersion = observed / sampling;
    }
    model->sampling_factor = normal_quantile(ALARM_RATE / (double)MAX(tested, (size_t)1));
    model->spread_factor = spread_factor(model, ALARM_RATE);
}

static double sampling_error(const struct noise_model *model, double sensitivity)
{
    double sample = model->new_sample + model->baseline_sample / (double)model->baselines;
    return sqrt(CORRELATION_FACTOR * fmax(model->dispersion, 1) * sensitivity * sample);
}

double noise_margin(const struct noise_model *model, const struct series *series)
{
    double middle = sensitivity(model, (series->mean + series->now) / 2);
    double sampling = model->sampling_factor * sampling_error(model, middle);
    double floor = FLOOR_FACTOR * fmax(model->floor * middle, model->least_deviation);
    double spread = model->spread_factor * sqrt(excess_variance(model, series));
    return fmax(sampling, fmax(floor, spread) * prediction_factor(model));
}

double noise_margin_of_total(const struct noise_model *model, const struct series *total)
{
    double floor = FLOOR_FACTOR * TOTAL_NOISE_FRACTION * assumed_floor(model) * total->mean;
    double spread = spread_factor(model, TOTAL_ALARM_RATE) * sqrt(baseline_variance(model, total));
    double sampling = normal_quantile(TOTAL_ALARM_RATE) * sampling_error(model, total->mean);
    return fmax(sampling, fmax(floor, spread) * prediction_factor(model));
}
