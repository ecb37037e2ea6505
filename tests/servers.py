"""Servers that a test starts on loopback."""

import contextlib
import socket
import subprocess
import threading
import time
from http.server import ThreadingHTTPServer

import psutil


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def kill(processes):
    """Some may have ended already."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


@contextlib.contextmanager
def running(command, log, **options):
    with open(log, "w") as file:
        process = psutil.Popen(
            list(map(str, command)), stdout=file, stderr=subprocess.STDOUT, **options
        )
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            kill([*process.children(recursive=True), process])
        process.wait()


def wait_for(text, log, process):
    deadline = time.monotonic() + 900
    while text not in log.read_text():
        assert process.poll() is None, log.read_text()[-3000:]
        assert time.monotonic() < deadline, log.read_text()[-3000:]
        time.sleep(0.1)


@contextlib.contextmanager
def serving(handler):
    """Gives the address at which a thread answers with this class of `http.server`'s."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
