// One thread sends on a descriptor, by the device $DEVICE or to the port $PORT.
// Another keeps changing that descriptor between a Unix socket and a connected UDP socket.
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { changing = 99 };
static int pair[2], udp;

static void *change(void *unused) {
	for (;;) {
		dup2(pair[0], changing);
		dup2(udp, changing);
	}
	return unused;
}

int main(void) {
	struct sockaddr_in own = {AF_INET, htons(9999), {htonl(INADDR_LOOPBACK)}}, service = own;
	service.sin_port = htons(atoi(getenv("PORT")));
	char *text = getenv("TEXT");
	struct iovec part = {text, strlen(text)};
	struct { struct cmsghdr header; struct in_pktinfo way; } control = {
		{CMSG_LEN(sizeof control.way), IPPROTO_IP, IP_PKTINFO}, {atoi(getenv("DEVICE")), {inet_addr("192.0.2.1")}}};
	struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
	socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair);
	udp = socket(AF_INET, SOCK_DGRAM, 0);
	pthread_t thread;
	pthread_create(&thread, NULL, change, NULL);
	for (int i = 0; i < 300; i++) {
		connect(udp, (struct sockaddr *)&own, sizeof own);
		sendmsg(changing, &message, MSG_NOSIGNAL);
		sendto(changing, text, strlen(text), MSG_NOSIGNAL, (struct sockaddr *)&service, sizeof service);
		connect(changing, (struct sockaddr *)&service, sizeof service);
		send(udp, text, strlen(text), 0);
		usleep(20); // on one processor, the other thread runs now
	}
	puts("raced");
}
