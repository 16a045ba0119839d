/* A server that spins for 0.4 s of every second, one request on each connection: PORT. */
#include <netinet/in.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

void rebuild_index(void) {
    for (double until = now() + 0.4; now() < until;)
        for (volatile int step = 0; step < 100000; step++) {}
}

void answer(int connection) {
    static const char reply[] = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
    static double due;
    char request[4096];
    if (read(connection, request, sizeof request) <= 0) return;
    if (!due) due = now() + 0.5;
    if (now() >= due) {
        due = now() + 1;
        rebuild_index();
    }
    write(connection, reply, sizeof reply - 1);
}

int main(int count, char **words) {
    struct sockaddr_in address = {AF_INET, htons(atoi(words[1])), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 512)) return 1;
    for (;;) {
        int connection = accept(listener, NULL, NULL);
        answer(connection);
        close(connection);
    }
}
