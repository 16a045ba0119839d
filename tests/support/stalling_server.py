"""Python servers that stand still once, for longer than a crowded machine would hold them up: `KIND PORT [FILE]`.

The monotonic times at which the stall began and ended are added to FILE.
"""

import http.server
import os
import sys
import threading
import time

STALL_S, AFTER_S = 1.0, 0.9  # from the first request
kind, port, *log = sys.argv[1:]
due_s = None


def refresh_prices():
    time.sleep(STALL_S)


def rebuild_index():
    until_s = time.monotonic() + STALL_S
    while time.monotonic() < until_s:
        pass


def stall_if_due(stall):
    global due_s
    start_s = time.monotonic()
    due_s = due_s or start_s + AFTER_S
    if start_s >= due_s:
        stall()
        due_s = float("inf")
        for path in log:
            with open(path, "a") as file:
                print(start_s, time.monotonic(), os.getpid(), file=file)


async def app(scope, receive, send):
    stall_if_due(refresh_prices)
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"ok"})


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        stall_if_due(rebuild_index)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def main():
    if kind == "asyncio":
        import uvicorn

        uvicorn.run(app, port=int(port), loop=kind, lifespan="off", log_level="error")
        return
    http.server.HTTPServer.request_queue_size = 512
    server = http.server.HTTPServer(("127.0.0.1", int(port)), Handler)
    if kind == "forks":
        server.socket.setblocking(False)
        for _ in range(2):
            if not os.fork():
                break
        else:
            threading.Event().wait()
    server.serve_forever()


if __name__ == "__main__":
    main()
