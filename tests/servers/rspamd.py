"""rspamd with Redis, as the benchmark's peer: the stock configuration with its modules off."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from support import write

from servers.daemon import exchange
from servers.host import free_ports, is_listening, program, wait_for

_STOCK = Path("/etc/rspamd")


def http(path, raw):
    return b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (path, len(raw), raw)


class Rspamd:
    """Runs while entered. It scans on `self.socket`."""

    def __init__(self, host, workers):
        # It contacts DNS and remote services unasked.
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "needs `unshare --net`"
        self._folder = host.root / "rspamd"
        self.socket = self._folder / "scan.sock"
        self._controller, self._redis = free_ports(2)
        files = {module.name: "enabled = false;" for module in _STOCK.glob("modules.d/*.conf")} | {
            "redis.conf": f'servers = "127.0.0.1:{self._redis}";',
            "options.inc": 'filters = ""; dns { nameserver = ["127.0.0.1"]; }',
            "worker-normal.inc": f'bind_socket = "{self.socket}"; count = {workers};',
            "worker-controller.inc": f'bind_socket = "127.0.0.1:{self._controller}";',
            "worker-proxy.inc": "enabled = false;",
        }
        for name, text in files.items():
            write(self._folder / "override.d" / name, f"{text}\n".encode())

    def __enter__(self):
        places = [f"--var={name}={self._folder}" for name in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR")]
        redis = ["--bind", "127.0.0.1", "--port", str(self._redis), "--save", ""]
        commands = (
            [program("redis-server"), *redis],
            [program("rspamd"), "--no-fork", "--insecure", f"--var=LOGDIR={self._folder}", *places],
        )
        with ExitStack() as stack:
            for command, port in zip(commands, (self._redis, self._controller), strict=True):
                quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
                process = stack.enter_context(subprocess.Popen(command, cwd=self._folder, **quiet))
                stack.callback(process.terminate)
                wait_for(lambda port=port: is_listening(port))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def learn(self, label, raw):
        exchange(self._controller, http(b"/learn" + label.encode(), raw), half_close=False)
