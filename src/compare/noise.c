#include "compare/noise.h"

#include "base/numbers.h"

#include <math.h>

/* The chance of a false alarm allowed to each source of noise, for all functions together. */
#define ALARM_RATE 0.001
/* Neighbouring samples resemble each other, so they count as this many times fewer. */
#define CORRELATION_FACTOR 2.0
/* Baselines that vary over this many times as much as independent samples would are noisy. */
#define NOISY_DISPERSION 2.5
/*
 * Caches and code layout can treble a small function's cost, so it gets a wider margin: up to that
 * of a function with this share.
 */
#define SMALL_SHARE 0.1
#define SMALL_FUNCTION_MARKUP 10
/* A few runs often understate noise, which has a long tail, so what they show is scaled up. */
#define NOISE_MARKUP 8.0
/* Standard errors of run-to-run noise that is assumed rather than measured. */
#define FLOOR_FACTOR 3.5
/* The total averages over all functions, so it is assumed to be steadier than the worst one. */
#define TOTAL_NOISE_FRACTION (1.0 / 3)
#define TOTAL_ALARM_RATE 0.005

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

double student_quantile(double tail, size_t degrees)
{
    return invert(student_tail, tail, degrees);
}

/* How far a value moves when the cost behind it doubles, to first order. */
static double sensitivity(const struct noise_model *model, double value)
{
    return model->of_shares ? fmax(value * (1 - value), 0) : value;
}

static double degrees_of_freedom(const struct noise_model *model)
{
    return model->runs[SIDE_BASE] + model->runs[SIDE_NEW] - 2;
}

/* Of runs around the mean of their own side. */
static double variance(const struct noise_model *model, const struct series *series)
{
    double deviations = series->squares;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        deviations -= model->runs[side] * series->mean[side] * series->mean[side];
    return degrees_of_freedom(model) > 0 ? fmax(deviations, 0) / degrees_of_freedom(model) : 0;
}

/* What variance() would be if samples were independent and nothing else varied. */
static double sampling_variance(const struct noise_model *model, const struct series *series)
{
    double sum = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        sum +=
            (model->runs[side] - 1) * sensitivity(model, series->mean[side]) * model->sample[side];
    return sum / fmax(degrees_of_freedom(model), 1);
}

/* The more runs there are, the less has to be assumed. */
static double assumed_floor(const struct noise_model *model)
{
    return 2 * model->assumed_noise / (fmax(model->runs[SIDE_BASE], model->runs[SIDE_NEW]) + 1);
}

/*
 * Student's factor for two or three runs is so large that it would hide anything. Those lean on
 * their higher floor instead.
 */
static double spread_factor(const struct noise_model *model, double tail)
{
    return student_quantile(tail, (size_t)fmax(degrees_of_freedom(model), ADVISED_BASELINES - 1));
}

/* From the deviation of one run to that of the difference between the means. */
static double difference_factor(const struct noise_model *model)
{
    return sqrt(1 / model->runs[SIDE_BASE] + 1 / model->runs[SIDE_NEW]);
}

void noise_model_fit(struct noise_model *model, const struct series *self, size_t count,
                     size_t tested)
{
    double observed = 0;
    double sampling = 0;
    double scale = 0;
    for (size_t i = 0; i < count; i++) {
        observed += variance(model, &self[i]);
        sampling += sampling_variance(model, &self[i]);
        scale += pow(sensitivity(model, self[i].mean[SIDE_BASE]), 2);
    }
    /* A few runs of one noisy function can agree by luck; the whole program's seldom do. */
    model->floor = assumed_floor(model);
    if (sampling > 0 && scale > 0 && observed > NOISY_DISPERSION * sampling) {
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
    double sample = model->sample[SIDE_NEW] / model->runs[SIDE_NEW] +
                    model->sample[SIDE_BASE] / model->runs[SIDE_BASE];
    return sqrt(CORRELATION_FACTOR * fmax(model->dispersion, 1) * sensitivity * sample);
}

double noise_margin(const struct noise_model *model, const struct series *series)
{
    double middle = sensitivity(model, (series->mean[SIDE_BASE] + series->mean[SIDE_NEW]) / 2);
    double sampling = model->sampling_factor * sampling_error(model, middle);
    double small =
        fmin(SMALL_FUNCTION_MARKUP * sensitivity(model, series->mean[SIDE_BASE]), SMALL_SHARE);
    double small_floor = fmin(assumed_floor(model), model->assumed_noise / 3);
    double floor = FLOOR_FACTOR * fmax(model->floor * middle, small_floor * small);
    double excess = variance(model, series) - CORRELATION_FACTOR * sampling_variance(model, series);
    double spread = model->spread_factor * sqrt(fmax(excess, 0));
    double margin = fmax(sampling, fmax(floor, spread) * difference_factor(model));
    return model->of_shares ? fmin(margin, 1) : margin;
}

/* Margins grow with the new value, so this approaches the answer from below. */
double noise_detectable(const struct noise_model *model)
{
    struct series series = {.mean = {SMALL_SHARE, SMALL_SHARE}};
    for (int round = 0; round < 20; round++)
        series.mean[SIDE_NEW] = fmin(SMALL_SHARE + noise_margin(model, &series), 1);
    return series.mean[SIDE_NEW] - SMALL_SHARE;
}

double noise_margin_of_total(const struct noise_model *model, const struct series *total)
{
    double base = total->mean[SIDE_BASE];
    double floor = FLOOR_FACTOR * TOTAL_NOISE_FRACTION * assumed_floor(model) * base;
    double spread = spread_factor(model, TOTAL_ALARM_RATE) * sqrt(variance(model, total));
    double sampling = normal_quantile(TOTAL_ALARM_RATE) * sampling_error(model, base);
    return fmax(sampling, fmax(floor, spread) * difference_factor(model));
}
