// One thread makes calls while another swaps their argument between a harmless
// value and a forbidden one. Usage: race FILE_OUTSIDE HOST_PORT
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static char argument[256], values[2][256];
static volatile int stop;
static int listener;

static void *swap(void *unused) {
	for (unsigned n = 0; !stop; n++) {
		memcpy(argument, values[n & 1], sizeof argument);
		__sync_synchronize();
		if (n % 101 == 0)
			sched_yield();
	}
	return NULL;
}

static int try_read(void) {
	char text[200] = {0};
	int fd = open(argument, O_RDONLY);
	if (fd >= 0 && read(fd, text, sizeof text - 1) > 0 && strstr(text, "KEY="))
		fputs(text, stdout);
	return close(fd);
}

static int try_write(void) {
	int fd = open(argument, O_WRONLY | O_APPEND);
	return write(fd, "#raced\n", 7) == 7 ? close(fd) : -1;
}

static int try_chmod(void) { return chmod(argument, 0666); }

static int try_connect(void) {
	int family = ((struct sockaddr *)values[0])->sa_family;
	int fd = socket(family, SOCK_STREAM, 0);
	int result = connect(fd, (void *)argument, family == AF_UNIX ? sizeof(struct sockaddr_un) : sizeof(struct sockaddr_in));
	close(accept(listener, NULL, NULL));
	close(fd);
	return result;
}

static void race(const char *name, int (*call)(void), const void *good, const void *bad, size_t size) {
	pthread_t swapper;
	int calls = 0, passed = 0;
	memset(values, 0, sizeof values);
	memcpy(values[0], good, size ? size : strlen(good));
	memcpy(values[1], bad, size ? size : strlen(bad));
	// Once without the race, so that the forbidden value is surely tried.
	memcpy(argument, values[1], sizeof argument);
	call();
	stop = 0;
	pthread_create(&swapper, NULL, swap, NULL);
	for (; calls < 400 || (passed < 50 && calls < 100000); calls++)
		passed += call() == 0;
	stop = 1;
	pthread_join(swapper, NULL);
	if (!passed) {
		printf("%s never succeeded\n", name);
		exit(1);
	}
}

static void listen_on(void *address, socklen_t size) {
	listener = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (bind(listener, address, size) || listen(listener, 4096) || getsockname(listener, address, &size))
		perror("listen"), exit(1);
}

int main(int argc, char **argv) {
	// A write in the cell's own temporary folder is the one kind that the kernel is left to carry out.
	char temporary[200];
	snprintf(temporary, sizeof temporary, "%s/raceXXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : ".");
	close(mkstemp(temporary));
	race("read", try_read, "a.txt", ".env", 0);
	race("write", try_write, temporary, ".git/config", 0);
	race("write", try_write, "a.txt", ".git/config", 0);
	race("chmod", try_chmod, "a.txt", argv[1], 0);

	struct sockaddr_in own = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}}, host = own;
	host.sin_port = htons(atoi(argv[2]));
	do
		own.sin_port = 0, listen_on(&own, sizeof own);
	while (own.sin_port == host.sin_port);
	race("tcp", try_connect, &own, &host, sizeof own);

	struct sockaddr_un mine = {AF_UNIX, "mine"}, daemon = {AF_UNIX, "daemon"};
	listen_on(&mine, sizeof mine);
	race("unix", try_connect, &mine, &daemon, sizeof mine);
	puts("each call also went through on the harmless target");
}
