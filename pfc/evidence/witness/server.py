"""The witness over HTTP."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from pfc import limits
from pfc.errors import PfcError
from pfc.evidence.witness.protocol import ADD_CHECKPOINT_PATH, SIZE_CONTENT_TYPE, AddCheckpoint
from pfc.evidence.witness.state import Refusal, Witness
from pfc.tlog.encoding import FormatError, decode_size

log = logging.getLogger(__name__)


class WitnessServer(ThreadingHTTPServer):
    """Listens from the moment it is made. Port 0 picks a free port."""

    request_queue_size = limits.WITNESS_CONNECTIONS

    def __init__(self, witness: Witness, host: str = "127.0.0.1", port: int = 0) -> None:
        self.witness = witness
        self._slots = threading.BoundedSemaphore(limits.WITNESS_CONNECTIONS)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except (OSError, UnicodeError, TypeError) as error:
            raise PfcError(f"Cannot listen on {host} port {port}: {error}.") from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}"

    @contextmanager
    def running(self) -> Iterator["WitnessServer"]:
        """Serve from a background thread until the block ends."""
        with self:
            threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield self
            finally:
                self.shutdown()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's would also look up this host's name, which can hang.
        self.server_port = self.server_address[1]

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._slots.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        # A socket timeout starts again with each byte, so it would let a slow sender keep its slot.
        deadline = threading.Timer(limits.WITNESS_REQUEST_SECONDS, _hang_up, (request,))
        deadline.daemon = True
        try:
            deadline.start()
            with suppress(ConnectionError):
                super().finish_request(request, client_address)
        finally:
            deadline.cancel()
            self._slots.release()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: WitnessServer

    def do_GET(self) -> None:
        with self._answering_failures():
            checkpoint = self.server.witness.latest(self.path)
            if checkpoint is None:
                raise Refusal(HTTPStatus.NOT_FOUND, "no checkpoint here")
            self._answer(HTTPStatus.OK, str(checkpoint))

    def do_POST(self) -> None:
        with self._answering_failures():
            body = self._body()
            if self.path != ADD_CHECKPOINT_PATH:
                raise Refusal(HTTPStatus.NOT_FOUND, f"checkpoints go to {ADD_CHECKPOINT_PATH}")
            request = AddCheckpoint.parse(body.decode())
            try:
                cosignature = self.server.witness.add_checkpoint(request, self._sender_left)
            except Refusal as refusal:
                if refusal.status == HTTPStatus.UNPROCESSABLE_ENTITY:
                    # The log signed this, so it may be half of the proof of a fork.
                    log.warning("Refused: %s. The checkpoint was %r", refusal, str(request.checkpoint))
                raise
            self._answer(HTTPStatus.OK, str(cosignature))

    def _sender_left(self) -> bool:
        self.connection.setblocking(False)
        try:
            return not self.connection.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return False
        finally:
            self.connection.setblocking(True)

    def _body(self) -> bytes:
        if "Content-Length" not in self.headers:
            raise Refusal(HTTPStatus.LENGTH_REQUIRED, "the request needs a Content-Length")
        length = decode_size(self.headers["Content-Length"], "Content-Length")
        if length > limits.CHECKPOINT_BYTES:
            raise Refusal(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request has at most {limits.CHECKPOINT_BYTES} bytes"
            )
        return self.rfile.read(length)

    @contextmanager
    def _answering_failures(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._answer(refusal.status, f"{refusal}\n")
        except (FormatError, UnicodeDecodeError) as error:
            self._answer(HTTPStatus.BAD_REQUEST, f"{error}\n")
        except PfcError as error:
            log.error("%s", error)
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, "the witness cannot use its state\n")

    def _answer(self, status: HTTPStatus, text: str) -> None:
        body = text.encode()
        conflict = status == HTTPStatus.CONFLICT
        self.send_response(status)
        self.send_header("Content-Type", SIZE_CONTENT_TYPE if conflict else "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug("%r", format % args)
