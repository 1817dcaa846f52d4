"""The sandbox's HTTP server: loopback only, keep-alive, no request log."""

import io
import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote

from trimtab.model.errors import BadInput, TrimtabError
from trimtab.sandbox.account import Account
from trimtab.sandbox.dispatch import answer
from trimtab.sandbox.isolation import HOST
from trimtab.sandbox.replies import Reply, xml_error

_NOT_PASSED_ON = ("content-length", "status", "connection")


class Gateway(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, account: Account, port: int) -> None:
        if not 0 <= port <= 65535:
            raise BadInput(f"{port} is not a port; give one from 0 to 65535")
        try:
            super().__init__((HOST, port), _Connection)
        except OSError as error:
            raise TrimtabError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from error
        self.account = account
        self.port: int = self.server_address[1]
        self.connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def service_actions(self) -> None:
        """Ten times a second, so that what is due also happens while nobody calls."""
        self.account.catch_up()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Gateway

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        """Silent: a line for every call would drown the handlers' own log."""

    def _serve(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            self.send_error(411)
            return
        try:
            status, headers, content = answer(
                self.server.account, self._environ(self.rfile.read(int(length)))
            )
        except Exception as error:
            status, headers, content = self._not_implemented(error)
        body = content.encode() if isinstance(content, str) else content or b""
        headers = {name.lower(): value for name, value in headers.items()}
        size = headers.get("content-length", len(body)) if self.command == "HEAD" else len(body)
        lines = [f"HTTP/1.1 {status} {self.responses.get(status, ('',))[0]}", f"content-length: {size}"]
        lines += [f"{name}: {value}" for name, value in headers.items() if name not in _NOT_PASSED_ON]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")
        self.wfile.write(head if self.command == "HEAD" else head + body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve

    def _environ(self, body: bytes) -> dict[str, Any]:
        path, _, query = self.path.partition("?")
        return {
            **{f"HTTP_{name.upper().replace('-', '_')}": value for name, value in self.headers.items()},
            "HTTP_HOST": f"localhost:{self.server.port}",  # or S3 takes "127" for a bucket's name
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": unquote(path, "latin-1"),
            "QUERY_STRING": query,
            "RAW_URI": self.path,
            "SERVER_NAME": "localhost",
            "SERVER_PORT": str(self.server.port),
            "wsgi.url_scheme": "http",
            "wsgi.input": io.BytesIO(body),
        }

    def _not_implemented(self, error: Exception) -> Reply:
        """501, which boto3 does not retry: moto would only fail the same way again."""
        message = f"{type(error).__name__}: {error}"
        if "X-Amz-Target" in self.headers:
            return 501, {}, json.dumps({"__type": "SandboxError", "message": message})
        return xml_error(501, "SandboxError", message, ec2="/ec2/" in self.headers.get("Authorization", ""))
