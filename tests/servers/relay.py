"""A relay in front of a test server, which sees each command and can break or rewrite it."""

import socket
import socketserver
import threading
from contextlib import suppress

from servers.host import LOOPBACK


class Relay(socketserver.ThreadingTCPServer):
    """Runs while entered.

    `before` sees each line from the client, and `after` sees it again once the server has carried
    it out. If either returns true, the client is cut off and hears no more.

    `instead` may answer a line in the server's place, with `TAG` for its tag. `asking` rewrites a
    line from the client, and `answering` one from the server.
    """

    def __init__(self, server_port):
        super().__init__((LOOPBACK, 0), _Connection)
        self.server_port = server_port
        self.port = self.server_address[1]
        self.lines = []
        self.before = self.after = lambda _line: False
        self.instead = lambda _line: None
        self.asking = self.answering = lambda line: line

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def sent(self, word):
        return [line for line in self.lines if word in line]


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.commands = {}
        with socket.create_connection((LOOPBACK, self.server.server_port)) as self.upstream:
            self.upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self._pass_answers)
            answers.start()
            with suppress(OSError):
                for line in self.rfile:
                    self.server.lines.append(line)
                    if self.server.before(line):
                        break
                    tag = line.split(b" ")[0]
                    if answer := self.server.instead(line):
                        self.connection.sendall(answer.replace(b"TAG", tag) + b"\r\n")
                        continue
                    self.commands[tag] = line
                    self.upstream.sendall(self.server.asking(line))
            self._cut()
            answers.join()

    def _pass_answers(self):
        with suppress(OSError), self.upstream.makefile("rb") as answers:
            for line in answers:
                command = self.commands.pop(line.split(b" ")[0], None)
                if command and self.server.after(command):
                    break
                self.connection.sendall(self.server.answering(line))
        self._cut()

    def _cut(self):
        for end in (self.connection, self.upstream):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
