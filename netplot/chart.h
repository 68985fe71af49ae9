#include "plot/chart.h"
