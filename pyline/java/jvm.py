"""Starting the JVM with LINE's jar. This is the only module that imports JPype."""

import os
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import LineError
from pyline.java.generations import Generation, ProbeError
from pyline.java_objects import JavaUnavailableError, native, require_own_jvm

JAR_VARIABLE = "LINE_JLINE_JAR"
PINNED_REQUIREMENT = "line-solver==2.0.40.0"
PINNED_MEMBER = "line_solver/jline.jar"

_HOW_TO_GET_THE_JAR = f"""LINE's makers ship a jar in one of their wheels:
    pip install --no-deps --target line-jar {PINNED_REQUIREMENT}
    export {JAR_VARIABLE}="$PWD/line-jar/{PINNED_MEMBER}\""""
_HOW_TO_GET_JAVA = (
    "Install Java 11 or newer (on Debian or Ubuntu: apt-get install default-jre-headless), "
    "or set JAVA_HOME to the folder that holds it."
)

_starting = threading.Lock()


class JavaError(LineError):
    """LINE's jar raised an exception."""


class Java:
    """A running JVM with LINE's jar: `java.jline.lang.Network("model")`, `java.java.util.ArrayList()`.

    `path` is the jar's file, and `generation.version` the version that it states.
    """

    def __init__(self, jpype: ModuleType, jar: Path) -> None:
        self.jpype = jpype
        self.path = jar
        self.jline = jpype.JPackage("jline")
        self.java = jpype.JPackage("java")
        self._one_at_a_time = threading.RLock()
        try:
            with self.errors("solve a tiny model"):
                self.generation = Generation(self)
        except (ProbeError, JavaError, AttributeError, TypeError, ImportError) as error:
            raise JavaUnavailableError(
                f"pyline cannot work with the jar {jar}: {str(error).rstrip('.')}. "
                f"Another jar needs a new process. {_HOW_TO_GET_THE_JAR}"
            ) from error

    def matrix(self, values: Any) -> Any:
        """Return numbers as the jar's Matrix; a vector becomes a row."""
        return self.jline.util.matrix.Matrix(self.jpype.JArray.of(np.array(values, dtype=float, ndmin=2)))

    @staticmethod
    def array(matrix: Any) -> Floats:
        """Return the jar's Matrix as a two-dimensional array."""
        return native(matrix)

    @contextmanager
    def errors(self, task: str) -> Iterator[None]:
        """Turn a Java exception into a JavaError that names the task. Such blocks run one at a time.

        The jar prints which features it lacks instead of putting them in the exception, so what it prints
        goes into the message.
        """
        require_own_jvm()
        system, printed = self.java.lang.System, self.java.io.ByteArrayOutputStream()
        with self._one_at_a_time:  # the jar also keeps its verbosity and random numbers in static fields
            console = system.out
            system.setOut(self.java.io.PrintStream(printed))
            try:
                yield
            except self.jpype.JException as error:
                remarks = dict.fromkeys(str(printed.toString()).splitlines())
                reason = " ".join([str(error.getMessage() or error).strip(), *list(remarks)[-5:]])
                raise JavaError(f"LINE's jar failed to {task}: {reason}") from error
            finally:
                system.setOut(console)

    def find_class(self, name: str) -> Any | None:
        """Return the class with this full name, or None if this jar lacks it."""
        try:
            return self.jpype.JClass(name)
        except TypeError:
            return None


def import_jpype() -> ModuleType:
    try:
        import jpype
    except ImportError:
        raise JavaUnavailableError(
            'Java needs the JPype1 package, which is not installed: pip install "JPype1>=1.5"'
        ) from None
    return jpype


def find_jvm() -> str:
    """Return the path of the system's JVM library."""
    jpype = import_jpype()
    try:
        return jpype.getDefaultJVMPath()
    except (jpype.JVMNotFoundException, jpype.JVMNotSupportedException):
        raise JavaUnavailableError(f"no Java virtual machine was found. {_HOW_TO_GET_JAVA}") from None


def find_jar() -> Path:
    """Return the jar that LINE_JLINE_JAR names, after checking that it is LINE's."""
    setting = os.environ.get(JAR_VARIABLE)
    if not setting:
        raise JavaUnavailableError(f"{JAR_VARIABLE} must name LINE's jline.jar. {_HOW_TO_GET_THE_JAR}")
    path = Path(setting).expanduser().resolve()
    try:
        with zipfile.ZipFile(path) as jar:
            jar.getinfo("jline/lang/Network.class")
    except (OSError, zipfile.BadZipFile, KeyError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not LINE's jar"
        raise JavaUnavailableError(
            f"cannot use {JAR_VARIABLE}={setting}: {reason}. {_HOW_TO_GET_THE_JAR}"
        ) from None
    return path


def _loaded_jar(jpype: ModuleType) -> Path | None:
    """Return LINE's jar if a JVM runs with it, as when the user's own code started one."""
    if not jpype.isJVMStarted():
        return None
    try:
        network = jpype.JClass("jline.lang.Network")
    except TypeError:
        return None
    location = network.class_.getProtectionDomain().getCodeSource().getLocation()
    return Path(str(jpype.JClass("java.io.File")(location.toURI())))


def _load(jpype: ModuleType, jar: Path) -> Path:
    if jpype.isJVMStarted():
        jpype.addClassPath(jar)
        return jar
    try:
        # With interrupt=False, Ctrl-C reaches Python instead of halting the JVM and the process.
        jpype.startJVM(find_jvm(), "-Djava.awt.headless=true", classpath=[str(jar)], interrupt=False)
    except (OSError, jpype.JVMNotSupportedException) as error:
        raise JavaUnavailableError(f"the JVM did not start: {error}. {_HOW_TO_GET_JAVA}") from None
    if threading.current_thread() is not threading.main_thread():
        # At exit the JVM waits for the thread that started it. The next call attaches it as a daemon.
        jpype.JClass("java.lang.Thread").detach()
    return jar


@cache
def _start_once() -> Java:
    jpype = import_jpype()
    return Java(jpype, _loaded_jar(jpype) or _load(jpype, find_jar()))


def start() -> Java:
    """Return the process's JVM, starting it on first use with the jar that LINE_JLINE_JAR names.

    A JVM that already runs with a jar of LINE is taken as it is. A jar that fails the probes is refused.
    """
    require_own_jvm()
    with _starting:
        return _start_once()
