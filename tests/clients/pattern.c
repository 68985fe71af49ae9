/* What the clients share, whatever their X library. */
#include "pattern.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const PatternClient *client;

typedef struct {
	void (*step)(void);
	int pause_us;
	atomic_int left;
} Repetition;

static void *
repeat(void *data)
{
	Repetition *repetition = data;

	while (repetition->left-- > 0) {
		repetition->step();
		usleep(repetition->pause_us);
	}
	return NULL;
}

void
pattern_threads(int count)
{
	Repetition repetitions[THREADS];
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		repetitions[i] = (Repetition){ client->round_trip, THINK_US, count };
		pthread_create(&threads[i], NULL, repeat, &repetitions[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

void
pattern_drawing_thread(int count)
{
	Repetition drawing = { client->draw, DRAW_US, 1 << 30 };
	pthread_t thread;

	pthread_create(&thread, NULL, repeat, &drawing);
	repeat(&(Repetition){ client->round_trip, THINK_US, count });
	drawing.left = 0;
	pthread_join(thread, NULL);
}

int
pattern_main(int argc, char **argv, const Pattern *patterns, const PatternClient *given)
{
	client = given;
	for (const Pattern *pattern = patterns; argc == 3 && pattern->name; pattern++) {
		if (strcmp(argv[1], pattern->name) != 0)
			continue;
		if (!client->open_display()) {
			fprintf(stderr, "%s: cannot open the display\n", argv[0]);
			return 1;
		}
		pattern->run((int)strtol(argv[2], NULL, 10));
		return 0;
	}
	fprintf(stderr, "usage: %s PATTERN COUNT, where PATTERN is one of:", argv[0]);
	for (const Pattern *pattern = patterns; pattern->name; pattern++)
		fprintf(stderr, " %s", pattern->name);
	fputc('\n', stderr);
	return 2;
}
