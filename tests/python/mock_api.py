"""A stand-in for a chat API on loopback, for the faults that real ones have."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "secret-key-0123456789"


def completion(content, finish="stop", **fields):
    return 200, {
        "model": "mock-7",
        "choices": [
            {"finish_reason": finish, "message": {"content": content, **fields}}
        ],
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.paths.add(self.path)
        server.keys.add(self.headers["Authorization"])
        status, body = server.respond(request)
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            ("Content-Type", "application/json"),
            ("Content-Length", len(data)),
            *server.headers.items(),
        ):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def serve():
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.keys, server.respond = [], set(), lambda _: completion("1")
    server.paths = set()
    server.address = f"http://127.0.0.1:{server.server_port}/v1"
    server.name = f"mock@{server.address}"
    server.headers = {"Retry-After-Ms": 1}
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
