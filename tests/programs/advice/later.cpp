/* Programs with one planted fault each, which were written after the rules. */
#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>
#include <vector>

#include "advice.h"

#ifdef CURED
using Ledger = std::vector<std::pair<int, double>>;
#else
using Ledger = std::map<int, double>;
#endif

APART static double total(const Ledger &ledger)
{
    double sum = 0;
    for (const auto &entry : ledger)
        sum += entry.second;
    return sum;
}

static double tree()
{
    const long count = 500000;
    const int *keys = shuffled(count);
    Ledger ledger;
    for (long i = 0; i < count; i++)
        ledger.insert(ledger.end(), {keys[i], 1});
    double sum = 0;
    REPEAT(30)
    sum += total(ledger);
    return sum;
}

APART static float largest(const std::vector<float> &values)
{
#ifdef CURED
    float most[8] = {};
    for (size_t i = 0; i < values.size(); i += 8)
        for (size_t lane = 0; lane < 8; lane++)
            most[lane] = std::max(most[lane], values[i + lane]);
    return *std::max_element(most, most + 8);
#else
    float most = 0;
    for (float value : values)
        most = std::max(most, value);
    return most;
#endif
}

static double maximum()
{
    std::vector<float> values(4096);
    std::iota(values.begin(), values.end(), 0.0F);
    double sum = 0;
    REPEAT(250000)
    sum += largest(values);
    return sum;
}

APART static void dump(std::ofstream &file, const std::vector<double> &values)
{
#ifdef CURED
    file.write(reinterpret_cast<const char *>(values.data()),
               static_cast<std::streamsize>(values.size() * sizeof(double)));
#else
    for (double value : values)
        file << value << '\n';
#endif
}

static double snapshots()
{
    std::ofstream file("/dev/null");
    std::vector<double> values(20000, 0.3);
    REPEAT(150)
    {
        for (double &value : values)
            value = 3.7 * value * (1 - value);
        dump(file, values);
    }
    return values[3];
}

APART static void ring(std::vector<double> &output, double state, double floor)
{
    for (double &sample : output)
        sample = state = 0.9 * state + floor;
}

static double echo()
{
    std::vector<double> output(40000);
    REPEAT(900)
#ifdef CURED
    ring(output, 1, 1e-200);
#else
    ring(output, 1, 0);
#endif
    return output.back();
}

MAIN_WITH(PROGRAM(tree), PROGRAM(maximum), PROGRAM(snapshots), PROGRAM(echo))
