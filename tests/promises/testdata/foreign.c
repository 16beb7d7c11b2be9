// Calls getpid through the 32-bit entry, or with the x32 bit.
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
	long result = 20;
	if (strcmp(argv[1], "x32") == 0)
		syscall(0x40000000 | 39);
	else
		__asm__ volatile("int $0x80" : "+a"(result));
	return 0;
}
