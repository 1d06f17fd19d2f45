"""A real rspamd: the stock configuration with its modules off, and the host's `local.d`.

rspamd contacts DNS and remote services unasked, so its network has nothing but loopback.
"""

import json
import os
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from support import write

from servers.daemon import exchange
from servers.host import free_ports, is_listening, program, wait_for

_ROOT = Path("/opt/rspamd")
_STOCK, _SHARE = _ROOT / "etc/rspamd", _ROOT / "usr/share/rspamd"
_ENVIRONMENT = os.environ | {"LD_LIBRARY_PATH": f"{_ROOT}/usr/lib/rspamd"}


def http(path, raw):
    return b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (path, len(raw), raw)


def _isolated(command):
    """Give a command a network namespace of its own, unless this process is already in one."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return command
    return ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh", *command]


class Rspamd:
    """Runs while entered, and scans on `self.socket`.

    `with_bayes` adds Redis and `learn`, for a caller whose own network has only loopback.
    """

    def __init__(self, host, workers=1, *, with_bayes=False):
        program("rspamd", as_root=True, folders=[f"{_ROOT}/usr/bin"])
        self._folder = host.root / "etc/rspamd"
        self._with_bayes = with_bayes
        self.socket = self._folder / "scan.sock"
        self._controller, self._redis = free_ports(2)
        modules = {path.name for path in _STOCK.glob("modules.d/*.conf")}
        modules -= {path.name for path in self._folder.glob("local.d/*.conf")}
        options = 'filters = ""; dns { nameserver = ["127.0.0.1"]; }'
        if not with_bayes:  # compiling all rules and domains takes half a minute
            domains = write(self._folder / "domains", b"org\ntest\n")
            options += f' disable_hyperscan = true; url_tld = "{domains}";'
        files = dict.fromkeys(modules, "enabled = false;") | {
            "options.inc": options,
            "worker-normal.inc": f'bind_socket = "{self.socket}"; count = {workers};',
            "worker-controller.inc": f'bind_socket = "127.0.0.1:{self._controller}";',
            "worker-proxy.inc": "enabled = false;",
        }
        if with_bayes:
            files["redis.conf"] = f'servers = "127.0.0.1:{self._redis}";'
        for name, text in files.items():
            write(self._folder / "override.d" / name, f"{text}\n".encode())
        languages = f'lang_detection {{ languages = "{_SHARE}/languages"; }}\n'
        write(self._folder / "rspamd.conf.local", languages.encode())

    def _command(self, name, *arguments):
        places = dict.fromkeys(("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR"), self._folder) | {
            "CONFDIR": _STOCK,
            "SHAREDIR": _SHARE,
            "PLUGINSDIR": _SHARE / "plugins",
            "RULESDIR": _SHARE / "rules",
            "LUALIBDIR": _SHARE / "lualib",
            "WWWDIR": _SHARE / "www",
        }
        variables = [f"--var={variable}={place}" for variable, place in places.items()]
        configuration = ["-c", _STOCK / "rspamd.conf"]
        return _isolated([_ROOT / "usr/bin" / name, *variables, *arguments, *configuration])

    def __enter__(self):
        with ExitStack() as stack:

            def start(command, is_ready):
                how = {
                    "stdout": subprocess.DEVNULL,
                    "stderr": subprocess.DEVNULL,
                    "process_group": 0,
                }
                process = subprocess.Popen(command, cwd=self._folder, env=_ENVIRONMENT, **how)
                # A polite stop takes rspamd several seconds.
                stack.callback(os.killpg, stack.enter_context(process).pid, signal.SIGKILL)
                wait_for(lambda: is_ready() or process.poll() is not None, self.log)
                assert process.poll() is None, self.log()

            if self._with_bayes:
                redis = ["--bind", "127.0.0.1", "--port", str(self._redis), "--save", ""]
                start([program("redis-server"), *redis], lambda: is_listening(self._redis))
            start(self._command("rspamd", "--no-fork", "--insecure"), self._is_ready)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def _is_ready(self):
        return "starting normal process" in self.log() and (
            not self._with_bayes or is_listening(self._controller)
        )

    def log(self):
        path = self._folder / "rspamd.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def admin(self, *arguments):
        """Run rspamadm, and return what it prints."""
        return subprocess.check_output(self._command("rspamadm", *arguments), env=_ENVIRONMENT)

    def scan(self, raw):
        reply = exchange(self.socket, http(b"/checkv2", raw), half_close=False)
        return json.loads(reply.partition(b"\r\n\r\n")[2])

    def learn(self, label, raw):
        exchange(self._controller, http(b"/learn" + label.encode(), raw), half_close=False)
