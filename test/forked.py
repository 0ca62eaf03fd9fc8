"""Our programs in processes of their own, forked from one that has loaded the kernels. That saves 2 s for each."""

import multiprocessing
import os
import subprocess
import sys
from importlib import import_module

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["preload"])


class Forked:
    """Runs a module's main(), with what the tests need of subprocess.Popen."""

    def __init__(self, module, arguments, environment, log):
        self._process = _SERVER.Process(target=_run, args=(module, arguments, environment, log))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()


def _run(module, arguments, environment, log):
    with open(log, "a") as file:
        for stream in 1, 2:
            os.dup2(file.fileno(), stream)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    sys.exit(import_module(module).main())
